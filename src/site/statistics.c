#include "site/statistics.h"

#include <apr_strings.h>

#include "base/clock.h"

const char *const mxh_cache_result_names[] = {
    "hit",     "miss",          "method",       "route", "credential",
    "request", "package_cache", "api_disabled", "audit", "unconfirmed"};
const char *const mxh_subscription_state_names[] = {"healthy", "failing", "paused"};

void mxh_statistics_count(mxh_request_statistics_t *statistics, mxh_verdict_t verdict,
                          bool is_shadow)
{
    (is_shadow && verdict != MXH_ADMITTED ? statistics->shadowed : statistics->requests)[verdict]++;
    if (statistics->is_shadow != is_shadow) {
        statistics->is_shadow = is_shadow;
    }
}

static apr_uint64_t sum(const atomic_ullong *counts, int length)
{
    apr_uint64_t total = 0;

    for (int i = 0; i < length; i++) {
        total += counts[i];
    }
    return total;
}

apr_uint64_t mxh_statistics_passed(const mxh_request_statistics_t *statistics)
{
    return statistics->requests[MXH_ADMITTED] - statistics->cache[MXH_CACHE_HIT]
           + sum(statistics->shadowed, MXH_VERDICT_COUNT);
}

apr_uint64_t mxh_statistics_total(const mxh_request_statistics_t *statistics)
{
    return sum(statistics->requests, MXH_VERDICT_COUNT)
           + sum(statistics->shadowed, MXH_VERDICT_COUNT);
}

bool mxh_statistics_has_cache(const mxh_request_statistics_t *statistics)
{
    return sum(statistics->cache, MXH_CACHE_RESULT_COUNT) != 0;
}

void mxh_statistics_add_error(mxh_outbox_statistics_t *statistics, const char *subject,
                              const char *error)
{
    mxh_recent_error_t recent = {.time = mxh_clock_unix()}, *errors = statistics->errors;
    char line[2 * MXH_RECENT_ERROR_SIZE];

    apr_snprintf(line, sizeof(line), "%s: %s", subject, error);
    mxh_text_clean(recent.text, sizeof(recent.text), mxh_span(line));
    if (strcmp(recent.text, errors[0].text) != 0) {
        memmove(errors + 1, errors, (MXH_RECENT_ERRORS - 1) * sizeof(recent));
    }
    errors[0] = recent;
}
