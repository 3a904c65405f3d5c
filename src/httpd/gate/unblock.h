/* Lets a blocked address in again, on every host.
 *
 * Nothing lists an address's buckets, so unblocking leaves a stamp, which is the time, on the
 * address and on the site: here, and in memcached. A bucket that is found spent, and whose window
 * was open at the address's stamp, starts afresh under a name that has the stamp in it. A host
 * reads the site's stamp a few times a second while it refuses, and an address's only when that is
 * news.
 */
#ifndef MXH_UNBLOCK_H
#define MXH_UNBLOCK_H

#include "httpd/gate/counters.h"
#include "limits/memcached/cluster.h"
#include "site/site.h"

typedef struct {
    mxh_address_t client; /* the address as the site groups it */
    int freed;            /* buckets that this host knew to be blocked; others may know of more */
    bool is_unshared;     /* memcached did not answer, so other hosts go on refusing */
} mxh_unblocked_t;

/* In the parent, after the sites. */
bool mxh_unblock_attach(server_rec *main_server);

/* From any thread of a child or of the service's process. It may wait a second for memcached. */
mxh_unblocked_t mxh_unblock(mxh_site_t *site, const mxh_address_t *address, apr_pool_t *pool);

/* The clients (mxh_blocked_client_t) that this host refuses at the site, one for each bucket, the
 * longest wait first. The server remembers 4,096; mxh_counter_census counts all. It may ask
 * memcached. */
apr_array_header_t *mxh_unblock_list(mxh_site_t *site, apr_pool_t *pool);

/* The rest is for the rate limit. */

/* A site's .htaccess has a say in how it groups IPv6, so its requests tell. */
void mxh_unblock_note_grouping(const mxh_site_t *site, unsigned ipv6_bits);

/* The stamp under which the bucket has started afresh, or 0. */
apr_uint32_t mxh_unblock_stamp_of(const mxh_bucket_t *bucket, apr_uint32_t now);

static inline mxh_bucket_t mxh_unblock_stamped(mxh_bucket_t bucket, apr_uint32_t stamp)
{
    bucket.key += stamp;
    return bucket;
}

/* The client's stamp, if it has been unblocked since `opened_on`; else 0. `cluster` may be NULL. */
apr_uint32_t mxh_unblock_find(mxh_site_t *site, const mxh_address_t *client, apr_uint32_t opened_on,
                              const mxh_cluster_t *cluster, apr_interval_time_t timeout);

/* Has the bucket go by `stamp` until `reset`. What it had spent under an earlier one is forgotten.
 */
void mxh_unblock_restart(const mxh_bucket_t *bucket, apr_uint32_t stamp, apr_uint32_t reset);

#endif
