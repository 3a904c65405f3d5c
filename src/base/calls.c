#include "base/calls.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <apr_ring.h>
#include <openssl/crypto.h>

#include "base/clock.h"
#include "base/util.h"

#define MAX_QUEUED_PER_LANE 64
#define IDLE_LIFETIME MXH_SEC(30)

typedef struct job_t {
    APR_RING_ENTRY(job_t) link;
    mxh_call_fn *run;
    apr_uint64_t lane;
    apr_size_t size;
    apr_uint64_t data[];
} job_t;

APR_RING_HEAD(job_ring_t, job_t);

struct mxh_calls_t {
    pthread_mutex_t mutex;
    pthread_cond_t work;
    struct job_ring_t queued, running;
    int width, lane_width;
    int threads;
    int unfinished; /* queued or running */
};

/* In all sets of this process. */
static atomic_int unfinished_calls;

static void init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static struct timespec deadline_after(apr_interval_time_t wait)
{
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    apr_int64_t microseconds = deadline.tv_nsec / 1000 + wait;
    deadline.tv_sec += (time_t)(microseconds / APR_USEC_PER_SEC);
    deadline.tv_nsec = (long)(microseconds % APR_USEC_PER_SEC) * 1000;
    return deadline;
}

mxh_calls_t *mxh_calls_create(int width, int lane_width)
{
    mxh_calls_t *calls = mxh_alloc(sizeof(*calls));

    pthread_mutex_init(&calls->mutex, NULL);
    init_condition(&calls->work);
    APR_RING_INIT(&calls->queued, job_t, link);
    APR_RING_INIT(&calls->running, job_t, link);
    calls->width = width;
    calls->lane_width = lane_width;
    return calls;
}

static int count_lane(struct job_ring_t *ring, apr_uint64_t lane)
{
    int count = 0;

    for (job_t *job = APR_RING_FIRST(ring); job != APR_RING_SENTINEL(ring, job_t, link);
         job = APR_RING_NEXT(job, link)) {
        count += job->lane == lane;
    }
    return count;
}

/* The oldest of the lane that has fewest running. */
static job_t *next_job(mxh_calls_t *calls)
{
    job_t *next = NULL;
    int fewest = calls->lane_width;

    for (job_t *job = APR_RING_FIRST(&calls->queued);
         fewest && job != APR_RING_SENTINEL(&calls->queued, job_t, link);
         job = APR_RING_NEXT(job, link)) {
        int running = count_lane(&calls->running, job->lane);

        if (running < fewest) {
            next = job;
            fewest = running;
        }
    }
    return next;
}

/* The data may hold a password or a key's secret. */
static void free_job(job_t *job)
{
    OPENSSL_cleanse(job->data, job->size);
    free(job);
}

/* Called and left with the mutex held. */
static void run_job(mxh_calls_t *calls, job_t *job, mxh_helper_t *helper)
{
    APR_RING_REMOVE(job, link);
    APR_RING_INSERT_TAIL(&calls->running, job, job_t, link);
    pthread_mutex_unlock(&calls->mutex);

    job->run(job->data, helper);

    pthread_mutex_lock(&calls->mutex);
    APR_RING_REMOVE(job, link);
    calls->unfinished--;
    unfinished_calls--;
    free_job(job);
}

static void *serve(void *data)
{
    mxh_calls_t *calls = data;
    mxh_helper_t helper = {.pool = mxh_pool_create("mxh_helper")};
    bool idled = false;

    pthread_mutex_lock(&calls->mutex);
    for (;;) {
        job_t *job = next_job(calls);

        if (job) {
            run_job(calls, job, &helper);
            idled = false;
        }
        else if (idled) {
            break;
        }
        else {
            struct timespec deadline = deadline_after(IDLE_LIFETIME);

            idled = pthread_cond_timedwait(&calls->work, &calls->mutex, &deadline) == ETIMEDOUT;
        }
    }
    calls->threads--;
    pthread_cond_signal(&calls->work);
    pthread_mutex_unlock(&calls->mutex);
    apr_pool_destroy(helper.pool);
    return NULL;
}

static bool enqueue(mxh_calls_t *calls, const mxh_call_t *call)
{
    if (calls->threads <= calls->unfinished && calls->threads < calls->width
        && mxh_thread_start(serve, calls)) {
        calls->threads++;
    }
    if (!calls->threads) {
        return false;
    }
    job_t *job = mxh_alloc(sizeof(*job) + call->size);
    job->run = call->run;
    job->lane = call->lane;
    job->size = call->size;
    memcpy(job->data, call->data, call->size);
    APR_RING_INSERT_TAIL(&calls->queued, job, job_t, link);
    calls->unfinished++;
    unfinished_calls++;
    pthread_cond_signal(&calls->work);
    return true;
}

bool mxh_calls_start(mxh_calls_t *calls, const mxh_call_t *call)
{
    pthread_mutex_lock(&calls->mutex);
    bool started =
        count_lane(&calls->queued, call->lane) < MAX_QUEUED_PER_LANE && enqueue(calls, call);
    pthread_mutex_unlock(&calls->mutex);
    return started;
}

void mxh_calls_await_all(apr_interval_time_t patience)
{
    apr_time_t deadline = mxh_clock_steady() + patience;

    while (unfinished_calls && mxh_clock_steady() < deadline) {
        apr_sleep(MXH_MSEC(1));
    }
}
