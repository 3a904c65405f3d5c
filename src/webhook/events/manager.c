#include "webhook/events/manager.h"

#include <apr_escape.h>
#include <apr_sha1.h>
#include <apr_strings.h>

#include "base/clock.h"
#include "webhook/events/edits.h"

#define BATCH_ROWS 250

/* MODX writes the log row just before it clears its cache. */
#define SETTLING_TIME MXH_MSEC(500)

enum {
    COLUMN_ID,
    COLUMN_ACTION,
    COLUMN_ITEM,
    COLUMN_OCCURRED,
    COLUMN_COUNT
};

static const mxh_rows_t *read_log(mxh_db_t *db, const char *clauses, int limit, apr_pool_t *pool)
{
    return mxh_db_select(db, pool, "SELECT id, `action`, item, occurred FROM %s %s LIMIT %d",
                         mxh_db_table(db, pool, "manager_log"), clauses, limit);
}

static void make_mark(const mxh_span_t *row, char mark[MXH_MARK_SIZE])
{
    unsigned char digest[APR_SHA1_DIGESTSIZE];
    apr_sha1_ctx_t context;

    apr_sha1_init(&context);
    for (int i = 0; i < COLUMN_COUNT; i++) {
        apr_sha1_update(&context, mxh_db_text(row[i]), (unsigned)row[i].size + 1);
    }
    apr_sha1_final(digest, &context);
    apr_escape_hex(mark, digest, sizeof(digest), 0, NULL);
}

static bool has_mark(const mxh_span_t *row, const char *expected)
{
    char mark[MXH_MARK_SIZE];

    make_mark(row, mark);
    return strcmp(mark, expected) == 0;
}

/* Finds the first row that `clauses` select. The mark is empty and the id 0 if there is none. */
static bool find_mark(mxh_db_t *db, const char *clauses, apr_int64_t *id, char mark[MXH_MARK_SIZE],
                      apr_pool_t *pool)
{
    const mxh_rows_t *rows = read_log(db, clauses, 1, pool);

    *id = 0;
    *mark = '\0';
    if (rows && rows->count) {
        *id = mxh_db_number(rows->items[0][COLUMN_ID]);
        make_mark(rows->items[0], mark);
    }
    return rows != NULL;
}

static bool start(mxh_manager_t *manager, mxh_db_t *db, apr_pool_t *pool)
{
    mxh_position_t *position = &manager->position;
    apr_int64_t first_id;

    manager->has_position =
        find_mark(db, "ORDER BY id DESC", &position->log_id, position->last_mark, pool)
        && find_mark(db, "ORDER BY id", &first_id, position->first_mark, pool)
        && mxh_position_ensure(db, position, pool) && mxh_position_load(db, position, pool);
    return manager->has_position;
}

bool mxh_manager_peek(mxh_manager_t *manager, mxh_db_t *db, apr_pool_t *pool)
{
    mxh_position_t *position = &manager->position;
    char mark[MXH_MARK_SIZE];

    if (!manager->has_position && !start(manager, db, pool)) {
        return false;
    }
    /* While nothing happens this finds one row: the last one dealt with, unchanged. */
    const mxh_rows_t *rows =
        read_log(db,
                 apr_psprintf(pool, "WHERE id >= " MXH_ID "%s ORDER BY id", position->log_id,
                              mxh_position_gap_conditions(position, mxh_clock_unix(), pool)),
                 2, pool);
    if (!rows) {
        return false;
    }
    if (position->log_id ? rows->count == 1 && has_mark(rows->items[0], position->last_mark)
                         : rows->count == 0) {
        return true;
    }
    if (!find_mark(db, "ORDER BY id DESC", &manager->settling_id, mark, pool)) {
        return false;
    }
    manager->settled_at = mxh_clock_steady() + SETTLING_TIME;
    return true;
}

/* Where the last row dealt with is gone, the position moves back: to the start of an emptied log,
 * or to the end of what remains of a log that still begins as it did. */
static bool realign(mxh_db_t *db, mxh_position_t *position, apr_pool_t *pool)
{
    char last[MXH_MARK_SIZE], first[MXH_MARK_SIZE];
    apr_int64_t id;

    if (!find_mark(db, apr_psprintf(pool, "WHERE id = " MXH_ID, position->log_id), &id, last, pool)
        || !find_mark(db, "ORDER BY id", &id, first, pool)) {
        return false;
    }
    bool same_start = strcmp(first, position->first_mark) == 0;
    memcpy(position->first_mark, first, sizeof(first));
    if (strcmp(last, position->last_mark) == 0) {
        return true;
    }
    position->gap_count = 0;
    return find_mark(db,
                     apr_psprintf(pool, "WHERE id < " MXH_ID " ORDER BY id DESC",
                                  same_start ? position->log_id : 0),
                     &position->log_id, position->last_mark, pool);
}

static bool emit_rows(const mxh_edits_t *edits, const mxh_rows_t *rows, mxh_position_t *position,
                      apr_pool_t *pool)
{
    apr_pool_t *scratch;

    apr_pool_create(&scratch, pool);
    for (int i = 0; i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];
        apr_int64_t id = mxh_db_number(row[COLUMN_ID]);

        apr_pool_clear(scratch);
        if (!mxh_edits_emit(edits, mxh_db_text(row[COLUMN_ACTION]), mxh_db_text(row[COLUMN_ITEM]),
                            scratch)) {
            return false;
        }
        if (id > position->log_id) {
            make_mark(row, position->last_mark);
        }
        mxh_position_pass(position, id, mxh_clock_unix());
    }
    return mxh_emitter_flush(edits->emitter);
}

bool mxh_manager_advance(mxh_manager_t *manager, mxh_db_t *db, apr_int64_t repeat_seconds,
                         apr_pool_t *pool)
{
    mxh_position_t *position = &manager->position;
    apr_int64_t now = mxh_clock_unix();
    mxh_edits_t edits = {.db = db, .repeat_on = repeat_seconds ? now + repeat_seconds + 1 : 0};
    apr_time_t settled_at = manager->settled_at;

    /* Until the commit, what is in memory may be ahead of the table. */
    manager->has_position = false;
    manager->settled_at = 0;
    if (!mxh_db_begin(db, pool) || !mxh_position_load(db, position, pool)
        || !realign(db, position, pool) || !(edits.emitter = mxh_emitter_create(db, pool))) {
        return false;
    }
    const mxh_rows_t *rows =
        read_log(db,
                 apr_psprintf(pool, "WHERE id > " MXH_ID " AND id <= " MXH_ID "%s ORDER BY id",
                              position->log_id, manager->settling_id,
                              mxh_position_gap_conditions(position, now, pool)),
                 BATCH_ROWS, pool);
    if (!rows || !emit_rows(&edits, rows, position, pool) || !mxh_position_save(db, position, pool)
        || !mxh_db_commit(db, pool)) {
        return false;
    }
    manager->has_position = true;
    if (rows->count == BATCH_ROWS) {
        manager->settled_at = settled_at;
        return true;
    }
    return mxh_manager_peek(manager, db, pool);
}
