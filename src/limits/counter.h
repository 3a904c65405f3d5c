/* Fixed windows in a shared table. An entry's expiry is its window's reset and its weight is its
 * count, so a full table keeps the clients that have spent the most, and above all the blocked. */
#ifndef MXH_COUNTER_H
#define MXH_COUNTER_H

#include "base/table.h"

#define MXH_COUNTER_VALUE_SIZE sizeof(apr_uint32_t)

/* Seconds by which two readings of the time may differ, between threads or hosts, before one of
 * them counts as wrong. */
#define MXH_CLOCK_SLACK 5

typedef struct {
    apr_uint64_t key;
    apr_uint32_t limit, window; /* both positive, and below 2^31 */
    mxh_holder_t holder;
} mxh_bucket_t;

typedef struct {
    bool admitted;
    bool newly_blocked; /* the window's first refusal on this host */
    apr_uint32_t count; /* with this request, if it was admitted */
    apr_uint32_t reset; /* never more than a window away */
    /* The count that memcached must have reached by now, if it has lost nothing. */
    apr_uint32_t settled;
    bool is_due; /* to compare the reset with memcached's, as one request is every few seconds */
} mxh_tally_t;

mxh_tally_t mxh_counter_take(mxh_table_t *table, const mxh_bucket_t *bucket, apr_uint32_t now);
bool mxh_counter_is_spent(mxh_table_t *table, const mxh_bucket_t *bucket, apr_uint32_t now);

/* Returns the open windows. Those of blocked clients are added up in `blocked`, by their holders'
 * sites, as far as it has room. */
apr_size_t mxh_counter_census(const mxh_table_t *table, apr_uint32_t now, apr_uint32_t *blocked,
                              apr_size_t sites);

/* Takes over a tally's final word: memcached's window and count, or the host's own where memcached
 * gave none. It sets tally->newly_blocked. */
void mxh_counter_settle(mxh_table_t *table, const mxh_bucket_t *bucket, mxh_tally_t *tally,
                        apr_uint32_t now);

#endif
