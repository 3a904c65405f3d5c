/* Subscriptions, each with what our own table adds to it. */
#ifndef MXH_SUBSCRIBERS_H
#define MXH_SUBSCRIBERS_H

#include "actions/action.h"
#include "webhook/store/extras.h"

#define MXH_DEFAULT_OVERLAP_MS APR_INT64_C(86400000)

typedef struct {
    apr_int64_t id;
    const char *title; /* for messages: subscription 3 (isr) */
    const char *name, *url, *secret;
    const apr_array_header_t *events; /* NULL for all */
    bool is_active;
    mxh_extras_t extras;
} mxh_subscriber_t;

typedef struct {
    mxh_subscription_t change; /* the id, and those of name, URL and events that change */
    bool drops_headers;        /* before any are added */
    const apr_array_header_t
        *headers; /* as typed (const char *), once mxh_field_headers took them */
} mxh_edit_t;

typedef struct {
    apr_int64_t overlap_until; /* Unix seconds, or 0 where no other secret serves */
    bool cuts_overlap;         /* the last one had not ended */
} mxh_rotation_t;

const mxh_subscriber_t *mxh_subscriber_with_id(mxh_action_t *action, apr_int64_t id);

/* These give an array of mxh_subscriber_t, in order of id. */
const apr_array_header_t *mxh_subscribers_active(mxh_action_t *action);
const apr_array_header_t *mxh_subscribers_newest(mxh_action_t *action, int most);

/* Gives `request` its id. */
bool mxh_subscriber_add(mxh_action_t *action, mxh_subscription_t *request, mxh_span_t headers);

/* Its queue changes with it: `retargeted` is how many rows, or -1 where they needed no change. */
bool mxh_subscriber_edit(mxh_action_t *action, const mxh_edit_t *edit, apr_int64_t *retargeted);

/* Show the secret, and then call mxh_subscriber_retarget: it is in force even if that fails. */
bool mxh_subscriber_rotate(mxh_action_t *action, apr_int64_t id, const char *secret,
                           apr_int64_t overlap_ms, mxh_rotation_t *rotation);

/* Gives its pending rows the URL and secret that it has now. Returns how many. */
apr_int64_t mxh_subscriber_retarget(mxh_action_t *action, apr_int64_t id);

bool mxh_subscriber_enable(mxh_action_t *action, apr_int64_t id);

/* These fail its pending rows, and return how many. */
apr_int64_t mxh_subscriber_disable(mxh_action_t *action, apr_int64_t id);
apr_int64_t mxh_subscriber_remove(mxh_action_t *action, apr_int64_t id);

#endif
