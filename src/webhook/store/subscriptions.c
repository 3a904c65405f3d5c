#include "webhook/store/subscriptions.h"

#include <stdlib.h>

#include <apr_strings.h>
#include <jansson.h>

#include "base/clock.h"
#include "db/dialect.h"

enum {
    COLUMN_ID,
    COLUMN_NAME,
    COLUMN_URL,
    COLUMN_SECRET,
    COLUMN_EVENTS,
    COLUMN_ACTIVE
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

static const char *encode_events(const apr_array_header_t *events, apr_pool_t *pool)
{
    json_t *list = json_array();

    for (int i = 0; i < events->nelts; i++) {
        json_array_append_new(list, json_string(APR_ARRAY_IDX(events, i, const char *)));
    }
    char *json = json_dumps(list, JSON_COMPACT);
    const char *copy = apr_pstrdup(pool, json);

    free(json);
    json_decref(list);
    return copy;
}

static const char *table_of(const mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_table(db, pool, MXH_SUBSCRIPTIONS_TABLE);
}

static apr_array_header_t *read_where(mxh_db_t *db, const char *condition, apr_pool_t *pool)
{
    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT " MXH_SUBSCRIPTION_COLUMNS " FROM %s WHERE %s ORDER BY id",
                      table_of(db, pool), condition);

    if (!rows) {
        return NULL;
    }
    apr_array_header_t *found = apr_array_make(pool, rows->count, sizeof(mxh_subscription_t));
    for (int i = 0; i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];

        APR_ARRAY_PUSH(found, mxh_subscription_t) = (mxh_subscription_t){
            .id = mxh_db_number(row[COLUMN_ID]),
            .name = mxh_db_text(row[COLUMN_NAME]),
            .url = mxh_db_text(row[COLUMN_URL]),
            .secret = mxh_db_text(row[COLUMN_SECRET]),
            .events = mxh_subscription_events(row[COLUMN_EVENTS].data, pool),
            .is_active = mxh_db_number(row[COLUMN_ACTIVE]) == 1,
        };
    }
    return found;
}

apr_array_header_t *mxh_subscriptions_active(mxh_db_t *db, apr_pool_t *pool)
{
    return read_where(db, "active = 1", pool);
}

apr_array_header_t *mxh_subscriptions_newest(mxh_db_t *db, int most, apr_pool_t *pool)
{
    return read_where(
        db,
        apr_psprintf(
            pool, "id IN (SELECT id FROM (SELECT id FROM %s ORDER BY id DESC LIMIT %d) AS newest)",
            table_of(db, pool), most),
        pool);
}

apr_array_header_t *mxh_subscriptions_with_id(mxh_db_t *db, apr_int64_t id, apr_pool_t *pool)
{
    return read_where(db, apr_psprintf(pool, "id = " MXH_ID, id), pool);
}

bool mxh_subscriptions_lock(mxh_db_t *db, apr_int64_t id, apr_pool_t *pool)
{
    return mxh_db_begin(db, pool)
           && mxh_db_select(db, pool, "SELECT 1 FROM %s WHERE id = " MXH_ID "%s",
                            table_of(db, pool), id, mxh_db_for_update(db));
}

const mxh_rows_t *mxh_subscriptions_list(mxh_db_t *db, const char *columns, apr_pool_t *pool)
{
    return mxh_db_select(db, pool, "SELECT %s FROM %s ORDER BY id", columns, table_of(db, pool));
}

apr_int64_t mxh_subscriptions_add(mxh_db_t *db, const mxh_subscription_t *subscription,
                                  apr_pool_t *pool)
{
    int added = mxh_db_run(db, pool,
                           "INSERT INTO %s (name, url, secret, events, active, created_on)"
                           " VALUES (%s, %s, %s, %s, %d, %u)",
                           table_of(db, pool), mxh_db_quote(db, pool, subscription->name),
                           mxh_db_quote(db, pool, subscription->url),
                           mxh_db_quote(db, pool, subscription->secret),
                           mxh_db_quote(db, pool, encode_events(subscription->events, pool)),
                           subscription->is_active, mxh_clock_unix());

    return added > 0 ? mxh_db_last_id(db, pool) : 0;
}

bool mxh_subscriptions_change(mxh_db_t *db, const mxh_subscription_t *change, apr_pool_t *pool)
{
    const char *events = change->events ? encode_events(change->events, pool) : NULL;

    return mxh_db_run(db, pool,
                      "UPDATE %s SET name = COALESCE(%s, name), url = COALESCE(%s, url),"
                      " secret = COALESCE(%s, secret), events = COALESCE(%s, events)"
                      " WHERE id = " MXH_ID,
                      table_of(db, pool), mxh_db_quote(db, pool, change->name),
                      mxh_db_quote(db, pool, change->url), mxh_db_quote(db, pool, change->secret),
                      mxh_db_quote(db, pool, events), change->id)
           >= 0;
}

bool mxh_subscriptions_set_active(mxh_db_t *db, apr_int64_t id, bool is_active, apr_pool_t *pool)
{
    return mxh_db_run(db, pool, "UPDATE %s SET active = %d WHERE id = " MXH_ID, table_of(db, pool),
                      is_active, id)
           >= 0;
}

bool mxh_subscriptions_remove(mxh_db_t *db, apr_int64_t id, apr_pool_t *pool)
{
    return mxh_db_run(db, pool, "DELETE FROM %s WHERE id = " MXH_ID, table_of(db, pool), id) >= 0;
}

const char *mxh_subscriptions_readdress(const mxh_db_t *db, apr_pool_t *pool)
{
    const char *own =
        apr_psprintf(pool, "FROM %s AS s WHERE s.id = subscription_id", table_of(db, pool));

    return apr_psprintf(
        pool,
        "url = COALESCE((SELECT s.url %s), url), secret = COALESCE((SELECT s.secret %s), secret)",
        own, own);
}
