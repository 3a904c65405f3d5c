#include "httpd/host/duty.h"

#include <unistd.h>

#include <openssl/crypto.h>

#include "base/log.h"
#include "base/mutex.h"
#include "control/directory.h"
#include "control/examination.h"
#include "control/server.h"
#include "db/client_library.h"
#include "httpd/config/cache_memory.h"
#include "httpd/config/memcached.h"
#include "httpd/config/profiles.h"
#include "httpd/config/retained.h"
#include "httpd/config/sites.h"
#include "httpd/control/figures.h"
#include "httpd/control/unblocking.h"
#include "httpd/host/control_socket.h"
#include "httpd/host/own_request.h"
#include "httpd/host/reader_process.h"
#include "httpd/host/state_directory.h"
#include "httpd/host/tenant_watch.h"
#include "service/service.h"

typedef struct {
    pthread_mutex_t lock;
    atomic_bool has_recalled;
} shared_t;

static shared_t *shared;
static atomic_bool is_on;

static apr_status_t lay_out(void *memory, apr_pool_t *pool)
{
    (void)pool;
    mxh_mutex_init(&((shared_t *)memory)->lock);
    return APR_SUCCESS;
}

bool mxh_duty_attach(server_rec *main_server, apr_pool_t *pconf)
{
    static const mxh_operation_t *const operations[] = {
        &mxh_operation_sites,  &mxh_operation_settings, &mxh_operation_doctor, &mxh_operation_check,
        &mxh_operation_status, &mxh_operation_top,      &mxh_operation_unblock};

    for (apr_size_t i = 0; i < MXH_COUNT(operations); i++) {
        mxh_operation_add(operations[i]);
    }
    mxh_state_directory_prepare(main_server, pconf);
    mxh_control_socket_open(main_server);
    shared = mxh_retain_memory(main_server, "the service", sizeof(*shared), lay_out);
    return shared && mxh_reader_process_start(main_server, pconf);
}

bool mxh_duty_is_needed(void)
{
    return mxh_needs.has_database || mxh_control_socket >= 0;
}

bool mxh_duty_prepare(void)
{
    if (geteuid() == 0) {
        mxh_log(MXH_LOG_WARNING,
                "httpd runs as root, and so uses no database and sends no webhooks: set User");
        return false;
    }
    if (mxh_state_directory && mxh_needs.has_database) {
        mxh_client_library_use_options(mxh_state_directory);
    }
    if (!mxh_service_prepare()) {
        mxh_log(MXH_LOG_ERROR, "cannot prepare the service");
        return false;
    }
    return true;
}

static bool find_layers(void *baton, const mxh_profile_t *profile, mxh_layers_t *layers,
                        apr_pool_t *pool)
{
    mxh_database_t database;

    (void)baton;
    if (!mxh_profile_layers(profile, layers, pool)) {
        return false;
    }
    mxh_profile_database(profile, layers, &database);
    return database.digest == profile->database.digest;
}

/* A child of an old configuration may linger over a long request, but must not serve. */
static bool goes_on(void *baton, bool is_idle)
{
    (void)baton, (void)is_idle;
    return !mxh_service_is_stopped() && !mxh_sites_are_ahead();
}

static void serve(const char *host)
{
    const mxh_service_options_t options = {
        .registry = mxh_sites,
        .total_concurrency = mxh_needs.total_concurrency
                                 ? mxh_needs.total_concurrency
                                 : (int)mxh_number(&mxh_settings_defaults, MXH_WEBHOOK_TOTAL),
        .find_layers = find_layers,
        .request_page = mxh_own_request_page,
        .cache = {mxh_cache_memory.freshness, mxh_memcached_cluster},
        .goes_on = goes_on,
        .has_callers = mxh_control_is_busy,
        .lets_go = mxh_control_let_go,
    };
    const mxh_control_host_t control = {mxh_sites, find_layers, mxh_needs.starting_user};

    mxh_log(MXH_LOG_INFO, "%s %" APR_PID_T_FMT " sends webhooks", host, getpid());
    if (mxh_needs.has_database && !mxh_tenant_watch_start(&shared->has_recalled)) {
        mxh_log(MXH_LOG_ERROR, "cannot start the watch on tenants' files");
    }
    if (mxh_control_socket >= 0 && !mxh_control_start(mxh_control_socket, &control)) {
        mxh_log(MXH_LOG_ERROR, "cannot start the thread that answers the console and the command");
    }
    mxh_service_run(&options);
}

void mxh_duty_perform(const char *host)
{
    while (goes_on(NULL, true)) {
        if (mxh_mutex_lock(&shared->lock, NULL)) {
            /* Before the check, so that whoever stops the service either sees it or is seen. */
            is_on = true;
            if (goes_on(NULL, true)) {
                serve(host);
            }
            pthread_mutex_unlock(&shared->lock);
            /* Left to the thread's end, this would race with OpenSSL's cleaning up at exit. */
            OPENSSL_thread_stop();
            is_on = false;
        }
    }
}

bool mxh_duty_is_on(void)
{
    return is_on;
}
