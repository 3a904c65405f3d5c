#include "webhook/store/selection.h"

#include <apr_strings.h>

#include "webhook/store/subscriptions.h"

/* Below 1000, where MariaDB turns a list of ids into a join. */
#define BATCH_ROWS 900
#define WIDEST_RANGE 4000

/* A statement may lose a deadlock to the sender, which locks the same rows. */
#define TRIES 3

static const char *and_number(const char *where, const char *test, apr_int64_t number,
                              apr_pool_t *pool)
{
    return number > 0 ? apr_psprintf(pool, "%s AND %s " MXH_ID, where, test, number) : where;
}

/* SQL has no empty list, and no id is negative. */
static const char *and_list(const char *where, const char *test, const apr_array_header_t *ids,
                            apr_pool_t *pool)
{
    return ids ? apr_psprintf(pool, "%s AND %s (%s)", where, test,
                              ids->nelts ? mxh_db_id_list(pool, ids) : "-1")
               : where;
}

static const char *describe(const mxh_filter_t *filter, apr_pool_t *pool)
{
    const char *where =
        filter->status ? apr_psprintf(pool, "status = '%s'", filter->status) : "1 = 1";

    where = and_number(where, "subscription_id =", filter->subscription, pool);
    where = and_number(where, "created_on >=", filter->queued_since, pool);
    where = and_number(where, "COALESCE(next_attempt_on, created_on) <", filter->due_before, pool);
    where =
        and_number(where, "COALESCE(delivered_on, created_on) <", filter->delivered_before, pool);
    where = and_list(where, "id IN", filter->ids, pool);
    where = and_list(where, "subscription_id IN", filter->subscriptions, pool);
    return and_list(where, "subscription_id NOT IN", filter->other_than_subscriptions, pool);
}

/* Most rows are delivered, so the index of statuses helps only with the other two. */
static const char *choose_index(const mxh_outbox_t *outbox, const mxh_filter_t *filter)
{
    if (filter->status && strcmp(filter->status, "delivered") != 0) {
        return outbox->by_status;
    }
    return filter->subscription ? outbox->by_subscription : outbox->by_id;
}

bool mxh_selection_open(mxh_selection_t *selection, mxh_db_t *db, const mxh_filter_t *filter,
                        apr_pool_t *pool)
{
    mxh_outbox_t outbox = {.db = db};
    const char *table = mxh_outbox_table(&outbox, pool);
    const mxh_rows_t *last = mxh_outbox_open(&outbox, pool)
                                 ? mxh_db_select(db, pool, "SELECT MAX(id) FROM %s", table)
                                 : NULL;

    *selection = (mxh_selection_t){
        .db = db,
        .table = table,
        .source = apr_pstrcat(pool, table, choose_index(&outbox, filter), NULL),
        .target = apr_pstrcat(pool, table, outbox.by_id, NULL),
        .by_status = apr_pstrcat(pool, table, outbox.by_status, NULL),
        .where = describe(filter, pool),
        .high = last ? mxh_db_number(last->items[0][0]) : 0,
        .outbox = outbox,
        .has_failed = !last,
    };
    apr_pool_create(&selection->pool, pool);
    return last != NULL;
}

static const mxh_rows_t *read_batch(mxh_selection_t *selection, const char *columns,
                                    const char *order, apr_int64_t limit)
{
    if (selection->has_failed || selection->low > selection->high || limit < 1) {
        return NULL;
    }
    apr_pool_clear(selection->pool);
    const mxh_rows_t *rows =
        mxh_db_select(selection->db, selection->pool,
                      "SELECT %s FROM %s WHERE %s AND id >= " MXH_ID " AND id <= " MXH_ID
                      " ORDER BY id %s LIMIT " MXH_ID,
                      columns, selection->source, selection->where, selection->low, selection->high,
                      order, MXH_MIN(limit, BATCH_ROWS));
    if (!rows) {
        selection->has_failed = true;
        return NULL;
    }
    /* A short batch has been through all the rest, which may be long. */
    if (rows->count < MXH_MIN(limit, BATCH_ROWS)) {
        selection->low = 0;
        selection->high = -1;
    }
    return rows->count ? rows : NULL;
}

const mxh_rows_t *mxh_selection_newest(mxh_selection_t *selection, const char *columns,
                                       apr_int64_t limit)
{
    const mxh_rows_t *rows = read_batch(selection, columns, "DESC", limit);

    if (rows) {
        apr_int64_t last = mxh_db_number(rows->items[rows->count - 1][0]);

        selection->high = MXH_MIN(selection->high, last - 1);
    }
    return rows;
}

/* The next batch as a condition, or NULL. */
static const char *next_ids(mxh_selection_t *selection)
{
    const apr_array_header_t *ids =
        mxh_db_ids(read_batch(selection, "id", "ASC", BATCH_ROWS), selection->pool);

    if (!ids) {
        return NULL;
    }
    selection->low = APR_ARRAY_IDX(ids, ids->nelts - 1, apr_int64_t) + 1;
    return apr_psprintf(selection->pool, "id IN (%s)", mxh_db_id_list(selection->pool, ids));
}

/* As next_ids, but as a range where the rows lie close together, which takes half the time to
 * delete. All of a range is locked, and so is the row after it. So it must hold no pending row,
 * which the sender may want, and it leaves its last row to the next batch. */
static const char *next_range(mxh_selection_t *selection)
{
    enum {
        FIRST,
        LAST,
        COUNT
    };
    mxh_db_t *db = selection->db;
    apr_pool_t *pool = selection->pool;

    if (selection->has_failed || selection->low > selection->high) {
        return NULL;
    }
    apr_pool_clear(pool);
    const mxh_rows_t *batch = mxh_db_select(
        db, pool,
        "SELECT MIN(id), MAX(id), COUNT(*) FROM (SELECT id FROM %s WHERE %s AND id >= " MXH_ID
        " AND id <= " MXH_ID " ORDER BY id LIMIT %d) AS batch",
        selection->source, selection->where, selection->low, selection->high, BATCH_ROWS);
    if (!batch) {
        selection->has_failed = true;
        return NULL;
    }
    const mxh_span_t *row = batch->items[0];
    apr_int64_t first = mxh_db_number(row[FIRST]), last = mxh_db_number(row[LAST]);

    selection->low = first;
    if (mxh_db_number(row[COUNT]) < BATCH_ROWS) {
        selection->high = last;
        return next_ids(selection);
    }
    const char *range = apr_psprintf(pool, "id >= " MXH_ID " AND id < " MXH_ID, first, last);
    const mxh_rows_t *pending =
        last - first > WIDEST_RANGE
            ? NULL
            : mxh_db_select(db, pool, "SELECT 1 FROM %s WHERE status = 'pending' AND %s LIMIT 1",
                            selection->by_status, range);

    if (!pending || pending->count) {
        return next_ids(selection);
    }
    selection->low = last;
    return range;
}

/* Without its WHERE. The URL and secret are read as each batch is written, in case they change. */
static const char *statement_for(const mxh_selection_t *selection, const mxh_row_change_t *change)
{
    switch (change->kind) {
    case MXH_REPLAY:
        /* A time, not NULL, so that a sender with a long backlog finds the rows by that index. */
        return apr_psprintf(selection->pool,
                            "UPDATE %s SET status = 'pending', attempts = 0, last_error = NULL,"
                            " delivered_on = NULL, next_attempt_on = " MXH_ID ", %s",
                            selection->target, mxh_outbox_now(&selection->outbox),
                            mxh_subscriptions_readdress(selection->db, selection->pool));
    case MXH_RETARGET:
        /* A failure is recorded only while a row's time is that of its claim. So the added second
         * keeps an attempt that is under way, with what the row had before, from counting. */
        return apr_psprintf(
            selection->pool, "UPDATE %s SET next_attempt_on = next_attempt_on + 1, %s",
            selection->target, mxh_subscriptions_readdress(selection->db, selection->pool));
    case MXH_GIVE_UP:
        return apr_psprintf(
            selection->pool,
            "UPDATE %s SET status = 'failed', next_attempt_on = NULL, last_error = %s",
            selection->target, mxh_db_quote(selection->db, selection->pool, change->reason));
    default:
        /* MySQL takes an index hint only in this form. Without one it may lock the table. */
        return apr_psprintf(selection->pool, "DELETE %s FROM %s",
                            mxh_db_is_sqlite(selection->db) ? "" : selection->table,
                            selection->target);
    }
}

bool mxh_selection_change(mxh_selection_t *selection, const mxh_row_change_t *change)
{
    const char *batch = change->kind == MXH_DELETE ? next_range(selection) : next_ids(selection);

    for (int i = 0; batch && i < TRIES; i++) {
        int changed = mxh_db_run(selection->db, selection->pool, "%s WHERE %s AND %s",
                                 statement_for(selection, change), batch, selection->where);

        if (changed >= 0) {
            selection->changed += changed;
            return true;
        }
    }
    selection->has_failed |= batch != NULL;
    return false;
}

apr_int64_t mxh_selection_count(const mxh_selection_t *selection)
{
    const mxh_rows_t *rows =
        mxh_db_select(selection->db, selection->pool, "SELECT COUNT(*) FROM %s WHERE %s",
                      selection->source, selection->where);

    return rows ? mxh_db_number(rows->items[0][0]) : -1;
}
