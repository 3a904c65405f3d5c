/* apr_dbd, bcrypt and the resolver cannot be interrupted, so they run on helper threads while the
 * caller goes on.
 *
 * Threads start on demand and leave when idle. A set of helpers lasts until the process exits,
 * because one of them may still be stuck by then.
 */
#ifndef MXH_CALLS_H
#define MXH_CALLS_H

#include <stdbool.h>

#include <apr_pools.h>
#include <apr_time.h>

typedef struct mxh_calls_t mxh_calls_t;

/* What a thread keeps between calls. The pool is destroyed when the thread leaves. */
typedef struct {
    apr_pool_t *pool;
} mxh_helper_t;

typedef void mxh_call_fn(void *data, mxh_helper_t *helper);

typedef struct {
    mxh_call_fn *run;
    void *data; /* copied; no borrowed pointers */
    apr_size_t size;
    apr_uint64_t lane; /* calls that would get stuck together, or are one account's */
} mxh_call_t;

/* At most `width` calls run at once, and `lane_width` of one lane. */
mxh_calls_t *mxh_calls_create(int width, int lane_width);

/* False where too many are waiting to run. */
bool mxh_calls_start(mxh_calls_t *calls, const mxh_call_t *call);

/* Waits a while for the calls of all sets. A process should do so before it exits,
 * since exit() takes libraries apart under a running call. It takes no lock, so a signal handler
 * may call it. */
void mxh_calls_await_all(apr_interval_time_t patience);

#endif
