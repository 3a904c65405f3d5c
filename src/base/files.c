#include "base/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include <apr_portable.h>
#include <apr_strings.h>

apr_status_t mxh_file_replace(const char *path, const char *text, apr_pool_t *pool)
{
    char *temporary = apr_pstrcat(pool, path, ".XXXXXX", NULL);
    apr_os_file_t descriptor;
    apr_file_t *file;
    apr_status_t status = apr_file_mktemp(
        &file, temporary, APR_FOPEN_CREATE | APR_FOPEN_WRITE | APR_FOPEN_EXCL, pool);

    if (status != APR_SUCCESS) {
        return status;
    }
    apr_os_file_get(&descriptor, file);
    status = fchmod(descriptor, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) == 0
                 ? apr_file_write_full(file, text, strlen(text), NULL)
                 : APR_FROM_OS_ERROR(errno);
    apr_file_close(file);
    if (status == APR_SUCCESS) {
        status = apr_file_rename(temporary, path, pool);
    }
    if (status != APR_SUCCESS) {
        apr_file_remove(temporary, pool);
    }
    return status;
}
