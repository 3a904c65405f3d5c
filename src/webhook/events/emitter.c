#include "webhook/events/emitter.h"

#include "webhook/store/inserts.h"

struct mxh_emitter_t {
    mxh_db_t *db;
    const apr_array_header_t *subscriptions;
    mxh_inserts_t *inserts;
    apr_pool_t *event_pool;
    apr_int64_t only; /* a subscription, or 0 for all */
};

mxh_emitter_t *mxh_emitter_create(mxh_db_t *db, apr_pool_t *pool)
{
    mxh_emitter_t *emitter = apr_palloc(pool, sizeof(*emitter));

    *emitter = (mxh_emitter_t){.db = db,
                               .subscriptions = mxh_subscriptions_active(db, pool),
                               .inserts = mxh_inserts_create(db, pool)};
    apr_pool_create(&emitter->event_pool, pool);
    return emitter->subscriptions ? emitter : NULL;
}

void mxh_emitter_limit(mxh_emitter_t *emitter, apr_int64_t subscription)
{
    emitter->only = subscription;
}

int mxh_emitter_add(mxh_emitter_t *emitter, const mxh_event_t *event, apr_int64_t due_on)
{
    char id[MXH_EVENT_ID_SIZE];
    int added = 0;

    apr_pool_clear(emitter->event_pool);
    mxh_event_make_id(id);

    const char *type = mxh_event_type(event, emitter->event_pool);
    const char *payload = mxh_event_payload(event, id, apr_time_now(), emitter->event_pool);
    if (!payload) {
        mxh_db_fail(emitter->db, "the event holds text that is not valid UTF-8");
        return -1;
    }
    for (int i = 0; i < emitter->subscriptions->nelts; i++) {
        const mxh_subscription_t *subscription =
            &APR_ARRAY_IDX(emitter->subscriptions, i, mxh_subscription_t);

        if ((!emitter->only || subscription->id == emitter->only) && *subscription->url
            && mxh_subscription_matches(subscription->events, type)) {
            if (!mxh_inserts_add(emitter->inserts, subscription, type, payload, due_on)) {
                return -1;
            }
            added++;
        }
    }
    return added;
}

bool mxh_emitter_flush(mxh_emitter_t *emitter)
{
    return mxh_inserts_flush(emitter->inserts);
}
