/* The connections that are kept open between attempts.
 *
 * The guard runs when a socket is opened. So each policy keeps its own: otherwise one site could
 * reuse a connection to a private address that only another may reach. */
#ifndef MXH_KEPT_CONNECTIONS_H
#define MXH_KEPT_CONNECTIONS_H

#include <apr_time.h>
#include <curl/curl.h>

#include "webhook/http/policy.h"

typedef struct mxh_kept_connections_t {
    struct mxh_kept_connections_t *next;
    apr_uint64_t policy;
    CURLSH *share;
    int users;            /* an attempt takes itself off when it has left the share */
    apr_time_t closes_at; /* from then on, no attempt joins them */
} mxh_kept_connections_t;

mxh_kept_connections_t *mxh_kept_connections_join(mxh_kept_connections_t **list,
                                                  const mxh_policy_t *policy);

/* Closes those that are past their time, and have no user. */
void mxh_kept_connections_close(mxh_kept_connections_t **list, apr_time_t now);

#endif
