#include "webhook/events/upgrade.h"

#include <stdlib.h>

#include <apr_escape.h>
#include <apr_sha1.h>
#include <apr_strings.h>

#include "db/dialect.h"
#include "modx/columns.h"
#include "modx/content.h"
#include "webhook/events/owed.h"

#define POSITION_TABLE "mxheadless_manager_position"
#define MAX_GAPS 100
#define MARKED_COLUMNS 4

enum {
    COLUMN_LOG_ID,
    COLUMN_LAST_MARK,
    COLUMN_FIRST_MARK,
    COLUMN_GAPS
};

/* The digest by which format 1 knows a log row again, or "" if `clauses` select none. */
static const char *read_mark(mxh_db_t *db, const char *clauses, apr_pool_t *pool)
{
    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT id, `action`, item, occurred FROM %s %s LIMIT 1",
                      mxh_db_table(db, pool, MXH_MANAGER_LOG_TABLE), clauses);
    unsigned char digest[APR_SHA1_DIGESTSIZE];
    apr_sha1_ctx_t context;

    if (!rows || !rows->count) {
        return rows ? "" : NULL;
    }
    apr_sha1_init(&context);
    for (int i = 0; i < MARKED_COLUMNS; i++) {
        apr_sha1_update(&context, mxh_db_text(rows->items[0][i]),
                        (unsigned)rows->items[0][i].size + 1);
    }
    apr_sha1_final(digest, &context);
    return apr_pescape_hex(pool, digest, sizeof(digest), 0);
}

/* Each gap is its first id, its last and an expiry, all separated by spaces. */
static bool mark_gaps(mxh_db_t *db, const char *text, apr_pool_t *pool)
{
    for (int i = 0; i < MAX_GAPS && *text; i++) {
        char *end;
        apr_int64_t first = strtoll(text, &end, 10), last = strtoll(end, &end, 10);

        (void)strtoll(end, &end, 10);
        text = end;
        if (!mxh_owed_mark_range(db, first, last, pool)) {
            return false;
        }
    }
    return true;
}

/* A log that has lost both marked rows has been emptied, and all that it holds is new. */
static bool adopt(mxh_db_t *db, const mxh_span_t *position, apr_int64_t *log_id, apr_pool_t *pool)
{
    *log_id = mxh_db_number(position[COLUMN_LOG_ID]);

    const char *last = read_mark(db, apr_psprintf(pool, "WHERE id = " MXH_ID, *log_id), pool);
    const char *first = last ? read_mark(db, "ORDER BY id", pool) : NULL;
    if (!first) {
        return false;
    }
    if (strcmp(last, mxh_db_text(position[COLUMN_LAST_MARK])) == 0) {
        return mark_gaps(db, mxh_db_text(position[COLUMN_GAPS]), pool);
    }
    if (strcmp(first, mxh_db_text(position[COLUMN_FIRST_MARK])) != 0) {
        *log_id = 0;
    }
    else if (*last && *log_id > 0) {
        /* Another row has taken the last one's id. */
        (*log_id)--;
    }
    return true;
}

bool mxh_upgrade_take_over(mxh_db_t *db, apr_int64_t *log_id, apr_pool_t *pool)
{
    mxh_columns_t columns;

    if (!mxh_columns_read(db, POSITION_TABLE, &columns, pool)) {
        return false;
    }
    if (!mxh_columns_exist(&columns)) {
        return true;
    }
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT log_id, last_mark, first_mark, gaps FROM %s WHERE id = 1 AND format = 1%s",
        columns.table, mxh_db_for_update(db));
    if (!rows || !rows->count) {
        return rows != NULL;
    }
    /* A host that still runs 0.1.0 stops at a format that it does not know. */
    return adopt(db, rows->items[0], log_id, pool)
           && mxh_db_run(db, pool, "UPDATE %s SET format = 2 WHERE id = 1", columns.table) >= 0;
}
