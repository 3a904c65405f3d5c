/* Takes over from the position in the manager log that version 0.1.0 kept: format 1. */
#ifndef MXH_UPGRADE_H
#define MXH_UPGRADE_H

#include "db/session.h"

/* If there is such a position, sets `*log_id` to the last row that it had announced, marks the
 * skipped rows that have turned up since, and retires it. Inside a transaction. */
bool mxh_upgrade_take_over(mxh_db_t *db, apr_int64_t *log_id, apr_pool_t *pool);

#endif
