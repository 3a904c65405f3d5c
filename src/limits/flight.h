/* The requests that wait for PHP, in memory that processes share. Each holds a place.
 *
 * The last eighth of the places is a reserve. Whoever holds most is refused first: the busiest site
 * of the busiest account, then that account's other sites. Anonymous callers are refused before
 * verified ones, whose places are added up apart. */
#ifndef MXH_FLIGHT_H
#define MXH_FLIGHT_H

#include "base/table.h"

typedef struct mxh_flight_t mxh_flight_t;

typedef struct {
    mxh_holder_t holder;
    bool is_verified;
    int server_places; /* at most the capacity */
    int site_places;   /* 0 for no bound */
} mxh_flight_claim_t;

apr_size_t mxh_flight_size(int capacity);

/* `memory` is zeroed, and of mxh_flight_size. */
void mxh_flight_init(void *memory);

/* False where the request is to be refused. The places of a process that has died are taken back.
 */
bool mxh_flight_enter(mxh_flight_t *flight, const mxh_flight_claim_t *claim, apr_uint64_t *ticket);
void mxh_flight_leave(mxh_flight_t *flight, apr_uint64_t ticket);

int mxh_flight_count(mxh_flight_t *flight);

#endif
