#include "base/log.h"

#include "base/clock.h"
#include "base/mask.h"

#define REPEAT_INTERVAL MXH_SEC(60)

static mxh_log_fn *current_sink;

void mxh_log_set(mxh_log_fn *sink)
{
    current_sink = sink;
}

void mxh_log(mxh_log_level_t level, const char *format, ...)
{
    char line[1024];
    va_list arguments;

    if (!current_sink) {
        return;
    }
    va_start(arguments, format);
    mxh_mask_format(line, sizeof(line), format, arguments);
    va_end(arguments);
    current_sink(level, line);
}

bool mxh_log_is_due(atomic_llong *last)
{
    return mxh_clock_is_due(last, REPEAT_INTERVAL);
}
