/* A window's count in memcached. These calls block, without limit, so they are for helper threads.
 *
 * Two keys make a window, since a reset time cannot be read from an expiry:
 *   <name>          the reset time, added by whichever host comes first
 *   <name>:<reset>  the count, plus a fixed base
 * A host that knows the reset needs only to increment the second.
 */
#ifndef MXH_PROTOCOL_H
#define MXH_PROTOCOL_H

#include <apr_network_io.h>

#include "base/calls.h"

#define MXH_MEMCACHED_NAME_SIZE 112

/* It lasts as long as the process. A unix socket's host starts with "/". */
typedef struct {
    const char *host;
    apr_port_t port;
} mxh_endpoint_t;

typedef enum {
    MXH_COUNT_REQUEST,
    MXH_READ_MARK,
    MXH_RAISE_MARK
} mxh_memcached_task_t;

/* A mark needs only its name, and comes back as the count. */
typedef struct {
    const mxh_endpoint_t *endpoint;
    mxh_memcached_task_t task;
    char name[MXH_MEMCACHED_NAME_SIZE];
    apr_uint32_t length, now;
    apr_uint32_t settled; /* the count is raised above this, if memcached has fallen behind */
    apr_uint32_t reset;   /* the host's own; then the one agreed */
    apr_uint32_t count;   /* the result; 0 on failure */
} mxh_memcached_call_t;

/* An mxh_call_fn. The helper keeps its connection. */
void mxh_memcached_count(void *data, mxh_helper_t *helper);

/* Whether the server answers sensibly within `timeout`. Unlike apr_memcache, this cannot hang. */
bool mxh_memcached_probe(const mxh_endpoint_t *endpoint, apr_interval_time_t timeout,
                         apr_pool_t *pool);

#endif
