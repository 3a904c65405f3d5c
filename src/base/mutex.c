#include "base/mutex.h"

#include <errno.h>
#include <time.h>

#define PATIENCE_SECONDS 1

void mxh_mutex_init(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

bool mxh_mutex_lock(pthread_mutex_t *mutex, bool *was_abandoned)
{
    int status = pthread_mutex_trylock(mutex);

    if (status == EBUSY) {
        struct timespec deadline;

        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += PATIENCE_SECONDS;
        status = pthread_mutex_timedlock(mutex, &deadline);
    }
    if (was_abandoned) {
        *was_abandoned = status == EOWNERDEAD;
    }
    return status == 0 || (status == EOWNERDEAD && pthread_mutex_consistent(mutex) == 0);
}
