#include "service/jobs.h"

#include <apr_strings.h>

#include "base/clock.h"

mxh_channel_t mxh_job_notices = {-1, -1, sizeof(mxh_job_notice_t)};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended;
static mxh_job_t *waiting; /* oldest first */

bool mxh_jobs_prepare(void)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&ended, &attributes);
    pthread_condattr_destroy(&attributes);
    return mxh_channel_open(&mxh_job_notices, sizeof(mxh_job_notice_t), mxh_pool_create("mxh_jobs"))
           == APR_SUCCESS;
}

/* What points to the job, or for NULL the end of the queue. These two need the mutex. */
static mxh_job_t **link_to(const mxh_job_t *job)
{
    mxh_job_t **link = &waiting;

    while (*link != job) {
        link = &(*link)->next;
    }
    return link;
}

static void end(mxh_job_t *job, const char *error)
{
    if (job->state == MXH_JOB_WAITING) {
        *link_to(job) = job->next;
    }
    apr_cpystrn(job->error, error, sizeof(job->error));
    job->state = MXH_JOB_ENDED;
    pthread_cond_broadcast(&ended);
}

bool mxh_job_run(mxh_job_t *job, apr_interval_time_t patience)
{
    mxh_job_notice_t notice;
    struct timespec deadline;

    memset(&notice, 0, sizeof(notice));
    notice.site = job->site->index;
    notice.is_trusted = job->is_trusted;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += (time_t)apr_time_sec(patience);
    job->next = NULL;
    job->database = job->site->database;
    job->state = MXH_JOB_WAITING;

    pthread_mutex_lock(&mutex);
    *link_to(NULL) = job;
    mxh_channel_send(&mxh_job_notices, &notice);
    while (job->state != MXH_JOB_ENDED) {
        if (job->state == MXH_JOB_RUNNING) {
            pthread_cond_wait(&ended, &mutex);
        }
        else if (pthread_cond_timedwait(&ended, &mutex, &deadline) != 0
                 && job->state == MXH_JOB_WAITING) {
            end(job, "the database is slow to answer");
        }
    }
    pthread_mutex_unlock(&mutex);
    return !*job->error;
}

static mxh_job_t *take(const mxh_site_t *site, apr_uint64_t database)
{
    pthread_mutex_lock(&mutex);

    mxh_job_t *job = waiting;
    while (job && (job->site != site || job->database != database)) {
        job = job->next;
    }
    if (job) {
        *link_to(job) = job->next;
        job->state = MXH_JOB_RUNNING;
    }
    pthread_mutex_unlock(&mutex);
    return job;
}

bool mxh_jobs_perform(const mxh_site_t *site, apr_uint64_t database,
                      const mxh_workplace_t *workplace, apr_pool_t *pool)
{
    mxh_job_t *job = take(site, database);

    if (!job) {
        return false;
    }
    if (!job->run(job->data, workplace)) {
        mxh_db_recover(workplace->db, pool);
    }
    pthread_mutex_lock(&mutex);
    end(job, "");
    pthread_mutex_unlock(&mutex);
    return true;
}

void mxh_jobs_refuse(int site, bool spares_trusted, const char *error)
{
    pthread_mutex_lock(&mutex);
    for (mxh_job_t *job = waiting; job; job = job->next) {
        if (job->site->index == site && !(spares_trusted && job->is_trusted)) {
            end(job, *error ? error : "the database cannot be reached");
        }
    }
    pthread_mutex_unlock(&mutex);
}
