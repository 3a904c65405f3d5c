#include "httpd/console/site/wording.h"

#include <time.h>

#include <apr_strings.h>

#include "base/mask.h"

json_t *mxh_wording_count(apr_uint64_t count)
{
    char digits[24], grouped[32], *end = grouped;
    int size = apr_snprintf(digits, sizeof(digits), "%" APR_UINT64_T_FMT, count);

    for (int i = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0) {
            *end++ = ',';
        }
        *end++ = digits[i];
    }
    return json_stringn(grouped, (size_t)(end - grouped));
}

json_t *mxh_wording_duration(apr_int64_t seconds)
{
    static const struct {
        int seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    apr_size_t unit = 0;
    char text[32];

    while (unit + 1 < MXH_COUNT(units) && seconds / 2 < units[unit].seconds) {
        unit++;
    }
    apr_snprintf(text, sizeof(text), "%" APR_INT64_T_FMT " %s",
                 MXH_MAX(seconds, 0) / units[unit].seconds, units[unit].name);
    return json_string(text);
}

json_t *mxh_wording_moment(apr_int64_t moment)
{
    const time_t time = (time_t)moment;
    struct tm parts;
    char text[48];

    return json_string(moment > 0 && gmtime_r(&time, &parts)
                               && strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S UTC", &parts)
                           ? text
                           : "an unknown time");
}

json_t *mxh_wording_masked(const char *text, apr_pool_t *pool)
{
    apr_size_t capacity = MXH_MASKED_SIZE(strlen(text));
    char *masked = apr_palloc(pool, capacity);

    mxh_mask_urls(masked, capacity, text);
    return mxh_json_line(masked);
}
