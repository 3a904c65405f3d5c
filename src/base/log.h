/* The core's log. The module routes it to httpd's error log, the command to standard error. */
#ifndef MXH_LOG_H
#define MXH_LOG_H

#include <stdatomic.h>

#include "base/util.h"

/* The values are syslog's, and so httpd's. */
typedef enum {
    MXH_LOG_ERROR = 3,
    MXH_LOG_WARNING = 4,
    MXH_LOG_NOTICE = 5,
    MXH_LOG_INFO = 6
} mxh_log_level_t;

/* Called from any thread, with one line of valid UTF-8 that holds no control character
 * and no URL's secret. */
typedef void mxh_log_fn(mxh_log_level_t level, const char *message);

void mxh_log_set(mxh_log_fn *sink);
void mxh_log(mxh_log_level_t level, const char *format, ...) MXH_PRINTF(2, 3);

/* True at most once a minute for one `last`, which may be in shared memory. */
bool mxh_log_is_due(atomic_llong *last);

#endif
