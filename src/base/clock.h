#ifndef MXH_CLOCK_H
#define MXH_CLOCK_H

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

/* Unix seconds, as the PHP package's tables and the rate headers hold them. */
static inline apr_uint32_t mxh_clock_unix(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (apr_uint32_t)now.tv_sec;
}

#endif
