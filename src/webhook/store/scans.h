/* Finds the outbox's due rows.
 *
 * The table has single-column indexes only, so "the next due rows of each subscription" cannot be
 * asked cheaply. Scans therefore note in which ranges of ids each subscription has due rows, and
 * claims read only those ranges.
 */
#ifndef MXH_SCANS_H
#define MXH_SCANS_H

#include "webhook/store/outbox.h"
#include "webhook/store/row_counts.h"

/* Rows of a subscription that are further apart than this get separate ranges. */
#define MXH_RANGE_BITS 12

typedef struct {
    apr_int64_t subscription, first, last;
} mxh_range_t;

typedef struct {
    apr_int64_t pending;     /* the rows seen, due or not */
    apr_int64_t last_id;     /* the highest of them */
    apr_int64_t next_due_on; /* when the first that is not yet due will be, or 0 */
    apr_int64_t overdue;     /* those that are due, or have had an attempt */
    apr_int64_t oldest_on;   /* their least created_on, or 0 */
    mxh_row_counts_t overdue_by_subscription;
} mxh_scan_t;

typedef enum {
    MXH_LOOK_NOT,
    MXH_LOOK_AT_NEW, /* after a wake-up: new rows, and those that came due */
    MXH_LOOK_AT_ALL  /* on the clock: also the next part of a sweep over all pending rows */
} mxh_look_t;

/* What one look keeps for the next. Zeroed to begin with. */
typedef struct {
    apr_int64_t head_id, due_until;
    mxh_scan_t sweep;
    bool is_long;       /* at the end of the last sweep */
    mxh_scan_t backlog; /* as last counted */
} mxh_scanner_t;

typedef struct {
    apr_array_header_t *ranges; /* mxh_range_t */
    bool has_counted;           /* the scanner's backlog is new */
    bool has_more;              /* look again at once */
} mxh_findings_t;

/* Has the next look take in the whole backlog at once. */
void mxh_scanner_restart(mxh_scanner_t *scanner);

bool mxh_scanner_look(mxh_scanner_t *scanner, mxh_outbox_t *outbox, mxh_look_t look,
                      mxh_findings_t *findings, apr_pool_t *pool);

#endif
