#include "db/client_library.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <apr_strings.h>
#include <openssl/x509.h>

#include "base/files.h"
#include "base/util.h"
#include "db/parameters.h"

#define OPTIONS "[client]\nconnect-timeout=5\nlocal-infile=0\n"

/* A program that inherits MYSQL_HOME has nothing open this far up. */
#define LOWEST_DESCRIPTOR 100

/* How MYSQL begins in the public header of both libraries. Only MariaDB's has a function for it. */
typedef struct {
    void *transport;
    unsigned char *buffer, *buffer_end, *write_position, *read_position;
    int socket;
} connection_head_t;

/* On the stack of the thread that connects. */
typedef struct group_t {
    struct group_t *next;
    const char *text;
} group_t;

int mxh_client_library_descriptor;

static bool has_options;
static pthread_mutex_t groups_mutex = PTHREAD_MUTEX_INITIALIZER;
static group_t *groups;

static apr_status_t reserve_descriptor(void)
{
    int empty = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int reserved = empty < 0 ? -1 : fcntl(empty, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    apr_status_t status = reserved < 0 ? APR_FROM_OS_ERROR(errno) : APR_SUCCESS;

    if (empty >= 0) {
        close(empty);
    }
    mxh_client_library_descriptor = MXH_MAX(reserved, 0);
    return status;
}

apr_status_t mxh_client_library_write_options(const char *directory, apr_pool_t *pool)
{
    /* The administrator's own file still counts. */
    const char *former = getenv("MARIADB_HOME") ? getenv("MARIADB_HOME") : getenv("MYSQL_HOME");
    const char *theirs = former && strcmp(former, directory) != 0
                             ? apr_pstrcat(pool, "!include ", former, MXH_OPTIONS_FILE "\n", NULL)
                             : "";
    apr_status_t status = mxh_client_library_descriptor ? APR_SUCCESS : reserve_descriptor();

    if (status != APR_SUCCESS) {
        return status;
    }
    return mxh_file_replace(apr_pstrcat(pool, directory, MXH_OPTIONS_FILE, NULL),
                            apr_psprintf(pool, OPTIONS "%s!include %s\n", theirs,
                                         mxh_file_path(mxh_client_library_descriptor, pool)),
                            pool);
}

void mxh_client_library_use_options(const char *directory)
{
    unsetenv("MARIADB_HOME");
    has_options = setenv("MYSQL_HOME", directory, true) == 0;
}

/* Adds a group, or takes it out. The file is replaced whole, since others may be reading it. */
static bool list_group(group_t *group, bool is_listed, apr_pool_t *pool)
{
    group_t **link = &groups;
    const char *text = "";

    pthread_mutex_lock(&groups_mutex);
    while (*link && *link != group) {
        link = &(*link)->next;
    }
    *link = is_listed ? group : group->next;
    for (const group_t *listed = groups; listed; listed = listed->next) {
        text = apr_pstrcat(pool, text, listed->text, NULL);
    }
    int file = mxh_file_in_memory(mxh_span(text));
    bool is_done = file >= 0 && dup3(file, mxh_client_library_descriptor, O_CLOEXEC) >= 0
                   && access(mxh_file_path(mxh_client_library_descriptor, pool), R_OK) == 0;
    pthread_mutex_unlock(&groups_mutex);
    if (file >= 0) {
        close(file);
    }
    return is_done;
}

static const char *add_option(const char *options, const char *name, const char *value,
                              apr_pool_t *pool)
{
    static const char special[] = "\\\"\n\r\t", letters[] = "\\\"nrt";

    if (!value || !*value) {
        return options;
    }
    char *escaped = apr_pcalloc(pool, 2 * strlen(value) + 1);
    for (char *out = escaped; *value; value++) {
        const char *found = strchr(special, *value);

        if (found) {
            *out++ = '\\';
        }
        *out++ = *(found ? &letters[found - special] : value);
    }
    return apr_pstrcat(pool, options, name, "=\"", escaped, "\"\n", NULL);
}

/* Oracle's library passes over the first two options. It checks the certificate, though not its
 * names, wherever it is given an authority. */
static const char *tls_options(const apr_table_t *values, mxh_tls_t tls, apr_pool_t *pool)
{
    static const char *const names[] = {"ssl-cert", "ssl-key", "ssl-cipher"};
    const char *file = apr_table_get(values, "ssl-ca"),
               *directory = apr_table_get(values, "ssl-capath");
    const char *options =
        apr_psprintf(pool, "ssl-enforce=1\nssl-verify-server-cert=%d\n", tls == MXH_TLS_VERIFIED);

    for (apr_size_t i = 0; i < MXH_COUNT(names); i++) {
        options = add_option(options, names[i], apr_table_get(values, names[i]), pool);
    }
    if (tls == MXH_TLS_VERIFIED) {
        options = add_option(options, "ssl-ca",
                             file || directory ? file : X509_get_default_cert_file(), pool);
        options = add_option(options, "ssl-capath", directory, pool);
    }
    return options;
}

/* Returns what apr_dbd can carry, and adds the rest to `options`. */
static const char *divide(const apr_table_t *values, const char **options, apr_pool_t *pool)
{
    static const char *const names[][2] = {
        {"host", "host"}, {"port", "port"}, {"sock", "socket"}, {"dbname", "database"},
        {"user", "user"}, {"flags", NULL},  {"fldsz", NULL},    {"pass", "password"}};
    const char *carried = "";

    for (apr_size_t i = 0; i < MXH_COUNT(names); i++) {
        const char *value = apr_table_get(values, names[i][0]);

        if (value && mxh_parameters_is_plain(value)) {
            carried = apr_pstrcat(pool, carried, names[i][0], "=", value, ";", NULL);
        }
        else if (names[i][1]) {
            *options = add_option(*options, names[i][1], value, pool);
        }
    }
    return carried;
}

static const char *open_in_group(const apr_dbd_driver_t *driver, const char *carried,
                                 const char *group, apr_dbd_t **handle, apr_pool_t *pool)
{
    /* A silent reconnect would lose the session's setup, and a transaction's first half. */
    const char *text =
        apr_pstrcat(pool, carried, "reconnect=0", group ? ";group=" : "", group, NULL);
    const char *reason = NULL;

    if (apr_dbd_open_ex(driver, pool, text, handle, &reason) == APR_SUCCESS) {
        return NULL;
    }
    /* A handle that failed its first ping is closed, and its message freed with it. */
    reason = reason && !*handle ? reason : "the connection was lost";
    *handle = NULL;
    return reason;
}

const char *mxh_client_library_open(const apr_dbd_driver_t *driver, const char *parameters,
                                    apr_dbd_t **handle, apr_pool_t *pool)
{
    const apr_table_t *values = mxh_parameters_read(parameters, pool);
    mxh_tls_t tls = mxh_parameters_tls(parameters);
    const char *options = tls ? tls_options(values, tls, pool) : "";
    const char *carried = divide(values, &options, pool), *theirs = apr_table_get(values, "group");

    if (theirs && *theirs) {
        return *options ? "group= goes with neither TLS nor a value that holds a space, ';', '|' "
                          "or ',': give its options as parameters"
                        : open_in_group(driver, carried, theirs, handle, pool);
    }
    if (!has_options) {
        return *options ? "TLS, or a value that holds a space, ';', '|' or ',', takes an option "
                          "file, which could not be written"
                        : open_in_group(driver, carried, NULL, handle, pool);
    }
    /* A group brings in the system's option files too, which must not choose the server. */
    carried = apr_pstrcat(pool, "host=localhost;port=3306;", carried, NULL);
    if (!*options) {
        return open_in_group(driver, carried, "client", handle, pool);
    }
    group_t group = {0};
    const char *name = apr_psprintf(pool, "mxheadless%pp", (void *)&group);

    group.text = apr_pstrcat(pool, "[", name, "]\n", options, NULL);

    const char *fault = list_group(&group, true, pool)
                            ? open_in_group(driver, carried, name, handle, pool)
                            : "cannot make an option file in memory, which takes /proc";
    list_group(&group, false, pool);
    return fault;
}

int mxh_client_library_socket(const void *connection)
{
    return ((const connection_head_t *)connection)->socket;
}
