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

static void add_scan(mxh_scan_t *sum, const mxh_scan_t *part)
{
    sum->pending += part->pending;
    sum->last_id = MXH_MAX(sum->last_id, part->last_id);
    sum->oldest_on = mxh_clock_earlier(sum->oldest_on, part->oldest_on);
    sum->next_due_on = mxh_clock_earlier(sum->next_due_on, part->next_due_on);
}

/* Looks at the next pending rows above `after`, and adds the due ones to `ranges`. */
static bool scan_pending(mxh_outbox_t *outbox, apr_int64_t after, mxh_scan_t *scan,
                         apr_array_header_t *ranges, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pool,
        "SELECT subscription_id, MIN(due_id), MAX(due_id), COUNT(*), MAX(id), MIN(created_on),"
        " MIN(CASE WHEN due_id IS NULL THEN next_attempt_on END)"
        " FROM (SELECT id, subscription_id, created_on, next_attempt_on,"
        " CASE WHEN " MXH_IS_DUE " THEN id END AS due_id"
        " FROM %s%s WHERE status = 'pending' AND id > " MXH_ID " ORDER BY id LIMIT %d) AS waiting"
        " GROUP BY subscription_id, id >> %d",
        mxh_clock_unix(), mxh_outbox_table(outbox, pool), outbox->by_status, after, SCAN_ROWS,
        MXH_RANGE_BITS);

    *scan = (mxh_scan_t){.last_id = after};
    for (int i = 0; rows && i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];

        add_range(ranges, row);
        add_scan(scan, &(mxh_scan_t){mxh_db_number(row[3]), mxh_db_number(row[4]),
                                     mxh_db_number(row[5]), mxh_db_number(row[6])});
    }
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
    mxh_scan_t *sweep = &scanner->sweep, part;

    if (!scan_pending(outbox, sweep->last_id, &part, findings->ranges, pool)) {
        return false;
    }
    add_scan(sweep, &part);
    /* A long backlog takes many polls to count. Meanwhile, what has been seen is a lower bound. */
    if (part.pending < SCAN_ROWS || sweep->pending > scanner->backlog.pending) {
        scanner->backlog = *sweep;
        findings->has_counted = true;
    }
    if (part.pending < SCAN_ROWS) {
        scanner->is_long = sweep->pending >= SHORT_BACKLOG;
        *sweep = (mxh_scan_t){0};
    }
    return true;
}

bool mxh_scanner_look(mxh_scanner_t *scanner, mxh_outbox_t *outbox, mxh_look_t look,
                      mxh_findings_t *findings, apr_pool_t *pool)
{
    apr_int64_t now = mxh_clock_unix();
    mxh_scan_t head;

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
    if (!scan_pending(outbox, MXH_MAX(scanner->head_id, HEAD_OVERLAP) - HEAD_OVERLAP, &head,
                      findings->ranges, pool)
        || (now > scanner->due_until
            && !scan_due(outbox, scanner->due_until - 1, now, findings->ranges, pool))) {
        return false;
    }
    scanner->head_id = MXH_MAX(scanner->head_id, head.last_id);
    scanner->due_until = now;
    findings->has_more = head.pending == SCAN_ROWS;
    return look != MXH_LOOK_AT_ALL || sweep_on(scanner, outbox, findings, pool);
}
