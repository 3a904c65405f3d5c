#ifndef MXH_CLOCK_H
#define MXH_CLOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include <apr_time.h>

#define MXH_MSEC(n) (APR_TIME_C(1000) * (n))
#define MXH_SEC(n) (APR_USEC_PER_SEC * (n))

/* For ages and deadlines. It never steps, and all processes of a host read the same value. It
 * starts well above zero, so that a zeroed timestamp means "long ago". */
static inline apr_time_t mxh_clock_steady(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return MXH_SEC(now.tv_sec + 86400) + now.tv_nsec / 1000;
}

/* Whether `moment` has come. If not, it brings `next_at` forward to that moment. */
static inline bool mxh_clock_has_come(apr_time_t moment, apr_time_t now, apr_time_t *next_at)
{
    if (moment > now && moment < *next_at) {
        *next_at = moment;
    }
    return moment <= now;
}

/* True at most once in each `interval` for one `last`, which may be in shared memory. */
static inline bool mxh_clock_is_due(atomic_llong *last, apr_interval_time_t interval)
{
    long long before = *last, now = mxh_clock_steady();

    return now - before >= interval && atomic_compare_exchange_strong(last, &before, now);
}

/* Of two times, either of which may be 0 for none. */
static inline apr_int64_t mxh_clock_earlier(apr_int64_t a, apr_int64_t b)
{
    return !a || (b && b < a) ? b : a;
}

/* Unix seconds, as the PHP package's tables and the rate headers hold them. */
static inline apr_uint32_t mxh_clock_unix(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (apr_uint32_t)now.tv_sec;
}

#endif
