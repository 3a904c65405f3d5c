/* Who has sent each site the most requests in the last day, in memory that all sites share.
 *
 * A sender's requests of one step of the history are counted in a tally, without a lock. The tally
 * that was used longest ago makes room for a new one, and moves to a table. That gives up the
 * lightest of the account that holds most, so neither a crowd nor a neighbour displaces the heavy.
 */
#ifndef MXH_BUSIEST_H
#define MXH_BUSIEST_H

#include <apr_tables.h>

#include "modx/credential_rows.h"
#include "site/history.h"

typedef struct mxh_busiest_t mxh_busiest_t;

typedef enum {
    MXH_BUSIEST_CLIENTS,
    MXH_BUSIEST_KEYS /* and OAuth clients and logins: all that has a bucket of its own */
} mxh_requester_kind_t;

typedef struct {
    char name[MXH_IDENTITY_SIZE];   /* an address, or an identity's bucket */
    apr_uint64_t admitted, refused; /* under Shadow, those that would have been refused */
} mxh_requester_t;

typedef struct {
    /* What the figures cover begins here: at the start of a step, or of the server. */
    apr_uint32_t from;
    /* Requests whose senders are no longer known. Unless this is 0, each figure is a lower bound,
     * and must be shown as one. */
    apr_uint64_t forgotten;
    int count;
    const mxh_requester_t *senders; /* the busiest first */
} mxh_ranking_t;

apr_size_t mxh_busiest_size(void);

/* `memory` is zeroed, and of mxh_busiest_size. */
mxh_busiest_t *mxh_busiest_init(void *memory);

/* Count a request here first, and then in the history, by whose totals a loss is noticed. */
void mxh_busiest_count_client(mxh_busiest_t *busiest, const mxh_site_t *site,
                              const mxh_address_t *client, bool is_refused, apr_time_t now);
void mxh_busiest_count_key(mxh_busiest_t *busiest, const mxh_site_t *site,
                           const mxh_identity_t *identity, bool is_refused, apr_time_t now);

/* At most `most` senders, from `since` (Unix seconds) until `now`. */
mxh_ranking_t mxh_busiest_rank(mxh_busiest_t *busiest, const mxh_site_t *site,
                               mxh_requester_kind_t kind, apr_uint32_t since, apr_uint32_t now,
                               int most, apr_pool_t *pool);

#endif
