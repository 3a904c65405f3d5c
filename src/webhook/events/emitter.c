#include "webhook/events/emitter.h"

#include <apr_strings.h>
#include <jansson.h>

#include "webhook/store/outbox.h"

/* Well under the smallest usual max_allowed_packet, and SQLite's 500 rows in a statement. */
#define BATCH_BYTES ((apr_size_t)256 * 1024)
#define BATCH_ROWS 400

typedef struct {
    const apr_array_header_t *events;
    const char *values; /* its id, URL and secret, quoted */
} subscription_t;

struct mxh_emitter_t {
    mxh_db_t *db;
    subscription_t *subscriptions;
    int count;
    apr_pool_t *event_pool, *batch_pool;
    apr_array_header_t *batch; /* in batch_pool, as its items are */
    apr_size_t batch_bytes;
};

static void add_name(apr_array_header_t *names, const json_t *item)
{
    const char *name = json_string_value(item);

    APR_ARRAY_PUSH(names, const char *) = name ? apr_pstrdup(names->pool, name) : "";
}

apr_array_header_t *mxh_subscription_events(const char *column, apr_pool_t *pool)
{
    apr_array_header_t *names = apr_array_make(pool, 4, sizeof(const char *));
    json_t *list = json_loads(column ? column : "", 0, NULL);

    for (size_t i = 0; i < json_array_size(list); i++) {
        add_name(names, json_array_get(list, i));
    }
    /* To PHP an object is an array too. */
    for (void *i = json_object_iter(list); i; i = json_object_iter_next(list, i)) {
        add_name(names, json_object_iter_value(i));
    }
    json_decref(list);
    return names->nelts ? names : NULL;
}

bool mxh_subscription_matches(const apr_array_header_t *events, const char *type)
{
    for (int i = 0; events && i < events->nelts; i++) {
        const char *name = APR_ARRAY_IDX(events, i, const char *);

        if (strcmp(name, type) == 0 || strcmp(name, "*") == 0) {
            return true;
        }
    }
    return !events;
}

static void start_batch(mxh_emitter_t *emitter)
{
    apr_pool_clear(emitter->batch_pool);
    emitter->batch = apr_array_make(emitter->batch_pool, BATCH_ROWS, sizeof(const char *));
    emitter->batch_bytes = 0;
}

mxh_emitter_t *mxh_emitter_create(mxh_db_t *db, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT id, url, secret, events FROM %s WHERE active = 1 AND url <> '' ORDER BY id",
        mxh_db_table(db, pool, MXH_SUBSCRIPTIONS_TABLE));

    if (!rows) {
        return NULL;
    }
    mxh_emitter_t *emitter = apr_pcalloc(pool, sizeof(*emitter));
    emitter->db = db;
    emitter->count = rows->count;
    emitter->subscriptions = apr_palloc(pool, (apr_size_t)rows->count * sizeof(subscription_t));
    for (int i = 0; i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];

        emitter->subscriptions[i] = (subscription_t){
            mxh_subscription_events(row[3].data, pool),
            apr_psprintf(pool, "%" APR_INT64_T_FMT ", %s, %s", mxh_db_number(row[0]),
                         mxh_db_quote(db, pool, mxh_db_text(row[1])),
                         mxh_db_quote(db, pool, mxh_db_text(row[2])))};
    }
    apr_pool_create(&emitter->event_pool, pool);
    apr_pool_create(&emitter->batch_pool, pool);
    start_batch(emitter);
    return emitter;
}

bool mxh_emitter_flush(mxh_emitter_t *emitter)
{
    apr_pool_t *pool = emitter->batch_pool;
    bool written =
        !emitter->batch->nelts
        || mxh_db_run(emitter->db, pool,
                      "INSERT INTO %s (subscription_id, url, secret, event, payload, status,"
                      " attempts, created_on, next_attempt_on) VALUES %s",
                      mxh_db_table(emitter->db, pool, MXH_DELIVERIES_TABLE),
                      apr_array_pstrcat(pool, emitter->batch, ','))
               >= 0;

    start_batch(emitter);
    return written;
}

/* The values that all of an event's rows share. */
static const char *describe_event(const mxh_emitter_t *emitter, const mxh_event_t *event,
                                  apr_int64_t due_on)
{
    apr_pool_t *pool = emitter->event_pool;
    apr_time_t now = apr_time_now();
    char id[MXH_EVENT_ID_SIZE];

    mxh_event_make_id(id);
    const char *payload = mxh_event_payload(event, id, now, pool);
    if (!payload) {
        mxh_db_fail(emitter->db, "the event holds text that is not valid UTF-8");
        return NULL;
    }
    return apr_psprintf(pool, "%s, %s, 'pending', 0, %" APR_INT64_T_FMT ", %s",
                        mxh_db_quote(emitter->db, pool, mxh_event_type(event, pool)),
                        mxh_db_quote(emitter->db, pool, payload), (apr_int64_t)apr_time_sec(now),
                        due_on ? apr_psprintf(pool, "%" APR_INT64_T_FMT, due_on) : "NULL");
}

int mxh_emitter_add(mxh_emitter_t *emitter, const mxh_event_t *event, apr_int64_t due_on)
{
    int added = 0;

    apr_pool_clear(emitter->event_pool);
    const char *type = mxh_event_type(event, emitter->event_pool);
    const char *shared = describe_event(emitter, event, due_on);
    if (!shared) {
        return -1;
    }
    for (int i = 0; i < emitter->count; i++) {
        if (!mxh_subscription_matches(emitter->subscriptions[i].events, type)) {
            continue;
        }
        const char *row = apr_pstrcat(emitter->batch_pool, "(", emitter->subscriptions[i].values,
                                      ", ", shared, ")", NULL);
        APR_ARRAY_PUSH(emitter->batch, const char *) = row;
        emitter->batch_bytes += strlen(row);
        added++;
        if ((emitter->batch->nelts >= BATCH_ROWS || emitter->batch_bytes >= BATCH_BYTES)
            && !mxh_emitter_flush(emitter)) {
            return -1;
        }
    }
    return added;
}
