/* Counting across hosts. memcached has the last word while it answers in time. While one of its
 * servers does not, that server's clients are counted by each host alone, and a background probe
 * waits for it to come back. */
#ifndef MXH_CLUSTER_H
#define MXH_CLUSTER_H

#include <stdatomic.h>

#include "base/address.h"
#include "limits/counter.h"
#include "limits/memcached/protocol.h"

/* One server's state, in shared memory: all children of a host act on it together. */
typedef struct {
    atomic_bool is_down;
    atomic_bool outage_logged;
    atomic_ullong errors;
    atomic_llong failed_at;
    atomic_llong probed_until; /* some child's probe is at work */
    atomic_llong log_paid_at;
} mxh_memcached_health_t;

typedef struct {
    const char *name;
    mxh_endpoint_t endpoint;
    mxh_memcached_health_t *health;
    mxh_calls_t *calls, *probes;
} mxh_memcached_t;

typedef struct {
    int count;
    mxh_memcached_t **servers;
} mxh_cluster_t;

/* Who is counted, in words that every host arrives at. */
typedef struct {
    const char *site, *identity;
    const mxh_address_t *client;
} mxh_bucket_name_t;

/* Once in each child. `name` is one item of MXH_MEMCACHED, and must last as long as the process. */
mxh_memcached_t *mxh_memcached_create(const char *name, mxh_table_t *health);

mxh_tally_t mxh_cluster_take(const mxh_cluster_t *cluster, apr_interval_time_t timeout,
                             mxh_table_t *counters, const mxh_bucket_t *bucket,
                             const mxh_bucket_name_t *name, apr_uint32_t now);

#endif
