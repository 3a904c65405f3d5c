#include "cli/option_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include <apr_file_io.h>

#include "cli/output.h"
#include "db/client_library.h"

const char *mxh_option_file_make(const mxh_database_t *database, apr_pool_t *pool)
{
    const char *temporary = "/tmp";

    /* With group=, the options are the user's own, and may be in ~/.my.cnf. */
    if (database->is_sqlite || mxh_database_parameter(database, "group").size) {
        return NULL;
    }
    apr_temp_dir_get(&temporary, pool);

    char *directory = mkdtemp(apr_pstrcat(pool, temporary, "/mxheadless-XXXXXX", NULL));
    /* None of the caller's option files may override the site's login. */
    unsetenv("MARIADB_HOME");
    unsetenv("MYSQL_HOME");
    apr_status_t status = directory ? mxh_client_library_write_options(directory, pool) : errno;
    if (!directory || status != APR_SUCCESS) {
        mxh_cli_warn("cannot write the database's options to %s: %pm", temporary, &status);
        return directory;
    }
    /* The lock keeps systemd-tmpfiles away, after which anyone could make the directory anew. */
    flock(open(directory, O_RDONLY | O_CLOEXEC), LOCK_SH);
    mxh_client_library_use_options(directory);
    setenv("HOME", directory, true);
    return directory;
}

void mxh_option_file_remove(const char *directory, apr_pool_t *pool)
{
    if (directory) {
        unlink(apr_pstrcat(pool, directory, MXH_OPTIONS_FILE, NULL));
        rmdir(directory);
    }
}
