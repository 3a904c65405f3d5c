/* Calls with a deadline. apr_memcache, apr_dbd and bcrypt cannot be interrupted, so they run on
 * helper threads while the caller waits only as long as it chooses to.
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
    void *state;
} mxh_helper_t;

typedef void mxh_call_fn(void *data, mxh_helper_t *helper);

typedef struct {
    mxh_call_fn *run;
    void *data; /* copied in, and copied back if the call ends in time; no borrowed pointers */
    apr_size_t size;
    apr_uint64_t lane; /* calls that would get stuck together, or are one account's */
} mxh_call_t;

/* At most `width` calls run at once, and `lane_width` of one lane. A call whose caller has given
 * up is replaced by a new thread, up to a fixed number. */
mxh_calls_t *mxh_calls_create(int width, int lane_width);

/* Starts a call that nobody waits for. False where too many are waiting to run. */
bool mxh_calls_start(mxh_calls_t *calls, const mxh_call_t *call);

/* True if the call ended in time. If not, it is dropped, or runs on if it has begun. */
bool mxh_calls_run(mxh_calls_t *calls, const mxh_call_t *call, apr_interval_time_t patience);

/* Waits a while for the calls that nobody else waits for. A process should do so before it exits,
 * since exit() takes libraries apart under a running call. It takes no lock, so a signal handler
 * may call it. */
void mxh_calls_await_all(apr_interval_time_t patience);

#endif
