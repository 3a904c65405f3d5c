/* Plans each site's rounds, shares the database connections, and takes in what a round brought. */
#include "service/sites.h"

#include "base/clock.h"
#include "base/log.h"

/* A server that hangs keeps its rounds' connections, so none gets them all, and the last few are
 * for servers that have none. Sites in trouble get fewer still. */
#define ROUNDS_PER_SERVER 6
#define TROUBLED_ROUNDS_PER_SERVER 2
#define ROUNDS_FOR_BUSY_SERVERS 9

#define MAX_ROWS_PER_ROUND 2048
#define ROUND_TIMEOUT MXH_SEC(30)
#define FIRST_RETRY MXH_MSEC(20)
#define MAX_RETRY MXH_SEC(2)
#define MAX_IDLE_INTERVAL MXH_SEC(30)
#define MEMORY_RETRY MXH_MSEC(100)

static void collect_round(mxh_site_t *site, apr_time_t now);

static bool may_visit_server(const mxh_site_t *site)
{
    mxh_site_t *const *connected = site->sender->connected;
    int busy = 0, busy_here = 0;

    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        if (connected[i] && connected[i]->is_busy) {
            busy++;
            busy_here += connected[i]->source.database.server == site->source.database.server;
        }
    }
    return busy < (busy_here ? ROUNDS_FOR_BUSY_SERVERS : MXH_MAX_CONNECTIONS)
           && busy_here < (site->failures > 1 ? TROUBLED_ROUNDS_PER_SERVER : ROUNDS_PER_SERVER);
}

/* Takes a free place, else that of the idle site which was visited longest ago. */
static void take_connection(mxh_site_t *site)
{
    mxh_site_t **connected = site->sender->connected, **place = NULL;

    for (mxh_site_t **other = connected; other < connected + MXH_MAX_CONNECTIONS; other++) {
        if (*other == site) {
            return;
        }
        if (!*other
            || (!(*other)->is_busy
                && (!place || (*place && (*other)->round_began_at < (*place)->round_began_at)))) {
            place = other;
        }
    }
    if (place) {
        if (*place) {
            mxh_db_disconnect((*place)->round.outbox.db);
        }
        *place = site;
    }
}

void mxh_scheduler_forget(mxh_site_t *site)
{
    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        if (site->sender->connected[i] == site) {
            site->sender->connected[i] = NULL;
        }
    }
}

static int appetite_of(mxh_queue_t *queue, apr_time_t now)
{
    const mxh_site_t *site = queue->site;

    if (now < queue->claim_after) {
        site->sender->next_step_at = MXH_MIN(site->sender->next_step_at, queue->claim_after);
    }
    if (site->is_retiring || (!queue->in_flight && !mxh_slots_have_room(queue))) {
        return 0;
    }
    return mxh_queue_appetite(queue, site->source.concurrency, now);
}

/* A queue that claims goes to the back, so that each has its turn where not all fit. */
static void plan_wants(mxh_site_t *site, apr_time_t now)
{
    mxh_round_t *round = &site->round;
    apr_int64_t room = MXH_MIN(site->sender->rows_left, MAX_ROWS_PER_ROUND);
    mxh_queue_t *served[MXH_MAX_WANTS];
    int count = 0;

    MXH_RING_EACH (queue, &site->queues, mxh_queue_t, in_site) {
        int appetite = count < MXH_MAX_WANTS ? appetite_of(queue, now) : 0;
        int rows = (int)MXH_MIN(appetite, room);

        if (rows > 0) {
            round->wants[count] = mxh_queue_take_want(queue, rows);
            site->asked[count] = round->wants[count].range;
            served[count++] = queue;
            room -= rows;
        }
    }
    for (int i = 0; i < count; i++) {
        APR_RING_REMOVE(served[i], in_site);
        APR_RING_INSERT_TAIL(&site->queues, served[i], mxh_queue_t, in_site);
    }
    round->want_count = count;
}

static void run_round(void *data, mxh_helper_t *helper)
{
    mxh_site_t *site = *(mxh_site_t **)data;
    mxh_sender_t *sender = site->sender;

    (void)helper;
    mxh_round_run(&site->round);
    site->round_ended = true;
    mxh_transport_wake(sender->transport);
    sender->helpers--;
}

static void launch_round(mxh_site_t *site, bool looks, apr_time_t now)
{
    mxh_sender_t *sender = site->sender;
    mxh_round_t *round = &site->round;

    take_connection(site);
    round->source = site->source;
    round->look = looks ? site->look : MXH_LOOK_NOT;
    site->look = looks ? MXH_LOOK_NOT : site->look;
    mxh_deliveries_move(&round->ended, &site->ended);
    site->is_busy = true;
    site->round_began_at = now;
    site->round_ended = false;

    sender->helpers++;
    if (!mxh_calls_start(sender->calls, &(mxh_call_t){run_round, &site, sizeof(void *), 0})) {
        sender->helpers--;
        round->recorded = round->has_claimed = round->succeeded = round->manager_failed = false;
        mxh_text_clean(round->error, sizeof(round->error), mxh_span("cannot start a thread"));
        collect_round(site, now);
    }
}

static bool has_come(mxh_sender_t *sender, apr_time_t moment, apr_time_t now)
{
    if (moment > now) {
        sender->next_step_at = MXH_MIN(sender->next_step_at, moment);
    }
    return moment <= now;
}

void mxh_scheduler_plan(mxh_site_t *site, apr_time_t now)
{
    mxh_sender_t *sender = site->sender;

    if (site->is_busy || !has_come(sender, site->retry_at, now) || !may_visit_server(site)) {
        return;
    }
    bool looks = site->look && has_come(sender, site->look_at, now);
    bool records =
        site->ended.count && (!site->in_flight || has_come(sender, site->record_at, now));

    plan_wants(site, now);
    if (looks || records || site->round.want_count) {
        launch_round(site, looks, now);
    }
}

static void report_recorded(mxh_site_t *site)
{
    const mxh_sender_options_t *options = &site->sender->options;
    mxh_round_t *round = &site->round;

    for (const mxh_delivery_t *delivery = round->ended.first; delivery; delivery = delivery->next) {
        bool given_up = mxh_delivery_is_given_up(delivery, round->max_attempts);

        if (delivery->outcome != MXH_UNSENT && options->on_attempt) {
            options->on_attempt(options->baton, &site->source, delivery, given_up);
        }
        if (given_up && mxh_log_is_due(&site->loss_logged_at)) {
            mxh_log(MXH_LOG_NOTICE,
                    "%s: delivery %" APR_INT64_T_FMT " has failed for good (any others of this "
                    "minute are not logged): %s",
                    site->source.name, delivery->id, delivery->error);
        }
    }
    mxh_deliveries_destroy(&round->ended);
}

static void report_trouble(mxh_site_t *site, const char *subject)
{
    const mxh_sender_options_t *options = &site->sender->options;

    if (mxh_log_is_due(&site->trouble_logged_at)) {
        mxh_log(MXH_LOG_ERROR, "%s: %s: %s", site->source.name, subject, site->round.error);
        site->trouble_logged = !site->round.succeeded;
    }
    if (options->on_trouble) {
        options->on_trouble(options->baton, &site->source, site->round.error,
                            !site->round.succeeded);
    }
}

/* One failure is a deadlock or a connection gone stale, and is tried again at once. */
static void take_failure(mxh_site_t *site, apr_time_t now)
{
    apr_interval_time_t most = site->source.may_idle ? MAX_IDLE_INTERVAL : MAX_RETRY;
    apr_interval_time_t pause = FIRST_RETRY << MXH_MIN(2 * site->failures, 16);

    site->failures++;
    site->retry_at = now + (site->is_retiring ? FIRST_RETRY : MXH_MIN(pause, most));
    mxh_site_want_look(site, site->round.look, now);
    mxh_scheduler_forget(site);
    if (site->failures > 1) {
        report_trouble(site, "webhooks wait for the database");
    }
}

static void take_findings(mxh_site_t *site, apr_time_t now)
{
    const mxh_sender_options_t *options = &site->sender->options;
    const mxh_round_t *round = &site->round;

    for (int i = 0; i < round->ranges->nelts; i++) {
        const mxh_range_t *range = &APR_ARRAY_IDX(round->ranges, i, mxh_range_t);
        mxh_queue_t *queue = mxh_site_queue(site, range->subscription);

        if (queue) {
            mxh_queue_add_range(queue, range->first, range->last);
        }
    }
    if (round->look_again_at) {
        mxh_site_want_look(site, MXH_LOOK_AT_NEW, round->look_again_at);
    }
    site->fruitless_at = round->ranges->nelts ? 0 : now;
    if (round->look == MXH_LOOK_AT_ALL && site->source.may_idle) {
        bool is_empty = !site->source.sends || (round->has_backlog && !round->backlog.pending);

        site->poll_interval =
            is_empty ? MXH_MIN(2 * site->poll_interval, MAX_IDLE_INTERVAL) : MXH_SEC(1);
    }
    if (round->has_backlog && options->on_backlog) {
        options->on_backlog(options->baton, &site->source, &round->backlog);
    }
}

static void take_success(mxh_site_t *site, apr_time_t now)
{
    const mxh_round_t *round = &site->round;

    site->failures = 0;
    if (site->trouble_logged) {
        site->trouble_logged = false;
        mxh_log(MXH_LOG_NOTICE, "%s: webhooks are being sent again", site->source.name);
    }
    if (round->look) {
        take_findings(site, now);
    }
    if (round->manager_failed) {
        report_trouble(site, "manager events wait");
    }
}

static void collect_round(mxh_site_t *site, apr_time_t now)
{
    mxh_round_t *round = &site->round;

    site->is_busy = false;
    if (round->recorded) {
        report_recorded(site);
    }
    mxh_deliveries_move(&site->ended, &round->ended);

    for (int i = 0; i < round->want_count; i++) {
        const mxh_range_t *left = round->has_claimed ? &round->wants[i].range : &site->asked[i];
        mxh_queue_t *queue = mxh_site_queue(site, left->subscription);

        mxh_queue_add_range(queue, left->first, left->last);
        queue->claim_after = round->wants[i].out_of_memory ? now + MEMORY_RETRY : 0;
    }
    site->sender->rows_left -= round->claimed.count;
    for (mxh_delivery_t *delivery; (delivery = mxh_deliveries_pop(&round->claimed));) {
        mxh_slots_accept(site, delivery);
    }
    if (round->succeeded) {
        take_success(site, now);
    }
    else {
        take_failure(site, now);
    }
    mxh_round_clear(round);
}

void mxh_scheduler_collect(mxh_sender_t *sender, apr_time_t now)
{
    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        mxh_site_t *site = sender->connected[i];

        if (!site || !site->is_busy) {
            continue;
        }
        if (site->round_ended) {
            collect_round(site, now);
            /* To the back, behind the sites that have been waiting for a connection. */
            APR_RING_REMOVE(site, in_active);
            APR_RING_INSERT_TAIL(&sender->active, site, mxh_site_t, in_active);
        }
        else if (now - site->round_began_at > ROUND_TIMEOUT) {
            if (mxh_log_is_due(&site->trouble_logged_at)) {
                mxh_log(MXH_LOG_ERROR, "%s: webhooks wait for the database: no answer for 30 s",
                        site->source.name);
                site->trouble_logged = true;
            }
            mxh_db_interrupt(site->round.outbox.db);
            site->round_began_at = now;
        }
    }
}
