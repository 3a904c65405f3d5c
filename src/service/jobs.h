/* Work on a site's database for another thread of the service's process. It runs as a step of a
 * visit, on the service's own connection, so it should be a few statements and nothing that waits:
 * the site's look-ups and webhooks come after it. */
#ifndef MXH_JOBS_H
#define MXH_JOBS_H

#include "base/channel.h"
#include "service/site_login.h"
#include "site/site.h"

/* What a job borrows. None of it outlasts the job. */
typedef struct {
    mxh_db_t *db;                   /* connected */
    const mxh_settings_t *settings; /* in force, with MODX's own */
    const mxh_site_login_t *login;
} mxh_workplace_t;

/* Returns false if a statement has failed, or a transaction is still open: that is rolled back. */
typedef bool mxh_job_fn(void *data, const mxh_workplace_t *workplace);

typedef struct mxh_job_t {
    mxh_site_t *site;
    bool is_trusted; /* if not, it is paced, and connects only within the site's allowance */
    mxh_job_fn *run;
    void *data;
    char error[MXH_DB_ERROR_SIZE]; /* why it has not run */

    /* The queue's. */
    struct mxh_job_t *next;
    apr_uint64_t database;
    enum {
        MXH_JOB_WAITING,
        MXH_JOB_RUNNING,
        MXH_JOB_ENDED
    } state;
} mxh_job_t;

/* Returns whether the job has run. It waits `patience` for its turn, and then to its end, which the
 * deadlines of statements bound. So the job may use its caller's memory. */
bool mxh_job_run(mxh_job_t *job, apr_interval_time_t patience);

/* The rest is the service's. */

typedef struct {
    int site; /* its index */
    bool is_trusted;
} mxh_job_notice_t;

extern mxh_channel_t mxh_job_notices;

bool mxh_jobs_prepare(void);

/* Runs the oldest that waits for this database of the site. False where there is none. */
bool mxh_jobs_perform(const mxh_site_t *site, apr_uint64_t database,
                      const mxh_workplace_t *workplace, apr_pool_t *pool);

/* Ends the site's waiting jobs with an error: all, or those that are not trusted. */
void mxh_jobs_refuse(int site, bool spares_trusted, const char *error);

#endif
