#include "service/journal.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "site/history.h"

static bool is_current(const mxh_journal_t *journal)
{
    return journal->site->database == journal->database;
}

/* NULL, or the statistics, until mxh_site_unlock. */
static mxh_outbox_statistics_t *lock_statistics(const mxh_journal_t *journal)
{
    return is_current(journal) && mxh_site_lock(journal->site) ? &journal->site->outbox : NULL;
}

void mxh_journal_served(const mxh_journal_t *journal, bool is_served)
{
    mxh_outbox_statistics_t *statistics = lock_statistics(journal);

    if (statistics) {
        statistics->is_served = is_served;
        statistics->knows_backlog &= is_served;
        mxh_site_unlock(journal->site);
    }
}

void mxh_journal_state(const mxh_journal_t *journal, mxh_database_state_t state)
{
    if (is_current(journal)) {
        journal->site->health.state = state;
    }
}

void mxh_journal_login(const mxh_journal_t *journal, const char *failure)
{
    mxh_recent_error_t *known = &journal->site->login_failure;

    if (lock_statistics(journal)) {
        known->time = failure ? mxh_clock_unix() : 0;
        apr_cpystrn(known->text, failure ? failure : "", sizeof(known->text));
        mxh_site_unlock(journal->site);
    }
}

void mxh_journal_connected(const mxh_journal_t *journal, bool is_connected)
{
    if (is_current(journal)) {
        journal->site->health.is_connected = is_connected;
    }
}

static void count_outcome(mxh_outbox_statistics_t *statistics, const mxh_delivery_t *delivery,
                          bool is_given_up)
{
    if (delivery->outcome == MXH_DELIVERED) {
        apr_int64_t ended_on =
            apr_time_sec(apr_time_now() - (mxh_clock_steady() - delivery->ended_at));

        statistics->delivered++;
        statistics->delay_seconds += MXH_MAX(ended_on - MXH_MAX(delivery->created_on, 0), 0);
    }
    else if (delivery->outcome != MXH_UNSENT) {
        char subject[48];

        *(is_given_up ? &statistics->failed : &statistics->retried) += 1;
        apr_snprintf(subject, sizeof(subject), "subscription " MXH_ID, delivery->subscription);
        mxh_statistics_add_error(statistics, subject, delivery->error);
    }
}

static void log_failure(mxh_journal_t *journal, const mxh_delivery_t *delivery, bool is_given_up)
{
    char name[MXH_FULL_NAME_SIZE];

    if (mxh_log_is_due(is_given_up ? &journal->loss_logged_at : &journal->retry_logged_at)) {
        mxh_log(is_given_up ? MXH_LOG_NOTICE : MXH_LOG_INFO,
                "%s: delivery " MXH_ID " %s (any others of this minute are not logged): %s",
                mxh_site_name(journal->site, name), delivery->id,
                is_given_up ? "has failed for good" : "will be tried again", delivery->error);
    }
}

void mxh_journal_outcomes(mxh_journal_t *journal, const mxh_deliveries_t *recorded,
                          apr_int64_t max_attempts)
{
    mxh_outbox_statistics_t *statistics = recorded->count ? lock_statistics(journal) : NULL;
    const mxh_delivery_t *delivery;

    if (statistics) {
        for (delivery = recorded->first; delivery; delivery = delivery->next) {
            count_outcome(statistics, delivery, mxh_delivery_is_given_up(delivery, max_attempts));
        }
        mxh_site_unlock(journal->site);
    }
    for (delivery = recorded->first; delivery; delivery = delivery->next) {
        bool is_given_up = mxh_delivery_is_given_up(delivery, max_attempts);

        if (statistics && delivery->outcome != MXH_UNSENT) {
            mxh_history_count(journal->site,
                              delivery->outcome == MXH_DELIVERED ? MXH_HISTORY_DELIVERED
                              : is_given_up                      ? MXH_HISTORY_FAILED
                                                                 : MXH_HISTORY_RETRIED,
                              mxh_clock_unix());
        }
        if (delivery->outcome == MXH_FAILED || delivery->outcome == MXH_UNUSABLE) {
            log_failure(journal, delivery, is_given_up);
        }
    }
}

/* Where there is no room for all, those in trouble come first. */
static mxh_row_counts_t list_subscriptions(const mxh_scan_t *backlog, const mxh_census_t *census,
                                           const mxh_trouble_t *trouble)
{
    const mxh_row_counts_t *const sources[] = {&backlog->overdue_by_subscription, &census->failed};
    mxh_row_counts_t list = {0};

    for (int i = 0; i < trouble->run_count && list.count < MXH_MAX_REPORTED_SUBSCRIPTIONS; i++) {
        mxh_row_counts_add(&list, trouble->runs[i].subscription, 0);
    }
    for (apr_size_t t = 0; t < MXH_COUNT(sources); t++) {
        for (int i = 0; i < sources[t]->count; i++) {
            mxh_row_counts_add(&list, sources[t]->items[i].subscription, 0);
        }
    }
    return list;
}

void mxh_journal_backlog(const mxh_journal_t *journal, const mxh_scan_t *backlog,
                         const mxh_census_t *census, const mxh_trouble_t *trouble)
{
    mxh_row_counts_t list = list_subscriptions(backlog, census, trouble);
    mxh_outbox_statistics_t *statistics = lock_statistics(journal);

    if (!statistics) {
        return;
    }
    statistics->knows_backlog = true;
    statistics->overdue = backlog->overdue;
    statistics->oldest_on = backlog->oldest_on;
    statistics->subscription_count = list.count;
    for (int i = 0; i < list.count; i++) {
        apr_int64_t id = list.items[i].subscription;
        const mxh_run_t *run = mxh_trouble_find(trouble, id);

        statistics->subscriptions[i] = (mxh_subscription_statistics_t){
            id, mxh_row_counts_get(&backlog->overdue_by_subscription, id),
            census->has_counted ? mxh_row_counts_get(&census->failed, id) : -1,
            !run           ? MXH_SUBSCRIPTION_HEALTHY
            : run->turn_on ? MXH_SUBSCRIPTION_PAUSED
                           : MXH_SUBSCRIPTION_FAILING};
    }
    mxh_site_unlock(journal->site);
}

void mxh_journal_pause(const mxh_journal_t *journal, const mxh_pause_news_t *news)
{
    char name[MXH_FULL_NAME_SIZE];

    mxh_site_name(journal->site, name);
    if (news->is_paused) {
        mxh_log(MXH_LOG_WARNING,
                "%s: subscription " MXH_ID
                " is paused, and sends one row at a time until one gets through: %s",
                name, news->subscription, news->error);
    }
    else {
        mxh_log(MXH_LOG_NOTICE,
                "%s: subscription " MXH_ID
                " is back; rows that had failed and are queued again: " MXH_ID,
                name, news->subscription, news->requeued);
    }
}

void mxh_journal_hindrance(mxh_journal_t *journal, const char *hindrance)
{
    char name[MXH_FULL_NAME_SIZE];

    if (*hindrance && !journal->is_hindrance_logged) {
        mxh_log(MXH_LOG_NOTICE,
                "%s: no subscription can pause or catch up, which takes CREATE, SELECT, INSERT, "
                "UPDATE and DELETE on the table " MXH_TROUBLE_TABLE ": %s",
                mxh_site_name(journal->site, name), hindrance);
    }
    journal->is_hindrance_logged = *hindrance;
}

void mxh_journal_slowness(mxh_journal_t *journal)
{
    char name[MXH_FULL_NAME_SIZE];

    mxh_journal_state(journal, MXH_DATABASE_SLOW);
    if (mxh_log_is_due(&journal->slowness_logged_at)) {
        mxh_log(MXH_LOG_NOTICE, "%s: the database is slow, so webhooks and look-ups are late",
                mxh_site_name(journal->site, name));
    }
}

void mxh_journal_late_publication(const mxh_journal_t *journal, const char *url)
{
    char name[MXH_FULL_NAME_SIZE];

    mxh_site_name(journal->site, name);
    if (*url) {
        mxh_log(MXH_LOG_NOTICE,
                "%s: a scheduled publication is late: requests for %s did not make MODX carry "
                "it out. Check that they reach MODX and that site_status is on. A date that "
                "was set outside the manager takes Clear Cache",
                name, url);
    }
    else {
        mxh_log(MXH_LOG_NOTICE,
                "%s: a scheduled publication waits for a visitor, since the site's address is not "
                "known. The worker command takes it as --url",
                name);
    }
}

/* Returns whether it was logged too. */
static bool note_trouble(mxh_journal_t *journal, bool stalls, const char *error)
{
    mxh_outbox_statistics_t *statistics = lock_statistics(journal);
    char name[MXH_FULL_NAME_SIZE];

    if (statistics) {
        statistics->database_errors++;
        statistics->is_stalled |= stalls;
        mxh_statistics_add_error(statistics, stalls ? "database" : "manager events", error);
        mxh_site_unlock(journal->site);
    }
    if (!mxh_log_is_due(&journal->trouble_logged_at)) {
        return false;
    }
    mxh_log(MXH_LOG_ERROR, "%s: %s: %s", mxh_site_name(journal->site, name),
            stalls ? "webhooks wait for the database" : "manager events wait", error);
    return true;
}

void mxh_journal_outbox_trouble(mxh_journal_t *journal, const char *error)
{
    journal->is_trouble_logged |= note_trouble(journal, true, error);
}

void mxh_journal_outbox_recovery(mxh_journal_t *journal)
{
    char name[MXH_FULL_NAME_SIZE];

    if (is_current(journal)) {
        journal->site->outbox.is_stalled = false;
    }
    if (journal->is_trouble_logged) {
        journal->is_trouble_logged = false;
        mxh_log(MXH_LOG_NOTICE, "%s: webhooks are being sent again",
                mxh_site_name(journal->site, name));
    }
}

void mxh_journal_watch_trouble(mxh_journal_t *journal, const char *error)
{
    note_trouble(journal, false, error);
}
