#include "httpd/host/state_directory.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include <http_log.h>
#include <unixd.h>

#include <apr_strings.h>

#include "db/client_library.h"
#include "httpd/config/config.h"
#include "httpd/config/retained.h"

APLOG_USE_MODULE(mxheadless);

const char *mxh_state_directory, *mxh_state_sites_directory;

/* With exactly that mode, whatever the umask. One that is there is left as it is. */
static apr_status_t make_directory(const char *path, mode_t mode)
{
    if (mkdir(path, mode) != 0) {
        return errno == EEXIST ? APR_SUCCESS : APR_FROM_OS_ERROR(errno);
    }
    return chmod(path, mode) == 0 ? APR_SUCCESS : APR_FROM_OS_ERROR(errno);
}

static apr_status_t make_sites_directory(const char *path)
{
    bool is_made = mkdir(path, S_IRWXU) == 0 || errno == EEXIST;

    return is_made
                   && (geteuid() != 0
                       || lchown(path, ap_unixd_config.user_id, ap_unixd_config.group_id) == 0)
               ? APR_SUCCESS
               : APR_FROM_OS_ERROR(errno);
}

/* Children of the last configuration read the new file too, so it must name the same descriptor. */
static apr_status_t write_options(const char *directory, apr_pool_t *pool)
{
    int *descriptor = mxh_retain("the descriptor of options", sizeof(*descriptor));

    mxh_client_library_descriptor = *descriptor;

    apr_status_t status = mxh_client_library_write_options(directory, pool);
    *descriptor = mxh_client_library_descriptor;
    return status;
}

void mxh_state_directory_prepare(server_rec *main_server, apr_pool_t *pconf)
{
    const mxh_blob_t *named = mxh_config_server_value(main_server, MXH_STATE_DIRECTORY).blob;
    const char *directory =
        named->size ? named->data : ap_runtime_dir_relative(pconf, "mxheadless");
    const char *sites = apr_pstrcat(pconf, directory, "/sites", NULL);
    apr_status_t status =
        directory ? make_directory(directory, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH)
                  : APR_EBADPATH;

    if (status == APR_SUCCESS && (status = write_options(directory, pconf)) == APR_SUCCESS) {
        status = make_sites_directory(sites);
    }
    mxh_state_directory = status == APR_SUCCESS ? directory : NULL;
    mxh_state_sites_directory = status == APR_SUCCESS ? sites : NULL;
    if (status != APR_SUCCESS) {
        ap_log_error(
            APLOG_MARK, APLOG_WARNING, status, main_server,
            "cannot use the state directory %s: neither the console nor the command can ask httpd, "
            "after a stop tenants' webhooks wait for a visitor, and a connect to a database has no "
            "deadline and no TLS. See MxHeadlessStateDirectory",
            directory);
    }
}
