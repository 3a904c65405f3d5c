/* Pauses a subscription whose receiver is in trouble, and resumes it. */
#ifndef MXH_PAUSES_H
#define MXH_PAUSES_H

#include "webhook/store/catch_up.h"
#include "webhook/store/scans.h"

typedef struct {
    const mxh_outbox_t *outbox;
    mxh_trouble_t *trouble;
    apr_int64_t max_attempts;
    apr_int64_t catch_up_seconds;
    apr_pool_t *pool;
} mxh_pauses_t;

typedef struct {
    apr_int64_t subscription;
    bool is_paused;       /* or it is back */
    const char *error;    /* that paused it */
    apr_int64_t requeued; /* the lost rows that came back with it */
} mxh_pause_news_t;

/* Reads which subscriptions are in trouble. */
bool mxh_pauses_survey(const mxh_pauses_t *pauses);

/* Takes in outcomes, each once however often it is called, and adds to `news`. Call it before they
 * are written: a row must not fail for good without a note. */
bool mxh_pauses_judge(const mxh_pauses_t *pauses, const mxh_deliveries_t *ended,
                      apr_array_header_t *news);

/* Leaves of a paused subscription's ranges one if its turn has come, and else none. Returns when
 * the next turn comes, or 0. */
apr_int64_t mxh_pauses_sift(const mxh_pauses_t *pauses, apr_array_header_t *ranges);

bool mxh_pauses_hold(const mxh_pauses_t *pauses, apr_int64_t subscription);

/* The row that a paused subscription may send now. Returns its id, or 0 for none, or -1. */
apr_int64_t mxh_pauses_pick(const mxh_pauses_t *pauses, const mxh_range_t *range, bool *is_lost);

/* For an attempt that may last `seconds`. Returns 1, or 0 where another host was first, or -1. */
int mxh_pauses_take_turn(const mxh_pauses_t *pauses, apr_int64_t subscription, apr_int64_t seconds);

#endif
