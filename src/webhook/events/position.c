#include "webhook/events/position.h"

#include <stdlib.h>

#include <apr_strings.h>

#define FORMAT 1
#define GAP_LIFETIME_SECONDS 300

static bool create_table(mxh_db_t *db, const char *table, apr_pool_t *pool)
{
    if (mxh_db_run(
            db, pool,
            "CREATE TABLE IF NOT EXISTS %s (id INT NOT NULL PRIMARY KEY, format INT NOT NULL,"
            " log_id BIGINT NOT NULL, last_mark VARCHAR(40) NOT NULL,"
            " first_mark VARCHAR(40) NOT NULL, gaps TEXT NOT NULL)%s",
            table, mxh_db_is_sqlite(db) ? "" : " ENGINE=InnoDB")
        >= 0) {
        return true;
    }
    if (strstr(mxh_db_error(db), "denied")) {
        mxh_db_fail(db, "GRANT CREATE, SELECT, INSERT, UPDATE ON %s to the site's user: %s", table,
                    mxh_db_error(db));
    }
    return false;
}

bool mxh_position_ensure(mxh_db_t *db, const mxh_position_t *initial, apr_pool_t *pool)
{
    const char *table = mxh_db_table(db, pool, MXH_POSITION_TABLE);
    const mxh_rows_t *rows = mxh_db_select(db, pool, "SELECT id FROM %s WHERE id = 1", table);

    /* Looking first spares the CREATE privilege once the table is there. */
    if (!rows && !create_table(db, table, pool)) {
        return false;
    }
    return (rows && rows->count)
           || mxh_db_run(db, pool,
                         "INSERT %s INTO %s (id, format, log_id, last_mark, first_mark, gaps)"
                         " VALUES (1, %d, " MXH_ID ", '%s', '%s', '')",
                         mxh_db_is_sqlite(db) ? "OR IGNORE" : "IGNORE", table, FORMAT,
                         initial->log_id, initial->last_mark, initial->first_mark)
                  >= 0;
}

/* The gap that has waited longest makes room. */
static void add_gap(mxh_position_t *position, mxh_gap_t gap)
{
    int place = position->gap_count;

    if (gap.first > gap.last) {
        return;
    }
    if (place == MXH_MAX_GAPS) {
        place = 0;
        for (int i = 1; i < MXH_MAX_GAPS; i++) {
            place = position->gaps[i].last < position->gaps[place].last ? i : place;
        }
    }
    else {
        position->gap_count++;
    }
    position->gaps[place] = gap;
}

/* Three numbers a gap, all separated by spaces. */
static void parse_gaps(mxh_position_t *position, const char *text)
{
    for (char *end;; text = end) {
        mxh_gap_t gap;

        gap.first = strtoll(text, &end, 10);
        gap.last = strtoll(end, &end, 10);
        gap.expires_on = strtoll(end, &end, 10);
        if (end == text) {
            return;
        }
        add_gap(position, gap);
    }
}

bool mxh_position_load(mxh_db_t *db, mxh_position_t *position, apr_pool_t *pool)
{
    const char *table = mxh_db_table(db, pool, MXH_POSITION_TABLE);
    const mxh_rows_t *rows = mxh_db_select(
        db, pool, "SELECT format, log_id, last_mark, first_mark, gaps FROM %s WHERE id = 1%s",
        table, mxh_db_for_update(db));

    if (!rows) {
        return false;
    }
    if (!rows->count || mxh_db_number(rows->items[0][0]) != FORMAT) {
        return mxh_db_fail(db, "%s holds no position that this version can read", table);
    }
    const mxh_span_t *row = rows->items[0];
    *position = (mxh_position_t){.log_id = mxh_db_number(row[1])};
    apr_cpystrn(position->last_mark, mxh_db_text(row[2]), MXH_MARK_SIZE);
    apr_cpystrn(position->first_mark, mxh_db_text(row[3]), MXH_MARK_SIZE);
    parse_gaps(position, mxh_db_text(row[4]));
    return true;
}

bool mxh_position_save(mxh_db_t *db, const mxh_position_t *position, apr_pool_t *pool)
{
    apr_array_header_t *gaps = apr_array_make(pool, position->gap_count, sizeof(const char *));

    for (const mxh_gap_t *gap = position->gaps; gap < position->gaps + position->gap_count; gap++) {
        APR_ARRAY_PUSH(gaps, const char *) = apr_psprintf(pool, MXH_ID " " MXH_ID " " MXH_ID,
                                                          gap->first, gap->last, gap->expires_on);
    }
    return mxh_db_run(
               db, pool,
               "UPDATE %s SET log_id = " MXH_ID ", last_mark = %s, first_mark = %s, gaps = '%s'"
               " WHERE id = 1",
               mxh_db_table(db, pool, MXH_POSITION_TABLE), position->log_id,
               mxh_db_quote(db, pool, position->last_mark),
               mxh_db_quote(db, pool, position->first_mark), apr_array_pstrcat(pool, gaps, ' '))
           >= 0;
}

void mxh_position_pass(mxh_position_t *position, apr_int64_t id, apr_int64_t now)
{
    if (id > position->log_id) {
        add_gap(position, (mxh_gap_t){position->log_id + 1, id - 1, now + GAP_LIFETIME_SECONDS});
        position->log_id = id;
        return;
    }
    for (int i = 0; i < position->gap_count; i++) {
        mxh_gap_t gap = position->gaps[i];

        if (id >= gap.first && id <= gap.last) {
            position->gaps[i] = position->gaps[--position->gap_count];
            add_gap(position, (mxh_gap_t){gap.first, id - 1, gap.expires_on});
            add_gap(position, (mxh_gap_t){id + 1, gap.last, gap.expires_on});
            return;
        }
    }
}

const char *mxh_position_gap_conditions(mxh_position_t *position, apr_int64_t now, apr_pool_t *pool)
{
    apr_array_header_t *parts = apr_array_make(pool, position->gap_count, sizeof(const char *));

    for (int i = position->gap_count - 1; i >= 0; i--) {
        mxh_gap_t *gap = &position->gaps[i];

        if (gap->expires_on <= now) {
            *gap = position->gaps[--position->gap_count];
        }
        else {
            APR_ARRAY_PUSH(parts, const char *) =
                apr_psprintf(pool, " OR id BETWEEN " MXH_ID " AND " MXH_ID, gap->first, gap->last);
        }
    }
    return apr_array_pstrcat(pool, parts, '\0');
}
