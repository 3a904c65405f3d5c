/* The receiver behind a subscription: whether it can be reached, and what it answers. */
#ifndef MXH_RECEIVERS_H
#define MXH_RECEIVERS_H

#include "actions/subscribers.h"
#include "webhook/http/transport.h"

/* What the guard makes of a URL, short of connecting to it. */
typedef struct {
    const char *fault;           /* why it cannot be reached, or NULL */
    apr_array_header_t *refused; /* its addresses (const char *) that need allowing */
} mxh_vetting_t;

/* Resolves the host of the URL in `text`, for as long as the resolver takes. */
mxh_vetting_t mxh_subscriber_vet(const char *text, const mxh_policy_t *policy, apr_pool_t *pool);

/* A signed test event that is in no outbox. The caller destroys it. */
mxh_delivery_t *mxh_subscriber_make_ping(const mxh_subscriber_t *subscriber, apr_pool_t *pool);

/* Sends them side by side, and returns when each has its outcome. The thread must not take SIGPIPE.
 * `progress` may be NULL. */
void mxh_pings_send(mxh_delivery_t *const *pings, int count, const mxh_policy_t *policy,
                    mxh_progress_t *progress);

#endif
