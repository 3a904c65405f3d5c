/* The answers that some request is fetching from PHP, so that others can wait for them. */
#ifndef MXH_FETCHES_H
#define MXH_FETCHES_H

#include <sys/types.h>

#include "base/table.h"

#define MXH_FETCHES_VALUE_SIZE sizeof(pid_t)

typedef enum {
    MXH_FETCH_BEGUN, /* it is the caller's, who must end it */
    MXH_FETCH_UNDER_WAY,
    MXH_FETCH_ALONE /* nobody will wait for the caller */
} mxh_fetch_t;

/* One whose process has died, or that has taken half a minute, is begun anew. */
mxh_fetch_t mxh_fetches_begin(mxh_table_t *fetches, apr_uint64_t key, mxh_holder_t holder);

bool mxh_fetches_has(mxh_table_t *fetches, apr_uint64_t key);
void mxh_fetches_end(mxh_table_t *fetches, apr_uint64_t key);

#endif
