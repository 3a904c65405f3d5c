/* An apr_memcache client with a single socket, on which no wait outlasts the caller's patience.
 * One thread uses it at a time. It must last as long as the process. */
#ifndef MXH_MEMCACHED_CONNECTION_H
#define MXH_MEMCACHED_CONNECTION_H

#include "base/calls.h"
#include "limits/memcached/patience.h"
#include "limits/memcached/protocol.h"

/* A unix socket's host starts with "/". */
typedef struct {
    const char *host;
    apr_port_t port;
    mxh_calls_t *openers;
} mxh_endpoint_t;

/* Zeroed at first, but for the endpoint. */
typedef struct {
    const mxh_endpoint_t *endpoint;
    atomic_uint state;

    /* A helper thread's while it is being opened. */
    apr_pool_t *pool;
    apr_memcache_t *client;
    int socket;
    apr_time_t used_at;
} mxh_memcached_connection_t;

typedef enum {
    MXH_MEMCACHED_ANSWERED,
    MXH_MEMCACHED_BROKEN, /* unreachable, or it answers nonsense */
    MXH_MEMCACHED_SILENT,
    MXH_MEMCACHED_CROWDED /* the time went on this host, which says nothing of the server */
} mxh_memcached_outcome_t;

bool mxh_memcached_is_connected(const mxh_memcached_connection_t *connection);

/* Makes the call on this thread, after connecting if need be. */
mxh_memcached_outcome_t mxh_memcached_converse(mxh_memcached_connection_t *connection,
                                               mxh_memcached_call_t *call,
                                               mxh_patience_t *patience);

#endif
