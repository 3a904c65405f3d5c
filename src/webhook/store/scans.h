/* Finds the outbox's due rows.
 *
 * The table has single-column indexes only, so "the next due rows of each subscription" cannot be
 * asked cheaply. Scans therefore note in which ranges of ids each subscription has due rows, and
 * claims read only those ranges.
 */
#ifndef MXH_SCANS_H
#define MXH_SCANS_H

#include "webhook/store/outbox.h"

/* Rows of a subscription that are further apart than this get separate ranges. */
#define MXH_RANGE_BITS 12

typedef struct {
    apr_int64_t subscription, first, last;
} mxh_range_t;

typedef struct {
    apr_int64_t pending;   /* the rows seen, due or not */
    apr_int64_t last_id;   /* the highest of them */
    apr_int64_t oldest_on; /* their least created_on, or 0 */
} mxh_scan_t;

/* Looks at up to `limit` pending rows above `after`, and adds the due ones to `ranges`. */
bool mxh_outbox_scan(mxh_outbox_t *outbox, apr_int64_t after, int limit, mxh_scan_t *scan,
                     apr_array_header_t *ranges, apr_pool_t *pool);

/* Adds the rows that came due after `since` and by `until`. */
bool mxh_outbox_scan_due(mxh_outbox_t *outbox, apr_int64_t since, apr_int64_t until,
                         apr_array_header_t *ranges, apr_pool_t *pool);

#endif
