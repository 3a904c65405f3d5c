#include "webhook/store/census.h"

#include "base/clock.h"
#include "webhook/store/subscriptions.h"

#define STEP_ROWS 5000
#define SHORTEST_REST MXH_MSEC(2500)
#define COURTESY MXH_SEC(30)

/* The census takes one part in so many of the time. */
#define PACE 200

/* A user who may not read the subscriptions can still send. Then only those with rows are known. */
static void end_lap(mxh_census_t *census, mxh_db_t *db, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        db, pool, "SELECT id FROM %s WHERE active <> 0 ORDER BY id LIMIT %d",
        mxh_db_table(db, pool, MXH_SUBSCRIPTIONS_TABLE), MXH_MAX_REPORTED_SUBSCRIPTIONS);

    for (int i = 0; rows && i < rows->count; i++) {
        mxh_row_counts_add(&census->lap, mxh_db_number(rows->items[i][0]), 0);
    }
    *census = (mxh_census_t){.has_counted = true, .failed = census->lap};
}

bool mxh_census_step(mxh_census_t *census, const mxh_outbox_t *outbox, bool has_due_rows,
                     apr_pool_t *pool)
{
    apr_time_t began = mxh_clock_steady();
    apr_int64_t seen = 0;

    if (began < census->next_at + (has_due_rows ? COURTESY : 0)) {
        return true;
    }
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pool,
        "SELECT subscription_id, COUNT(*), MAX(id) FROM (SELECT id, subscription_id FROM %s%s"
        " WHERE status = 'failed' AND id > " MXH_ID
        " ORDER BY id LIMIT %d) AS lost GROUP BY subscription_id",
        mxh_outbox_table(outbox, pool), outbox->by_status, census->last_id, STEP_ROWS);
    if (!rows) {
        return false;
    }
    for (int i = 0; i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];

        mxh_row_counts_add(&census->lap, mxh_db_number(row[0]), mxh_db_number(row[1]));
        seen += mxh_db_number(row[1]);
        census->last_id = MXH_MAX(census->last_id, mxh_db_number(row[2]));
    }
    if (seen < STEP_ROWS) {
        end_lap(census, outbox->db, pool);
    }
    apr_interval_time_t rest = MXH_MIN(PACE * (mxh_clock_steady() - began), MXH_SEC(10));
    census->next_at = began + (census->last_id ? rest : MXH_MAX(rest, SHORTEST_REST));
    return true;
}
