/* The module's table of receivers in trouble. It is made at a site's first failure. Where it cannot
 * be used, no subscription pauses. */
#ifndef MXH_TROUBLE_H
#define MXH_TROUBLE_H

#include "webhook/store/outbox.h"

#define MXH_TROUBLE_TABLE "mxheadless_subscription_trouble"

/* From one request of a paused subscription to the next. */
#define MXH_TURN_SECONDS 30

/* What a row of the table stands for. */
typedef enum {
    MXH_TROUBLE_FORMAT = -1,
    MXH_TROUBLE_RUN,      /* a subscription's failures since its last success */
    MXH_TROUBLE_REJECTED, /* a row that has failed for good in that time */
    MXH_TROUBLE_UNTAKEN,  /* likewise, though the receiver never saw its last attempt */
    MXH_TROUBLE_REQUEUED  /* a row that has been given a second life */
} mxh_trouble_kind_t;

typedef struct {
    apr_int64_t subscription, failures;
    apr_int64_t turn_on; /* 0 unless it is paused; then when it may next send */
    bool has_untaken;
} mxh_run_t;

/* The table as it was last read. Zeroed to begin with. */
typedef struct {
    bool is_usable;
    apr_time_t opened_at; /* set it to 0 after a failure */
    apr_time_t created_at;
    char hindrance[MXH_DB_ERROR_SIZE]; /* why it could not be made or used when it was needed */
    int run_count;
    mxh_run_t *runs; /* in order of subscription */
} mxh_trouble_t;

void mxh_trouble_destroy(mxh_trouble_t *trouble);

const char *mxh_trouble_table(const mxh_db_t *db, apr_pool_t *pool);

/* Whether the table can be used. It looks, and with `is_needed` makes it, at most once a minute. */
bool mxh_trouble_open(mxh_trouble_t *trouble, mxh_db_t *db, bool is_needed, apr_pool_t *pool);

/* Reads the runs afresh. Lost rows count if they were queued at `queued_since` or later. */
bool mxh_trouble_survey(mxh_trouble_t *trouble, mxh_db_t *db, apr_int64_t queued_since,
                        apr_pool_t *pool);

/* NULL for a subscription that is in no trouble. */
mxh_run_t *mxh_trouble_find(const mxh_trouble_t *trouble, apr_int64_t subscription);

/* The first begins a transaction, and fills in all but `run->subscription`. The second commits. */
bool mxh_trouble_lock_run(mxh_db_t *db, mxh_run_t *run, apr_pool_t *pool);
bool mxh_trouble_commit_run(mxh_db_t *db, const mxh_run_t *run, apr_pool_t *pool);

/* Moves a run's turn to `next_on`. Returns 1, or 0 where another host was first, or -1. */
int mxh_trouble_take_turn(mxh_db_t *db, mxh_run_t *run, apr_int64_t next_on, apr_pool_t *pool);

/* For the command, and so silent where there is no table. The first lets paused subscriptions send
 * at once: one, or for 0 all. The second drops all that is known of one. */
void mxh_trouble_hasten(mxh_db_t *db, apr_int64_t subscription, apr_pool_t *pool);
void mxh_trouble_forget(mxh_db_t *db, apr_int64_t subscription, apr_pool_t *pool);

#endif
