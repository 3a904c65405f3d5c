#include "limits/memcached/patience.h"

#include "base/clock.h"
#include "base/util.h"

#define SLICES 4

mxh_patience_t mxh_patience_of(apr_interval_time_t timeout)
{
    return (mxh_patience_t){timeout, timeout / SLICES + 1, mxh_clock_steady()};
}

apr_interval_time_t mxh_patience_spend(mxh_patience_t *patience)
{
    const apr_time_t now = mxh_clock_steady();
    const apr_interval_time_t due = MXH_MIN(patience->left, patience->slice);

    patience->left -= MXH_MIN(now - patience->spent_at, due);
    patience->spent_at = now;
    return MXH_MIN(patience->left, patience->slice);
}

bool mxh_patience_await_change(mxh_patience_t *patience, atomic_uint *word, unsigned value,
                               mxh_wait_scope_t scope)
{
    for (apr_interval_time_t wait; *word == value && (wait = mxh_patience_spend(patience));) {
        mxh_futex_wait(word, value, wait, scope);
    }
    return *word != value;
}
