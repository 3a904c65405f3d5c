/* The sender's SQL on the PHP package's table of deliveries.
 *
 * The table has single-column indexes only, so "the next due rows of each subscription" cannot be
 * asked cheaply. Scans therefore note in which ranges of ids each subscription has due rows, and
 * claims read only those ranges.
 */
#ifndef MXH_OUTBOX_H
#define MXH_OUTBOX_H

#include "db/session.h"
#include "webhook/delivery.h"

#define MXH_DELIVERIES_TABLE "mxheadless_webhook_deliveries"

/* Rows of a subscription that are further apart than this get separate ranges. */
#define MXH_RANGE_BITS 12

#define MXH_INDEX_HINT_SIZE 96

typedef struct {
    mxh_db_t *db;
    /* The optimiser would often walk the primary key, through every delivered row. */
    bool has_hints;
    char by_id[MXH_INDEX_HINT_SIZE], by_status[MXH_INDEX_HINT_SIZE];
    char by_subscription[MXH_INDEX_HINT_SIZE], by_time[MXH_INDEX_HINT_SIZE];
} mxh_outbox_t;

typedef struct {
    apr_int64_t subscription, first, last;
} mxh_range_t;

typedef struct {
    apr_int64_t pending;   /* the rows seen, due or not */
    apr_int64_t last_id;   /* the highest of them */
    apr_int64_t oldest_on; /* their least created_on, or 0 */
} mxh_scan_t;

typedef struct {
    mxh_range_t range; /* the claim moves `first` past what it has dealt with */
    int rows;
    apr_int64_t bytes; /* which the first row may exceed */
    bool holds_none;
    bool out_of_memory; /* set by the claim */
} mxh_want_t;

/* Connects if need be, and learns the table's indexes. */
bool mxh_outbox_open(mxh_outbox_t *outbox, apr_pool_t *pool);

/* Looks at up to `limit` pending rows above `after`, and adds the due ones to `ranges`. */
bool mxh_outbox_scan(mxh_outbox_t *outbox, apr_int64_t after, int limit, mxh_scan_t *scan,
                     apr_array_header_t *ranges, apr_pool_t *pool);

/* Adds the rows that came due after `since` and by `until`. */
bool mxh_outbox_scan_due(mxh_outbox_t *outbox, apr_int64_t since, apr_int64_t until,
                         apr_array_header_t *ranges, apr_pool_t *pool);

/* Claims due rows for attempts of up to `timeout_ms`, in order of id. On failure it claims none,
 * and the wants are not to be trusted. */
bool mxh_outbox_claim(mxh_outbox_t *outbox, mxh_want_t *wants, int count, apr_int64_t timeout_ms,
                      mxh_deliveries_t *claimed, apr_pool_t *pool);

/* Writes outcomes, each only to the row that was claimed. Writing one twice changes nothing, so a
 * failed call can be repeated. */
bool mxh_outbox_record(mxh_outbox_t *outbox, const mxh_deliveries_t *ended,
                       apr_int64_t max_attempts, apr_pool_t *pool);

#endif
