#include "httpd/console/site/records.h"

#include "actions/deliveries.h"
#include "actions/fields.h"
#include "base/clock.h"
#include "httpd/console/site/wording.h"

#define MAX_SUBSCRIPTIONS 100
#define DELIVERIES_ON_A_PAGE 25
#define PAYLOAD_SHOWN 8192

/* Tenants write these rows, so no column is read whole. */
#define COLUMNS                                                                                    \
    "id, subscription_id, SUBSTR(event, 1, 128), SUBSTR(payload, 1, " APR_STRINGIFY(               \
        PAYLOAD_SHOWN) "), SUBSTR(url, 1, 2048), status, attempts,"                                \
                       " SUBSTR(last_error, 1, 2048), created_on, delivered_on, next_attempt_on"

enum {
    ID,
    SUBSCRIPTION,
    EVENT,
    PAYLOAD,
    URL,
    STATUS,
    ATTEMPTS,
    ERROR,
    CREATED_ON,
    DELIVERED_ON,
    NEXT_ATTEMPT_ON
};

json_t *mxh_records_fields(const mxh_subscriber_t *subscriber, apr_pool_t *pool)
{
    const apr_array_header_t *events = subscriber->events;
    apr_array_header_t *parts = apr_array_make(pool, 8, sizeof(const char *));

    for (int i = 0; events && i < events->nelts; i++) {
        APR_ARRAY_PUSH(parts, const char *) = i ? ", " : "";
        APR_ARRAY_PUSH(parts, const char *) = APR_ARRAY_IDX(events, i, const char *);
    }
    return json_pack("{so so so}", "name", mxh_json_line(subscriber->name), "url",
                     mxh_wording_masked(subscriber->url, pool), "events",
                     mxh_json_line(events ? apr_array_pstrcat(pool, parts, '\0') : "*"));
}

static const mxh_subscription_statistics_t *find_health(const mxh_outbox_statistics_t *outbox,
                                                        apr_int64_t id)
{
    for (int i = 0; outbox->knows_backlog && i < outbox->subscription_count; i++) {
        if (outbox->subscriptions[i].id == id) {
            return &outbox->subscriptions[i];
        }
    }
    return NULL;
}

static json_t *describe_state(const mxh_subscriber_t *subscriber,
                              const mxh_subscription_statistics_t *health)
{
    static const char *const states[MXH_SUBSCRIPTION_STATE_COUNT] = {"healthy", "failing",
                                                                     "paused after failures"};
    bool is_judged = subscriber->is_active && health;

    return json_pack("{ss ss sI sI}", "state",
                     is_judged               ? states[health->state]
                     : subscriber->is_active ? "active"
                                             : "paused by hand",
                     "tone",
                     !is_judged      ? ""
                     : health->state ? "failing"
                                     : "healthy",
                     "overdue", (json_int_t)(health ? MXH_MAX(health->overdue, 0) : 0), "failed",
                     (json_int_t)(health ? MXH_MAX(health->failed, 0) : 0));
}

static json_t *describe_subscriber(const mxh_subscriber_t *subscriber,
                                   const mxh_outbox_statistics_t *outbox, apr_pool_t *pool)
{
    const mxh_extras_t *extras = &subscriber->extras;
    const char *headers = mxh_field_show_headers(extras->headers, pool);
    apr_int64_t now = mxh_clock_unix();
    bool overlaps = extras->former_secret.size && extras->overlap_until > now;
    json_t *shown = json_pack(
        "{sI sb so so}", "id", (json_int_t)subscriber->id, "is_active", subscriber->is_active,
        "headers", mxh_json_line(headers ? headers : ""), "overlap",
        overlaps ? mxh_wording_duration(extras->overlap_until - now) : json_null());

    json_object_update(shown, mxh_json_keep(mxh_records_fields(subscriber, pool), pool));
    json_object_update(
        shown,
        mxh_json_keep(describe_state(subscriber, find_health(outbox, subscriber->id)), pool));
    return shown;
}

/* The page that an event concerns, else its object. */
static json_t *describe_subject(const json_t *payload, apr_pool_t *pool)
{
    const json_t *data = json_object_get(payload, "data");
    const char *uri = mxh_json_text(data, "uri"), *object = mxh_json_text(data, "object");
    const char *id = mxh_json_text(data, "id");

    if (*uri) {
        return mxh_json_line(apr_pstrcat(pool, *uri == '/' ? "" : "/", uri, NULL));
    }
    return mxh_json_line(*id                           ? apr_psprintf(pool, "%s #%s", object, id)
                         : strcmp(object, "site") == 0 ? "The whole site"
                                                       : "");
}

/* Indented where it is JSON, and that does not make it too long. */
static json_t *describe_payload(const json_t *payload, const char *text, apr_pool_t *pool)
{
    const size_t capacity = 2 * (size_t)PAYLOAD_SHOWN;
    char *indented = apr_palloc(pool, capacity);
    size_t size = payload ? json_dumpb(payload, indented, capacity, JSON_INDENT(2)) : 0;

    return size && size <= capacity ? json_stringn(indented, size) : mxh_json_line(text);
}

static const mxh_subscriber_t *find_subscriber(const apr_array_header_t *subscribers,
                                               apr_int64_t id)
{
    for (int i = 0; i < subscribers->nelts; i++) {
        if (APR_ARRAY_IDX(subscribers, i, mxh_subscriber_t).id == id) {
            return &APR_ARRAY_IDX(subscribers, i, mxh_subscriber_t);
        }
    }
    return NULL;
}

static json_t *describe_delivery(const mxh_span_t *row, const apr_array_header_t *subscribers,
                                 apr_pool_t *pool)
{
    apr_int64_t now = mxh_clock_unix(), subscription = mxh_db_number(row[SUBSCRIPTION]);
    apr_int64_t queued_on = MXH_MAX(mxh_db_number(row[CREATED_ON]), 0),
                next_on = mxh_db_number(row[NEXT_ATTEMPT_ON]);
    const mxh_subscriber_t *subscriber = find_subscriber(subscribers, subscription);
    const char *text = mxh_db_text(row[PAYLOAD]), *error = mxh_db_text(row[ERROR]);
    const char *known = mxh_deliveries_status(mxh_db_text(row[STATUS])),
               *status = known ? known : "unknown";
    bool is_pending = strcmp(status, "pending") == 0,
         is_delivered = strcmp(status, "delivered") == 0;
    json_t *payload = json_loads(text, 0, NULL);
    json_t *shown = json_pack(
        "{sI ss ss so so so so so so so sI so so so sb sb}", "id",
        (json_int_t)mxh_db_number(row[ID]), "status", is_pending && *error ? "retrying" : status,
        "tone", status, "event", mxh_json_line(mxh_db_text(row[EVENT])), "subject",
        describe_subject(payload, pool), "receiver",
        mxh_json_line(subscriber ? subscriber->name : apr_psprintf(pool, "#" MXH_ID, subscription)),
        "url", mxh_wording_masked(mxh_db_text(row[URL]), pool), "answer",
        mxh_wording_masked(error, pool), "queued", mxh_wording_moment(queued_on), "age",
        mxh_wording_duration(now - queued_on), "attempts", (json_int_t)mxh_db_number(row[ATTEMPTS]),
        "delivered",
        is_delivered ? mxh_wording_moment(mxh_db_number(row[DELIVERED_ON])) : json_null(),
        "next_in",
        is_pending && *error && next_on > now ? mxh_wording_duration(next_on - now) : json_null(),
        "payload", describe_payload(payload, text, pool), "is_cut",
        !payload && row[PAYLOAD].size >= PAYLOAD_SHOWN, "can_replay",
        subscriber ? subscriber->is_active : subscribers->nelts > MAX_SUBSCRIPTIONS);

    json_decref(payload);
    return shown;
}

/* One row more than a page tells whether there are older ones. */
static bool add_deliveries(json_t *records, mxh_action_t *action, const json_t *choice,
                           const apr_array_header_t *subscribers)
{
    const mxh_filter_t filter = {.status = mxh_deliveries_status(mxh_json_text(choice, "status")),
                                 .subscription = mxh_json_number(choice, "subscription")};
    apr_int64_t before = mxh_json_number(choice, "before");
    json_t *list = json_array();
    mxh_selection_t selection;

    json_object_set_new(records, "deliveries", list);
    mxh_selection_open(&selection, action->db, &filter, action->pool);
    if (before > 0) {
        selection.high = MXH_MIN(selection.high, before - 1);
    }
    const mxh_rows_t *rows = mxh_selection_newest(&selection, COLUMNS, DELIVERIES_ON_A_PAGE + 1);
    for (int i = 0; rows && i < MXH_MIN(rows->count, DELIVERIES_ON_A_PAGE); i++) {
        json_array_append_new(list, describe_delivery(rows->items[i], subscribers, action->pool));
    }
    if (rows && rows->count > DELIVERIES_ON_A_PAGE) {
        json_object_set_new(records, "older_than",
                            json_integer(mxh_db_number(rows->items[DELIVERIES_ON_A_PAGE - 1][ID])));
    }
    return !selection.has_failed || mxh_action_fail_db(action);
}

json_t *mxh_records_read(mxh_action_t *action, mxh_site_t *site, const json_t *choice)
{
    const apr_array_header_t *subscribers = mxh_subscribers_newest(action, MAX_SUBSCRIPTIONS + 1);
    mxh_outbox_statistics_t *outbox = apr_pcalloc(action->pool, sizeof(*outbox));

    if (!subscribers) {
        return NULL;
    }
    if (mxh_site_lock(site)) {
        *outbox = site->outbox;
        mxh_site_unlock(site);
    }
    bool has_more = subscribers->nelts > MAX_SUBSCRIPTIONS;
    json_t *list = json_array();
    json_t *records = json_pack("{so si}", "subscriptions", list, "has_more_subscriptions",
                                has_more ? MAX_SUBSCRIPTIONS : 0);

    for (int i = has_more; i < subscribers->nelts; i++) {
        json_array_append_new(list,
                              describe_subscriber(&APR_ARRAY_IDX(subscribers, i, mxh_subscriber_t),
                                                  outbox, action->pool));
    }
    if (!add_deliveries(records, action, choice, subscribers)) {
        json_decref(records);
        return NULL;
    }
    return records;
}
