#include "actions/deliveries.h"

#include <apr_cstr.h>

#include "base/clock.h"
#include "webhook/store/subscriptions.h"
#include "webhook/store/trouble.h"

const char *mxh_deliveries_in_words(apr_int64_t count, apr_pool_t *pool)
{
    return apr_psprintf(pool, MXH_ID " %s", count, count == 1 ? "delivery" : "deliveries");
}

const char *mxh_deliveries_status(const char *typed)
{
    static const char *const statuses[] = {"pending", "delivered", "failed"};

    for (apr_size_t i = 0; i < MXH_COUNT(statuses); i++) {
        if (apr_cstr_casecmp(typed, statuses[i]) == 0) {
            return statuses[i];
        }
    }
    return NULL;
}

const mxh_span_t *mxh_deliveries_row(mxh_action_t *action, apr_int64_t id, const char *columns)
{
    const mxh_rows_t *rows = mxh_outbox_row(action->db, id, columns, action->pool);

    if (!rows) {
        mxh_action_fail_db(action);
    }
    else if (!rows->count) {
        mxh_action_fail(action, "there is no delivery " MXH_ID, id);
    }
    return rows && rows->count ? rows->items[0] : NULL;
}

apr_int64_t mxh_deliveries_count(mxh_action_t *action, const mxh_filter_t *filter)
{
    mxh_selection_t selection;
    apr_int64_t count = mxh_selection_open(&selection, action->db, filter, action->pool)
                            ? mxh_selection_count(&selection)
                            : -1;

    if (count < 0) {
        mxh_action_fail_db(action);
    }
    return count;
}

apr_int64_t mxh_deliveries_change(mxh_action_t *action, const mxh_filter_t *filter,
                                  const mxh_row_change_t *change)
{
    mxh_selection_t selection;

    mxh_selection_open(&selection, action->db, filter, action->pool);
    while (mxh_selection_change(&selection, change)) {
        if (action->progress) {
            action->progress("Deliveries done", selection.changed);
        }
        if (action->deadline && mxh_clock_steady() > action->deadline
            && selection.low <= selection.high) {
            mxh_action_fail(action, "stopped after %s, since the rest would take too long at once",
                            mxh_deliveries_in_words(selection.changed, action->pool));
            return -1;
        }
    }
    if (selection.has_failed) {
        mxh_action_fail(action, "database: %s (after %s)", mxh_db_error(action->db),
                        mxh_deliveries_in_words(selection.changed, action->pool));
        return -1;
    }
    /* Somebody has seen to the receiver, or to the subscription. */
    if (change->kind == MXH_REPLAY || change->kind == MXH_RETARGET) {
        mxh_trouble_hasten(action->db, filter->subscription, action->pool);
    }
    return selection.changed;
}

static bool may_replay(mxh_action_t *action, apr_int64_t id, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_outbox_row(action->db, id, "subscription_id", pool);

    if (!rows) {
        return mxh_action_fail_db(action);
    }
    if (!rows->count) {
        return mxh_action_fail(action, "there is no delivery " MXH_ID "; nothing was queued", id);
    }
    apr_int64_t subscription = mxh_db_number(rows->items[0][0]);
    const apr_array_header_t *found = mxh_subscriptions_with_id(action->db, subscription, pool);
    if (!found) {
        return mxh_action_fail_db(action);
    }
    return (found->nelts && APR_ARRAY_IDX(found, 0, mxh_subscription_t).is_active)
           || mxh_action_fail(action,
                              "delivery " MXH_ID " is for subscription " MXH_ID
                              ", which is %s; nothing was queued",
                              id, subscription, found->nelts ? "disabled" : "removed");
}

apr_int64_t mxh_deliveries_replay(mxh_action_t *action, const apr_array_header_t *ids)
{
    apr_pool_t *scratch;

    apr_pool_create(&scratch, action->pool);
    for (int i = 0; i < ids->nelts; i++) {
        apr_pool_clear(scratch);
        if (!may_replay(action, APR_ARRAY_IDX(ids, i, apr_int64_t), scratch)) {
            return -1;
        }
    }
    return mxh_deliveries_change(action, &(mxh_filter_t){.ids = ids},
                                 &(mxh_row_change_t){.kind = MXH_REPLAY});
}

apr_int64_t mxh_deliveries_replay_all(mxh_action_t *action, const mxh_filter_t *filter,
                                      mxh_filter_t *others)
{
    const apr_array_header_t *active = mxh_subscriptions_active(action->db, action->pool);
    apr_array_header_t *ids = apr_array_make(action->pool, 8, sizeof(apr_int64_t));
    mxh_filter_t chosen = *filter;

    if (!active) {
        mxh_action_fail_db(action);
        return -1;
    }
    for (int i = 0; i < active->nelts; i++) {
        APR_ARRAY_PUSH(ids, apr_int64_t) = APR_ARRAY_IDX(active, i, mxh_subscription_t).id;
    }
    *others = *filter;
    chosen.subscriptions = others->other_than_subscriptions = ids;
    return mxh_deliveries_change(action, &chosen, &(mxh_row_change_t){.kind = MXH_REPLAY});
}
