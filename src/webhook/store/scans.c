#include "webhook/store/scans.h"

#include "base/clock.h"

#define MAX_RANGES 20000

static void add_range(apr_array_header_t *ranges, const mxh_span_t *row)
{
    if (row[1].data) {
        APR_ARRAY_PUSH(ranges, mxh_range_t) =
            (mxh_range_t){mxh_db_number(row[0]), mxh_db_number(row[1]), mxh_db_number(row[2])};
    }
}

bool mxh_outbox_scan(mxh_outbox_t *outbox, apr_int64_t after, int limit, mxh_scan_t *scan,
                     apr_array_header_t *ranges, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pool,
        "SELECT subscription_id, MIN(due_id), MAX(due_id), COUNT(*), MAX(id), MIN(created_on)"
        " FROM (SELECT id, subscription_id, created_on, CASE WHEN " MXH_IS_DUE
        " THEN id END AS due_id"
        " FROM %s%s WHERE status = 'pending' AND id > " MXH_ID " ORDER BY id LIMIT %d) AS waiting"
        " GROUP BY subscription_id, id >> %d",
        mxh_clock_unix(), mxh_outbox_table(outbox, pool), outbox->by_status, after, limit,
        MXH_RANGE_BITS);

    *scan = (mxh_scan_t){.last_id = after};
    for (int i = 0; rows && i < rows->count; i++) {
        apr_int64_t last_id = mxh_db_number(rows->items[i][4]);
        apr_int64_t created_on = mxh_db_number(rows->items[i][5]);

        add_range(ranges, rows->items[i]);
        scan->pending += mxh_db_number(rows->items[i][3]);
        scan->last_id = MXH_MAX(scan->last_id, last_id);
        scan->oldest_on = i ? MXH_MIN(scan->oldest_on, created_on) : created_on;
    }
    return rows != NULL;
}

bool mxh_outbox_scan_due(mxh_outbox_t *outbox, apr_int64_t since, apr_int64_t until,
                         apr_array_header_t *ranges, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pool,
        "SELECT subscription_id, MIN(id), MAX(id) FROM %s%s WHERE next_attempt_on > " MXH_ID
        " AND next_attempt_on <= " MXH_ID " AND status = 'pending'"
        " GROUP BY subscription_id, id >> %d LIMIT %d",
        mxh_outbox_table(outbox, pool), outbox->by_time, since, until, MXH_RANGE_BITS, MAX_RANGES);

    for (int i = 0; rows && i < rows->count; i++) {
        add_range(ranges, rows->items[i]);
    }
    return rows != NULL;
}
