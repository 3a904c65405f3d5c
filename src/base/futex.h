/* Waiting for a word to change. Unlike a condition variable it needs no lock, so it is safe in
 * shared memory, where either side may be killed. */
#ifndef MXH_FUTEX_H
#define MXH_FUTEX_H

#include <stdatomic.h>

#include <apr_time.h>

/* Who waits on a word. Waiting within one process is cheaper. */
typedef enum {
    MXH_AMONG_THREADS,
    MXH_AMONG_PROCESSES
} mxh_wait_scope_t;

/* Sleeps for at most `wait` if `word` is `value`. It may return early for no reason. */
void mxh_futex_wait(atomic_uint *word, unsigned value, apr_interval_time_t wait,
                    mxh_wait_scope_t scope);

/* Wakes those who wait on a word that has been changed. It is not read, and may be gone. */
void mxh_futex_wake(atomic_uint *word, mxh_wait_scope_t scope);

#endif
