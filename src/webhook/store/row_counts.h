/* A number of rows for each of a site's subscriptions. */
#ifndef MXH_ROW_COUNTS_H
#define MXH_ROW_COUNTS_H

#include "site/statistics.h"

/* Zeroed to begin with. */
typedef struct {
    int count;
    struct {
        apr_int64_t subscription, rows;
    } items[MXH_MAX_REPORTED_SUBSCRIPTIONS];
} mxh_row_counts_t;

void mxh_row_counts_add(mxh_row_counts_t *counts, apr_int64_t subscription, apr_int64_t rows);

/* -1 where there is no room left, so that the subscription may have been missed. */
apr_int64_t mxh_row_counts_get(const mxh_row_counts_t *counts, apr_int64_t subscription);

#endif
