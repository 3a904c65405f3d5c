#include "httpd/host/process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ap_listen.h>
#include <http_log.h>
#include <unixd.h>

#include "base/owner.h"
#include "httpd/config/memcached.h"
#include "httpd/config/sites.h"
#include "httpd/host/control_socket.h"
#include "httpd/host/duty.h"
#include "httpd/host/reader_process.h"
#include "service/service.h"

APLOG_USE_MODULE(mxheadless);

#define GRACEFUL_SIGNAL SIGUSR1
#define RESTART_PAUSE_SECONDS 1

static const int stop_signals[] = {GRACEFUL_SIGNAL, SIGTERM, SIGHUP, SIGINT};

static sigset_t awaited_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (apr_size_t i = 0; i < MXH_COUNT(stop_signals); i++) {
        sigaddset(&signals, stop_signals[i]);
    }
    return signals;
}

static void stop(int signal_number)
{
    int saved = errno;

    mxh_relay_stop();
    mxh_service_stop(signal_number != GRACEFUL_SIGNAL);
    errno = saved;
}

static _Noreturn void serve(const server_rec *s)
{
    struct sigaction action = {
        .sa_handler = stop, .sa_mask = awaited_signals(), .sa_flags = SA_RESTART};

    if (!mxh_duty_prepare()) {
        _exit(EXIT_SUCCESS);
    }
    for (apr_size_t i = 0; i < MXH_COUNT(stop_signals); i++) {
        sigaction(stop_signals[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
    mxh_memcached_init();
    if (mxh_memcached_relay && !mxh_relay_serve(mxh_memcached_relay, mxh_memcached_servers)) {
        ap_log_error(APLOG_MARK, APLOG_ERR, 0, s, "cannot start the threads for memcached");
    }
    mxh_duty_perform("process");
    _exit(EXIT_SUCCESS);
}

/* Returns only if the service's process has to be replaced. */
static void attend(pid_t service)
{
    sigset_t signals = awaited_signals();
    int received = 0, status = 0;

    do {
        sigwait(&signals, &received);
    } while (received == SIGCHLD && waitpid(service, &status, WNOHANG) == 0);

    if (received != SIGCHLD) {
        kill(service, received);
        if (received != GRACEFUL_SIGNAL) {
            waitpid(service, NULL, 0);
        }
    }
    if (received != SIGCHLD || status == 0) {
        _exit(EXIT_SUCCESS);
    }
}

static _Noreturn void keep(const server_rec *s)
{
    sigset_t stops = awaited_signals();

    ap_close_listeners();
    mxh_reader_process_let_go(true);
    if (geteuid() == 0 && !mxh_user_become(ap_unixd_config.user_id, ap_unixd_config.group_id)) {
        ap_log_error(APLOG_MARK, APLOG_ERR, errno, s, "the service cannot become httpd's user");
        _exit(EXIT_FAILURE);
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigdelset(&stops, SIGCHLD);
    do {
        pid_t service = fork();

        if (service == 0) {
            serve(s);
        }
        if (service > 0) {
            attend(service);
        }
        ap_log_error(APLOG_MARK, APLOG_ERR, service < 0 ? errno : 0, s,
                     "the service's process has failed, and is started again");
    } while (sigtimedwait(&stops, NULL, &(struct timespec){RESTART_PAUSE_SECONDS, 0}) < 0);
    _exit(EXIT_SUCCESS);
}

/* On a stop the keeper has had the signal of httpd's whole group before this one. */
static apr_status_t dismiss(void *keeper)
{
    if (apr_proc_wait(keeper, NULL, NULL, APR_NOWAIT) == APR_CHILD_NOTDONE) {
        apr_proc_kill(keeper, GRACEFUL_SIGNAL);
    }
    return APR_SUCCESS;
}

bool mxh_process_start(server_rec *main_server, apr_pool_t *pconf)
{
    sigset_t signals = awaited_signals(), previous;

    if (!mxh_needs.service_has_process || !(mxh_duty_is_needed() || mxh_memcached_relay)) {
        return true;
    }
    if (mxh_memcached_relay) {
        mxh_memcached_relay->served_at = mxh_clock_steady();
    }
    apr_proc_t *keeper = apr_pcalloc(pconf, sizeof(*keeper));
    sigprocmask(SIG_BLOCK, &signals, &previous);
    apr_status_t status = apr_proc_fork(keeper, pconf);
    if (status == APR_INCHILD) {
        keep(main_server);
    }
    sigprocmask(SIG_SETMASK, &previous, NULL);
    if (status != APR_INPARENT) {
        ap_log_error(APLOG_MARK, APLOG_EMERG, status, main_server,
                     "cannot start the service's process");
        return false;
    }
    apr_pool_note_subprocess(pconf, keeper, APR_KILL_AFTER_TIMEOUT);
    apr_pool_cleanup_register(pconf, keeper, dismiss, apr_pool_cleanup_null);
    return true;
}

void mxh_process_close_reading_ends(void)
{
    mxh_reader_process_let_go(!mxh_needs.service_has_process);
    if (mxh_needs.service_has_process) {
        close(mxh_sites->asks.reading);
        mxh_control_socket_close();
    }
    if (mxh_memcached_relay) {
        close(mxh_memcached_relay->questions.reading);
    }
}
