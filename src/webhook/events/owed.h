/* Edits from before there was anything to compare with, of which only the manager log tells. Their
 * resources are marked in the module's table, so that the comparison finds them changed. */
#ifndef MXH_OWED_H
#define MXH_OWED_H

#include "db/session.h"

/* Marks a few log rows beyond `*log_id`, and moves that past them. */
bool mxh_owed_mark_next(mxh_db_t *db, apr_int64_t *log_id, apr_pool_t *pool);

/* Marks the log rows of a short range of ids. */
bool mxh_owed_mark_range(mxh_db_t *db, apr_int64_t first, apr_int64_t last, apr_pool_t *pool);

#endif
