/* The columns that a table has, and SQL that digests its rows.
 *
 * A digest expression is never NULL. MySQL reduces it to a few numbers. SQLite has no hash
 * function, and gives the values themselves. */
#ifndef MXH_COLUMNS_H
#define MXH_COLUMNS_H

#include "db/session.h"

typedef struct {
    const char *table;      /* quoted, with the site's prefix */
    const mxh_rows_t *rows; /* none where the table is missing, or hidden from the site's user */
    bool is_sqlite;
} mxh_columns_t;

bool mxh_columns_read(mxh_db_t *db, const char *table, mxh_columns_t *columns, apr_pool_t *pool);

static inline bool mxh_columns_exist(const mxh_columns_t *columns)
{
    return columns->rows->count > 0;
}

bool mxh_columns_have(const mxh_columns_t *columns, const char *name);

/* Of one row, without the columns in the list `skipped`. */
const char *mxh_columns_row_digest(const mxh_columns_t *columns, const char *skipped,
                                   apr_pool_t *pool);

/* Of the rows that meet `condition`, in whatever order they are stored. */
const char *mxh_columns_set_digest(const mxh_columns_t *columns, const char *skipped,
                                   const char *condition, apr_pool_t *pool);

/* One expression for several (const char *). */
const char *mxh_columns_join_digests(bool is_sqlite, const apr_array_header_t *digests,
                                     apr_pool_t *pool);

/* What an expression gave, as a number above 0 that is the same on every host. */
apr_int64_t mxh_columns_digest_value(mxh_span_t result);

#endif
