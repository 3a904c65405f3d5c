#include "actions/subscribers.h"

#include "actions/deliveries.h"
#include "actions/fields.h"
#include "base/clock.h"
#include "webhook/store/trouble.h"

/* `subscriptions` is NULL where they could not be read. */
static const apr_array_header_t *describe(mxh_action_t *action,
                                          const apr_array_header_t *subscriptions)
{
    apr_pool_t *pool = action->pool;

    if (!subscriptions) {
        mxh_action_fail_db(action);
        return NULL;
    }
    apr_array_header_t *subscribers =
        apr_array_make(pool, subscriptions->nelts, sizeof(mxh_subscriber_t));
    for (int i = 0; i < subscriptions->nelts; i++) {
        const mxh_subscription_t *row = &APR_ARRAY_IDX(subscriptions, i, mxh_subscription_t);
        mxh_span_t url = mxh_span_trim(mxh_span(row->url));
        mxh_extras_t extras;

        if (!mxh_extras_read(action->db, row->id, &extras, pool)) {
            mxh_action_fail_db(action);
            return NULL;
        }
        APR_ARRAY_PUSH(subscribers, mxh_subscriber_t) = (mxh_subscriber_t){
            .id = row->id,
            .title = apr_psprintf(pool, "subscription " MXH_ID " (%s)", row->id, row->name),
            .name = row->name,
            .url = apr_pstrmemdup(pool, url.data, url.size),
            .secret = row->secret,
            .events = row->events,
            .is_active = row->is_active,
            .extras = extras,
        };
    }
    return subscribers;
}

const mxh_subscriber_t *mxh_subscriber_with_id(mxh_action_t *action, apr_int64_t id)
{
    const apr_array_header_t *found =
        describe(action, mxh_subscriptions_with_id(action->db, id, action->pool));
    if (found && !found->nelts) {
        mxh_action_fail(action, "there is no subscription " MXH_ID, id);
        return NULL;
    }
    return found ? &APR_ARRAY_IDX(found, 0, mxh_subscriber_t) : NULL;
}

const apr_array_header_t *mxh_subscribers_active(mxh_action_t *action)
{
    return describe(action, mxh_subscriptions_active(action->db, action->pool));
}

const apr_array_header_t *mxh_subscribers_newest(mxh_action_t *action, int most)
{
    return describe(action, mxh_subscriptions_newest(action->db, most, action->pool));
}

/* In one transaction, so that no event goes out without the headers. Empty extras are written too,
 * to remove those of an earlier subscription with this id. */
bool mxh_subscriber_add(mxh_action_t *action, mxh_subscription_t *request, mxh_span_t headers)
{
    mxh_db_t *db = action->db;
    apr_pool_t *pool = action->pool;

    if ((headers.size && !mxh_extras_prepare(db, pool)) || !mxh_db_begin(db, pool)) {
        return mxh_action_fail_db(action);
    }
    request->id = mxh_subscriptions_add(db, request, pool);

    const mxh_extras_t extras = {.subscription = request->id, .headers = headers};
    return (request->id && mxh_extras_write(db, &extras, pool) && mxh_db_commit(db, pool))
           || mxh_action_fail_db(action);
}

/* Begins a transaction in which nobody else changes the subscription, and reads it afresh. */
static const mxh_subscriber_t *lock(mxh_action_t *action, apr_int64_t id, bool needs_extras)
{
    if ((needs_extras && !mxh_extras_prepare(action->db, action->pool))
        || !mxh_subscriptions_lock(action->db, id, action->pool)) {
        mxh_action_fail_db(action);
        return NULL;
    }
    return mxh_subscriber_with_id(action, id);
}

/* Writes a change, and the extras unless they are NULL, and ends that transaction. */
static bool save(mxh_action_t *action, const mxh_subscription_t *change, const mxh_extras_t *extras)
{
    return (mxh_subscriptions_change(action->db, change, action->pool)
            && (!extras || mxh_extras_write(action->db, extras, action->pool))
            && mxh_db_commit(action->db, action->pool))
           || mxh_action_fail_db(action);
}

apr_int64_t mxh_subscriber_retarget(mxh_action_t *action, apr_int64_t id)
{
    const mxh_filter_t filter = {.status = "pending", .subscription = id};

    return mxh_deliveries_change(action, &filter, &(mxh_row_change_t){.kind = MXH_RETARGET});
}

bool mxh_subscriber_edit(mxh_action_t *action, const mxh_edit_t *edit, apr_int64_t *retargeted)
{
    const mxh_subscription_t *change = &edit->change;
    bool adds_headers = edit->headers->nelts, changes_headers = adds_headers || edit->drops_headers;
    const mxh_subscriber_t *subscriber = lock(action, change->id, adds_headers);

    if (!subscriber) {
        return false;
    }
    mxh_extras_t extras = subscriber->extras;
    if (edit->drops_headers) {
        extras.headers = mxh_span("");
    }
    /* Stale ones are left alone: they count again once the URL is the one that they are for. */
    bool writes_extras = changes_headers || (change->url && !extras.is_stale);
    if ((adds_headers && !mxh_field_headers(action, "header", edit->headers, &extras.headers))
        || !save(action, change, writes_extras ? &extras : NULL)) {
        return false;
    }
    *retargeted = -1;
    return (!change->url && !changes_headers)
           || (*retargeted = mxh_subscriber_retarget(action, change->id)) >= 0;
}

/* The secret that it has already only moves the end of the overlap, so this can be repeated. */
bool mxh_subscriber_rotate(mxh_action_t *action, apr_int64_t id, const char *secret,
                           apr_int64_t overlap_ms, mxh_rotation_t *rotation)
{
    const mxh_subscriber_t *subscriber = lock(action, id, true);

    if (!subscriber) {
        return false;
    }
    mxh_extras_t extras = subscriber->extras;
    bool is_new = strcmp(secret, subscriber->secret) != 0;

    rotation->cuts_overlap = is_new && overlap_ms && extras.former_secret.size
                             && extras.overlap_until > mxh_clock_unix();
    if (is_new || !overlap_ms) {
        extras.former_secret = mxh_span(overlap_ms ? subscriber->secret : "");
    }
    extras.overlap_until = mxh_clock_unix() + (overlap_ms + 999) / 1000;
    rotation->overlap_until = extras.former_secret.size ? extras.overlap_until : 0;
    return save(action, &(mxh_subscription_t){.id = id, .secret = secret}, &extras);
}

static bool set_active(mxh_action_t *action, apr_int64_t id, bool is_active)
{
    return mxh_subscriptions_set_active(action->db, id, is_active, action->pool)
           || mxh_action_fail_db(action);
}

bool mxh_subscriber_enable(mxh_action_t *action, apr_int64_t id)
{
    return set_active(action, id, true);
}

/* A queued row has its own copy of the URL, and would be sent all the same. */
static apr_int64_t stop_deliveries(mxh_action_t *action, apr_int64_t id, const char *reason)
{
    const mxh_filter_t filter = {.status = "pending", .subscription = id};
    apr_int64_t failed =
        set_active(action, id, false)
            ? mxh_deliveries_change(action, &filter, &(mxh_row_change_t){MXH_GIVE_UP, reason})
            : -1;

    mxh_trouble_forget(action->db, id, action->pool);
    return failed;
}

apr_int64_t mxh_subscriber_disable(mxh_action_t *action, apr_int64_t id)
{
    return stop_deliveries(action, id, "The subscription was disabled");
}

/* The row goes last, so that a removal that is cut short can be repeated. */
apr_int64_t mxh_subscriber_remove(mxh_action_t *action, apr_int64_t id)
{
    apr_int64_t failed = stop_deliveries(action, id, "The subscription was removed");

    if (failed >= 0
        && (!mxh_extras_remove(action->db, id, action->pool)
            || !mxh_subscriptions_remove(action->db, id, action->pool))) {
        mxh_action_fail_db(action);
        return -1;
    }
    return failed;
}
