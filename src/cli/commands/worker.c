/* In place of the PHP package's webhook-worker.php: hosts the service for one site. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/flags.h"
#include "cli/option_file.h"
#include "cli/output.h"
#include "cli/probe.h"
#include "cli/site.h"
#include "service/service.h"

#define START_RETRY MXH_SEC(1)
#define EXIT_PATIENCE MXH_MSEC(200)

typedef struct {
    mxh_cli_t *cli;
    bool follows;
    const char *url; /* of the site's home page; empty where it was not given */
    const mxh_outbox_statistics_t *statistics;
} worker_t;

/* cron mails whatever a job says, so a single run keeps to errors unless somebody watches. */
static mxh_log_level_t log_level = MXH_LOG_WARNING;

/* Helper threads read it. */
static mxh_policy_t page_policy;

static void print_log(mxh_log_level_t level, const char *message)
{
    if (level <= log_level) {
        mxh_cli_warn("%s", message);
    }
}

static void stop(int signal_number)
{
    int saved = errno;

    (void)signal_number;
    mxh_service_stop(false);
    errno = saved;
}

static void handle_signals(void)
{
    struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESTART};

    sigemptyset(&action.sa_mask);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

/* A daemon may start before its database does. */
static void wait_for_settings(mxh_cli_t *cli, mxh_view_t *view)
{
    atomic_llong logged_at = 0;

    while (!mxh_service_is_stopped()
           && (!mxh_db_connect(cli->db) || !mxh_cli_site_read_settings(cli, view))) {
        if (mxh_log_is_due(&logged_at)) {
            mxh_cli_warn("waiting for the database: %s", mxh_db_error(cli->db));
        }
        mxh_db_disconnect(cli->db);
        usleep(START_RETRY);
    }
}

static bool find_layers(void *baton, const mxh_profile_t *profile, mxh_layers_t *layers,
                        apr_pool_t *pool)
{
    (void)profile, (void)pool;
    *layers = mxh_cli_site_layers(((const worker_t *)baton)->cli);
    return true;
}

/* The user has named the very page. */
static void request_page(const mxh_entrance_t *entrance, const char *path, apr_pool_t *pool)
{
    (void)path;
    mxh_probe_visit(entrance->url, &page_policy, pool);
}

static bool goes_on(void *baton, bool is_idle)
{
    const worker_t *worker = baton;
    const mxh_outbox_statistics_t *statistics = worker->statistics;

    mxh_progress_show("Attempts made",
                      statistics->delivered + statistics->retried + statistics->failed);
    return worker->follows || !(is_idle || statistics->is_stalled);
}

/* A registry in this process's own memory, with the one site. */
static mxh_registry_t *make_registry(worker_t *worker, const mxh_database_t *database)
{
    mxh_cli_t *cli = worker->cli;
    mxh_registry_t *registry = apr_pcalloc(cli->pool, mxh_registry_size(1));
    mxh_profile_t profile = {.id = 1, .rank = 1, .is_named = true, .database = *database};
    apr_status_t status = mxh_registry_init(registry, 1, cli->pool);

    if (status != APR_SUCCESS) {
        mxh_cli_fail(cli, "cannot make a pipe: %pm", &status);
        return NULL;
    }
    apr_cpystrn(profile.name, mxh_cli_site_label(cli), sizeof(profile.name));
    apr_cpystrn(profile.entrance.url, worker->url, sizeof(profile.entrance.url));
    worker->statistics = &mxh_registry_add(registry, &profile, mxh_clock_unix())->outbox;
    return registry;
}

static bool work(worker_t *worker, const mxh_database_t *database, apr_int64_t limit)
{
    mxh_cli_t *cli = worker->cli;
    mxh_view_t view = {.effective = mxh_settings_defaults};

    if (worker->follows) {
        wait_for_settings(cli, &view);
    }
    else if (!mxh_cli_site_connect_within_time(cli) || !mxh_cli_site_read_settings(cli, &view)) {
        return mxh_cli_fail_db(cli);
    }
    /* The service has a connection of its own. */
    mxh_db_disconnect(cli->db);
    mxh_settings_put(&cli->settings, MXH_MODE, (mxh_value_t){.number = MXH_ON});
    if (mxh_number(&view.effective, MXH_PHP_ALLOW_PRIVATE)) {
        mxh_settings_put(&cli->settings, MXH_WEBHOOK_ALLOW_PRIVATE, (mxh_value_t){.number = 1});
    }
    mxh_service_options_t options = {
        .registry = make_registry(worker, database),
        .total_concurrency = (int)mxh_number(&mxh_settings_defaults, MXH_WEBHOOK_TOTAL),
        .row_limit =
            limit || worker->follows ? limit : mxh_number(&view.effective, MXH_PHP_WORKER_LIMIT),
        .find_layers = find_layers,
        .request_page = request_page,
        .goes_on = goes_on,
        .baton = worker,
    };
    if (!options.registry) {
        return false;
    }
    page_policy = mxh_policy_from_settings(&cli->settings);

    bool has_recorded = mxh_service_run(&options);
    mxh_calls_await_all(EXIT_PATIENCE);
    mxh_cli_say("Processed " MXH_ID " webhook(s)", worker->statistics->delivered);
    if (!has_recorded) {
        mxh_cli_warn("the database has not taken the last outcomes: those rows may be sent again");
    }
    /* The service has logged any trouble. A daemon that stops when asked has done its job. */
    return worker->follows || (has_recorded && !worker->statistics->database_errors);
}

static bool run(mxh_cli_t *cli)
{
    worker_t worker = {.cli = cli, .follows = cli->flags[MXH_FLAG_FOLLOW]};
    apr_int64_t limit = 0;

    if (worker.follows && cli->flags[MXH_FLAG_LIMIT]) {
        return mxh_cli_misuse(cli, "--limit is for a single run: --follow sends everything");
    }
    worker.url = cli->flags[MXH_FLAG_URL]
                     ? mxh_probe_complete(mxh_flag_text(cli, MXH_FLAG_URL), cli->pool)
                     : "";
    if (!worker.url || strlen(worker.url) >= MXH_URL_SIZE) {
        return mxh_cli_misuse(cli, "--url takes the site's address, such as https://example.com");
    }
    if (*worker.url && !cli->flags[MXH_FLAG_MANAGER_EVENTS]) {
        return mxh_cli_misuse(cli,
                              "--url is for scheduled publishing, which needs --manager-events");
    }
    if (!mxh_flag_integer(cli, MXH_FLAG_LIMIT, &limit) || !mxh_cli_site_prepare(cli)) {
        return false;
    }
    if (!mxh_service_prepare()) {
        return mxh_cli_fail(cli, "cannot make a pipe: %s", strerror(errno));
    }
    handle_signals();
    log_level = worker.follows || isatty(STDERR_FILENO) ? MXH_LOG_INFO : log_level;
    mxh_log_set(print_log);

    mxh_database_t database = mxh_cli_site_database(cli);
    const char *options = mxh_option_file_make(&database, cli->pool);
    bool succeeded = work(&worker, &database, cli->flags[MXH_FLAG_LIMIT] ? MXH_MAX(limit, 1) : 0);
    mxh_option_file_remove(options, cli->pool);
    return succeeded;
}

const mxh_command_t mxh_command_worker = {
    .name = "worker",
    .synopsis = "[FLAG]...",
    .summary = "Send the deliveries that are due, without httpd",
    .details = "It goes by MODX's mxheadless_webhook_worker_limit (the default for --limit),\n"
               "mxheadless_webhook_max_attempts and mxheadless_webhook_allow_private_urls.\n"
               "With --manager-events, it requests --url when a scheduled publication falls due.",
    .flags = MXH_FLAG(LIMIT) | MXH_FLAG(FOLLOW) | MXH_FLAG(MANAGER_EVENTS) | MXH_FLAG(URL)
             | MXH_FLAG(CONCURRENCY) | MXH_SENDING_FLAGS | MXH_SITE_FLAGS,
    .run = run,
};
