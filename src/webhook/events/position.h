/* How far MODX's manager log has been turned into events: the one row of the module's own table. */
#ifndef MXH_POSITION_H
#define MXH_POSITION_H

#include "db/session.h"

#define MXH_POSITION_TABLE "mxheadless_manager_position"
#define MXH_MARK_SIZE 41
#define MXH_MAX_GAPS 100

/* Ids that were skipped: their transactions may yet commit. */
typedef struct {
    apr_int64_t first, last, expires_on;
} mxh_gap_t;

typedef struct {
    apr_int64_t log_id; /* the last row dealt with, or 0 */
    /* Digests of that row and of the log's first. An emptied log may use the same ids again. */
    char last_mark[MXH_MARK_SIZE], first_mark[MXH_MARK_SIZE];
    int gap_count;
    mxh_gap_t gaps[MXH_MAX_GAPS];
} mxh_position_t;

/* Makes the table if it is missing, and stores `initial` unless a position is there. */
bool mxh_position_ensure(mxh_db_t *db, const mxh_position_t *initial, apr_pool_t *pool);

/* Inside a transaction. Loading locks the row, which keeps other hosts out. */
bool mxh_position_load(mxh_db_t *db, mxh_position_t *position, apr_pool_t *pool);
bool mxh_position_save(mxh_db_t *db, const mxh_position_t *position, apr_pool_t *pool);

/* Notes that the log row `id` has been dealt with. */
void mxh_position_pass(mxh_position_t *position, apr_int64_t id, apr_int64_t now);

/* Forgets expired gaps, and gives " OR id BETWEEN ..." for each of the rest. */
const char *mxh_position_gap_conditions(mxh_position_t *position, apr_int64_t now,
                                        apr_pool_t *pool);

#endif
