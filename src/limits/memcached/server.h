/* One memcached server. While it does not answer in time it is not asked, and a background probe
 * waits for it to come back. */
#ifndef MXH_SERVER_H
#define MXH_SERVER_H

#include <stdatomic.h>

#include "base/calls.h"
#include "base/table.h"
#include "limits/memcached/batcher.h"

/* One server's state, in shared memory: all children of a host act on it together. */
typedef struct {
    atomic_bool is_down;
    atomic_bool outage_logged;
    atomic_ullong errors;
    atomic_llong failed_at;
    atomic_llong silent_since; /* a call gave up then, and none has been answered since; else 0 */
    atomic_llong probed_until; /* some child's probe is at work */
    atomic_llong log_paid_at;
} mxh_memcached_health_t;

typedef struct {
    const char *name;
    apr_uint64_t digest; /* of the name */
    mxh_memcached_health_t *health;
    mxh_batcher_t *batcher;
    mxh_calls_t *probes;
} mxh_memcached_t;

/* Once in each child. `name` is one item of MXH_MEMCACHED, and must last as long as the process. */
mxh_memcached_t *mxh_memcached_create(const char *name, mxh_table_t *health);

/* Waits for at most `timeout`. False where there is no result. */
bool mxh_memcached_ask(const mxh_memcached_t *server, apr_interval_time_t timeout,
                       mxh_memcached_call_t *call);

#endif
