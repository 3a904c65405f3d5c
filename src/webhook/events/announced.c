#include "webhook/events/announced.h"

#include <apr_strings.h>

#include "db/dialect.h"
#include "modx/columns.h"

#define FORMAT 2

/* Well under the smallest usual max_allowed_packet, and SQLite's 500 rows in a statement. */
#define BATCH_BYTES ((apr_size_t)256 * 1024)
#define BATCH_ROWS 400

/* Cut at the most bytes that mxh_content_read gives: a tenant can write this table too. */
#define DETAILS ", SUBSTR(context, 1, 1020), SUBSTR(uri, 1, 16384), parent"
#define SUMMARY_WIDTH 3
#define DETAILS_WIDTH 6

/* The rows of this kind are no items: each holds a number, in the place of a digest. */
#define PROGRESS_KIND (-1)

enum {
    ROW_FORMAT,
    ROW_STAGE,
    ROW_KIND,
    ROW_ITEM_ID,
    ROW_LOG_ID,
    ROW_OUTBOX_ID,
    ROW_COUNT
};

static const char *table_of(mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_table(db, pool, MXH_ANNOUNCED_TABLE);
}

/* The texts are blobs, so that they come back as they went in whatever the character sets. */
static bool create_table(mxh_db_t *db, const char *table, apr_pool_t *pool)
{
    return mxh_db_run(db, pool,
                      "CREATE TABLE IF NOT EXISTS %s (kind TINYINT NOT NULL, id BIGINT NOT NULL,"
                      " digest BIGINT NOT NULL, menuindex BIGINT, context BLOB, uri BLOB,"
                      " parent BIGINT, PRIMARY KEY (kind, id)) %s",
                      table, mxh_db_is_sqlite(db) ? "WITHOUT ROWID" : "ENGINE=InnoDB")
           >= 0;
}

bool mxh_announced_prepare(mxh_db_t *db, apr_pool_t *pool)
{
    const char *table = table_of(db, pool);
    mxh_columns_t columns;

    if (!mxh_columns_read(db, MXH_ANNOUNCED_TABLE, &columns, pool)) {
        return false;
    }
    /* Looking first spares the CREATE privilege once the table is there. */
    if (!mxh_columns_exist(&columns) && !create_table(db, table, pool)) {
        return mxh_db_fail(db,
                           "cannot make its table, which takes GRANT CREATE, SELECT, INSERT, "
                           "UPDATE, DELETE ON %s for the site's user: %s",
                           table, mxh_db_error(db));
    }
    const mxh_rows_t *rows = mxh_db_select(db, pool, "SELECT 1 FROM %s WHERE kind = %d AND id = %d",
                                           table, PROGRESS_KIND, ROW_FORMAT);

    /* Hosts that start together need a row to lock. */
    return rows
           && (rows->count
               || mxh_db_run(db, pool, "%s INTO %s (kind, id, digest) VALUES (%d, %d, %d)",
                             mxh_db_insert_new(db), table, PROGRESS_KIND, ROW_FORMAT, FORMAT)
                      >= 0);
}

bool mxh_progress_read(mxh_db_t *db, mxh_progress_t *progress, apr_pool_t *pool)
{
    const char *table = table_of(db, pool);
    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT digest FROM %s WHERE kind = %d ORDER BY id LIMIT %d", table,
                      PROGRESS_KIND, ROW_COUNT);
    apr_int64_t values[ROW_COUNT] = {0};

    if (!rows) {
        return false;
    }
    for (int i = 0; i < rows->count; i++) {
        values[i] = mxh_db_number(rows->items[i][0]);
    }
    if (values[ROW_FORMAT] != FORMAT || values[ROW_STAGE] < 0
        || values[ROW_STAGE] > MXH_STAGE_WATCHING || values[ROW_KIND] < 0
        || values[ROW_KIND] > MXH_KIND_COUNT) {
        return mxh_db_fail(db, "%s is in no format that this version can read", table);
    }
    *progress = (mxh_progress_t){values[ROW_STAGE], values[ROW_KIND], values[ROW_ITEM_ID],
                                 values[ROW_LOG_ID], values[ROW_OUTBOX_ID]};
    return true;
}

/* InnoDB takes its snapshot at the first plain read, so that sees all that the last holder wrote.
 */
bool mxh_progress_lock(mxh_db_t *db, mxh_progress_t *progress, apr_pool_t *pool)
{
    return mxh_db_begin(db, pool)
           && mxh_db_select(db, pool, "SELECT 1 FROM %s WHERE kind = %d AND id = %d%s",
                            table_of(db, pool), PROGRESS_KIND, ROW_FORMAT, mxh_db_for_update(db))
           && mxh_progress_read(db, progress, pool);
}

bool mxh_progress_commit(mxh_db_t *db, const mxh_progress_t *progress, apr_pool_t *pool)
{
    const apr_int64_t values[ROW_COUNT] = {[ROW_STAGE] = progress->stage,
                                           [ROW_KIND] = progress->kind,
                                           [ROW_ITEM_ID] = progress->item_id,
                                           [ROW_LOG_ID] = progress->log_id,
                                           [ROW_OUTBOX_ID] = progress->outbox_id};
    apr_array_header_t *rows = apr_array_make(pool, ROW_COUNT, sizeof(const char *));

    for (int i = ROW_STAGE; i < ROW_COUNT; i++) {
        APR_ARRAY_PUSH(rows, const char *) =
            apr_psprintf(pool, "(%d, %d, " MXH_ID ")", PROGRESS_KIND, i, values[i]);
    }
    return mxh_db_run(db, pool, "REPLACE INTO %s (kind, id, digest) VALUES %s", table_of(db, pool),
                      apr_array_pstrcat(pool, rows, ','))
               >= 0
           && mxh_db_commit(db, pool);
}

const apr_array_header_t *mxh_announced_read(mxh_db_t *db, const mxh_slice_t *slice,
                                             apr_pool_t *pool)
{
    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT id, digest, menuindex%s FROM %s WHERE kind = %d AND %s",
                      slice->with_details ? DETAILS : "", table_of(db, pool), (int)slice->kind,
                      mxh_slice_clauses(slice, pool));

    return rows ? mxh_items_from_rows(rows, slice->with_details ? DETAILS_WIDTH : SUMMARY_WIDTH,
                                      pool)
                : NULL;
}

static bool set_menuindexes(mxh_db_t *db, mxh_span_t *const *rows, int count, apr_pool_t *pool)
{
    apr_array_header_t *ids = apr_array_make(pool, count, sizeof(apr_int64_t));
    apr_array_header_t *cases = apr_array_make(pool, count, sizeof(const char *));

    for (int i = 0; i < count; i++) {
        APR_ARRAY_PUSH(ids, apr_int64_t) = mxh_db_number(rows[i][0]);
        APR_ARRAY_PUSH(cases, const char *) =
            apr_psprintf(pool, "WHEN " MXH_ID " THEN " MXH_ID, mxh_db_number(rows[i][0]),
                         mxh_db_number(rows[i][1]));
    }
    return mxh_db_run(db, pool,
                      "UPDATE %s SET menuindex = CASE id %s END WHERE kind = %d AND id IN (%s)",
                      table_of(db, pool), apr_array_pstrcat(pool, cases, ' '), MXH_KIND_RESOURCE,
                      mxh_db_id_list(pool, ids))
           >= 0;
}

/* An UPDATE with the join would lock rows that editors write. */
bool mxh_announced_save_order(mxh_db_t *db, const mxh_place_t *place, int limit, apr_pool_t *pool)
{
    /* Each context has a root of its own. */
    const char *context = place->parent ? "a.context" : mxh_db_quote(db, pool, place->context);
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT r.id, r.menuindex FROM %s AS r JOIN %s AS a ON a.kind = %d AND a.id = r.id"
        " WHERE r.parent = " MXH_ID " AND a.context = %s AND a.menuindex <> r.menuindex LIMIT %d",
        mxh_db_table(db, pool, MXH_RESOURCES_TABLE), table_of(db, pool), MXH_KIND_RESOURCE,
        place->parent, context, limit);
    bool succeeded = rows != NULL;

    for (int done = 0; succeeded && done < rows->count; done += BATCH_ROWS) {
        succeeded =
            set_menuindexes(db, rows->items + done, MXH_MIN(rows->count - done, BATCH_ROWS), pool);
    }
    return succeeded;
}

bool mxh_announced_save(mxh_db_t *db, mxh_kind_t kind, const apr_array_header_t *items,
                        apr_pool_t *pool)
{
    bool succeeded = true;
    apr_pool_t *scratch;

    apr_pool_create(&scratch, pool);
    for (int next = 0; succeeded && next < items->nelts; apr_pool_clear(scratch)) {
        apr_array_header_t *rows = apr_array_make(scratch, BATCH_ROWS, sizeof(const char *));
        apr_size_t bytes = 0;

        while (next < items->nelts && rows->nelts < BATCH_ROWS && bytes < BATCH_BYTES) {
            const mxh_item_t *item = &APR_ARRAY_IDX(items, next++, mxh_item_t);
            const char *row = apr_psprintf(
                scratch, "(%d, " MXH_ID ", " MXH_ID ", " MXH_ID ", %s, %s, " MXH_ID ")", (int)kind,
                item->id, item->digest, item->menuindex,
                mxh_db_quote(db, scratch, item->place.context),
                mxh_db_quote(db, scratch, item->place.uri), item->place.parent);

            APR_ARRAY_PUSH(rows, const char *) = row;
            bytes += strlen(row);
        }
        succeeded =
            mxh_db_run(
                db, scratch,
                "REPLACE INTO %s (kind, id, digest, menuindex, context, uri, parent) VALUES %s",
                table_of(db, scratch), apr_array_pstrcat(scratch, rows, ','))
            >= 0;
    }
    apr_pool_destroy(scratch);
    return succeeded;
}

bool mxh_announced_forget(mxh_db_t *db, mxh_kind_t kind, const apr_array_header_t *ids,
                          apr_pool_t *pool)
{
    return !ids->nelts
           || mxh_db_run(db, pool, "DELETE FROM %s WHERE kind = %d AND id IN (%s)",
                         table_of(db, pool), (int)kind, mxh_db_id_list(pool, ids))
                  >= 0;
}

bool mxh_announced_outdate(mxh_db_t *db, mxh_kind_t kind, const apr_array_header_t *ids,
                           apr_pool_t *pool)
{
    return !ids->nelts
           || mxh_db_run(db, pool, "UPDATE %s SET digest = 0 WHERE kind = %d AND id IN (%s)",
                         table_of(db, pool), (int)kind, mxh_db_id_list(pool, ids))
                  >= 0;
}
