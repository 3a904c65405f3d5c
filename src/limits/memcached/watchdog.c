#include "limits/memcached/watchdog.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/util.h"

#define UNTIL_RUNG MXH_SEC(APR_INT32_MAX)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static APR_RING_HEAD(watch_ring_t, mxh_watch_t) watches;
static bool is_running;
static apr_time_t wakes_at;
static atomic_uint bell; /* rung when `wakes_at` is brought forward */

/* With the mutex held. Returns the time until the next round. */
static apr_interval_time_t make_round(void)
{
    apr_interval_time_t pause = UNTIL_RUNG;

    MXH_RING_EACH (watch, &watches, mxh_watch_t, link) {
        const apr_interval_time_t wait = mxh_patience_spend(watch->patience);

        if (wait) {
            pause = MXH_MIN(pause, wait);
        }
        else {
            shutdown(watch->socket, SHUT_RDWR);
            watch->has_struck = true;
        }
    }
    return pause;
}

static _Noreturn void *keep_watch(void *unused)
{
    (void)unused;
    for (;;) {
        pthread_mutex_lock(&mutex);
        const apr_time_t now = mxh_clock_steady();

        if (now >= wakes_at) {
            wakes_at = now + make_round();
        }
        const apr_interval_time_t pause = wakes_at - now;
        const unsigned rings = bell;

        pthread_mutex_unlock(&mutex);
        mxh_futex_wait(&bell, rings, pause, MXH_AMONG_THREADS);
    }
}

bool mxh_watch_begin(mxh_watch_t *watch)
{
    const apr_interval_time_t wait = mxh_patience_spend(watch->patience);
    const apr_time_t due = watch->patience->spent_at + wait;

    pthread_mutex_lock(&mutex);
    if (!is_running) {
        APR_RING_INIT(&watches, mxh_watch_t, link);
        is_running = mxh_thread_start(keep_watch, NULL);
    }
    const bool is_watched = is_running;

    if (is_watched) {
        APR_RING_INSERT_TAIL(&watches, watch, mxh_watch_t, link);
    }
    if (due < wakes_at) {
        wakes_at = due;
        bell++;
        mxh_futex_wake(&bell, MXH_AMONG_THREADS);
    }
    pthread_mutex_unlock(&mutex);
    return is_watched;
}

void mxh_watch_end(mxh_watch_t *watch)
{
    pthread_mutex_lock(&mutex);
    APR_RING_REMOVE(watch, link);
    pthread_mutex_unlock(&mutex);
}
