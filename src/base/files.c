#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

int mxh_file_in_memory(mxh_span_t text)
{
    int file = memfd_create("mxheadless", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    /* Oracle's MySQL library passes over an option file that all may write. */
    if (file >= 0
        && (write(file, text.data, text.size) != (ssize_t)text.size
            || fchmod(file, S_IRUSR | S_IRGRP | S_IROTH) != 0
            || fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0)) {
        close(file);
        return -1;
    }
    return file;
}

const char *mxh_file_path(int descriptor, apr_pool_t *pool)
{
    return apr_psprintf(pool, "/proc/self/fd/%d", descriptor);
}
