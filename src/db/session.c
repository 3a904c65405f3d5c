#include "db/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <apr_buckets.h>
#include <apr_cstr.h>
#include <apr_dbd.h>
#include <apr_strings.h>
#include <apr_user.h>

#include "base/clock.h"
#include "base/mask.h"
#include "db/client_library.h"
#include "db/parameters.h"

#define SQLITE_ERROR 1

#define MAX_RESULT_BYTES ((apr_size_t)40 * 1024 * 1024)

/* The empty sql_mode keeps backslash escapes working, and lets no odd character block a write. */
#define MYSQL_SESSION "SET NAMES %s, sql_mode = '', autocommit = 1%s"
#define USUAL_CHARSET "utf8mb4"

/* Texts are escaped byte by byte, so the server must read them so, even in GBK or Shift JIS. */
#define BYTEWISE ", character_set_client = binary"

/* MySQL cannot wait less than a second for a table, and ignores MariaDB's part. */
#define MYSQL_IMPATIENCE                                                                           \
    ", wait_timeout = 3600, innodb_lock_wait_timeout = 2, lock_wait_timeout = 1"                   \
    " /*!50708 , max_execution_time = 10000 */"                                                    \
    " /*M!100300 , lock_wait_timeout = 0, max_statement_time = 10 */"

/* MySQL's numbers for errors. */
#define ER_TABLEACCESS_DENIED_ERROR 1142
#define ER_COLUMNACCESS_DENIED_ERROR 1143
#define ER_NO_SUCH_TABLE 1146

struct mxh_db_t {
    mxh_database_t database;
    mxh_db_manner_t manner;
    const apr_dbd_driver_t *driver;
    apr_pool_t *pool; /* the connection's; NULL while there is none */
    apr_dbd_t *handle;
    pthread_mutex_t socket_mutex;
    int socket; /* or -1 */
    atomic_llong waiting_since;
    atomic_bool is_interrupted;
    char error[MXH_DB_ERROR_SIZE];
    int error_code; /* the driver's, or 0 */
};

static const apr_dbd_driver_t *mysql_driver, *sqlite_driver;

const char *mxh_db_load_driver(bool is_sqlite, apr_pool_t *pool)
{
    const char *name = is_sqlite ? "sqlite3" : "mysql";

    if (apr_dbd_init(pool) != APR_SUCCESS
        || apr_dbd_get_driver(pool, name, is_sqlite ? &sqlite_driver : &mysql_driver)
               != APR_SUCCESS) {
        return apr_psprintf(pool, "APR-util's %s driver is missing: install libaprutil1-dbd-%s",
                            name, name);
    }
    return NULL;
}

mxh_db_t *mxh_db_create(const mxh_database_t *database, mxh_db_manner_t manner)
{
    mxh_db_t *db = mxh_alloc(sizeof(*db));

    db->database = *database;
    db->manner = manner;
    db->driver = database->is_sqlite ? sqlite_driver : mysql_driver;
    db->socket = -1;
    pthread_mutex_init(&db->socket_mutex, NULL);
    return db;
}

bool mxh_db_fail(mxh_db_t *db, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    mxh_mask_format(db->error, sizeof(db->error), format, arguments);
    va_end(arguments);
    db->error_code = 0;
    return false;
}

static void note_failure(mxh_db_t *db, int code)
{
    const char *message = apr_dbd_error(db->driver, db->handle, code);

    if (db->is_interrupted) {
        mxh_db_fail(db, "the server does not answer");
    }
    else if (message && *message) {
        mxh_db_fail(db, "%s", message);
    }
    else {
        mxh_db_fail(db, "database error %d", code);
    }
    /* Some versions of APR-util add this to MySQL's numbers. */
    db->error_code = code >= APR_OS_START_USERERR ? code - APR_OS_START_USERERR : code;
}

static void set_socket(mxh_db_t *db, int socket)
{
    pthread_mutex_lock(&db->socket_mutex);
    db->socket = socket;
    pthread_mutex_unlock(&db->socket_mutex);
}

static bool is_unix_socket(int socket)
{
    struct sockaddr_storage address = {.ss_family = AF_UNIX};

    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
    return address.ss_family == AF_UNIX;
}

static const char *parameter(const mxh_db_t *db, const char *name, apr_pool_t *pool)
{
    const char *value = apr_table_get(mxh_parameters_read(db->database.parameters, pool), name);

    return value ? value : "";
}

/* The plugins unix_socket and auth_socket ignore the password. They admit the Unix user who has the
 * login's name, or whom the account's definition names. */
static bool is_own_login(mxh_db_t *db)
{
    const mxh_rows_t *rows = mxh_db_select(db, db->pool, "SHOW CREATE USER CURRENT_USER()");
    char *name;

    if (!rows) {
        return false;
    }
    const char *definition = rows->count ? mxh_db_text(rows->items[0][0]) : "";
    bool is_borrowed = (strstr(definition, "unix_socket") || strstr(definition, "auth_socket"))
                       && apr_uid_name_get(&name, geteuid(), db->pool) == APR_SUCCESS
                       && (strcmp(parameter(db, "user", db->pool), name) == 0
                           || strstr(definition, apr_pstrcat(db->pool, "'", name, "'", NULL)));

    return !is_borrowed
           || mxh_db_fail(
               db,
               "that login goes by httpd's Unix user, and is not for .htaccess or a site's files");
}

/* Both client libraries may go on in plain text where the server offers no TLS. */
static bool is_encrypted(mxh_db_t *db)
{
    const mxh_rows_t *rows = mxh_db_select(db, db->pool, "SHOW SESSION STATUS LIKE 'Ssl_cipher'");

    return rows
           && ((rows->count && rows->items[0][1].size)
               || mxh_db_fail(db, "TLS is asked for, but the server does not offer it"));
}

static const char *names_of(const mxh_db_t *db)
{
    const char *charset = parameter(db, "charset", db->pool);

    return !*charset || apr_cstr_casecmp(charset, USUAL_CHARSET) == 0
               ? USUAL_CHARSET
               : apr_pstrcat(db->pool, charset, BYTEWISE, NULL);
}

static bool open_mysql(mxh_db_t *db)
{
    const char *parameters = db->database.parameters;
    const char *fault = mxh_client_library_open(db->driver, parameters, &db->handle, db->pool);
    bool is_chosen_by_site = db->database.is_tenants || db->database.is_from_files;

    if (fault) {
        return mxh_db_fail(db, "%s", fault);
    }
    int socket = mxh_client_library_socket(apr_dbd_native_handle(db->driver, db->handle));

    set_socket(db, socket);
    /* For programs that are started without a fork, as by PHP's exec(). */
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return (mxh_parameters_tls(parameters) == MXH_TLS_OFF || is_encrypted(db))
           && mxh_db_run(db, db->pool, MYSQL_SESSION, names_of(db),
                         db->manner == MXH_DB_PATIENT ? "" : MYSQL_IMPATIENCE)
                  >= 0
           && (!is_chosen_by_site || !is_unix_socket(socket) || is_own_login(db));
}

static bool open_sqlite(mxh_db_t *db)
{
    const char *file = db->database.parameters, *reason = NULL;

    /* SQLite would make an empty file. */
    if (access(file, R_OK) != 0) {
        apr_status_t status = APR_FROM_OS_ERROR(errno);

        return mxh_db_fail(db, "cannot read %s: %pm", file, &status);
    }
    if (apr_dbd_open_ex(db->driver, db->pool, file, &db->handle, &reason) != APR_SUCCESS) {
        db->handle = NULL;
        return mxh_db_fail(db, "%s", reason ? reason : "cannot open the file");
    }
    return mxh_db_select(db, db->pool, "PRAGMA busy_timeout = %d",
                         db->manner == MXH_DB_PATIENT ? 5000 : 250)
           != NULL;
}

static bool open_session(mxh_db_t *db)
{
    /* The configuration before a restart may not have needed it. */
    if (!db->driver) {
        return mxh_db_fail(db, "the driver is not loaded");
    }
    return db->database.is_sqlite ? open_sqlite(db) : open_mysql(db);
}

bool mxh_db_connect(mxh_db_t *db)
{
    if (!db->pool) {
        db->pool = mxh_pool_create("mxh_db");
        db->is_interrupted = false;
        db->waiting_since = mxh_clock_steady();
        if (!open_session(db)) {
            mxh_db_disconnect(db);
        }
        db->waiting_since = 0;
    }
    return db->pool != NULL;
}

void mxh_db_disconnect(mxh_db_t *db)
{
    set_socket(db, -1);
    if (db->handle) {
        apr_dbd_close(db->driver, db->handle);
        db->handle = NULL;
    }
    if (db->pool) {
        apr_pool_destroy(db->pool);
        db->pool = NULL;
    }
}

void mxh_db_destroy(mxh_db_t *db)
{
    mxh_db_disconnect(db);
    pthread_mutex_destroy(&db->socket_mutex);
    free(db);
}

void mxh_db_change(mxh_db_t *db, const mxh_database_t *database)
{
    mxh_db_disconnect(db);
    db->database = *database;
}

bool mxh_db_is_open(mxh_db_t *db)
{
    if (db->is_interrupted || poll(&(struct pollfd){db->socket, POLLRDHUP, 0}, 1, 0) > 0) {
        mxh_db_disconnect(db);
    }
    return db->pool != NULL;
}

/* A session learns of a new grant on its database only by selecting it again. */
static bool select_again(mxh_db_t *db, apr_pool_t *pool)
{
    const char *name = parameter(db, "dbname", pool);

    return *name && !strchr(name, '`') && mxh_db_run(db, pool, "USE `%s`", name) >= 0;
}

void mxh_db_recover(mxh_db_t *db, apr_pool_t *pool)
{
    char error[sizeof(db->error)];

    memcpy(error, db->error, sizeof(error));
    if (db->database.is_sqlite || !mxh_db_is_open(db) || mxh_db_run(db, pool, "ROLLBACK") < 0
        || !select_again(db, pool)) {
        mxh_db_disconnect(db);
    }
    memcpy(db->error, error, sizeof(error));
}

apr_time_t mxh_db_waiting_since(const mxh_db_t *db)
{
    return db->waiting_since;
}

void mxh_db_interrupt(mxh_db_t *db)
{
    pthread_mutex_lock(&db->socket_mutex);
    if (db->socket >= 0) {
        db->is_interrupted = true;
        shutdown(db->socket, SHUT_RDWR);
    }
    pthread_mutex_unlock(&db->socket_mutex);
}

const char *mxh_db_error(const mxh_db_t *db)
{
    return db->error;
}

/* SQLite has one number for nearly every error, so it is asked. */
bool mxh_db_lacks_table(mxh_db_t *db, const char *name, apr_pool_t *pool)
{
    if (!db->database.is_sqlite) {
        return db->error_code == ER_NO_SUCH_TABLE || db->error_code == ER_TABLEACCESS_DENIED_ERROR
               || db->error_code == ER_COLUMNACCESS_DENIED_ERROR;
    }
    const mxh_rows_t *rows = mxh_db_select(
        db, pool, "SELECT 1 FROM pragma_table_info(%s)",
        mxh_db_quote(db, pool, apr_pstrcat(pool, db->database.table_prefix, name, NULL)));
    return rows && !rows->count;
}

bool mxh_db_is_sqlite(const mxh_db_t *db)
{
    return db->database.is_sqlite;
}

const char *mxh_db_label(const mxh_db_t *db, apr_pool_t *pool)
{
    char label[MXH_DB_ERROR_SIZE];

    mxh_database_label(&db->database, label, sizeof(label));
    return apr_pstrdup(pool, label);
}

const char *mxh_db_table(const mxh_db_t *db, apr_pool_t *pool, const char *name)
{
    return apr_pstrcat(pool, "`", db->database.table_prefix, name, "`", NULL);
}

const char *mxh_db_quote(mxh_db_t *db, apr_pool_t *pool, const char *text)
{
    return text ? apr_pstrcat(pool, "'", apr_dbd_escape(db->driver, pool, text, db->handle), "'",
                              NULL)
                : "NULL";
}

/* APR's way of preparing has SQLite fail a statement, with its general error, once after another
 * connection has made a table. */
static bool deserves_second_try(const mxh_db_t *db, int code)
{
    return db->database.is_sqlite && code == SQLITE_ERROR;
}

int mxh_db_run(mxh_db_t *db, apr_pool_t *pool, const char *format, ...)
{
    va_list arguments;
    int changed = 0;

    va_start(arguments, format);
    const char *sql = apr_pvsprintf(pool, format, arguments);
    va_end(arguments);

    db->waiting_since = mxh_clock_steady();
    int code = apr_dbd_query(db->driver, db->handle, &changed, sql);
    if (deserves_second_try(db, code)) {
        code = apr_dbd_query(db->driver, db->handle, &changed, sql);
    }
    db->waiting_since = 0;
    if (code) {
        note_failure(db, code);
        return -1;
    }
    return changed;
}

/* Read as a CLOB, the only way in which apr_dbd tells a value's length. */
static mxh_span_t copy_column(const mxh_db_t *db, apr_dbd_row_t *row, int index,
                              apr_bucket_brigade *brigade, apr_pool_t *pool)
{
    mxh_span_t column = {NULL, 0};

    if (apr_dbd_datum_get(db->driver, row, index, APR_DBD_TYPE_CLOB, brigade) == APR_SUCCESS) {
        apr_bucket_read(APR_BRIGADE_FIRST(brigade), &column.data, &column.size, APR_BLOCK_READ);
        column.data = column.size ? apr_pstrmemdup(pool, column.data, column.size) : "";
        apr_brigade_cleanup(brigade);
    }
    return column;
}

static const mxh_rows_t *copy_rows(mxh_db_t *db, apr_dbd_results_t *results, apr_pool_t *scratch,
                                   apr_pool_t *pool)
{
    apr_bucket_brigade *brigade = apr_brigade_create(scratch, apr_bucket_alloc_create(scratch));
    apr_array_header_t *items = apr_array_make(pool, 16, sizeof(mxh_span_t *));
    int width = apr_dbd_num_cols(db->driver, results);
    apr_dbd_row_t *row = NULL;
    apr_size_t bytes = 0;

    while (apr_dbd_get_row(db->driver, scratch, results, &row, -1) == 0) {
        mxh_span_t *columns = apr_palloc(pool, (apr_size_t)width * sizeof(*columns));

        for (int i = 0; i < width; i++) {
            columns[i] = copy_column(db, row, i, brigade, pool);
            bytes += sizeof(*columns) + columns[i].size;
        }
        if (bytes > MAX_RESULT_BYTES) {
            mxh_db_interrupt(db);
            mxh_db_fail(db, "a result is larger than 40 MiB");
            return NULL;
        }
        APR_ARRAY_PUSH(items, mxh_span_t *) = columns;
    }
    /* To apr_dbd, a MySQL result that an error cut short has merely ended. */
    if (!db->database.is_sqlite && *apr_dbd_error(db->driver, db->handle, 0)) {
        note_failure(db, 0);
        return NULL;
    }
    mxh_rows_t rows = {items->nelts, (mxh_span_t **)items->elts};
    return apr_pmemdup(pool, &rows, sizeof(rows));
}

const mxh_rows_t *mxh_db_select(mxh_db_t *db, apr_pool_t *pool, const char *format, ...)
{
    apr_dbd_results_t *results = NULL;
    const mxh_rows_t *rows = NULL;
    apr_pool_t *scratch;
    va_list arguments;

    /* The driver's result must not outlive the connection, as the caller's pool may. */
    apr_pool_create(&scratch, db->pool);
    va_start(arguments, format);
    const char *sql = apr_pvsprintf(scratch, format, arguments);
    va_end(arguments);

    db->waiting_since = mxh_clock_steady();
    int code = apr_dbd_select(db->driver, scratch, db->handle, &results, sql, 0);
    if (deserves_second_try(db, code)) {
        results = NULL;
        code = apr_dbd_select(db->driver, scratch, db->handle, &results, sql, 0);
    }
    if (code || !results) {
        note_failure(db, code);
    }
    else {
        rows = copy_rows(db, results, scratch, pool);
    }
    apr_pool_destroy(scratch);
    db->waiting_since = 0;
    return rows;
}

/* Not apr_dbd's transactions, which commit when their pool is destroyed. */
bool mxh_db_begin(mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_run(db, pool, db->database.is_sqlite ? "BEGIN IMMEDIATE" : "BEGIN") >= 0;
}

bool mxh_db_commit(mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_run(db, pool, "COMMIT") >= 0;
}

apr_int64_t mxh_db_number(mxh_span_t column)
{
    return strtoll(mxh_db_text(column), NULL, 10);
}

apr_array_header_t *mxh_db_ids(const mxh_rows_t *rows, apr_pool_t *pool)
{
    apr_array_header_t *ids = rows ? apr_array_make(pool, rows->count, sizeof(apr_int64_t)) : NULL;

    for (int i = 0; rows && i < rows->count; i++) {
        APR_ARRAY_PUSH(ids, apr_int64_t) = mxh_db_number(rows->items[i][0]);
    }
    return ids;
}

const char *mxh_db_id_list(apr_pool_t *pool, const apr_array_header_t *ids)
{
    const apr_size_t room = sizeof(",-9223372036854775808");
    char *list = apr_pcalloc(pool, (apr_size_t)ids->nelts * room + 1), *end = list;

    for (int i = 0; i < ids->nelts; i++) {
        end += apr_snprintf(end, room, "%s%" APR_INT64_T_FMT, i ? "," : "",
                            APR_ARRAY_IDX(ids, i, apr_int64_t));
    }
    return list;
}
