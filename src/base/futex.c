#include "base/futex.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void mxh_futex_wait(atomic_uint *word, unsigned value, apr_interval_time_t wait,
                    mxh_wait_scope_t scope)
{
    const struct timespec length = {apr_time_sec(wait), apr_time_usec(wait) * 1000};

    syscall(SYS_futex, word, scope == MXH_AMONG_THREADS ? FUTEX_WAIT_PRIVATE : FUTEX_WAIT, value,
            &length);
}

void mxh_futex_wake(atomic_uint *word, mxh_wait_scope_t scope)
{
    syscall(SYS_futex, word, scope == MXH_AMONG_THREADS ? FUTEX_WAKE_PRIVATE : FUTEX_WAKE, INT_MAX);
}
