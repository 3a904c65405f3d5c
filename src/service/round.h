/* One visit to a site's database: record, claim, look for more, follow the manager log.
 *
 * The sender fills in the plan, a helper thread runs it, and the sender collects the results. The
 * round belongs to one of the two at a time.
 */
#ifndef MXH_ROUND_H
#define MXH_ROUND_H

#include "service/source.h"
#include "webhook/events/manager.h"
#include "webhook/store/claims.h"

#define MXH_MAX_WANTS 64

typedef enum {
    MXH_LOOK_NOT,
    MXH_LOOK_AT_NEW, /* after a wake-up: new rows, and those that came due */
    MXH_LOOK_AT_ALL  /* on the clock: also the next part of a sweep over all pending rows */
} mxh_look_t;

typedef struct {
    /* Kept from round to round. */
    mxh_outbox_t outbox;
    mxh_manager_t *manager;
    apr_time_t manager_retry_at, settings_read_at;
    apr_int64_t modx_max_attempts, modx_cache_seconds;
    apr_int64_t head_id, due_until;
    mxh_scan_t sweep;
    bool is_short; /* at the end of the last sweep */

    /* The plan. */
    mxh_source_t source;
    mxh_deliveries_t ended;
    mxh_want_t wants[MXH_MAX_WANTS];
    int want_count;
    mxh_look_t look;

    /* The results. Each step needs the one before it. */
    bool recorded, has_claimed, succeeded;
    apr_int64_t max_attempts;
    mxh_deliveries_t claimed;
    apr_pool_t *pool;
    apr_array_header_t *ranges; /* mxh_range_t */
    bool has_backlog;
    mxh_scan_t backlog;
    apr_time_t look_again_at; /* or 0 */
    bool manager_failed;
    char error[MXH_DB_ERROR_SIZE];
} mxh_round_t;

void mxh_round_init(mxh_round_t *round, const mxh_database_t *database);
void mxh_round_destroy(mxh_round_t *round);

/* Blocks. It leaves the session disconnected after a failure. */
void mxh_round_run(mxh_round_t *round);

/* Frees the last run's ranges. */
void mxh_round_clear(mxh_round_t *round);

#endif
