#include "webhook/store/extras.h"

#include <apr_hash.h>
#include <apr_strings.h>

#include "base/clock.h"
#include "db/dialect.h"
#include "modx/columns.h"

#define FORMAT 1

/* The row with this id is no subscription's. It names the format even while the table is empty. */
#define FORMAT_ROW 0

/* A tenant can write both tables, so each text is cut. The package's columns hold 2048 and 255
 * characters. Headers keep one byte too many, for which the sender refuses them. */
#define MAX_URL_BYTES 8192
#define MAX_SECRET_BYTES 1020
#define HEADERS_CUT (MXH_MAX_HEADERS_BYTES + 1)

enum {
    COLUMN_ID,
    COLUMN_FORMAT,
    COLUMN_BOUND_URL,
    COLUMN_HEADERS,
    COLUMN_FORMER_SECRET,
    COLUMN_OVERLAP_UNTIL,
    COLUMN_URL,
    COLUMN_SECRET
};

static const char *table_of(const mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_table(db, pool, MXH_EXTRAS_TABLE);
}

static bool refuse_format(mxh_db_t *db, mxh_span_t format, apr_pool_t *pool)
{
    return mxh_db_fail(db, "%s is in format " MXH_ID ", and this version reads only format %d",
                       table_of(db, pool), mxh_db_number(format), FORMAT);
}

static const mxh_rows_t *read_other_format(mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_select(db, pool, "SELECT format FROM %s WHERE format <> %d LIMIT 1",
                         table_of(db, pool), FORMAT);
}

static bool check_format(mxh_db_t *db, apr_pool_t *pool)
{
    const mxh_rows_t *other = read_other_format(db, pool);

    return other && (!other->count || refuse_format(db, other->items[0][0], pool));
}

/* The texts are blobs, so that they come back as they went in whatever the character sets. */
static bool create_table(mxh_db_t *db, apr_pool_t *pool)
{
    const char *table = table_of(db, pool);
    bool is_sqlite = mxh_db_is_sqlite(db);

    return mxh_db_run(db, pool,
                      "CREATE TABLE IF NOT EXISTS %s (subscription_id BIGINT NOT NULL PRIMARY KEY,"
                      " format INT NOT NULL, created_on BIGINT, url BLOB, headers BLOB,"
                      " former_secret BLOB, overlap_until BIGINT) %s",
                      table, is_sqlite ? "WITHOUT ROWID" : "ENGINE=InnoDB")
               >= 0
           && mxh_db_run(db, pool, "%s INTO %s (subscription_id, format) VALUES (%d, %d)",
                         mxh_db_insert_new(db), table, FORMAT_ROW, FORMAT)
                  >= 0;
}

bool mxh_extras_prepare(mxh_db_t *db, apr_pool_t *pool)
{
    mxh_columns_t columns;

    if (!mxh_columns_read(db, MXH_EXTRAS_TABLE, &columns, pool)) {
        return false;
    }
    /* Looking first spares the CREATE privilege once the table is there. */
    if (!mxh_columns_exist(&columns) && !create_table(db, pool)) {
        return mxh_db_fail(db,
                           "headers and former secrets need a table, which takes GRANT CREATE, "
                           "SELECT, INSERT, DELETE ON %s for the site's user: %s",
                           columns.table, mxh_db_error(db));
    }
    return check_format(db, pool);
}

static mxh_span_t text_of(mxh_span_t column)
{
    return (mxh_span_t){mxh_db_text(column), column.size};
}

static mxh_extras_t make_empty(apr_int64_t subscription)
{
    mxh_span_t none = mxh_span("");

    return (mxh_extras_t){subscription, none, none, none, none, 0, false};
}

static mxh_extras_t make_extras(const mxh_span_t *row)
{
    mxh_extras_t extras = make_empty(mxh_db_number(row[COLUMN_ID]));

    extras.url = mxh_span_trim(text_of(row[COLUMN_URL]));
    extras.secret = text_of(row[COLUMN_SECRET]);
    extras.is_stale = !mxh_span_equals(extras.url, mxh_span_trim(text_of(row[COLUMN_BOUND_URL])));
    if (!extras.is_stale) {
        extras.headers = text_of(row[COLUMN_HEADERS]);
        extras.former_secret = text_of(row[COLUMN_FORMER_SECRET]);
        extras.overlap_until = mxh_db_number(row[COLUMN_OVERLAP_UNTIL]);
    }
    return extras;
}

/* An id may be given out again, so a subscription is known by its time of creation as well. */
static const mxh_rows_t *select_rows(mxh_db_t *db, const apr_array_header_t *ids, apr_pool_t *pool)
{
    return mxh_db_select(
        db, pool,
        "SELECT e.subscription_id, e.format, SUBSTR(e.url, 1, %d), SUBSTR(e.headers, 1, %d),"
        " SUBSTR(e.former_secret, 1, %d), e.overlap_until, SUBSTR(s.url, 1, %d),"
        " SUBSTR(s.secret, 1, %d) FROM %s AS e"
        " LEFT JOIN %s AS s ON s.id = e.subscription_id AND s.created_on = e.created_on"
        " WHERE e.subscription_id IN (%d, %s) LIMIT %d",
        MAX_URL_BYTES, HEADERS_CUT, MAX_SECRET_BYTES, MAX_URL_BYTES, MAX_SECRET_BYTES,
        table_of(db, pool), mxh_db_table(db, pool, MXH_SUBSCRIPTIONS_TABLE), FORMAT_ROW,
        mxh_db_id_list(pool, ids), ids->nelts + 1);
}

/* A table of another format may lack our columns, and that says more than the database's words. */
static void explain_failure(mxh_db_t *db, apr_pool_t *pool)
{
    const char *error = apr_pstrdup(pool, mxh_db_error(db));
    const mxh_rows_t *other = read_other_format(db, pool);

    if (other && other->count) {
        refuse_format(db, other->items[0][0], pool);
    }
    else {
        mxh_db_fail(db, "%s", error);
    }
}

/* Gives mxh_extras_t by subscription, or NULL. Nothing is remembered, not even that the table is
 * missing: the command may have made it a moment ago. */
static apr_hash_t *read_several(mxh_db_t *db, const apr_array_header_t *ids, apr_pool_t *pool)
{
    const mxh_rows_t *rows = select_rows(db, ids, pool);
    apr_hash_t *found = apr_hash_make(pool);

    if (!rows && !mxh_db_lacks_table(db, MXH_EXTRAS_TABLE, pool)) {
        explain_failure(db, pool);
        return NULL;
    }
    for (int i = 0; rows && i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];

        if (mxh_db_number(row[COLUMN_FORMAT]) != FORMAT) {
            refuse_format(db, row[COLUMN_FORMAT], pool);
            return NULL;
        }
        if (row[COLUMN_URL].data) {
            mxh_extras_t *extras = apr_palloc(pool, sizeof(*extras));

            *extras = make_extras(row);
            apr_hash_set(found, &extras->subscription, sizeof(extras->subscription), extras);
        }
    }
    return found;
}

bool mxh_extras_read(mxh_db_t *db, apr_int64_t subscription, mxh_extras_t *extras, apr_pool_t *pool)
{
    apr_array_header_t *ids = apr_array_make(pool, 1, sizeof(apr_int64_t));

    APR_ARRAY_PUSH(ids, apr_int64_t) = subscription;

    apr_hash_t *found = read_several(db, ids, pool);
    const mxh_extras_t *stored =
        found ? apr_hash_get(found, &subscription, sizeof(subscription)) : NULL;

    *extras = stored ? *stored : make_empty(subscription);
    return found != NULL;
}

bool mxh_extras_write(mxh_db_t *db, const mxh_extras_t *extras, apr_pool_t *pool)
{
    if (!extras->headers.size && !extras->overlap_until) {
        return mxh_extras_remove(db, extras->subscription, pool);
    }
    return mxh_db_run(
               db, pool,
               "REPLACE INTO %s (subscription_id, format, created_on, url, headers,"
               " former_secret, overlap_until) SELECT id, %d, created_on, %s, %s, %s, " MXH_ID
               " FROM %s WHERE id = " MXH_ID,
               table_of(db, pool), FORMAT, mxh_db_is_sqlite(db) ? "url" : "CAST(url AS CHAR)",
               mxh_db_quote(db, pool, extras->headers.data),
               mxh_db_quote(db, pool, extras->former_secret.data), extras->overlap_until,
               mxh_db_table(db, pool, MXH_SUBSCRIPTIONS_TABLE), extras->subscription)
           >= 0;
}

bool mxh_extras_remove(mxh_db_t *db, apr_int64_t subscription, apr_pool_t *pool)
{
    const char *row = apr_psprintf(pool, "FROM %s WHERE subscription_id = " MXH_ID,
                                   table_of(db, pool), subscription);
    const mxh_rows_t *found =
        check_format(db, pool) ? mxh_db_select(db, pool, "SELECT 1 %s", row) : NULL;

    if (!found) {
        return mxh_db_lacks_table(db, MXH_EXTRAS_TABLE, pool);
    }
    /* Looking first spares the DELETE privilege for a subscription that has no extras. */
    return !found->count || mxh_db_run(db, pool, "DELETE %s", row) >= 0;
}

/* PHP may queue a row with the former secret after `rotate` has been through the outbox. So once a
 * secret has been rotated, the subscription's counts and not the row's. */
void mxh_extras_apply(const mxh_extras_t *extras, mxh_delivery_t *delivery)
{
    bool overlaps = extras->overlap_until > mxh_clock_unix();

    if (mxh_span_equals(extras->url, delivery->url)) {
        mxh_delivery_set_extras(delivery, extras->headers,
                                extras->overlap_until ? extras->secret : delivery->secret,
                                overlaps ? extras->former_secret : mxh_span(""));
    }
}

bool mxh_extras_attach(mxh_db_t *db, const mxh_deliveries_t *deliveries, apr_pool_t *pool)
{
    apr_array_header_t *ids = apr_array_make(pool, 8, sizeof(apr_int64_t));
    apr_hash_t *listed = apr_hash_make(pool);
    const apr_ssize_t key_size = sizeof(apr_int64_t);

    for (const mxh_delivery_t *delivery = deliveries->first; delivery; delivery = delivery->next) {
        if (!apr_hash_get(listed, &delivery->subscription, key_size)) {
            apr_hash_set(listed, &delivery->subscription, key_size, delivery);
            APR_ARRAY_PUSH(ids, apr_int64_t) = delivery->subscription;
        }
    }
    if (!ids->nelts) {
        return true;
    }
    apr_hash_t *found = read_several(db, ids, pool);
    if (!found) {
        return false;
    }
    for (mxh_delivery_t *delivery = deliveries->first; delivery; delivery = delivery->next) {
        const mxh_extras_t *extras = apr_hash_get(found, &delivery->subscription, key_size);

        if (extras) {
            mxh_extras_apply(extras, delivery);
        }
    }
    return true;
}
