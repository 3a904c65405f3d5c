/* Counting across hosts. memcached has the last word while it answers in time. While one of its
 * servers does not, that server's clients are counted by each host alone. */
#ifndef MXH_CLUSTER_H
#define MXH_CLUSTER_H

#include "base/address.h"
#include "limits/counter.h"
#include "limits/memcached/relay.h"

typedef struct {
    int count;
    mxh_memcached_t **servers;
    mxh_relay_t *relay; /* for a process that may start no thread; else NULL */
} mxh_cluster_t;

/* Who is counted, in words that every host arrives at. */
typedef struct {
    const char *site, *identity;
    const mxh_address_t *client;
} mxh_bucket_name_t;

mxh_tally_t mxh_cluster_take(const mxh_cluster_t *cluster, apr_interval_time_t timeout,
                             mxh_table_t *counters, const mxh_bucket_t *bucket,
                             const mxh_bucket_name_t *name, apr_uint32_t now);

/* Reads a number that all hosts share under `name`, after raising it if `raises`. A number that
 * memcached has lost comes back as one unlike any before. False where there is no answer in time.
 */
bool mxh_cluster_mark(const mxh_cluster_t *cluster, apr_interval_time_t timeout, const char *name,
                      bool raises, apr_uint32_t *mark);

/* A stamp is a Unix time that all hosts share under `name`, for `seconds`. One that is missing
 * reads as 0, and is not made. False where there is no answer in time. */
bool mxh_cluster_read_stamp(const mxh_cluster_t *cluster, apr_interval_time_t timeout,
                            const char *name, apr_uint32_t *stamp);
bool mxh_cluster_write_stamp(const mxh_cluster_t *cluster, apr_interval_time_t timeout,
                             const char *name, apr_uint32_t stamp, apr_uint32_t seconds);

#endif
