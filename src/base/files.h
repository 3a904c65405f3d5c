#ifndef MXH_FILES_H
#define MXH_FILES_H

#include <apr_pools.h>

#include "base/text.h"

/* Makes or replaces a file that all may read. A reader never sees half, and no link is followed. */
apr_status_t mxh_file_replace(const char *path, const char *text, apr_pool_t *pool);

/* The descriptor of a file that is on no disk and cannot be changed; or -1. */
int mxh_file_in_memory(mxh_span_t text);

/* A name by which this process can open the file of one of its descriptors again. */
const char *mxh_file_path(int descriptor, apr_pool_t *pool);

#endif
