#include "service/service.h"

#include <stdlib.h>

#include <apr_strings.h>
#include <openssl/crypto.h>

#include "base/calls.h"
#include "service/jobs.h"
#include "site/asks.h"
#include "site/identity.h"
#include "webhook/http/transport.h"

/* What attempts in flight get, and then the writing of their outcomes. A stopping httpd looks for
 * its children after 1.34 s and next after 2.34 s, so on a stop they must be gone by the first. */
#define GRACE MXH_MSEC(1500)
#define PATIENCE MXH_MSEC(1750)
#define HURRIED_GRACE MXH_MSEC(850)
#define HURRIED_PATIENCE MXH_MSEC(1000)

/* For visits that hold no rows. */
#define VISITS_PATIENCE MXH_MSEC(250)

/* For a console's ping, with the default timeout. */
#define CALLERS_PATIENCE MXH_SEC(20)

#define LONGEST_WAIT MXH_MSEC(100)
#define LONGEST_WAIT_TO_FINISH MXH_MSEC(5)
#define RESCAN_INTERVAL MXH_MSEC(100)
#define ASKS_IN_A_STEP 512

#define BCRYPT_THREADS 4
#define BCRYPT_THREADS_PER_ACCOUNT 2

typedef struct {
    mxh_registry_t *registry;
    apr_pool_t *pool;
    mxh_roster_t roster;
    mxh_slots_t slots;
    mxh_connections_t connections;
    mxh_transport_t *transport;
    mxh_publisher_t publisher;
    mxh_cache_access_t cache;
    bool (*has_callers)(void);
    bool (*lets_go)(void);
    mxh_calls_t *visits, *bcrypt;
    atomic_int helpers; /* that may still touch the service */

    struct mxh_agenda_ring_t active;
    apr_time_t rescan_at, poll_at;
    apr_time_t step_at;          /* the earliest moment at which something that waits can go on */
    apr_time_t winds_down_since; /* or 0 */
    bool is_finishing;
} service_t;

typedef struct {
    service_t *service;
    mxh_agenda_t *agenda;
} visit_call_t;

typedef struct {
    const mxh_registry_t *registry;
    mxh_ask_t ask;
} bcrypt_call_t;

/* Under prefork a stop comes inside a signal handler, so these are atomics and a pipe. */
static atomic_llong grace_until, patience_until;
static atomic_bool is_winding_down;
static mxh_channel_t stop_channel = {-1, -1, 1};

bool mxh_service_prepare(void)
{
    /* libcurl is never cleaned up: mod_php and mod_ssl share it and OpenSSL. */
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK && mxh_jobs_prepare()
           && mxh_channel_open(&stop_channel, 1, mxh_pool_create("mxh_stop")) == APR_SUCCESS;
}

apr_time_t mxh_service_stop(bool is_hurried)
{
    long long now = mxh_clock_steady(), never = 0;

    if (atomic_compare_exchange_strong(&patience_until, &never,
                                       now + (is_hurried ? HURRIED_PATIENCE : PATIENCE))) {
        grace_until = now + (is_hurried ? HURRIED_GRACE : GRACE);
        mxh_channel_send(&stop_channel, "");
    }
    return patience_until;
}

void mxh_service_wind_down(void)
{
    is_winding_down = true;
}

bool mxh_service_is_stopped(void)
{
    return grace_until != 0;
}

/* Puts it behind all others that have something to do. */
static void activate(service_t *service, mxh_agenda_t *agenda)
{
    if (agenda->is_active) {
        APR_RING_REMOVE(agenda, in_active);
    }
    agenda->is_active = true;
    APR_RING_INSERT_TAIL(&service->active, agenda, mxh_agenda_t, in_active);
}

static void run_bcrypt(void *data, mxh_helper_t *helper)
{
    const bcrypt_call_t *call = data;

    (void)helper;
    mxh_identity_run_bcrypt(call->registry, &call->ask);
}

static void start_bcrypt(service_t *service, const mxh_ask_t *ask)
{
    const mxh_site_t *site = mxh_registry_at(service->registry, ask->site);
    bcrypt_call_t call = {service->registry, *ask};

    mxh_calls_start(service->bcrypt,
                    &(mxh_call_t){run_bcrypt, &call, sizeof(call), site ? site->account : 0});
    OPENSSL_cleanse(&call, sizeof(call));
}

static void take_ask(service_t *service, const mxh_ask_t *ask, apr_time_t now)
{
    mxh_agenda_t *agenda = NULL;

    if (ask->kind == MXH_ASK_BCRYPT) {
        start_bcrypt(service, ask);
    }
    else if (ask->kind == MXH_ASK_WAKE) {
        if ((agenda = mxh_roster_serving(&service->roster, ask->database))) {
            mxh_agenda_wake(agenda, now);
        }
    }
    else if (ask->kind == MXH_ASK_VOUCH) {
        if ((agenda = mxh_roster_serving(&service->roster, ask->database))
            && !mxh_agenda_ask_to_vouch(agenda, now)) {
            mxh_freshness_give_up(&(mxh_freshness_place_t){.table = service->cache.freshness,
                                                           .database = ask->database});
        }
    }
    else if (ask->kind != MXH_ASK_RESCAN) {
        if ((agenda = mxh_roster_of_site(&service->roster, ask->site))) {
            mxh_agenda_ask(agenda, ask->kind == MXH_ASK_ROW ? &ask->name : NULL, now);
        }
    }
    if (agenda && !agenda->is_active) {
        activate(service, agenda);
    }
}

static void take_asks(service_t *service)
{
    apr_time_t now = mxh_clock_steady();
    mxh_ask_t ask;

    for (int i = 0; i < ASKS_IN_A_STEP && mxh_channel_receive(&service->registry->asks, &ask);
         i++) {
        take_ask(service, &ask, now);
    }
    OPENSSL_cleanse(&ask, sizeof(ask));
}

static void take_job_notices(service_t *service)
{
    mxh_job_notice_t notice;

    while (mxh_channel_receive(&mxh_job_notices, &notice)) {
        mxh_agenda_t *agenda = mxh_roster_of_site(&service->roster, notice.site);

        if (!agenda) {
            mxh_jobs_refuse(notice.site, false, "the site has no database");
        }
        else if (!mxh_agenda_expect_job(agenda, notice.is_trusted, mxh_clock_steady())) {
            mxh_jobs_refuse(notice.site, true,
                            "the site has used up its connections: try again in three minutes");
        }
        else if (!agenda->is_active) {
            activate(service, agenda);
        }
    }
}

static void disconnect(service_t *service, mxh_agenda_t *agenda)
{
    mxh_connections_release(&service->connections, &agenda->connection);
    mxh_db_disconnect(agenda->link.db);
    mxh_journal_connected(&agenda->journal, false);
}

static void run_visit(void *data, mxh_helper_t *helper)
{
    const visit_call_t *call = data;

    (void)helper;
    mxh_visit_run(call->agenda->visit);
    call->agenda->visit_has_ended = true;
    mxh_transport_wake(call->service->transport);
    call->service->helpers--;
}

static void start_visit(service_t *service, mxh_agenda_t *agenda, apr_time_t now)
{
    mxh_connection_t *displaced =
        mxh_connections_use(&service->connections, &agenda->connection, now);
    visit_call_t call = {service, agenda};

    if (displaced) {
        disconnect(service, displaced->owner);
    }
    mxh_journal_connected(&agenda->journal, true);
    agenda->visit->cache = service->cache;
    agenda->visit_has_ended = false;
    service->helpers++;
    if (!mxh_calls_start(service->visits, &(mxh_call_t){run_visit, &call, sizeof(call), 0})) {
        service->helpers--;
        apr_cpystrn(agenda->visit->error, "cannot start a thread", MXH_DB_ERROR_SIZE);
        agenda->visit_has_ended = true;
    }
}

static void end_visit(service_t *service, mxh_agenda_t *agenda, apr_time_t now)
{
    mxh_agenda_conclude(agenda, &service->publisher, now);
    agenda->connection.is_busy = false;
    if (!agenda->visit->is_connected) {
        disconnect(service, agenda);
    }
    if (agenda->link.scanner.backlog.pending && !agenda->retired_at) {
        *mxh_registry_seen_on(service->registry, agenda->link.site) = mxh_clock_unix();
    }
    if (agenda->sweep_at) {
        service->poll_at = MXH_MIN(service->poll_at, agenda->sweep_at);
    }
    mxh_visit_destroy(agenda->visit);
    agenda->visit = NULL;
    /* Behind the sites that have been waiting for a connection. */
    activate(service, agenda);
}

static void supervise_visits(service_t *service, apr_time_t now)
{
    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        const mxh_connection_t *connection = service->connections.held[i];
        mxh_agenda_t *agenda = connection && connection->is_busy ? connection->owner : NULL;

        if (agenda && agenda->visit_has_ended) {
            end_visit(service, agenda, now);
        }
        else if (agenda) {
            mxh_agenda_supervise(agenda, now);
        }
    }
}

static void end_attempts(service_t *service, apr_time_t now)
{
    for (mxh_delivery_t *delivery; (delivery = mxh_transport_take(service->transport));) {
        mxh_senders_end_attempt(delivery, now);
    }
}

static void start_attempts(service_t *service, apr_time_t now)
{
    const mxh_policy_t *policy;
    mxh_delivery_t *delivery;

    while ((delivery = mxh_senders_start_attempt(&service->slots, &policy, now))) {
        mxh_transport_send(service->transport, delivery, policy);
    }
}

static void poll_sites(service_t *service, apr_time_t now)
{
    service->poll_at = now + MXH_SEC(1);
    MXH_RING_EACH (agenda, &service->roster.all, mxh_agenda_t, in_all) {
        mxh_agenda_poll(agenda, now, &service->poll_at);
        if (!agenda->is_active && (agenda->hangs_up || mxh_agenda_has_work(agenda, now))) {
            activate(service, agenda);
        }
    }
}

static void tend(service_t *service, mxh_agenda_t *agenda, apr_time_t now)
{
    if (mxh_agenda_has_work(agenda, now)) {
        if (!agenda->visit
            && (agenda->visit =
                    mxh_agenda_plan(agenda, &service->connections, now, &service->step_at))) {
            start_visit(service, agenda, now);
        }
        return;
    }
    APR_RING_REMOVE(agenda, in_active);
    agenda->is_active = false;
    if (agenda->hangs_up) {
        agenda->hangs_up = false;
        disconnect(service, agenda);
    }
    if (agenda->retired_at) {
        mxh_roster_remove(&service->roster, agenda);
    }
}

/* Takes in what has ended, and starts what can start. */
static void dispatch(service_t *service)
{
    apr_time_t now = mxh_clock_steady();

    service->registry->served_at = now;
    service->step_at = now + (service->is_finishing ? LONGEST_WAIT_TO_FINISH : LONGEST_WAIT);
    if (!service->is_finishing && service->roster.version != service->registry->version
        && mxh_clock_has_come(service->rescan_at, now, &service->step_at)) {
        mxh_roster_rescan(&service->roster);
        service->rescan_at = now + RESCAN_INTERVAL;
        service->poll_at = now;
    }
    if (mxh_clock_has_come(service->poll_at, now, &service->step_at)) {
        poll_sites(service, now);
    }
    supervise_visits(service, now);
    start_attempts(service, now);
    MXH_RING_EACH (agenda, &service->active, mxh_agenda_t, in_active) {
        tend(service, agenda, now);
    }
    service->step_at = MXH_MIN(service->step_at, service->poll_at);
}

static bool is_let_go(const service_t *service)
{
    return !service->lets_go || service->lets_go();
}

/* While it finishes, it answers requests only if its successor has to wait for it anyway. */
static void wait_for_news(service_t *service)
{
    struct curl_waitfd descriptors[] = {{mxh_job_notices.reading, CURL_WAIT_POLLIN, 0},
                                        {service->registry->asks.reading, CURL_WAIT_POLLIN, 0},
                                        {stop_channel.reading, CURL_WAIT_POLLIN, 0}};
    int count = !service->is_finishing ? 3 : service->slots.load.in_flight ? 2 : 1;

    mxh_transport_poll(service->transport, descriptors, count,
                       service->step_at - mxh_clock_steady());
    end_attempts(service, mxh_clock_steady());
    if (descriptors[0].revents) {
        take_job_notices(service);
    }
    if (descriptors[1].revents) {
        take_asks(service);
    }
}

static bool holds_rows(const service_t *service)
{
    for (int i = 0; i < MXH_MAX_CONNECTIONS; i++) {
        const mxh_connection_t *connection = service->connections.held[i];

        if (connection && connection->is_busy
            && ((const mxh_agenda_t *)connection->owner)->visit->claim.count) {
            return true;
        }
    }
    return service->slots.load.bytes > 0;
}

static bool has_wound_down(service_t *service)
{
    bool is_draining = false;

    if (!is_winding_down) {
        return false;
    }
    MXH_RING_EACH (agenda, &service->active, mxh_agenda_t, in_active) {
        if (!service->winds_down_since) {
            mxh_sender_drain(&agenda->sender);
        }
        is_draining |= mxh_sender_is_draining(&agenda->sender);
    }
    apr_time_t now = mxh_clock_steady();
    service->winds_down_since = mxh_clock_earlier(service->winds_down_since, now);
    return !is_draining
           && !(service->has_callers && service->has_callers()
                && now - service->winds_down_since < CALLERS_PATIENCE);
}

static void finish(service_t *service)
{
    apr_time_t deadline = mxh_service_stop(false),
               visits_deadline = mxh_clock_steady() + VISITS_PATIENCE;

    service->is_finishing = true;
    MXH_RING_EACH (agenda, &service->roster.all, mxh_agenda_t, in_all) {
        mxh_agenda_serve(agenda, false);
        agenda->retry_at = agenda->failures = 0;
    }
    for (;; wait_for_news(service)) {
        apr_time_t now = mxh_clock_steady();

        if (grace_until && now >= grace_until) {
            mxh_transport_abort(service->transport);
            end_attempts(service, now);
        }
        dispatch(service);
        if (now >= deadline
            || (is_let_go(service) && !holds_rows(service)
                && (!service->helpers || now >= visits_deadline))) {
            return;
        }
    }
}

static void destroy(service_t *service)
{
    supervise_visits(service, mxh_clock_steady());
    MXH_RING_EACH (agenda, &service->roster.all, mxh_agenda_t, in_all) {
        mxh_sender_tidy(&agenda->sender);
        disconnect(service, agenda);
        mxh_roster_remove(&service->roster, agenda);
    }
    mxh_transport_destroy(service->transport);
    apr_pool_destroy(service->pool);
    free(service);
}

bool mxh_service_run(const mxh_service_options_t *options)
{
    service_t *service = mxh_alloc(sizeof(*service));

    service->registry = options->registry;
    service->cache = options->cache;
    service->has_callers = options->has_callers;
    service->lets_go = options->lets_go;
    service->pool = mxh_pool_create("mxh_service");
    service->transport = mxh_transport_create(options->total_concurrency);
    service->visits = mxh_calls_create(MXH_MAX_CONNECTIONS, MXH_MAX_CONNECTIONS);
    service->bcrypt = mxh_calls_create(BCRYPT_THREADS, BCRYPT_THREADS_PER_ACCOUNT);
    service->roster = (mxh_roster_t){.registry = options->registry,
                                     .find_layers = options->find_layers,
                                     .baton = options->baton,
                                     .slots = &service->slots};
    mxh_publisher_init(&service->publisher, options->registry, options->request_page);
    mxh_slots_init(&service->slots, options->total_concurrency, options->row_limit, service->pool);
    mxh_roster_init(&service->roster, service->pool);
    APR_RING_INIT(&service->active, mxh_agenda_t, in_active);

    for (; !mxh_service_is_stopped() && !has_wound_down(service); wait_for_news(service)) {
        dispatch(service);
        if (!options->goes_on(options->baton,
                              APR_RING_EMPTY(&service->active, mxh_agenda_t, in_active))) {
            break;
        }
    }
    finish(service);

    /* Otherwise the memory is left to the helper threads. */
    bool has_recorded = !holds_rows(service);
    if (has_recorded && !service->helpers) {
        destroy(service);
    }
    return has_recorded;
}
