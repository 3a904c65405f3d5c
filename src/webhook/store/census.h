/* Counts each subscription's failed rows, a part at a time, in a small share of the time. */
#ifndef MXH_CENSUS_H
#define MXH_CENSUS_H

#include "webhook/store/outbox.h"
#include "webhook/store/row_counts.h"

/* Zeroed to begin with. */
typedef struct {
    bool has_counted;
    mxh_row_counts_t failed; /* as last counted; it names the active subscriptions too */

    mxh_row_counts_t lap;
    apr_int64_t last_id;
    apr_time_t next_at;
} mxh_census_t;

/* It gives way to rows that are due, for a while. */
bool mxh_census_step(mxh_census_t *census, const mxh_outbox_t *outbox, bool has_due_rows,
                     apr_pool_t *pool);

#endif
