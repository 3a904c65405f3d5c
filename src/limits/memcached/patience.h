/* How long one call may still wait. It is spent in slices, and a slice costs no more than its
 * length however late the thread wakes: a stall of this host is not held against the server. */
#ifndef MXH_PATIENCE_H
#define MXH_PATIENCE_H

#include <stdbool.h>

#include "base/futex.h"

typedef struct {
    apr_interval_time_t left, slice;
    apr_time_t spent_at;
} mxh_patience_t;

mxh_patience_t mxh_patience_of(apr_interval_time_t timeout);

/* Charges the time since the last call. Returns how long to wait before the next, or 0 once
 * patience has run out. */
apr_interval_time_t mxh_patience_spend(mxh_patience_t *patience);

/* Waits until `word` is no longer `value`. False where patience has run out first. */
bool mxh_patience_await_change(mxh_patience_t *patience, atomic_uint *word, unsigned value,
                               mxh_wait_scope_t scope);

#endif
