#include "webhook/store/row_counts.h"

static int place_of(const mxh_row_counts_t *counts, apr_int64_t subscription)
{
    int place = 0;

    while (place < counts->count && counts->items[place].subscription != subscription) {
        place++;
    }
    return place;
}

void mxh_row_counts_add(mxh_row_counts_t *counts, apr_int64_t subscription, apr_int64_t rows)
{
    int place = place_of(counts, subscription);

    if (place < MXH_MAX_REPORTED_SUBSCRIPTIONS) {
        counts->items[place].subscription = subscription;
        counts->items[place].rows += rows;
        counts->count += place == counts->count;
    }
}

apr_int64_t mxh_row_counts_get(const mxh_row_counts_t *counts, apr_int64_t subscription)
{
    int place = place_of(counts, subscription);

    return place < MXH_MAX_REPORTED_SUBSCRIPTIONS ? counts->items[place].rows : -1;
}
