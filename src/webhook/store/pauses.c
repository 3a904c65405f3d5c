#include "webhook/store/pauses.h"

#include <apr_strings.h>

#include "base/clock.h"

#define FAILURES_BEFORE_PAUSE 5
#define MAX_RETRY_AFTER_SECONDS 3600

/* A lost row is tried at every other turn. */
#define LOST_TURN_DELAY MXH_TURN_SECONDS

static mxh_catch_up_t catch_up_of(const mxh_pauses_t *pauses, apr_int64_t subscription)
{
    return (mxh_catch_up_t){pauses->outbox, subscription,
                            pauses->catch_up_seconds
                                ? mxh_outbox_now(pauses->outbox) - pauses->catch_up_seconds
                                : APR_INT64_MAX,
                            pauses->pool};
}

bool mxh_pauses_survey(const mxh_pauses_t *pauses)
{
    mxh_db_t *db = pauses->outbox->db;

    return !mxh_trouble_open(pauses->trouble, db, false, pauses->pool)
           || mxh_trouble_survey(pauses->trouble, db, catch_up_of(pauses, 0).queued_since,
                                 pauses->pool);
}

/* Only a probe ends a pause: another row's success may have set out before the trouble began. */
static bool take_success(const mxh_pauses_t *pauses, mxh_run_t *run, const mxh_delivery_t *delivery,
                         mxh_pause_news_t *news)
{
    mxh_catch_up_t catch_up = catch_up_of(pauses, run->subscription);

    if (!run->failures || (run->turn_on && delivery->role == MXH_ORDINARY)) {
        return true;
    }
    if (run->turn_on && (news->requeued = mxh_catch_up_requeue(&catch_up, delivery->id)) < 0) {
        return false;
    }
    run->failures = run->turn_on = 0;
    return mxh_catch_up_forget(&catch_up);
}

static bool take_failure(const mxh_pauses_t *pauses, mxh_run_t *run, const mxh_delivery_t *delivery,
                         mxh_pause_news_t *news)
{
    mxh_catch_up_t catch_up = catch_up_of(pauses, run->subscription);
    bool is_lost = mxh_delivery_is_given_up(delivery, pauses->max_attempts),
         is_untaken = mxh_delivery_was_not_taken(delivery);
    apr_int64_t turn_on =
        mxh_outbox_time(pauses->outbox, delivery->ended_at)
        + MXH_MAX(MXH_MIN(delivery->retry_after, MAX_RETRY_AFTER_SECONDS) + 1, MXH_TURN_SECONDS);

    if (++run->failures >= FAILURES_BEFORE_PAUSE || run->turn_on || delivery->retry_after
        || (is_lost && is_untaken)) {
        news->error = run->turn_on ? news->error : apr_pstrdup(pauses->pool, delivery->error);
        run->turn_on = delivery->role == MXH_ORDINARY ? MXH_MAX(run->turn_on, turn_on) : turn_on;
    }
    bool needs_note = delivery->role == MXH_LOST_PROBE ? !is_untaken : is_lost;
    return !needs_note || mxh_catch_up_note(&catch_up, delivery);
}

/* A lost probe that fails counts in any case, or it would be picked again and again. */
static bool is_failure(const mxh_delivery_t *delivery)
{
    return mxh_delivery_blames_receiver(delivery)
           || (delivery->role == MXH_LOST_PROBE
               && (delivery->outcome == MXH_FAILED || delivery->outcome == MXH_UNUSABLE));
}

static bool judge_subscription(const mxh_pauses_t *pauses, apr_int64_t subscription,
                               const mxh_deliveries_t *ended, apr_array_header_t *all_news)
{
    mxh_pause_news_t news = {.subscription = subscription};
    mxh_run_t run = {.subscription = subscription};
    mxh_delivery_t *delivery;

    if (!mxh_trouble_lock_run(pauses->outbox->db, &run, pauses->pool)) {
        return false;
    }
    bool was_paused = run.turn_on;
    for (delivery = ended->first; delivery; delivery = delivery->next) {
        if (delivery->subscription == subscription && !delivery->is_judged
            && (delivery->outcome == MXH_DELIVERED
                    ? !take_success(pauses, &run, delivery, &news)
                    : is_failure(delivery) && !take_failure(pauses, &run, delivery, &news))) {
            return false;
        }
    }
    if (!mxh_trouble_commit_run(pauses->outbox->db, &run, pauses->pool)) {
        return false;
    }
    for (delivery = ended->first; delivery; delivery = delivery->next) {
        delivery->is_judged |= delivery->subscription == subscription;
    }
    news.is_paused = run.turn_on;
    if (news.is_paused != was_paused) {
        APR_ARRAY_PUSH(all_news, mxh_pause_news_t) = news;
    }
    return true;
}

bool mxh_pauses_judge(const mxh_pauses_t *pauses, const mxh_deliveries_t *ended,
                      apr_array_header_t *news)
{
    bool has_judged = false;

    for (const mxh_delivery_t *delivery = ended->first; delivery; delivery = delivery->next) {
        bool matters = is_failure(delivery)
                       || (delivery->outcome == MXH_DELIVERED
                           && mxh_trouble_find(pauses->trouble, delivery->subscription));

        if (matters && !delivery->is_judged
            && mxh_trouble_open(pauses->trouble, pauses->outbox->db, true, pauses->pool)
            && !judge_subscription(pauses, delivery->subscription, ended, news)) {
            return false;
        }
        has_judged |= matters;
    }
    return !has_judged || mxh_pauses_survey(pauses);
}

/* The newest rows are kept for the probe: the oldest may be ones that the receiver always rejects.
 */
apr_int64_t mxh_pauses_sift(const mxh_pauses_t *pauses, apr_array_header_t *ranges)
{
    const mxh_trouble_t *trouble = pauses->trouble;
    mxh_range_t *newest =
        apr_pcalloc(pauses->pool, (apr_size_t)trouble->run_count * sizeof(*newest));
    apr_int64_t now = mxh_outbox_now(pauses->outbox), next_on = 0;
    int kept = 0;

    for (int i = 0; i < ranges->nelts; i++) {
        mxh_range_t range = APR_ARRAY_IDX(ranges, i, mxh_range_t);
        const mxh_run_t *run = mxh_trouble_find(trouble, range.subscription);

        if (!run || !run->turn_on) {
            APR_ARRAY_IDX(ranges, kept++, mxh_range_t) = range;
        }
        else if (range.last > newest[run - trouble->runs].last) {
            newest[run - trouble->runs] = range;
        }
    }
    ranges->nelts = kept;
    for (int i = 0; i < trouble->run_count; i++) {
        const mxh_run_t *run = &trouble->runs[i];
        apr_int64_t turn_on = run->turn_on + (newest[i].last ? 0 : LOST_TURN_DELAY);

        if (!run->turn_on || !(newest[i].last || run->has_untaken)) {
            continue;
        }
        if (turn_on <= now) {
            APR_ARRAY_PUSH(ranges, mxh_range_t) =
                (mxh_range_t){run->subscription, newest[i].first, newest[i].last};
        }
        else {
            next_on = mxh_clock_earlier(next_on, turn_on);
        }
    }
    return next_on;
}

bool mxh_pauses_hold(const mxh_pauses_t *pauses, apr_int64_t subscription)
{
    const mxh_run_t *run = mxh_trouble_find(pauses->trouble, subscription);

    return run && run->turn_on;
}

/* The row with the fewest attempts, so that an outage wears them down evenly. */
static apr_int64_t pick_pending(const mxh_pauses_t *pauses, const mxh_range_t *range)
{
    const mxh_outbox_t *outbox = pauses->outbox;
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pauses->pool,
        "SELECT id FROM %s%s WHERE subscription_id = " MXH_ID " AND id >= " MXH_ID
        " AND id <= " MXH_ID " AND status = 'pending' AND " MXH_IS_DUE
        " ORDER BY attempts, id DESC LIMIT 1",
        mxh_outbox_table(outbox, pauses->pool), outbox->by_subscription, range->subscription,
        MXH_MAX(range->first, range->last - (1 << MXH_RANGE_BITS)), range->last,
        mxh_outbox_now(outbox));

    if (!rows) {
        return -1;
    }
    return rows->count ? mxh_db_number(rows->items[0][0]) : 0;
}

apr_int64_t mxh_pauses_pick(const mxh_pauses_t *pauses, const mxh_range_t *range, bool *is_lost)
{
    const mxh_run_t *run = mxh_trouble_find(pauses->trouble, range->subscription);
    mxh_catch_up_t catch_up = catch_up_of(pauses, range->subscription);
    apr_int64_t now = mxh_outbox_now(pauses->outbox);
    apr_int64_t id = run->turn_on <= now ? pick_pending(pauses, range) : 0;

    *is_lost = !id && run->has_untaken && run->turn_on + LOST_TURN_DELAY <= now;
    return *is_lost ? mxh_catch_up_pick(&catch_up) : id;
}

int mxh_pauses_take_turn(const mxh_pauses_t *pauses, apr_int64_t subscription, apr_int64_t seconds)
{
    return mxh_trouble_take_turn(
        pauses->outbox->db, mxh_trouble_find(pauses->trouble, subscription),
        mxh_outbox_now(pauses->outbox) + MXH_MAX(seconds, MXH_TURN_SECONDS), pauses->pool);
}
