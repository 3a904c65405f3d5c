/* Asking the running httpd, from the command or from one of its own children. */
#ifndef MXH_CONTROL_CLIENT_H
#define MXH_CONTROL_CLIENT_H

#include "control/wire.h"

typedef struct {
    json_t *answer;    /* the pool's; NULL where there is an error */
    const char *error; /* the operation's, or what became of the question */
    bool is_absent;    /* no httpd listens there */
} mxh_reply_t;

/* `directory` is the state directory. It takes over the reference to `question`, which may be NULL
 * as from a json_pack that failed. It starts no thread, waits no longer than `patience`, and never
 * has an operation run twice. */
mxh_reply_t mxh_control_ask(const char *directory, json_t *question, apr_interval_time_t patience,
                            apr_pool_t *pool);

#endif
