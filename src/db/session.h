/* A database session, the same for MySQL and SQLite. Its calls block, so they belong on a helper
 * thread or in the command. One thread at a time uses a session. */
#ifndef MXH_SESSION_H
#define MXH_SESSION_H

#include <apr_tables.h>
#include <apr_time.h>

#include "base/util.h"
#include "db/database.h"

#define MXH_DB_ERROR_SIZE 256

/* The format of an id, a count or a time. */
#define MXH_ID "%" APR_INT64_T_FMT

typedef struct mxh_db_t mxh_db_t;

typedef enum {
    MXH_DB_IMPATIENT, /* the service's: a locked table is an error at once */
    MXH_DB_PATIENT    /* for a person at a terminal */
} mxh_db_manner_t;

/* Column values are terminated. A NULL has no data. */
typedef struct {
    int count;
    mxh_span_t **items;
} mxh_rows_t;

/* Before any thread starts. Returns NULL, or what to install. */
const char *mxh_db_load_driver(bool is_sqlite, apr_pool_t *pool);

/* A session that is not yet connected. */
mxh_db_t *mxh_db_create(const mxh_database_t *database, mxh_db_manner_t manner);
bool mxh_db_connect(mxh_db_t *db); /* unless it is connected */
void mxh_db_disconnect(mxh_db_t *db);
void mxh_db_destroy(mxh_db_t *db);

/* Disconnects, and goes by another login for the same driver from now on. */
void mxh_db_change(mxh_db_t *db, const mxh_database_t *database);

/* Whether it is connected, and the server has not hung up since. If it has, this disconnects. */
bool mxh_db_is_open(mxh_db_t *db);

/* After a failure: rolls back, and disconnects only if the session is past use. The error stays. */
void mxh_db_recover(mxh_db_t *db, apr_pool_t *pool);

/* These two are for another thread. The first gives when the connect or statement that is under way
 * began, on the steady clock, or 0. The second makes a statement that waits for the server fail. */
apr_time_t mxh_db_waiting_since(const mxh_db_t *db);
void mxh_db_interrupt(mxh_db_t *db);

/* Why the last call failed, as clean text. mxh_db_fail sets it, and returns false. */
const char *mxh_db_error(const mxh_db_t *db);
bool mxh_db_fail(mxh_db_t *db, const char *format, ...) MXH_PRINTF(2, 3);

/* Whether the last failure was for want of this table, or of a right to it. */
bool mxh_db_lacks_table(mxh_db_t *db, const char *name, apr_pool_t *pool);

bool mxh_db_is_sqlite(const mxh_db_t *db);

/* For logs: the database's name or file. */
const char *mxh_db_label(const mxh_db_t *db, apr_pool_t *pool);

/* A quoted table name, with the site's prefix; a quoted literal, or NULL's. */
const char *mxh_db_table(const mxh_db_t *db, apr_pool_t *pool, const char *name);
const char *mxh_db_quote(mxh_db_t *db, apr_pool_t *pool, const char *text);

/* The formats are APR's. Running returns the rows changed, or -1. Selecting returns NULL on
 * failure, which a result of over 40 MiB is. */
int mxh_db_run(mxh_db_t *db, apr_pool_t *pool, const char *format, ...) MXH_PRINTF(3, 4);
const mxh_rows_t *mxh_db_select(mxh_db_t *db, apr_pool_t *pool, const char *format, ...)
    MXH_PRINTF(3, 4);

/* After a failure inside a transaction, recover or disconnect: either rolls it back. */
bool mxh_db_begin(mxh_db_t *db, apr_pool_t *pool);
bool mxh_db_commit(mxh_db_t *db, apr_pool_t *pool);

/* A column as a number or a text; NULL is 0 or "". */
apr_int64_t mxh_db_number(mxh_span_t column);

static inline const char *mxh_db_text(mxh_span_t column)
{
    return column.data ? column.data : "";
}

/* The first column, as an array of apr_int64_t. NULL for NULL. */
apr_array_header_t *mxh_db_ids(const mxh_rows_t *rows, apr_pool_t *pool);

/* For "IN (...)": the apr_int64_t items of `ids`, joined by commas. */
const char *mxh_db_id_list(apr_pool_t *pool, const apr_array_header_t *ids);

#endif
