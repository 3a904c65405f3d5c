#include "db/client_library.h"

#include <stdlib.h>

#include <apr_strings.h>

#include "base/files.h"

#define OPTIONS "[client]\nconnect-timeout=5\nlocal-infile=0\n"

/* How MYSQL begins in the public header of both libraries. Only MariaDB's has a function for it. */
typedef struct {
    void *transport;
    unsigned char *buffer, *buffer_end, *write_position, *read_position;
    int socket;
} connection_head_t;

static bool has_options;

apr_status_t mxh_client_library_write_options(const char *directory, apr_pool_t *pool)
{
    /* The administrator's own file still counts. */
    const char *former = getenv("MARIADB_HOME") ? getenv("MARIADB_HOME") : getenv("MYSQL_HOME");
    const char *text =
        former && strcmp(former, directory) != 0
            ? apr_pstrcat(pool, OPTIONS "!include ", former, MXH_OPTIONS_FILE "\n", NULL)
            : OPTIONS;

    return mxh_file_replace(apr_pstrcat(pool, directory, MXH_OPTIONS_FILE, NULL), text, pool);
}

void mxh_client_library_use_options(const char *directory)
{
    unsetenv("MARIADB_HOME");
    has_options = setenv("MYSQL_HOME", directory, true) == 0;
}

bool mxh_client_library_has_options(void)
{
    return has_options;
}

int mxh_client_library_socket(const void *connection)
{
    return ((const connection_head_t *)connection)->socket;
}
