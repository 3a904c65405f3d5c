#ifndef MXH_FILES_H
#define MXH_FILES_H

#include <apr_pools.h>

/* Makes or replaces a file that all may read. A reader never sees half, and no link is followed. */
apr_status_t mxh_file_replace(const char *path, const char *text, apr_pool_t *pool);

#endif
