#include "service/visit.h"

#include <stdlib.h>

#include <apr_strings.h>

#include "service/jobs.h"
#include "site/lookup.h"
#include "webhook/store/outcomes.h"

/* Each has sent a notice, so those that came since the plan get another visit. */
#define JOBS_IN_A_VISIT 32

void mxh_link_init(mxh_link_t *link, mxh_table_t *key_cache, mxh_site_t *site,
                   const mxh_database_t *database)
{
    *link = (mxh_link_t){.key_cache = key_cache, .site = site, .database = *database};
    link->outbox.db = link->db = mxh_db_create(database, MXH_DB_IMPATIENT);
}

static void forget_tables(mxh_link_t *link)
{
    mxh_trouble_destroy(&link->trouble);
    if (link->watch) {
        mxh_watch_destroy(link->watch);
    }
    link->outbox = (mxh_outbox_t){.db = link->db};
    link->scanner = (mxh_scanner_t){0};
    link->census = (mxh_census_t){0};
    link->trouble = (mxh_trouble_t){0};
    link->voucher = (mxh_voucher_t){0};
    link->watch = NULL;
}

void mxh_link_destroy(mxh_link_t *link)
{
    forget_tables(link);
    mxh_db_destroy(link->db);
}

mxh_visit_t *mxh_visit_create(mxh_link_t *link)
{
    mxh_visit_t *visit = mxh_alloc(sizeof(*visit));

    visit->link = link;
    visit->pool = mxh_pool_create("mxh_visit");
    visit->pause_news = apr_array_make(visit->pool, 0, sizeof(mxh_pause_news_t));
    return visit;
}

void mxh_visit_destroy(mxh_visit_t *visit)
{
    apr_pool_destroy(visit->pool);
    free(visit->asked);
    free(visit);
}

bool mxh_visit_has_outbox_work(const mxh_visit_t *visit)
{
    return visit->ended.count || visit->look || visit->watches || visit->vouches
           || visit->claim.count;
}

static void note_failure(mxh_visit_t *visit)
{
    apr_cpystrn(visit->error, mxh_db_error(visit->link->db), sizeof(visit->error));
    mxh_db_recover(visit->link->db, visit->pool);
}

/* A visit keeps to the tables that it began with. */
static bool reach(mxh_visit_t *visit)
{
    mxh_link_t *link = visit->link;

    if (visit->has_reached && mxh_db_is_open(link->db)) {
        return true;
    }
    mxh_login_result_t result =
        mxh_site_login_reach(&link->login, &link->database, link->db, visit->pool);

    visit->has_connected |= result >= MXH_LOGIN_CONNECTED;
    if (result == MXH_LOGIN_MOVED) {
        forget_tables(link);
        return !visit->has_reached || mxh_db_fail(link->db, "the site has moved to other tables");
    }
    return result != MXH_LOGIN_FAILED;
}

/* The sender goes by the same copy of MODX's settings as requests do. A mere poll needs none. */
static bool look_up(mxh_visit_t *visit)
{
    mxh_link_t *link = visit->link;
    mxh_layers_t layers = mxh_layers_of_copy(&visit->layers);
    bool are_needed = visit->asked || visit->has_jobs || visit->ended.count || visit->watches
                      || visit->vouches || visit->claim.count;
    bool has_read = true;
    apr_time_t tried_at;
    mxh_settings_t modx;

    mxh_site_read_settings(link->site, link->database.digest, &modx, &tried_at, visit->pool);
    if (!tried_at || (are_needed && mxh_clock_steady() - tried_at > MXH_REFRESH_AGE)) {
        has_read = mxh_lookups_read_settings(link->site, link->db, &link->database, &link->login,
                                             visit->pool);
        mxh_site_read_settings(link->site, link->database.digest, &modx, &tried_at, visit->pool);
        visit->has_read_settings = has_read;
    }
    mxh_layers_resolve(&layers, &modx, &visit->settings, visit->pool);
    return (!visit->asked
            || mxh_lookups_read_rows(link->key_cache, link->site, link->db, link->database.digest,
                                     visit->asked, visit->pool))
           && has_read;
}

static mxh_watch_t *watch_of(mxh_link_t *link)
{
    if (!link->watch) {
        link->watch = mxh_watch_create();
    }
    return link->watch;
}

static void watch(mxh_visit_t *visit)
{
    mxh_link_t *link = visit->link;

    visit->has_watched =
        mxh_watch_step(watch_of(link), link->db, &visit->settings, &visit->changes, visit->pool);
    visit->watch_failed = !visit->has_watched;
    if (visit->watch_failed) {
        note_failure(visit);
    }
}

static void vouch(mxh_visit_t *visit)
{
    mxh_link_t *link = visit->link;
    const mxh_blob_t *servers = visit->settings.values[MXH_MEMCACHED].blob;
    mxh_freshness_place_t place = {
        visit->cache.freshness, link->database.digest, mxh_site_holder(link->site),
        visit->caches && servers->size ? visit->cache.find_cluster(servers) : NULL,
        MXH_MSEC(mxh_number(&visit->settings, MXH_MEMCACHED_TIMEOUT))};

    if (!mxh_voucher_step(&link->voucher, visit->caches ? &place : NULL,
                          visit->caches ? watch_of(link) : NULL, link->db, visit->pool)) {
        mxh_db_recover(link->db, visit->pool);
    }
}

static bool record(mxh_visit_t *visit, const mxh_pauses_t *pauses)
{
    bool has_judged = mxh_pauses_judge(pauses, &visit->ended, visit->pause_news);

    for (int i = 0; i < visit->pause_news->nelts; i++) {
        if (!APR_ARRAY_IDX(visit->pause_news, i, mxh_pause_news_t).is_paused) {
            mxh_scanner_restart(&visit->link->scanner);
        }
    }
    return has_judged
           && mxh_outbox_record(&visit->link->outbox, &visit->ended, pauses->max_attempts,
                                &visit->deferred, visit->pool);
}

/* Trouble that another host has met can wait for the next poll. */
static bool look(mxh_visit_t *visit, const mxh_pauses_t *pauses)
{
    mxh_link_t *link = visit->link;
    bool is_poll = visit->look == MXH_LOOK_AT_ALL;

    if (((is_poll || link->trouble.run_count) && !mxh_pauses_survey(pauses))
        || !mxh_scanner_look(&link->scanner, &link->outbox, visit->look, &visit->findings,
                             visit->pool)) {
        return false;
    }
    visit->next_turn_on = mxh_pauses_sift(pauses, visit->findings.ranges);
    return !is_poll
           || mxh_census_step(&link->census, &link->outbox, visit->findings.ranges->nelts,
                              visit->pool);
}

static bool claim(mxh_visit_t *visit, const mxh_pauses_t *pauses)
{
    const mxh_voucher_t *voucher = &visit->link->voucher;
    mxh_claim_terms_t terms = {pauses,
                               visit->claim.room,
                               mxh_number(&visit->settings, MXH_WEBHOOK_TIMEOUT),
                               mxh_number(&visit->settings, MXH_CACHE_ENABLED),
                               voucher->released_id,
                               voucher->next.at};

    return mxh_outbox_claim(&visit->link->outbox, visit->claim.wants, visit->claim.count, &terms,
                            &visit->claimed, visit->pool);
}

/* The claim comes last, so that its rows are sent while their lease is fresh. A step that failed
 * without stopping the rest may have cost the connection. */
static bool work_on_outbox(mxh_visit_t *visit)
{
    mxh_link_t *link = visit->link;
    bool uses_table = visit->ended.count || visit->look || visit->claim.count;
    mxh_pauses_t pauses = {&link->outbox, &link->trouble,
                           mxh_number(&visit->settings, MXH_WEBHOOK_MAX_ATTEMPTS),
                           mxh_number(&visit->settings, MXH_WEBHOOK_CATCH_UP), visit->pool};

    visit->has_recorded = reach(visit)
                          && (!uses_table || mxh_outbox_open(&link->outbox, visit->pool))
                          && record(visit, &pauses);
    visit->has_looked = visit->has_recorded && (!visit->look || look(visit, &pauses));
    if (visit->has_looked && visit->watches) {
        watch(visit);
    }
    if (visit->has_looked && (visit->caches || visit->claim.count) && reach(visit)) {
        vouch(visit);
    }
    visit->has_claimed =
        visit->has_looked && (!visit->claim.count || (reach(visit) && claim(visit, &pauses)));
    return visit->has_claimed;
}

static void do_jobs(mxh_visit_t *visit)
{
    mxh_link_t *link = visit->link;
    const mxh_workplace_t workplace = {link->db, &visit->settings, &link->login};

    for (int i = 0; i < JOBS_IN_A_VISIT; i++) {
        if (!visit->has_reached || !reach(visit)) {
            mxh_jobs_refuse(link->site->index, false, mxh_db_error(link->db));
            return;
        }
        if (!mxh_jobs_perform(link->site, link->database.digest, &workplace, visit->pool)) {
            return;
        }
    }
}

void mxh_visit_run(mxh_visit_t *visit)
{
    mxh_link_t *link = visit->link;

    visit->has_reached = reach(visit);

    bool has_looked_up = visit->has_reached && look_up(visit);
    if (!has_looked_up) {
        note_failure(visit);
    }
    if (visit->asked && !has_looked_up) {
        mxh_lookup_log_outage(link->site, visit->error);
    }
    else if (visit->asked && (visit->has_read_settings || visit->asked->count)) {
        mxh_lookup_log_recovery(link->site);
    }
    if (visit->has_jobs) {
        do_jobs(visit);
    }
    if (visit->has_reached && mxh_visit_has_outbox_work(visit) && !work_on_outbox(visit)) {
        link->outbox.hints_read_at = link->trouble.opened_at = 0;
        note_failure(visit);
    }
    visit->is_connected = mxh_db_is_open(link->db);
}
