/* Reads from the outbox what the PHP package has queued about resources. */
#ifndef MXH_PACKAGE_ROWS_H
#define MXH_PACKAGE_ROWS_H

#include "db/session.h"

typedef struct {
    apr_int64_t id, created_on;
    const char *payload; /* cut short where it is very long; NULL for a row of any other kind */
} mxh_package_row_t;

/* An expression for the outbox's last id. */
const char *mxh_package_rows_last_id(const mxh_db_t *db, apr_pool_t *pool);

/* The next rows (mxh_package_row_t) beyond an id, or NULL. */
const apr_array_header_t *mxh_package_rows_read(mxh_db_t *db, apr_int64_t after, int limit,
                                                apr_pool_t *pool);

#endif
