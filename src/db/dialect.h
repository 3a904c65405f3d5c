/* The SQL that differs between MySQL and SQLite. */
#ifndef MXH_DIALECT_H
#define MXH_DIALECT_H

#include "db/session.h"

/* " FOR UPDATE", where the database has row locks. */
const char *mxh_db_for_update(const mxh_db_t *db);

/* The same, leaving out rows that are locked. MySQL before 8.0 and MariaDB before 10.6 wait. */
const char *mxh_db_for_update_of_free(const mxh_db_t *db);

/* What an INSERT begins with, to do nothing about a row that is there already. */
const char *mxh_db_insert_new(const mxh_db_t *db);

/* The id that the last INSERT gave, or 0. */
apr_int64_t mxh_db_last_id(mxh_db_t *db, apr_pool_t *pool);

#endif
