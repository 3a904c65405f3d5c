#include "httpd/host/reader_process.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <http_log.h>
#include <http_main.h>
#include <unixd.h>

#include <ap_mpm.h>

#include "base/descriptors.h"
#include "httpd/config/config.h"
#include "modx/reader.h"

APLOG_USE_MODULE(mxheadless);

static int answering_end = -1;
static apr_pool_t *lifetime;
static apr_proc_t reader;

static _Noreturn void become_reader(void)
{
    bool is_root = geteuid() == 0;
    sigset_t none;

    /* The parent's handlers would act on the parent's state. */
    for (int signal_number = 1; signal_number < NSIG; signal_number++) {
        signal(signal_number, SIG_DFL);
    }
    signal(SIGUSR1, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "mxh-reader");
    mxh_descriptors_close_all_but(answering_end);
    mxh_reader_serve(answering_end, is_root ? ap_unixd_config.user_id : geteuid(),
                     ap_unixd_config.group_id);
}

static bool start(void);

static void maintain(int reason, void *unused, int status)
{
    int state = AP_MPMQ_STOPPING;

    (void)unused, (void)status;
    if (reason == APR_OC_REASON_DEATH || reason == APR_OC_REASON_LOST) {
        reader.pid = 0;
        apr_proc_other_child_unregister(&reader);
        ap_mpm_query(AP_MPMQ_MPM_STATE, &state);
    }
    if (state == AP_MPMQ_RUNNING) {
        ap_log_error(APLOG_MARK, APLOG_ERR, 0, ap_server_conf,
                     "the reader of sites' files has ended, and is started again");
        start();
    }
}

static bool start(void)
{
    apr_status_t status = apr_proc_fork(&reader, lifetime);

    if (status == APR_INCHILD) {
        become_reader();
    }
    if (status != APR_INPARENT) {
        ap_log_error(APLOG_MARK, APLOG_EMERG, status, ap_server_conf,
                     "cannot start the reader of sites' files");
        reader.pid = 0;
        return false;
    }
    apr_proc_other_child_register(&reader, maintain, &reader, NULL, lifetime);
    return true;
}

void mxh_reader_process_let_go(bool may_ask)
{
    if (answering_end >= 0) {
        close(answering_end);
        answering_end = -1;
    }
    if (mxh_reader_socket >= 0 && !may_ask) {
        close(mxh_reader_socket);
        mxh_reader_socket = -1;
    }
}

static apr_status_t dismiss(void *unused)
{
    (void)unused;
    if (reader.pid > 0 && apr_proc_wait(&reader, NULL, NULL, APR_NOWAIT) == APR_CHILD_NOTDONE) {
        apr_proc_kill(&reader, SIGKILL);
        apr_proc_wait(&reader, NULL, NULL, APR_WAIT);
    }
    mxh_reader_process_let_go(false);
    return APR_SUCCESS;
}

bool mxh_reader_process_start(server_rec *main_server, apr_pool_t *pconf)
{
    int ends[2];

    if (!mxh_needs.reads_files) {
        return true;
    }
    /* Unlike a pipe, a socket cannot be opened again through /proc. */
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        ap_log_error(APLOG_MARK, APLOG_EMERG, errno, main_server,
                     "cannot make a socket for the reader of sites' files");
        return false;
    }
    mxh_reader_socket = ends[0];
    answering_end = ends[1];
    lifetime = pconf;
    apr_pool_cleanup_register(pconf, NULL, dismiss, apr_pool_cleanup_null);
    return start();
}
