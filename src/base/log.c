#include "base/log.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "base/text.h"

#define REPEAT_INTERVAL MXH_SEC(60)

static mxh_log_fn *current_sink;

void mxh_log_set(mxh_log_fn *sink)
{
    current_sink = sink;
}

void mxh_log(mxh_log_level_t level, const char *format, ...)
{
    char raw[1024], line[sizeof(raw)];
    va_list arguments;

    if (!current_sink) {
        return;
    }
    va_start(arguments, format);
    apr_vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);
    mxh_text_clean(line, sizeof(line), mxh_span(raw));
    current_sink(level, line);
}

bool mxh_log_is_due(apr_time_t *last)
{
    apr_time_t now = mxh_clock_steady();

    if (now - *last < REPEAT_INTERVAL) {
        return false;
    }
    *last = now;
    return true;
}
