/* In place of the PHP package's webhook-worker.php, on the module's own sender. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "service/sender.h"

#define GRACE MXH_MSEC(1500)
#define PATIENCE MXH_MSEC(1900)
#define STEP MXH_MSEC(250)
#define START_RETRY MXH_SEC(1)

typedef struct {
    bool follows;
    bool has_trouble, is_stalled;
    apr_int64_t attempted, delivered;
    apr_time_t failure_logged_at;
} worker_t;

static volatile sig_atomic_t must_stop;
static int stop_pipe[2];

/* cron mails whatever a job says, so a single run keeps to errors unless somebody watches. */
static mxh_log_level_t log_level = MXH_LOG_WARNING;

static void print_log(mxh_log_level_t level, const char *message)
{
    if (level <= log_level) {
        mxh_cli_warn("%s", message);
    }
}

static void note_attempt(void *baton, const mxh_source_t *source, const mxh_delivery_t *delivery,
                         bool given_up)
{
    worker_t *worker = baton;

    worker->attempted++;
    worker->delivered += delivery->outcome == MXH_DELIVERED;
    if (delivery->outcome == MXH_FAILED && !given_up
        && mxh_log_is_due(&worker->failure_logged_at)) {
        mxh_log(MXH_LOG_NOTICE,
                "%s: delivery " MXH_ID " will be tried again (any others of this minute are not "
                "logged): %s",
                source->name, delivery->id, delivery->error);
    }
}

static void note_trouble(void *baton, const mxh_source_t *source, const char *error, bool stalls)
{
    worker_t *worker = baton;

    (void)source;
    (void)error;
    worker->has_trouble = true;
    worker->is_stalled |= stalls;
}

static void leave_at_once(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_SUCCESS);
}

/* The pipe ends the sender's wait, whichever thread the signal lands on. */
static void ask_to_stop(int signal_number)
{
    int saved = errno;
    ssize_t written = write(stop_pipe[1], "", 1);

    (void)signal_number;
    (void)written;
    must_stop = 1;
    errno = saved;
}

static void on_stop_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

    sigemptyset(&action.sa_mask);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}

/* A daemon may start before its database does. It holds no claims yet, so it can just leave. */
static void wait_for_settings(mxh_cli_t *cli, mxh_view_t *view)
{
    apr_time_t logged_at = 0;

    on_stop_signals(leave_at_once);
    while (!mxh_db_connect(cli->db) || !mxh_cli_site_read_settings(cli, view)) {
        if (mxh_log_is_due(&logged_at)) {
            mxh_cli_warn("waiting for the database: %s", mxh_db_error(cli->db));
        }
        mxh_db_disconnect(cli->db);
        apr_sleep(START_RETRY);
    }
}

static bool read_settings(mxh_cli_t *cli, bool follows, mxh_view_t *view)
{
    if (!mxh_cli_site_prepare(cli)) {
        return false;
    }
    if (follows) {
        wait_for_settings(cli, view);
    }
    else if (!mxh_cli_site_connect(cli) || !mxh_cli_site_read_settings(cli, view)) {
        return mxh_cli_fail_db(cli);
    }
    /* The sender has a connection of its own. */
    mxh_db_disconnect(cli->db);
    return true;
}

/* The sender follows the system setting for attempts by itself, but cannot see the config file. */
static void make_source(mxh_cli_t *cli, const mxh_view_t *view, mxh_source_t *source)
{
    if (mxh_settings_has(&view->unseen, MXH_WEBHOOK_MAX_ATTEMPTS)) {
        mxh_settings_put(&cli->settings, MXH_WEBHOOK_MAX_ATTEMPTS,
                         view->unseen.values[MXH_WEBHOOK_MAX_ATTEMPTS]);
    }
    if (mxh_number(&view->effective, MXH_PHP_ALLOW_PRIVATE)) {
        mxh_settings_put(&cli->settings, MXH_WEBHOOK_ALLOW_PRIVATE, (mxh_value_t){.number = 1});
    }
    mxh_source_from_layers(&(mxh_layers_t){.admin = &cli->settings}, mxh_cli_site_label(cli),
                           source, cli->pool);
}

/* Returns whether the database took every outcome. */
static bool work(worker_t *worker, const mxh_source_t *source, apr_int64_t limit)
{
    mxh_sender_t *sender = mxh_sender_create(&(mxh_sender_options_t){
        .total_concurrency = (int)mxh_number(&mxh_settings_defaults, MXH_WEBHOOK_TOTAL),
        .row_limit = limit,
        .baton = worker,
        .on_attempt = note_attempt,
        .on_trouble = note_trouble,
    });

    mxh_sender_set_sources(sender, source, 1);
    do {
        mxh_sender_step(sender, &(struct curl_waitfd){stop_pipe[0], CURL_WAIT_POLLIN, 0}, 1, STEP);
        mxh_progress_show("Attempts made", worker->attempted);
    } while (!must_stop
             && (worker->follows || !(worker->is_stalled || mxh_sender_is_idle(sender))));
    return mxh_sender_finish(sender, GRACE, PATIENCE);
}

static bool run(mxh_cli_t *cli)
{
    worker_t worker = {.follows = cli->flags[MXH_FLAG_FOLLOW]};
    apr_int64_t limit = 0;
    mxh_source_t source;
    mxh_view_t view = {0};

    if (worker.follows && cli->flags[MXH_FLAG_LIMIT]) {
        return mxh_cli_misuse(cli, "--limit is for a single run: --follow sends everything");
    }
    if (!mxh_flag_integer(cli, MXH_FLAG_LIMIT, &limit)
        || !read_settings(cli, worker.follows, &view)) {
        return false;
    }
    limit = cli->flags[MXH_FLAG_LIMIT] ? MXH_MAX(limit, 1)
                                       : mxh_number(&view.effective, MXH_PHP_WORKER_LIMIT);
    make_source(cli, &view, &source);

    if (pipe(stop_pipe) != 0 || fcntl(stop_pipe[1], F_SETFL, O_NONBLOCK) != 0) {
        return mxh_cli_fail(cli, "cannot make a pipe: %s", strerror(errno));
    }
    on_stop_signals(ask_to_stop);
    signal(SIGPIPE, SIG_IGN);
    log_level = worker.follows || isatty(STDERR_FILENO) ? MXH_LOG_NOTICE : log_level;
    mxh_log_set(print_log);

    bool has_recorded = work(&worker, &source, worker.follows ? 0 : limit);
    mxh_cli_say("Processed " MXH_ID " webhook(s)", worker.delivered);
    if (!has_recorded) {
        mxh_cli_warn("the database has not taken the last outcomes: those rows may be sent again");
    }
    /* The sender has logged any trouble. A daemon that stops when asked has done its job. */
    return worker.follows || (has_recorded && !worker.has_trouble);
}

const mxh_command_t mxh_command_worker = {
    .name = "worker",
    .synopsis = "[FLAG]...",
    .summary = "Send the deliveries that are due, without httpd",
    .details = "It goes by MODX's mxheadless_webhook_worker_limit (the default for --limit),\n"
               "mxheadless_webhook_max_attempts and mxheadless_webhook_allow_private_urls.",
    .flags = MXH_FLAG(LIMIT) | MXH_FLAG(FOLLOW) | MXH_FLAG(MANAGER_EVENTS) | MXH_FLAG(CONCURRENCY)
             | MXH_SENDING_FLAGS | MXH_SITE_FLAGS,
    .run = run,
};
