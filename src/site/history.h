/* Each site's requests and deliveries of the last day, in shared memory. */
#ifndef MXH_HISTORY_H
#define MXH_HISTORY_H

#include "site/site.h"

#define MXH_HISTORY_SECONDS 86400

/* All is counted in steps of this length, which begin at its multiples in Unix time. */
#define MXH_HISTORY_STEP 300

typedef enum {
    MXH_HISTORY_ADMITTED,
    MXH_HISTORY_CACHED, /* these are among the admitted */
    MXH_HISTORY_REFUSED,
    MXH_HISTORY_SHADOWED,   /* would have been refused */
    MXH_HISTORY_IDENTIFIED, /* requests of any verdict that had a proven credential */
    MXH_HISTORY_DELIVERED,
    MXH_HISTORY_RETRIED,
    MXH_HISTORY_FAILED,
    MXH_HISTORY_SERIES
} mxh_series_t;

typedef struct {
    apr_uint32_t from; /* Unix seconds */
    /* Whether the server ran in it. If not, its counts are unknown, and must not be shown as 0. */
    bool is_known;
    bool is_partial; /* the server started in it, or it has not ended */
    apr_uint64_t counts[MXH_HISTORY_SERIES];
} mxh_period_t;

apr_size_t mxh_history_size(int sites);

/* `memory` is zeroed, and of mxh_history_size. A site's pages are touched only as it counts. */
void mxh_history_init(void *memory, apr_uint32_t now);

/* Makes it this process's history. A process with none counts nothing, and must not read. */
void mxh_history_use(void *memory);

/* The site's counts of the present step, by series, to add to. NULL where there is no history. The
 * caller must not hold the site's lock. */
atomic_uint *mxh_history_counts(mxh_site_t *site, apr_uint32_t now);

static inline void mxh_history_count(mxh_site_t *site, mxh_series_t series, apr_uint32_t now)
{
    atomic_uint *counts = mxh_history_counts(site, now);

    if (counts) {
        counts[series]++;
    }
}

/* Nothing is known of the time before this. It is never after `now`. */
apr_uint32_t mxh_history_started_on(apr_uint32_t now);

/* The sum of the steps that `from` to `now` touches, of a day at most. */
mxh_period_t mxh_history_since(const mxh_site_t *site, apr_uint32_t from, apr_uint32_t now);

/* The last day as `count` periods, oldest first; the last holds `now`. `count` divides 288, as 24
 * and 96 do. Deliveries are those of this httpd: see the site's outbox.is_served. */
void mxh_history_read(const mxh_site_t *site, apr_uint32_t now, mxh_period_t *periods, int count);

#endif
