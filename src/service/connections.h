/* The scheduler: which sites have one of the service's database connections, and which may use
 * theirs now. It only keeps the books. */
#ifndef MXH_CONNECTIONS_H
#define MXH_CONNECTIONS_H

#include "base/clock.h"

#define MXH_MAX_CONNECTIONS 16

/* For this long after it was last needed. */
#define MXH_CONNECTION_IN_USE MXH_SEC(600)

typedef enum {
    MXH_ERRAND_PROMPT,
    MXH_ERRAND_ROUTINE, /* it would connect only to poll */
    MXH_ERRAND_TROUBLED /* its database fails, or is slow */
} mxh_errand_t;

/* One site's claim to a connection. */
typedef struct {
    void *owner;
    apr_uint64_t account, server;
    mxh_errand_t errand;  /* of the visit that is wanted, or under way */
    apr_time_t needed_at; /* last, by a request or a row; a poll does not count */
    bool is_held, is_busy;
} mxh_connection_t;

typedef struct {
    mxh_connection_t *held[MXH_MAX_CONNECTIONS]; /* NULL where a place is free */
} mxh_connections_t;

/* A visit may hang until its deadline, so no account, no server, and on a server no kind of errand
 * but the prompt one, gets more than its share of those that run at once. */
bool mxh_connections_allow(const mxh_connections_t *connections, const mxh_connection_t *wanted);

/* Makes an allowed one held and busy. Returns the idle one that lost its place to it, or NULL. */
mxh_connection_t *mxh_connections_use(mxh_connections_t *connections, mxh_connection_t *wanted,
                                      apr_time_t now);

void mxh_connections_release(mxh_connections_t *connections, mxh_connection_t *connection);

#endif
