#include "httpd/host/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <ap_mpm.h>
#include <http_log.h>

#include "base/calls.h"
#include "httpd/console/figures.h"
#include "httpd/host/memory.h"
#include "httpd/host/sources.h"
#include "httpd/host/tenants.h"

APLOG_USE_MODULE(mxheadless);

/* What attempts in flight get, and then the writing of their outcomes. A stopping parent looks for
 * its children after 1.34 s and next after 2.34 s, so on a stop they must be gone by the first. */
#define GRACE MXH_MSEC(1500)
#define PATIENCE MXH_MSEC(1750)
#define HURRIED_GRACE MXH_MSEC(1100)
#define HURRIED_PATIENCE MXH_MSEC(1200)
#define EXIT_MARGIN MXH_MSEC(20)

#define STEP MXH_MSEC(200)
#define TENANTS_INTERVAL MXH_MSEC(100)
#define FILES_INTERVAL MXH_SEC(1)

typedef enum {
    WAITING,
    SENDING,
    ENDED
} phase_t;

typedef struct {
    const server_rec *main_server;
    mxh_sender_t *sender;
    apr_pool_t *pool, *scratch;
    const apr_array_header_t *configured;
    unsigned tenants_version;
    apr_time_t listed_at, checked_at;
} duty_t;

bool mxh_thread_is_wanted, mxh_forks_per_connection;

/* Under prefork a stop comes inside a signal handler, so these are atomics and a pipe. */
static _Atomic phase_t phase = ENDED;
static atomic_llong stopped_at;
static atomic_bool is_hurried;
static int stop_pipe[2] = {-1, -1};

void mxh_thread_configure(server_rec *main_server)
{
    mxh_forks_per_connection = ap_find_linked_module("mpm_itk.c") != NULL;

    bool switches_users = mxh_forks_per_connection || ap_find_linked_module("mod_ruid2.c");

    mxh_thread_is_wanted = mxh_needs.has_database && !switches_users;
    if (mxh_needs.has_database && switches_users) {
        ap_log_error(APLOG_MARK, APLOG_NOTICE, 0, main_server,
                     "httpd sends no webhooks under mpm-itk or mod_ruid2, whose children keep "
                     "root's powers: run \"mxheadless worker --follow\" for each site");
    }
}

/* A full pipe loses a wake-up, for which the next poll makes up. */
static void write_digest(int descriptor, apr_uint64_t digest)
{
    ssize_t written = write(descriptor, &digest, sizeof(digest));

    (void)written;
}

void mxh_thread_wake(apr_uint64_t database)
{
    if (mxh_thread_is_wanted) {
        write_digest(mxh_shared->wake_pipe[1], database);
    }
}

static void take_wake_ups(mxh_sender_t *sender)
{
    apr_uint64_t databases[512];
    ssize_t size = read(mxh_shared->wake_pipe[0], databases, sizeof(databases));

    for (ssize_t i = 0; i < size / (ssize_t)sizeof(databases[0]); i++) {
        mxh_sender_wake(sender, databases[i]);
    }
}

/* Returns how long the sender may wait before this is due again. */
static apr_interval_time_t refresh_sources(duty_t *duty)
{
    apr_time_t now = mxh_clock_steady();

    if (now - duty->checked_at >= FILES_INTERVAL) {
        duty->checked_at = now;
        mxh_tenants_check_files(duty->scratch);
        apr_pool_clear(duty->scratch);
    }
    if (duty->listed_at && duty->tenants_version == mxh_shared->tenants_version) {
        return STEP;
    }
    if (now < duty->listed_at + TENANTS_INTERVAL) {
        return duty->listed_at + TENANTS_INTERVAL - now;
    }
    duty->tenants_version = mxh_shared->tenants_version;

    const apr_array_header_t *sources =
        mxh_sources_current(duty->main_server, duty->configured, duty->scratch);
    mxh_sender_set_sources(duty->sender, (const mxh_source_t *)sources->elts, sources->nelts);
    apr_pool_clear(duty->scratch);
    duty->listed_at = mxh_clock_steady();
    return STEP;
}

/* A child of an old configuration may linger over a long request, but must not send. */
static bool may_send(void)
{
    return !stopped_at && mxh_shared->generation == mxh_generation;
}

static void send_until_stopped(const server_rec *main_server)
{
    mxh_sender_options_t options = {
        .total_concurrency = mxh_needs.total_concurrency
                                 ? mxh_needs.total_concurrency
                                 : (int)mxh_number(&mxh_settings_defaults, MXH_WEBHOOK_TOTAL)};
    duty_t duty = {.main_server = main_server, .pool = mxh_pool_create("mxh_thread")};

    mxh_figures_observe_sender(&options);
    apr_pool_create(&duty.scratch, duty.pool);
    duty.sender = mxh_sender_create(&options);
    duty.configured = mxh_sources_configured(main_server, duty.pool);
    ap_log_error(APLOG_MARK, APLOG_INFO, 0, main_server, "child %" APR_PID_T_FMT " sends webhooks",
                 getpid());

    while (may_send()) {
        struct curl_waitfd descriptors[] = {{mxh_shared->wake_pipe[0], CURL_WAIT_POLLIN, 0},
                                            {stop_pipe[0], CURL_WAIT_POLLIN, 0}};

        mxh_sender_step(duty.sender, descriptors, MXH_COUNT(descriptors), refresh_sources(&duty));
        if (descriptors[0].revents) {
            take_wake_ups(duty.sender);
        }
    }
    mxh_sender_finish(duty.sender, is_hurried ? HURRIED_GRACE : GRACE,
                      is_hurried ? HURRIED_PATIENCE : PATIENCE);
    apr_pool_destroy(duty.pool);
}

static bool win_election(void)
{
    while (may_send()) {
        int status = mxh_mutex_lock_briefly(&mxh_shared->sender);

        if (status != ETIMEDOUT) {
            return status == 0
                   || (status == EOWNERDEAD && pthread_mutex_consistent(&mxh_shared->sender) == 0);
        }
    }
    return false;
}

static void *run(void *main_server)
{
    phase_t expected = WAITING;

    if (win_election()) {
        if (may_send() && atomic_compare_exchange_strong(&phase, &expected, SENDING)) {
            send_until_stopped(main_server);
        }
        pthread_mutex_unlock(&mxh_shared->sender);
    }
    phase = ENDED;
    return NULL;
}

/* Prefork calls no exit graceful. But only a stop runs it inside the signal's handler. */
static bool is_stopped_by_signal(void)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGTERM) == 1 || sigismember(&blocked, SIGHUP) == 1;
}

void mxh_thread_stop(apr_pool_t *pchild, int graceful)
{
    phase_t expected = WAITING;
    int threaded = 0;

    (void)pchild;
    if (!stopped_at && !atomic_compare_exchange_strong(&phase, &expected, ENDED)
        && expected == SENDING) {
        ap_mpm_query(AP_MPMQ_IS_THREADED, &threaded);
        is_hurried = threaded ? !graceful : is_stopped_by_signal();
        stopped_at = mxh_clock_steady();
        write_digest(stop_pipe[1], 0);
    }
}

static apr_status_t await_end(void *pchild)
{
    mxh_thread_stop(pchild, 0);

    apr_time_t deadline = stopped_at + (is_hurried ? HURRIED_PATIENCE : PATIENCE) + EXIT_MARGIN;
    while (phase == SENDING && mxh_clock_steady() < deadline) {
        apr_sleep(MXH_MSEC(1));
    }
    mxh_calls_await_all(
        stopped_at
            ? MXH_MAX(MXH_MIN(deadline - mxh_clock_steady(), MXH_HELPERS_PATIENCE), EXIT_MARGIN)
            : MXH_HELPERS_PATIENCE);
    return APR_SUCCESS;
}

void mxh_thread_start_in_child(apr_pool_t *pchild, server_rec *main_server)
{
    /* Before pchild's subpools are destroyed. */
    apr_pool_pre_cleanup_register(pchild, pchild, await_end);
    if (!mxh_thread_is_wanted) {
        return;
    }
    if (geteuid() == 0) {
        ap_log_error(APLOG_MARK, APLOG_WARNING, 0, main_server,
                     "this child runs as root, and so sends no webhooks: set User");
        return;
    }
    /* libcurl is never cleaned up: mod_php and mod_ssl share it and OpenSSL. */
    phase = WAITING;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK
        || pipe2(stop_pipe, O_CLOEXEC | O_NONBLOCK) != 0 || !mxh_thread_start(run, main_server)) {
        phase = ENDED;
        ap_log_error(APLOG_MARK, APLOG_ERR, 0, main_server, "cannot start the delivery thread");
    }
}
