/* What is kept in memcached, and the commands for it.
 *
 * A window takes several keys, since a reset time cannot be read from an expiry:
 *   <name>          the reset time, added by whichever host comes first
 *   <name>:copy     the same, from which the first is put back if it is evicted
 *   <name>:<reset>  the count, plus a fixed base
 * A host that knows the reset needs only to increment the last.
 */
#ifndef MXH_PROTOCOL_H
#define MXH_PROTOCOL_H

#include <stdbool.h>

#include <apr_memcache.h>

#define MXH_MEMCACHED_NAME_SIZE 112
#define MXH_NO_STAMP 1

typedef enum {
    MXH_COUNT_REQUESTS,
    MXH_TAKE_MARK,
    MXH_READ_STAMP,  /* it comes back as the count */
    MXH_WRITE_STAMP, /* `reset`, for `length` seconds */
    MXH_PROBE_SERVER
} mxh_memcached_task_t;

/* A mark needs only its name and step, and comes back as the count. */
typedef struct {
    mxh_memcached_task_t task;
    char name[MXH_MEMCACHED_NAME_SIZE];
    apr_uint32_t step; /* what is added */
    apr_uint32_t length, now;
    bool rechecks;        /* the reset is read even if the host knows it */
    apr_uint32_t settled; /* the count is raised above this, if memcached has fallen behind */
    apr_uint32_t reset;   /* the host's own; then the one agreed */
    apr_uint32_t count;   /* the result */
} mxh_memcached_call_t;

/* It blocks without limit. After false the client must not be used again. */
bool mxh_memcached_perform(apr_memcache_t *client, mxh_memcached_call_t *call);

#endif
