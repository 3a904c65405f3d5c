/* A site must never be left with no limiter. So the package's goes off only when the module is seen
 * to count at the site's address, and stays off only if PHP at that address is seen to change: a
 * copy of a site knows the original's address as its own. */
#include <signal.h>

#include "base/clock.h"
#include "cli/config_file.h"
#include "cli/output.h"
#include "cli/probe.h"
#include "modx/adoption.h"

#define LIMITER MXH_BIT(MXH_PHP_RATE_LIMIT)
#define CACHE MXH_BIT(MXH_CACHE_ENABLED)

#define PATIENCE MXH_SEC(60)
#define HINT_AFTER MXH_SEC(5)
#define FIRST_PAUSE MXH_MSEC(100)
#define LONGEST_PAUSE MXH_SEC(5)

typedef struct {
    mxh_cli_t *cli;
    mxh_view_t view;
    mxh_policy_t policy;
    mxh_probe_t probe; /* the latest */
} adoption_t;

static volatile sig_atomic_t is_interrupted;

static void note_interruption(int signal_number)
{
    (void)signal_number;
    is_interrupted = 1;
}

static const char *name_parts(apr_uint64_t parts)
{
    return parts == LIMITER ? "rate limiter" : parts == CACHE ? "cache" : "rate limiter and cache";
}

static apr_uint64_t parts_set_on(const mxh_view_t *view)
{
    return (mxh_number(&view->effective, MXH_PHP_RATE_LIMIT) ? LIMITER : 0)
           | (mxh_number(&view->effective, MXH_CACHE_ENABLED) ? CACHE : 0);
}

static apr_uint64_t parts_at_work(const mxh_probe_t *probe)
{
    return (mxh_probe_says(probe, MXH_PROBE_PHP_COUNTED) ? LIMITER : 0)
           | (mxh_list_has(mxh_span(probe->cache_control), mxh_span("public")) ? CACHE : 0);
}

static mxh_probe_fault_t judge(const adoption_t *adoption, apr_uint64_t parts)
{
    const mxh_probe_t *probe = &adoption->probe;
    mxh_probe_fault_t fault = mxh_probe_judge(probe, adoption->cli->pool);

    if (fault.what) {
        return fault;
    }
    if (probe->status != 200) {
        return (mxh_probe_fault_t){apr_psprintf(adoption->cli->pool, "%s/health gives HTTP %ld",
                                                probe->api, probe->status),
                                   "Request it yourself: the answer should say why."};
    }
    if (!mxh_probe_says(probe, MXH_PROBE_COUNTED)) {
        return (mxh_probe_fault_t){
            "The module answers, but did not count this request",
            "Check MxHeadlessRateLimit, and that MxHeadlessRateLimitExempt leaves this machine out "
            "while adopt runs."};
    }
    if (!mxh_probe_says(probe, MXH_PROBE_SETTINGS)) {
        return (mxh_probe_fault_t){
            "The module does not know the site's settings, nor its keys' quotas",
            "Give the site \"MxHeadlessDatabase modx\". If it has that, see httpd's error log."};
    }
    if (strcmp(probe->limit, "0") == 0 && mxh_number(&adoption->view.effective, MXH_RATE_MAX) > 0) {
        return (mxh_probe_fault_t){"The module admits any number of requests",
                                   "Remove \"MxHeadlessRateLimitMax 0\", or give it a limit."};
    }
    if (parts & LIMITER && !(parts & parts_at_work(probe))) {
        return (mxh_probe_fault_t){
            apr_psprintf(adoption->cli->pool,
                         "This site's rate limiter is on, but none is at work at %s", probe->api),
            "If that is another site, give --url this one's address. If not, clear MODX's cache."};
    }
    return fault;
}

static bool drop_cached_settings(const mxh_cli_t *cli)
{
    const char *fault = mxh_installation_drop_cached_settings(&cli->config->files, cli->pool);

    if (fault) {
        mxh_cli_warn("%s", fault);
    }
    return !fault;
}

/* Until one of `parts` is seen to have stopped, twice in a row: the request that writes MODX's copy
 * anew goes by the table, but for the next OPcache may still have the old file. */
static bool wait_for_modx(adoption_t *adoption, apr_uint64_t parts, apr_time_t hint_after)
{
    const mxh_cli_t *cli = adoption->cli;
    apr_time_t patience =
        cli->flags[MXH_FLAG_TIMEOUT] ? MXH_MSEC(adoption->policy.timeout_ms) : PATIENCE;
    apr_time_t start = mxh_clock_steady(), pause = FIRST_PAUSE;
    bool has_hinted = false;

    for (int in_a_row = 0;;) {
        adoption->probe = mxh_probe_run(adoption->probe.api, &adoption->policy, cli->pool);
        bool has_stopped = adoption->probe.status == 200 && parts & ~parts_at_work(&adoption->probe)
                           && mxh_probe_says(&adoption->probe, MXH_PROBE_ON);
        apr_time_t waited = mxh_clock_steady() - start;

        in_a_row = has_stopped ? in_a_row + 1 : 0;
        if (in_a_row == 2 || is_interrupted || (!has_stopped && waited >= patience)) {
            return in_a_row == 2;
        }
        if (has_stopped) {
            continue;
        }
        if (!has_hinted && waited >= hint_after) {
            mxh_cli_warn(
                "waiting for MODX to notice. Use Clear Cache in its manager now, or reload "
                "PHP if OPcache does not check its files");
            has_hinted = true;
        }
        /* Each look spends a request of this address's quota. */
        apr_sleep(MXH_MIN(pause, patience - waited));
        pause = MXH_MIN(2 * pause, LONGEST_PAUSE);
    }
}

/* Returns false, as the run has failed. */
static bool put_back(mxh_cli_t *cli, apr_uint64_t parts)
{
    /* The server may have closed a connection that was idle for so long. */
    mxh_db_disconnect(cli->db);
    if (!mxh_cli_site_connect(cli) || !mxh_adoption_switch_on(cli->db, parts, cli->pool)) {
        return mxh_cli_fail(cli,
                            "cannot put the settings back: %s. Run \"mxheadless adopt --undo\"",
                            mxh_db_error(cli->db));
    }
    drop_cached_settings(cli);
    return mxh_cli_fail(cli, "the settings are as they were");
}

static bool switch_off(adoption_t *adoption, apr_uint64_t parts)
{
    mxh_cli_t *cli = adoption->cli;
    apr_uint64_t visible = parts & parts_at_work(&adoption->probe);

    signal(SIGINT, note_interruption);
    signal(SIGTERM, note_interruption);
    signal(SIGHUP, note_interruption);
    if (!mxh_adoption_switch_off(cli->db, parts, cli->pool)) {
        mxh_cli_fail_db(cli);
        return put_back(cli, parts);
    }
    apr_time_t hint_after = drop_cached_settings(cli) ? HINT_AFTER : 0;

    /* A cache that a proxy's headers hide can go unseen: it guards nothing. */
    if (visible && !wait_for_modx(adoption, visible, hint_after)) {
        mxh_cli_warn("PHP at %s was not seen to change. If that is another site, give --url this "
                     "one's address",
                     mxh_output_mask(adoption->probe.api, cli->pool));
        return put_back(cli, parts);
    }
    mxh_cli_say("Switched off the package's %s.", name_parts(parts));
    return true;
}

static void say_what_remains(const adoption_t *adoption)
{
    apr_uint64_t at_work = parts_at_work(&adoption->probe);

    mxh_cli_say("%s", "");
    mxh_cli_say("What remains:");
    mxh_cli_say("- Remove the cron line for webhook-worker.php. Beside the module it can send a "
                "webhook twice.");
    if (mxh_probe_says(&adoption->probe, MXH_PROBE_UNTRUSTED_PROXY)) {
        mxh_cli_say("- Name your proxy in MxHeadlessTrustedProxies. Until then all visitors behind "
                    "it share one limit.");
    }
    if (at_work) {
        mxh_cli_say("- The answers still show the package's %s. Clear MODX's cache, and look for a "
                    "context's setting.",
                    name_parts(at_work));
    }
    mxh_cli_say("To go back: mxheadless adopt --undo");
}

static bool adopt(adoption_t *adoption)
{
    mxh_cli_t *cli = adoption->cli;
    apr_uint64_t parts = parts_set_on(&adoption->view);

    adoption->probe = mxh_probe_site(cli, &adoption->view, &adoption->policy);

    mxh_probe_fault_t fault = judge(adoption, parts);
    if (fault.what) {
        return mxh_cli_fail(cli, "nothing was changed. %s. %s",
                            mxh_output_mask(fault.what, cli->pool), fault.remedy);
    }
    mxh_cli_say("The module counts at %s, with a limit of %s.",
                mxh_output_mask(adoption->probe.api, cli->pool), adoption->probe.limit);
    fflush(stdout);
    if (!parts) {
        mxh_cli_say("The package's rate limiter and cache are off already.");
    }
    else if (!switch_off(adoption, parts)) {
        return false;
    }
    say_what_remains(adoption);
    return true;
}

/* It asks nothing of httpd, which may be the reason for going back. */
static bool undo(mxh_cli_t *cli)
{
    apr_uint64_t parts;

    if (!mxh_adoption_parts_to_restore(cli->db, &parts, cli->pool)
        || !mxh_adoption_switch_on(cli->db, parts, cli->pool)) {
        return mxh_cli_fail_db(cli);
    }
    mxh_cli_say("Switched on the package's %s.", name_parts(parts));
    mxh_cli_say("%s", "");
    mxh_cli_say("What remains, to leave the module:");
    mxh_cli_say(
        "- Use Clear Cache in MODX's manager, which also ends what the package had stored.");
    mxh_cli_say("- Give the site \"MxHeadless Off\", and reload httpd.");
    mxh_cli_say("- Restore the cron line for webhook-worker.php.");
    return drop_cached_settings(cli)
           || mxh_cli_fail(cli, "MODX goes by the old settings until its cache is cleared");
}

static bool run(mxh_cli_t *cli)
{
    adoption_t adoption = {.cli = cli, .policy = mxh_policy_from_settings(&cli->settings)};

    if (!mxh_probe_check_url_flag(cli) || !mxh_cli_site_open(cli)) {
        return false;
    }
    if (cli->flags[MXH_FLAG_UNDO]) {
        return undo(cli);
    }
    return mxh_cli_site_read_settings(cli, &adoption.view) ? adopt(&adoption)
                                                           : mxh_cli_fail_db(cli);
}

const mxh_command_t mxh_command_adopt = {
    .name = "adopt",
    .synopsis = "[--undo] [FLAG]...",
    .summary = "Switch off the package's rate limiter and cache, once the module counts",
    .details = "It looks at the site's own address, or at --url, and waits up to a minute, or\n"
               "--timeout, for MODX to notice. If MODX does not, the settings are put back.",
    .flags =
        MXH_FLAG(UNDO) | MXH_FLAG(URL) | MXH_FLAG(CA_FILE) | MXH_FLAG(TIMEOUT) | MXH_FLAG(MODX),
    .run = run,
};
