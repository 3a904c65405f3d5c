#include "site/history.h"

#include "base/util.h"

/* A day that begins in the middle of a step touches one more. */
#define STEPS (MXH_HISTORY_SECONDS / MXH_HISTORY_STEP + 1)

typedef struct {
    atomic_ullong label; /* whose counts these are, and of which step */
    atomic_uint counts[MXH_HISTORY_SERIES];
} step_t;

typedef struct {
    apr_uint32_t started_on;
    step_t steps[][STEPS]; /* by the site's index */
} history_t;

static history_t *history;

apr_size_t mxh_history_size(int sites)
{
    return sizeof(history_t) + (apr_size_t)sites * sizeof(history->steps[0]);
}

void mxh_history_init(void *memory, apr_uint32_t now)
{
    ((history_t *)memory)->started_on = now;
}

void mxh_history_use(void *memory)
{
    history = memory;
}

/* Takes the place over from yesterday, or from a site that has been forgotten. */
static __attribute__((noinline)) bool begin_step(mxh_site_t *site, step_t *step, apr_uint64_t label)
{
    if (!mxh_site_lock(site)) {
        return false;
    }
    if (step->label != label) {
        for (mxh_series_t series = 0; series < MXH_HISTORY_SERIES; series++) {
            step->counts[series] = 0;
        }
        step->label = label;
    }
    mxh_site_unlock(site);
    return true;
}

atomic_uint *mxh_history_counts(mxh_site_t *site, apr_uint32_t now)
{
    if (!history) {
        return NULL;
    }
    apr_uint32_t number = now / MXH_HISTORY_STEP;
    apr_uint64_t label = site->id + number;
    step_t *step = &history->steps[site->index][number % STEPS];

    return step->label == label || begin_step(site, step, label) ? step->counts : NULL;
}

apr_uint32_t mxh_history_started_on(apr_uint32_t now)
{
    return MXH_MIN(history->started_on, now);
}

/* `from` is the start of a step. */
static mxh_period_t sum(const mxh_site_t *site, apr_uint32_t from, apr_uint32_t until,
                        apr_uint32_t now)
{
    apr_uint32_t started_on = mxh_history_started_on(now);
    mxh_period_t period = {.from = from,
                           .is_known = until > started_on,
                           .is_partial = from < started_on || until > now};

    for (; from < until; from += MXH_HISTORY_STEP) {
        apr_uint32_t number = from / MXH_HISTORY_STEP;
        const step_t *step = &history->steps[site->index][number % STEPS];

        if (step->label == site->id + number) {
            for (mxh_series_t series = 0; series < MXH_HISTORY_SERIES; series++) {
                period.counts[series] += step->counts[series];
            }
        }
    }
    return period;
}

mxh_period_t mxh_history_since(const mxh_site_t *site, apr_uint32_t from, apr_uint32_t now)
{
    from = MXH_MIN(MXH_MAX(from, now - MXH_HISTORY_SECONDS), now);
    return sum(site, from - from % MXH_HISTORY_STEP, now + 1, now);
}

void mxh_history_read(const mxh_site_t *site, apr_uint32_t now, mxh_period_t *periods, int count)
{
    apr_uint32_t length = MXH_HISTORY_SECONDS / (apr_uint32_t)count;
    apr_uint32_t from = now - now % length + length - MXH_HISTORY_SECONDS;

    for (int i = 0; i < count; i++, from += length) {
        periods[i] = sum(site, from, from + length, now);
    }
}
