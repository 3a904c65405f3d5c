#include "service/agenda.h"

#include <stdlib.h>

#include "site/allowance.h"
#include "site/lookup.h"

#define POLL_INTERVAL MXH_SEC(1)
#define TENANTS_LONGEST_PAUSE MXH_SEC(30)

/* Polls that fall due this close together share one pass over the sites. */
#define POLL_SLACK MXH_MSEC(20)

/* These bound the queries that a stream of requests can cause. */
#define ANSWER_INTERVAL MXH_MSEC(50)
#define WATCH_INTERVAL MXH_MSEC(50)
#define VOUCH_INTERVAL MXH_MSEC(5)
#define PAUSE_AFTER_FRUITLESS_LOOK MXH_MSEC(10)

/* How long the watch gives way to deliveries, and how near its next step counts as work in hand. */
#define WATCH_COURTESY MXH_MSEC(100)
#define WATCH_HORIZON MXH_SEC(2)

#define FIRST_RETRY MXH_MSEC(20)
#define RETRY MXH_SEC(2)

/* Beyond the server's own limit for a statement. It doubles with each timeout in a row, so that a
 * database that is merely very slow gets through. */
#define STEP_DEADLINE MXH_SEC(12)
#define MOST_DOUBLINGS 3

/* By then the claims of a site that was removed have lapsed anyway. */
#define RETIREMENT_PATIENCE MXH_SEC(900)

mxh_agenda_t *mxh_agenda_create(const mxh_registry_t *registry, mxh_site_t *site,
                                const mxh_profile_t *profile, mxh_slots_t *slots)
{
    mxh_agenda_t *agenda = mxh_alloc(sizeof(*agenda));

    mxh_link_init(&agenda->link, registry->key_cache, site, &profile->database);
    mxh_sender_init(&agenda->sender, slots, profile->account);
    agenda->connection = (mxh_connection_t){
        .owner = agenda, .account = profile->account, .server = profile->database.server};
    agenda->journal = (mxh_journal_t){.site = site, .database = profile->database.digest};
    mxh_journal_connected(&agenda->journal, false);
    return agenda;
}

void mxh_agenda_destroy(mxh_agenda_t *agenda)
{
    mxh_sender_destroy(&agenda->sender);
    mxh_link_destroy(&agenda->link);
    free(agenda->asked);
    free(agenda);
}

static void want_look(mxh_agenda_t *agenda, mxh_look_t look, apr_time_t at)
{
    if (look && agenda->sender.is_open) {
        agenda->look_at = agenda->look ? MXH_MIN(agenda->look_at, at) : at;
        agenda->look = MXH_MAX(agenda->look, look);
    }
}

static void want_watch(mxh_agenda_t *agenda, apr_time_t at)
{
    if (at && agenda->watches) {
        agenda->watch_at = mxh_clock_earlier(agenda->watch_at, at);
    }
}

static void want_poll(mxh_agenda_t *agenda, apr_time_t now)
{
    want_look(agenda, MXH_LOOK_AT_ALL, now);
    want_watch(agenda, MXH_MAX(now, agenda->watch_not_before));
}

void mxh_agenda_serve(mxh_agenda_t *agenda, bool is_served)
{
    mxh_layers_t layers = mxh_layers_of_copy(&agenda->layers);
    bool sent = agenda->sender.is_open, watched = agenda->watches;
    mxh_settings_t settings;

    /* No setting that is read here comes from MODX, or needs a pool. */
    mxh_layers_resolve(&layers, NULL, &settings, NULL);
    agenda->sender.policy = mxh_policy_from_settings(&settings);
    agenda->sender.concurrency = (int)mxh_number(&settings, MXH_WEBHOOK_CONCURRENCY);
    agenda->sender.is_open = is_served && mxh_number(&settings, MXH_WEBHOOKS);
    /* The directive may be that of another site with this database. */
    agenda->caches = is_served && (mxh_number(&settings, MXH_CACHE) || agenda->was_asked_to_vouch);
    agenda->watches = agenda->caches || (is_served && mxh_number(&settings, MXH_MANAGER_EVENTS));
    agenda->vouch_at = agenda->caches ? agenda->vouch_at : 0;
    agenda->hangs_up = !is_served && (agenda->hangs_up || agenda->is_served || agenda->retired_at);
    agenda->is_served = is_served;
    agenda->look = agenda->sender.is_open ? agenda->look : MXH_LOOK_NOT;
    agenda->watch_at = agenda->watches ? agenda->watch_at : 0;
    if (agenda->sender.is_open > sent || agenda->watches > watched) {
        apr_time_t now = mxh_clock_steady();

        agenda->poll_interval = POLL_INTERVAL;
        agenda->poll_at = now + POLL_INTERVAL;
        want_poll(agenda, now);
    }
}

static void note_need(mxh_agenda_t *agenda, apr_time_t now)
{
    agenda->is_prompt = true;
    agenda->connection.needed_at = now;
}

void mxh_agenda_ask(mxh_agenda_t *agenda, const mxh_row_name_t *name, apr_time_t now)
{
    if (!agenda->connection.is_held && !mxh_allowance_covers_lookup(agenda->link.site, now)) {
        return;
    }
    if (!agenda->asked) {
        agenda->asked = mxh_alloc(sizeof(*agenda->asked));
    }
    if (name) {
        mxh_asked_rows_add(agenda->asked, name);
    }
    note_need(agenda, now);
}

bool mxh_agenda_expect_job(mxh_agenda_t *agenda, bool is_trusted, apr_time_t now)
{
    if (!is_trusted && !agenda->connection.is_held && !agenda->link.database.is_sqlite
        && !mxh_allowance_covers_lookup(agenda->link.site, now)) {
        return false;
    }
    agenda->jobs_at = mxh_clock_earlier(agenda->jobs_at,
                                        is_trusted ? now : MXH_MAX(now, agenda->jobs_not_before));
    note_need(agenda, now);
    return true;
}

static void poll_soon(mxh_agenda_t *agenda, apr_time_t now)
{
    agenda->poll_interval = POLL_INTERVAL;
    agenda->poll_at = MXH_MIN(agenda->poll_at, now + POLL_INTERVAL);
}

void mxh_agenda_wake(mxh_agenda_t *agenda, apr_time_t now)
{
    want_look(agenda, MXH_LOOK_AT_NEW, agenda->fruitless_at + PAUSE_AFTER_FRUITLESS_LOOK);
    want_watch(agenda, MXH_MAX(now, agenda->watch_not_before));
    poll_soon(agenda, now);
    agenda->retry_at = MXH_MIN(agenda->retry_at, now + POLL_INTERVAL);
    note_need(agenda, now);
}

/* That is not worth a connect: the request goes to PHP. */
bool mxh_agenda_ask_to_vouch(mxh_agenda_t *agenda, apr_time_t now)
{
    agenda->was_asked_to_vouch = true;
    if (!agenda->caches) {
        mxh_agenda_serve(agenda, agenda->is_served);
    }
    if (!agenda->caches || !agenda->connection.is_held) {
        return false;
    }
    agenda->vouch_at = MXH_MAX(now, agenda->vouch_not_before);
    poll_soon(agenda, now);
    note_need(agenda, now);
    return true;
}

void mxh_agenda_poll(mxh_agenda_t *agenda, apr_time_t now, apr_time_t *next_at)
{
    bool is_held = agenda->connection.is_held;

    if (!agenda->is_served) {
        agenda->hangs_up |= is_held && now - agenda->connection.needed_at > MXH_CONNECTION_IN_USE;
        return;
    }
    if (agenda->poll_at <= now + POLL_SLACK) {
        if (is_held || mxh_allowance_covers_poll(agenda->link.site, now)
            || (agenda->next_due_at && agenda->next_due_at <= now)) {
            want_poll(agenda, now);
        }
        agenda->poll_at = now + agenda->poll_interval;
    }
    *next_at = MXH_MIN(*next_at, agenda->poll_at);
    if (is_held && agenda->sweep_at && mxh_clock_has_come(agenda->sweep_at, now, next_at)) {
        want_watch(agenda, now);
        agenda->sweep_at = 0;
    }
}

bool mxh_agenda_has_work(mxh_agenda_t *agenda, apr_time_t now)
{
    if (agenda->visit) {
        return true;
    }
    mxh_sender_tidy(&agenda->sender);
    return agenda->asked || agenda->jobs_at || agenda->look || agenda->vouch_at
           || agenda->sender.queue_count
           || (agenda->watch_at && agenda->watch_at < now + WATCH_HORIZON)
           || (agenda->sender.ended.count
               && !(agenda->retired_at && now - agenda->retired_at > RETIREMENT_PATIENCE));
}

static mxh_errand_t errand_of(const mxh_agenda_t *agenda)
{
    if (agenda->is_slow || agenda->failures > 1) {
        return MXH_ERRAND_TROUBLED;
    }
    return agenda->is_prompt || agenda->connection.is_held ? MXH_ERRAND_PROMPT : MXH_ERRAND_ROUTINE;
}

mxh_visit_t *mxh_agenda_plan(mxh_agenda_t *agenda, const mxh_connections_t *connections,
                             apr_time_t now, apr_time_t *next_at)
{
    mxh_sender_t *sender = &agenda->sender;
    bool answers = agenda->asked && mxh_clock_has_come(agenda->answer_at, now, next_at);
    bool has_jobs = agenda->jobs_at && mxh_clock_has_come(agenda->jobs_at, now, next_at);
    bool works = mxh_clock_has_come(agenda->retry_at, now, next_at);
    bool looks = works && agenda->look && mxh_clock_has_come(agenda->look_at, now, next_at);
    bool claims = works && mxh_sender_should_claim(sender, now, next_at);
    bool records = works && mxh_sender_should_record(sender, now, next_at);
    bool vouches = works && agenda->vouch_at && mxh_clock_has_come(agenda->vouch_at, now, next_at);
    bool watches = works && agenda->watch_at
                   && mxh_clock_has_come(agenda->watch_at + (looks || claims ? WATCH_COURTESY : 0),
                                         now, next_at);

    if (claims || records) {
        note_need(agenda, now);
    }
    agenda->connection.errand = errand_of(agenda);
    if (!(answers || has_jobs || looks || claims || records || vouches || watches)
        || !mxh_connections_allow(connections, &agenda->connection)) {
        return NULL;
    }
    mxh_visit_t *visit = mxh_visit_create(&agenda->link);
    visit->layers = agenda->layers;
    if (answers) {
        visit->asked = agenda->asked;
        agenda->asked = NULL;
        agenda->answer_at = now + ANSWER_INTERVAL;
    }
    if (has_jobs) {
        visit->has_jobs = true;
        agenda->jobs_at = 0;
        agenda->jobs_not_before = now + ANSWER_INTERVAL;
    }
    if (looks) {
        visit->look = agenda->look;
        agenda->look = MXH_LOOK_NOT;
    }
    if (watches) {
        visit->watches = true;
        agenda->watch_at = 0;
    }
    visit->caches = agenda->caches;
    if (vouches) {
        visit->vouches = true;
        agenda->vouch_at = 0;
        agenda->vouch_not_before = now + VOUCH_INTERVAL;
    }
    /* Always before a claim, which could otherwise take a row again whose lease has lapsed. */
    if (works) {
        mxh_deliveries_move(&visit->ended, &sender->ended);
        mxh_sender_plan_claim(sender, &visit->claim, now);
    }
    agenda->is_prompt = agenda->is_slow = false;
    return visit;
}

void mxh_agenda_supervise(mxh_agenda_t *agenda, apr_time_t now)
{
    apr_time_t since = mxh_db_waiting_since(agenda->link.db);

    if (since && now - since > MXH_LOOKUP_PATIENCE && !agenda->is_slow) {
        agenda->is_slow = true;
        agenda->connection.errand = MXH_ERRAND_TROUBLED;
        mxh_journal_slowness(&agenda->journal);
    }
    if (since && now - since > STEP_DEADLINE << MXH_MIN(agenda->timeouts, MOST_DOUBLINGS)) {
        agenda->has_timed_out = true;
        mxh_db_interrupt(agenda->link.db);
    }
}

static void take_outcomes(mxh_agenda_t *agenda, mxh_visit_t *visit, apr_time_t now)
{
    apr_int64_t max_attempts = mxh_number(&visit->settings, MXH_WEBHOOK_MAX_ATTEMPTS);

    for (const mxh_delivery_t *delivery = visit->ended.first; delivery; delivery = delivery->next) {
        if (delivery->outcome == MXH_FAILED && !mxh_delivery_is_given_up(delivery, max_attempts)) {
            agenda->next_due_at =
                mxh_clock_earlier(agenda->next_due_at, mxh_delivery_retry_at(delivery));
            poll_soon(agenda, now);
        }
    }
    mxh_journal_outcomes(&agenda->journal, &visit->ended, max_attempts);
    mxh_sender_forget(&agenda->sender, &visit->ended);
}

static void take_pause_news(mxh_agenda_t *agenda, const mxh_visit_t *visit, apr_time_t now)
{
    for (int i = 0; i < visit->pause_news->nelts; i++) {
        const mxh_pause_news_t *news = &APR_ARRAY_IDX(visit->pause_news, i, mxh_pause_news_t);

        mxh_journal_pause(&agenda->journal, news);
        if (news->is_paused) {
            mxh_sender_release(&agenda->sender, news->subscription, now);
        }
        want_look(agenda, MXH_LOOK_AT_NEW, now);
    }
    if (visit->has_recorded) {
        mxh_journal_hindrance(&agenda->journal, agenda->link.trouble.hindrance);
    }
}

static void take_findings(mxh_agenda_t *agenda, const mxh_visit_t *visit, apr_time_t now)
{
    const mxh_findings_t *findings = &visit->findings;
    const mxh_scan_t *backlog = &agenda->link.scanner.backlog;

    for (int i = 0; i < findings->ranges->nelts; i++) {
        mxh_sender_add_range(&agenda->sender, &APR_ARRAY_IDX(findings->ranges, i, mxh_range_t));
    }
    if (findings->has_more) {
        want_look(agenda, MXH_LOOK_AT_NEW, now);
    }
    agenda->fruitless_at = findings->ranges->nelts ? 0 : now;
    if (findings->has_counted || visit->look == MXH_LOOK_AT_ALL) {
        agenda->next_due_at = mxh_outbox_moment(
            &agenda->link.outbox, mxh_clock_earlier(backlog->next_due_on, visit->next_turn_on));
        mxh_journal_backlog(&agenda->journal, backlog, &agenda->link.census, &agenda->link.trouble);
    }
    if (backlog->pending || visit->next_turn_on) {
        poll_soon(agenda, now);
    }
    else if (visit->look == MXH_LOOK_AT_ALL && agenda->link.database.is_tenants) {
        agenda->poll_interval = MXH_MIN(2 * agenda->poll_interval, TENANTS_LONGEST_PAUSE);
    }
}

static void take_changes(mxh_agenda_t *agenda, const mxh_visit_t *visit, apr_time_t now)
{
    agenda->watch_not_before = now + (visit->watch_failed ? RETRY : WATCH_INTERVAL);
    if (visit->watch_failed) {
        mxh_journal_watch_trouble(&agenda->journal, visit->error);
    }
    else if (!visit->has_watched) {
        want_watch(agenda, now);
    }
    else {
        want_watch(agenda, visit->changes.next_at);
        want_look(agenda, visit->changes.has_queued ? MXH_LOOK_AT_NEW : MXH_LOOK_NOT, now);
        agenda->sweep_at = visit->changes.sweep_at;
    }
}

/* One failure is a deadlock or a connection gone stale, and is tried again at once. */
static void take_failure(mxh_agenda_t *agenda, const mxh_visit_t *visit, apr_time_t now)
{
    /* A directive for the whole server also meets hosts that have no MODX. */
    bool lacks_login = agenda->link.database.is_from_files && !agenda->link.login.login;
    apr_interval_time_t most =
        agenda->link.database.is_tenants || lacks_login ? TENANTS_LONGEST_PAUSE : RETRY;
    apr_interval_time_t pause = FIRST_RETRY << MXH_MIN(2 * agenda->failures, 16);

    agenda->failures++;
    agenda->retry_at = now + MXH_MIN(pause, most);
    want_look(agenda, visit->has_looked ? MXH_LOOK_NOT : visit->look, now);
    if (agenda->failures > 1 || agenda->is_slow) {
        mxh_journal_outbox_trouble(&agenda->journal, visit->error);
    }
}

static void take_health(mxh_agenda_t *agenda, const mxh_visit_t *visit, apr_time_t now)
{
    if (visit->has_connected) {
        mxh_allowance_spend(agenda->link.site, now);
        agenda->retry_at = now;
    }
    mxh_journal_login(&agenda->journal, visit->has_reached ? NULL : visit->error);
    if (!visit->has_reached) {
        agenda->answer_at = agenda->jobs_not_before = now + RETRY;
    }
    agenda->timeouts = agenda->has_timed_out ? agenda->timeouts + 1
                       : agenda->is_slow     ? agenda->timeouts
                                             : 0;
    agenda->has_timed_out = false;
    mxh_journal_state(&agenda->journal, !visit->has_reached ? MXH_DATABASE_AWAY
                                        : agenda->is_slow   ? MXH_DATABASE_SLOW
                                                            : MXH_DATABASE_WELL);
}

void mxh_agenda_conclude(mxh_agenda_t *agenda, const mxh_publisher_t *publisher, apr_time_t now)
{
    mxh_visit_t *visit = agenda->visit;
    bool had_outbox_work = mxh_visit_has_outbox_work(visit);

    take_health(agenda, visit, now);
    mxh_sender_finish_claim(&agenda->sender, &visit->claim,
                            visit->has_claimed ? &visit->claimed : NULL, now);
    if (visit->has_recorded) {
        take_outcomes(agenda, visit, now);
    }
    mxh_deliveries_move(&agenda->sender.ended, &visit->ended);
    mxh_sender_defer(&agenda->sender, &visit->deferred, now);
    take_pause_news(agenda, visit, now);
    if (visit->look && visit->has_looked) {
        take_findings(agenda, visit, now);
    }
    if (visit->watches) {
        take_changes(agenda, visit, now);
    }
    if (visit->changes.publication_is_due && agenda->watches) {
        want_watch(agenda, mxh_publisher_prompt(publisher, &agenda->publication, &agenda->journal,
                                                &visit->settings, now));
    }
    else if (visit->has_watched) {
        agenda->publication = (mxh_publication_t){0};
    }
    if (had_outbox_work && !visit->has_claimed) {
        take_failure(agenda, visit, now);
    }
    else if (had_outbox_work) {
        agenda->failures = 0;
        mxh_journal_outbox_recovery(&agenda->journal);
    }
}
