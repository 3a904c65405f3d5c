/* Mutexes for shared memory, which the kernel releases when their holder is killed. */
#ifndef MXH_MUTEX_H
#define MXH_MUTEX_H

#include <pthread.h>
#include <stdbool.h>

void mxh_mutex_init(pthread_mutex_t *mutex);

/* False after a second, as while a debugger has stopped the holder. `was_abandoned`, which may be
 * NULL, says whether the last holder was killed. */
bool mxh_mutex_lock(pthread_mutex_t *mutex, bool *was_abandoned);

#endif
