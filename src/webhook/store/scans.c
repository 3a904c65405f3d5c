#include "webhook/store/scans.h"

#include "base/clock.h"

#define MAX_RANGES 20000
#define SCAN_ROWS 10000
#define SHORT_BACKLOG 500

/* Ids are given out before their transactions commit, so a look at new rows starts a little back.
 * The sweep finds any row that is later still. */
#define HEAD_OVERLAP 128

static void add_range(apr_array_header_t *ranges, const mxh_span_t *row)
{
    if (row[1].data) {
        APR_ARRAY_PUSH(ranges, mxh_range_t) =
            (mxh_range_t){mxh_db_number(row[0]), mxh_db_number(row[1]), mxh_db_number(row[2])};
    }
}

static void add_group(mxh_scan_t *scan, const mxh_span_t *row)
{
    enum {
        SUBSCRIPTION,
        ROWS = 3,
        LAST_ID,
        NEXT_DUE_ON,
        OVERDUE,
        OLDEST_ON
    };
    apr_int64_t overdue = mxh_db_number(row[OVERDUE]);

    scan->pending += mxh_db_number(row[ROWS]);
    scan->last_id = MXH_MAX(scan->last_id, mxh_db_number(row[LAST_ID]));
    scan->next_due_on = mxh_clock_earlier(scan->next_due_on, mxh_db_number(row[NEXT_DUE_ON]));
    scan->oldest_on = mxh_clock_earlier(scan->oldest_on, mxh_db_number(row[OLDEST_ON]));
    if (overdue) {
        scan->overdue += overdue;
        mxh_row_counts_add(&scan->overdue_by_subscription, mxh_db_number(row[SUBSCRIPTION]),
                           overdue);
    }
}

/* Takes the next pending rows above its last id into `scan`, and adds the due ones to `ranges`.
 * Returns whether there may be more in `has_more`. */
static bool scan_pending(mxh_outbox_t *outbox, mxh_scan_t *scan, apr_array_header_t *ranges,
                         bool *has_more, apr_pool_t *pool)
{
    apr_int64_t before = scan->pending, now = mxh_outbox_now(outbox);
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pool,
        "SELECT subscription_id, MIN(due_id), MAX(due_id), COUNT(*), MAX(id),"
        " MIN(CASE WHEN due_id IS NULL THEN next_attempt_on END), COUNT(overdue_on), "
        "MIN(overdue_on)"
        " FROM (SELECT id, subscription_id, next_attempt_on,"
        " CASE WHEN " MXH_IS_DUE " THEN id END AS due_id,"
        " CASE WHEN attempts > 0 OR " MXH_IS_DUE " THEN created_on END AS overdue_on"
        " FROM %s%s WHERE status = 'pending' AND id > " MXH_ID " ORDER BY id LIMIT %d) AS waiting"
        " GROUP BY subscription_id, id >> %d",
        now, now, mxh_outbox_table(outbox, pool), outbox->by_status, scan->last_id, SCAN_ROWS,
        MXH_RANGE_BITS);

    for (int i = 0; rows && i < rows->count; i++) {
        add_range(ranges, rows->items[i]);
        add_group(scan, rows->items[i]);
    }
    *has_more = scan->pending - before == SCAN_ROWS;
    return rows != NULL;
}

/* Adds the rows that came due after `since` and by `until`. */
static bool scan_due(mxh_outbox_t *outbox, apr_int64_t since, apr_int64_t until,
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

/* A full turn finds what the quick looks miss, such as an old row set back to pending, and counts
 * the backlog. */
static bool sweep_on(mxh_scanner_t *scanner, mxh_outbox_t *outbox, mxh_findings_t *findings,
                     apr_pool_t *pool)
{
    mxh_scan_t *sweep = &scanner->sweep;
    bool has_more;

    if (!scan_pending(outbox, sweep, findings->ranges, &has_more, pool)) {
        return false;
    }
    /* A long backlog takes many polls to count. Meanwhile, what has been seen is a lower bound. */
    if (!has_more || sweep->pending > scanner->backlog.pending) {
        scanner->backlog = *sweep;
        findings->has_counted = true;
    }
    if (!has_more) {
        scanner->is_long = sweep->pending >= SHORT_BACKLOG;
        *sweep = (mxh_scan_t){0};
    }
    return true;
}

void mxh_scanner_restart(mxh_scanner_t *scanner)
{
    scanner->sweep = (mxh_scan_t){0};
    scanner->is_long = false;
}

bool mxh_scanner_look(mxh_scanner_t *scanner, mxh_outbox_t *outbox, mxh_look_t look,
                      mxh_findings_t *findings, apr_pool_t *pool)
{
    mxh_scan_t head = {.last_id = MXH_MAX(scanner->head_id, HEAD_OVERLAP) - HEAD_OVERLAP};
    apr_int64_t now = mxh_outbox_now(outbox);

    *findings = (mxh_findings_t){.ranges = apr_array_make(pool, 16, sizeof(mxh_range_t))};
    /* A backlog that was short is taken in whole, without a pause, however long it has become. */
    if (!scanner->is_long) {
        scanner->due_until = scanner->sweep.pending ? scanner->due_until : now;
        if (!sweep_on(scanner, outbox, findings, pool)) {
            return false;
        }
        scanner->head_id = scanner->backlog.last_id;
        findings->has_more = scanner->sweep.pending != 0;
        return true;
    }
    /* From the second of the last look, in which a row may have been replayed since. */
    if (!scan_pending(outbox, &head, findings->ranges, &findings->has_more, pool)
        || (now > scanner->due_until
            && !scan_due(outbox, scanner->due_until - 1, now, findings->ranges, pool))) {
        return false;
    }
    scanner->head_id = MXH_MAX(scanner->head_id, head.last_id);
    scanner->due_until = now;
    return look != MXH_LOOK_AT_ALL || sweep_on(scanner, outbox, findings, pool);
}
