#include "webhook/store/trouble.h"

#include <stdlib.h>

#include <apr_strings.h>

#include "base/clock.h"
#include "db/dialect.h"
#include "webhook/store/subscriptions.h"

#define FORMAT 1
#define OPEN_AGE MXH_SEC(60)
#define MAX_RUNS 2048

#define COLUMNS "kind, subscription_id, delivery_id, number, time"

void mxh_trouble_destroy(mxh_trouble_t *trouble)
{
    free(trouble->runs);
    trouble->runs = NULL;
    trouble->run_count = 0;
}

const char *mxh_trouble_table(const mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_table(db, pool, MXH_TROUBLE_TABLE);
}

static bool create_table(mxh_db_t *db, const char *table, apr_pool_t *pool)
{
    return mxh_db_run(db, pool,
                      "CREATE TABLE IF NOT EXISTS %s (kind TINYINT NOT NULL,"
                      " subscription_id BIGINT NOT NULL, delivery_id BIGINT NOT NULL,"
                      " number BIGINT NOT NULL, time BIGINT NOT NULL,"
                      " PRIMARY KEY (kind, subscription_id, delivery_id)) %s",
                      table, mxh_db_is_sqlite(db) ? "WITHOUT ROWID" : "ENGINE=InnoDB")
           >= 0;
}

/* Tries each right that will be needed: a statement that failed later would hold up outcomes. */
static bool check_table(mxh_db_t *db, const char *table, apr_pool_t *pool)
{
    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT number FROM %s WHERE kind = %d", table, MXH_TROUBLE_FORMAT);

    if (rows && rows->count && mxh_db_number(rows->items[0][0]) != FORMAT) {
        return mxh_db_fail(db, "%s is in no format that this version can read", table);
    }
    return rows
           && mxh_db_run(db, pool, "%s INTO %s (" COLUMNS ") VALUES (%d, 0, 0, %d, 0)",
                         mxh_db_insert_new(db), table, MXH_TROUBLE_FORMAT, FORMAT)
                  >= 0
           && mxh_db_run(db, pool, "UPDATE %s SET time = 0 WHERE 1 = 0", table) >= 0
           && mxh_db_run(db, pool, "DELETE FROM %s WHERE 1 = 0", table) >= 0
           && mxh_db_select(db, pool, "SELECT url FROM %s WHERE 1 = 0",
                            mxh_db_table(db, pool, MXH_SUBSCRIPTIONS_TABLE));
}

bool mxh_trouble_open(mxh_trouble_t *trouble, mxh_db_t *db, bool is_needed, apr_pool_t *pool)
{
    const char *table = mxh_trouble_table(db, pool);
    apr_time_t now = mxh_clock_steady();

    if (!trouble->opened_at || (!trouble->is_usable && now - trouble->opened_at >= OPEN_AGE)) {
        trouble->created_at = trouble->is_usable ? 0 : trouble->created_at;
        trouble->is_usable = check_table(db, table, pool);
        trouble->opened_at = now;
    }
    if (!trouble->is_usable && is_needed && now - trouble->created_at >= OPEN_AGE) {
        trouble->created_at = now;
        create_table(db, table, pool);
        trouble->is_usable = check_table(db, table, pool);
        apr_cpystrn(trouble->hindrance, trouble->is_usable ? "" : mxh_db_error(db),
                    sizeof(trouble->hindrance));
    }
    if (!trouble->is_usable) {
        mxh_trouble_destroy(trouble);
    }
    return trouble->is_usable;
}

bool mxh_trouble_survey(mxh_trouble_t *trouble, mxh_db_t *db, apr_int64_t queued_since,
                        apr_pool_t *pool)
{
    const char *table = mxh_trouble_table(db, pool);
    const mxh_rows_t *rows =
        mxh_db_select(db, pool,
                      "SELECT subscription_id, number, time, EXISTS (SELECT 1 FROM %s AS lost "
                      "WHERE lost.kind = %d"
                      " AND lost.subscription_id = run.subscription_id AND lost.time >= " MXH_ID ")"
                      " FROM %s AS run WHERE kind = %d ORDER BY subscription_id LIMIT %d",
                      table, MXH_TROUBLE_UNTAKEN, queued_since, table, MXH_TROUBLE_RUN, MAX_RUNS);

    if (!rows) {
        return false;
    }
    mxh_trouble_destroy(trouble);
    trouble->runs = rows->count ? mxh_alloc((apr_size_t)rows->count * sizeof(mxh_run_t)) : NULL;
    for (; trouble->run_count < rows->count; trouble->run_count++) {
        const mxh_span_t *row = rows->items[trouble->run_count];

        trouble->runs[trouble->run_count] =
            (mxh_run_t){mxh_db_number(row[0]), mxh_db_number(row[1]),
                        MXH_MIN(mxh_db_number(row[2]), APR_UINT32_MAX), mxh_db_number(row[3])};
    }
    return true;
}

static int compare_runs(const void *a, const void *b)
{
    apr_int64_t first = ((const mxh_run_t *)a)->subscription,
                second = ((const mxh_run_t *)b)->subscription;

    return (first > second) - (first < second);
}

mxh_run_t *mxh_trouble_find(const mxh_trouble_t *trouble, apr_int64_t subscription)
{
    return trouble->runs ? bsearch(&(mxh_run_t){.subscription = subscription}, trouble->runs,
                                   (size_t)trouble->run_count, sizeof(mxh_run_t), compare_runs)
                         : NULL;
}

static const char *run_of(apr_int64_t subscription, apr_pool_t *pool)
{
    return apr_psprintf(pool, "kind = %d AND subscription_id = " MXH_ID " AND delivery_id = 0",
                        MXH_TROUBLE_RUN, subscription);
}

bool mxh_trouble_lock_run(mxh_db_t *db, mxh_run_t *run, apr_pool_t *pool)
{
    const char *table = mxh_trouble_table(db, pool);

    /* Outside the transaction, where its shared lock would deadlock two hosts. */
    if (mxh_db_run(db, pool, "%s INTO %s (" COLUMNS ") VALUES (%d, " MXH_ID ", 0, 0, 0)",
                   mxh_db_insert_new(db), table, MXH_TROUBLE_RUN, run->subscription)
            < 0
        || !mxh_db_begin(db, pool)) {
        return false;
    }
    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT number, time FROM %s WHERE %s%s", table,
                      run_of(run->subscription, pool), mxh_db_for_update(db));
    if (rows && rows->count) {
        run->failures = MXH_MIN(mxh_db_number(rows->items[0][0]), APR_INT32_MAX);
        run->turn_on = mxh_db_number(rows->items[0][1]);
    }
    return rows != NULL;
}

bool mxh_trouble_commit_run(mxh_db_t *db, const mxh_run_t *run, apr_pool_t *pool)
{
    const char *table = mxh_trouble_table(db, pool);
    int changed = run->failures ? mxh_db_run(db, pool,
                                             "REPLACE INTO %s (" COLUMNS ") VALUES (%d, " MXH_ID
                                             ", 0, " MXH_ID ", " MXH_ID ")",
                                             table, MXH_TROUBLE_RUN, run->subscription,
                                             run->failures, run->turn_on)
                                : mxh_db_run(db, pool, "DELETE FROM %s WHERE %s", table,
                                             run_of(run->subscription, pool));

    return changed >= 0 && mxh_db_commit(db, pool);
}

int mxh_trouble_take_turn(mxh_db_t *db, mxh_run_t *run, apr_int64_t next_on, apr_pool_t *pool)
{
    int changed = mxh_db_run(
        db, pool, "UPDATE %s SET time = " MXH_ID " WHERE %s AND time = " MXH_ID,
        mxh_trouble_table(db, pool), next_on, run_of(run->subscription, pool), run->turn_on);

    run->turn_on = changed < 0 ? run->turn_on : next_on;
    return changed;
}

void mxh_trouble_hasten(mxh_db_t *db, apr_int64_t subscription, apr_pool_t *pool)
{
    mxh_db_run(db, pool,
               "UPDATE %s SET time = 1 WHERE kind = %d AND time > 0 AND " MXH_ID
               " IN (0, subscription_id)",
               mxh_trouble_table(db, pool), MXH_TROUBLE_RUN, subscription);
}

void mxh_trouble_forget(mxh_db_t *db, apr_int64_t subscription, apr_pool_t *pool)
{
    mxh_db_run(db, pool, "DELETE FROM %s WHERE kind >= %d AND subscription_id = " MXH_ID,
               mxh_trouble_table(db, pool), MXH_TROUBLE_RUN, subscription);
}
