/* Lets a process that may start no thread count in memcached: another makes the call for it. */
#ifndef MXH_RELAY_H
#define MXH_RELAY_H

#include <apr_tables.h>

#include "base/channel.h"
#include "limits/memcached/server.h"

#define MXH_RELAY_BELLS 256

/* In shared memory. */
typedef struct {
    mxh_channel_t questions;
    mxh_table_t *answers;
    atomic_ullong tickets;
    atomic_uint bells[MXH_RELAY_BELLS]; /* by ticket; raised with each answer */
    atomic_llong served_at;             /* nobody waits for a relay that has been silent for long */
} mxh_relay_t;

apr_size_t mxh_relay_size(void);

/* `memory` is zeroed, and of mxh_relay_size. */
apr_status_t mxh_relay_init(void *memory, apr_pool_t *pool);

/* As mxh_memcached_ask. */
bool mxh_relay_ask(mxh_relay_t *relay, const mxh_memcached_t *server, apr_interval_time_t timeout,
                   mxh_memcached_call_t *call);

/* Starts the threads that answer, for `servers` (mxh_memcached_t *), until the second call. */
bool mxh_relay_serve(mxh_relay_t *relay, const apr_array_header_t *servers);
void mxh_relay_stop(void);

#endif
