/* A subscription's row, and the receiver behind it. */
#ifndef MXH_SUBSCRIBER_H
#define MXH_SUBSCRIBER_H

#include "cli/cli.h"
#include "webhook/events/event.h"
#include "webhook/http/transport.h"
#include "webhook/store/extras.h"

typedef struct {
    apr_int64_t id;
    const char *title; /* for messages: subscription 3 (isr) */
    const char *url, *secret;
    const apr_array_header_t *events; /* NULL for all */
    bool is_active;
    mxh_extras_t extras;
} mxh_subscriber_t;

/* What the guard makes of a URL, short of connecting to it. */
typedef struct {
    const char *fault;           /* why it cannot be reached, or NULL */
    apr_array_header_t *refused; /* its addresses (const char *) that need allowing */
} mxh_vetting_t;

/* The subscription that the first operand names. It opens the session. */
const mxh_subscriber_t *mxh_subscriber_from_operand(mxh_cli_t *cli);

const mxh_subscriber_t *mxh_subscriber_with_id(mxh_cli_t *cli, apr_int64_t id);

/* Begins a transaction in which nobody else changes the subscription, and reads it afresh. */
const mxh_subscriber_t *mxh_subscriber_lock(mxh_cli_t *cli, apr_int64_t id);

/* Writes a change, and the extras unless they are NULL, and ends that transaction. */
bool mxh_subscriber_save(mxh_cli_t *cli, const mxh_subscription_t *change,
                         const mxh_extras_t *extras);

/* Gives its pending rows the URL and secret that it has now. Returns how many, in words. */
const char *mxh_subscriber_retarget(mxh_cli_t *cli, apr_int64_t id);

/* The active subscriptions, as mxh_subscriber_t. */
const apr_array_header_t *mxh_subscribers_active(mxh_cli_t *cli);

/* Resolves the host of the URL in `text`. */
mxh_vetting_t mxh_subscriber_vet(const char *text, const mxh_policy_t *policy, apr_pool_t *pool);

/* Says so on standard error if deliveries to this URL would fail. */
void mxh_subscriber_warn_if_unreachable(const mxh_cli_t *cli, const char *url);

/* A signed test event that is in no outbox. The caller destroys it. */
mxh_delivery_t *mxh_subscriber_make_ping(const mxh_subscriber_t *subscriber, apr_pool_t *pool);

/* Sends them side by side, and returns when each has its outcome. */
void mxh_subscribers_send(mxh_delivery_t *const *pings, int count, const mxh_policy_t *policy);

#endif
