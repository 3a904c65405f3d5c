/* What passes over the socket in the state directory: one JSON object each way, after which its
 * sender shuts the connection for writing.
 *
 * A question names its "operation", and may name a "site" by its id. An answer that has an "error"
 * has nothing else. */
#ifndef MXH_WIRE_H
#define MXH_WIRE_H

#include <stdbool.h>
#include <sys/un.h>

#include <apr_pools.h>
#include <apr_time.h>
#include <jansson.h>

#define MXH_SOCKET_NAME "control"
#define MXH_MAX_QUESTION_BYTES ((apr_size_t)128 * 1024)
#define MXH_MAX_ANSWER_BYTES ((apr_size_t)16 * 1024 * 1024)

/* What has arrived so far. It starts zeroed. */
typedef struct {
    char *data;
    apr_size_t size, capacity;
} mxh_inflow_t;

/* False where the path is too long for a socket. */
bool mxh_wire_address(const char *directory, struct sockaddr_un *address);

/* Takes what is there, and never waits. APR_EAGAIN while more is to come, APR_ENOSPC past `most`.
 */
apr_status_t mxh_wire_read(int socket, mxh_inflow_t *inflow, apr_size_t most);

/* Empties the inflow. Returns the object that it held, which lasts as long as `pool`, or NULL. */
json_t *mxh_wire_take(mxh_inflow_t *inflow, apr_pool_t *pool);
void mxh_wire_discard(mxh_inflow_t *inflow);

/* Deadlines are on the steady clock. A message of over `most` bytes gives APR_ENOSPC, unsent. */
apr_status_t mxh_wire_send(int socket, const json_t *message, apr_size_t most, apr_time_t deadline);
apr_status_t mxh_wire_await(int socket, short events, apr_time_t deadline);

/* Hands a reference to the pool, and returns the value. */
json_t *mxh_json_keep(json_t *value, apr_pool_t *pool);

/* A string of any text, as one line of valid UTF-8. */
json_t *mxh_json_line(const char *text);

/* An object's member; "" or 0 where it has none of that type. */
const char *mxh_json_text(const json_t *object, const char *name);

static inline apr_int64_t mxh_json_number(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static inline bool mxh_json_is_true(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

#endif
