#include "httpd/host/thread.h"

#include <errno.h>
#include <signal.h>

#include <httpd.h>

#include <ap_mpm.h>

#include <apr_signal.h>

#include "base/calls.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "httpd/config/config.h"
#include "httpd/host/duty.h"
#include "service/service.h"

#define HELPERS_PATIENCE MXH_MSEC(250)
#define EXIT_MARGIN MXH_MSEC(20)

static void *run(void *unused)
{
    mxh_duty_perform("child");
    return unused;
}

/* Prefork calls no exit graceful. But only a stop runs it inside the signal's handler. */
static bool is_stopped_by_signal(void)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGTERM) == 1 || sigismember(&blocked, SIGHUP) == 1;
}

static void hurry(int signal_number)
{
    int saved = errno;

    (void)signal_number;
    mxh_service_stop(true);
    errno = saved;
}

/* A child that is only being replaced lets slow receivers answer: under a low
 * MaxConnectionsPerChild no child would last until they do. It does not where it would keep its
 * successor from starting. */
static void end_service(bool is_graceful)
{
    int threaded = 0, children = 0;

    ap_mpm_query(AP_MPMQ_IS_THREADED, &threaded);
    ap_mpm_query(AP_MPMQ_HARD_LIMIT_DAEMONS, &children);

    bool is_hurried = threaded ? !is_graceful : is_stopped_by_signal();
    if (!is_hurried && children > 1) {
        mxh_service_wind_down();
    }
    if (is_hurried || children == 1 || !mxh_duty_is_on()) {
        mxh_service_stop(is_hurried);
    }
}

void mxh_thread_stop(apr_pool_t *pchild, int graceful)
{
    (void)pchild;
    end_service(graceful);
}

static apr_status_t await_end(void *unused)
{
    (void)unused;
    end_service(true);
    /* The MPM has stopped listening for these, which tell of a stop or a hard restart. */
    if (!mxh_service_is_stopped()) {
        apr_signal(SIGTERM, hurry);
        apr_signal(SIGHUP, hurry);
    }
    while (mxh_duty_is_on() && !mxh_service_is_stopped()) {
        apr_sleep(MXH_MSEC(1));
    }
    apr_time_t deadline = mxh_service_stop(false) + EXIT_MARGIN;
    while (mxh_duty_is_on() && mxh_clock_steady() < deadline) {
        apr_sleep(MXH_MSEC(1));
    }
    apr_interval_time_t left = deadline - mxh_clock_steady();
    mxh_calls_await_all(MXH_MAX(MXH_MIN(left, HELPERS_PATIENCE), EXIT_MARGIN));
    return APR_SUCCESS;
}

void mxh_thread_start_in_child(apr_pool_t *pchild)
{
    /* Before pchild's subpools are destroyed. */
    apr_pool_pre_cleanup_register(pchild, NULL, await_end);
    if (!mxh_duty_is_needed() || mxh_needs.service_has_process || !mxh_duty_prepare()) {
        return;
    }
    if (mxh_needs.has_database) {
        mxh_descriptors_withhold_sockets();
    }
    if (!mxh_thread_start(run, NULL)) {
        mxh_log(MXH_LOG_ERROR, "cannot start the service's thread");
    }
}
