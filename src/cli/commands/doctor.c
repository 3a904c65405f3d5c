#include <unistd.h>

#include "cli/config_file.h"
#include "cli/output.h"
#include "cli/probe.h"
#include "cli/running.h"
#include "cli/subscriber.h"
#include "doctor/database.h"
#include "doctor/receivers.h"

typedef struct {
    mxh_cli_t *cli;
    mxh_doctor_t *doctor;
    mxh_running_t running;
    mxh_view_t view;
    mxh_policy_t probing; /* the flags alone: httpd's authorities are for receivers */
    mxh_probe_t probe;
    int printed;
} round_t;

static void print_news(round_t *round)
{
    static const char *const labels[] = {"ok", "warning", "PROBLEM"};
    const apr_array_header_t *findings = round->doctor->findings;

    for (; round->printed < findings->nelts; round->printed++) {
        const mxh_finding_t *finding = &APR_ARRAY_IDX(findings, round->printed, mxh_finding_t);

        mxh_cli_say("%-9s%s", labels[finding->grade], finding->text);
        if (*finding->advice) {
            mxh_cli_say("%-9s%s", "", finding->advice);
        }
    }
}

static void take_httpds_findings(round_t *round)
{
    const mxh_running_t *running = &round->running;
    mxh_doctor_t *doctor = round->doctor;
    const json_t *findings = json_object_get(running->answer, "findings");

    if (running->site) {
        mxh_doctor_find(doctor, MXH_FINE, "Going by httpd's settings for %s",
                        mxh_json_text(running->site, "name"));
    }
    else if (running->is_absent) {
        mxh_cli_say("%-9sGoing by the flags, not by httpd's settings: %s", "note",
                    running->why_not);
    }
    else {
        mxh_doctor_find(doctor, MXH_WARNING, "Going by the flags, not by httpd's settings: %s",
                        running->why_not);
        mxh_doctor_advise(
            doctor,
            "Run doctor as root, or as the document root's owner. httpd may learn of a site "
            "only from a request to its API, under \"MxHeadless On\" or Shadow.");
    }
    doctor->knows_httpd = running->site;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        apr_uint64_t grade = (apr_uint64_t)mxh_json_number(finding, "grade");

        mxh_doctor_find(doctor, (mxh_grade_t)MXH_MIN(grade, MXH_PROBLEM), "%s",
                        mxh_json_text(finding, "text"));
        mxh_doctor_advise(doctor, "%s", mxh_json_text(finding, "advice"));
    }
}

static void check_config_file(round_t *round)
{
    const mxh_cli_t *cli = round->cli;
    mxh_doctor_t *doctor = round->doctor;
    mxh_modx_t options;

    mxh_doctor_check_values(doctor, &cli->config->options, "$config_options");
    mxh_modx_config_read_as_text(cli->config, &options, doctor->pool);

    apr_uint64_t unseen = mxh_cli_site_unseen(cli, &round->view, &options.settings);
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        const mxh_setting_t *setting = &mxh_setting_table[id];

        if (unseen & MXH_BIT(id)) {
            mxh_doctor_find(
                doctor, MXH_WARNING,
                "mxheadless_%s is in $config_options, where the module cannot see it: the file "
                "computes it, or the login",
                setting->modx_key);
            mxh_doctor_advise(doctor, "Make it a system setting, or see that httpd has \"%s %s\".",
                              setting->directive,
                              mxh_settings_format(&round->view.effective, id, doctor->pool));
        }
    }
}

/* Where httpd has not checked the database on its own connection, the command's has to do. */
static void check_database(round_t *round)
{
    mxh_cli_t *cli = round->cli;
    mxh_doctor_t *doctor = round->doctor;

    if (mxh_json_is_true(round->running.answer, "has_checked_database")) {
        doctor->subscribers = mxh_subscribers_active(mxh_cli_action(cli));
    }
    else {
        mxh_doctor_find(doctor, MXH_FINE, "Connected to %s", mxh_cli_site_label(cli));
        doctor->layers = mxh_cli_site_layers(cli);
        doctor->knows_httpd = false;
        mxh_doctor_check_database(doctor, cli->db);
        doctor->knows_httpd = round->running.site;
    }
    if (cli->config) {
        check_config_file(round);
    }
}

static void check_receivers(mxh_doctor_t *doctor, const mxh_policy_t *policy)
{
    const apr_array_header_t *reachable = mxh_doctor_check_urls(doctor, policy, 0);
    const mxh_subscriber_t *const *subscribers = (const void *)reachable->elts;
    mxh_delivery_t **pings =
        apr_palloc(doctor->pool, (apr_size_t)reachable->nelts * sizeof(void *));

    for (int i = 0; i < reachable->nelts; i++) {
        pings[i] = mxh_subscriber_make_ping(subscribers[i], doctor->pool);
    }
    mxh_subscribers_send(pings, reachable->nelts, policy);
    for (int i = 0; i < reachable->nelts; i++) {
        mxh_doctor_judge_ping(doctor, subscribers[i], pings[i]);
        mxh_delivery_destroy(pings[i]);
    }
}

/* What httpd has told of already is left out. */
static void judge_probe(const round_t *round)
{
    const mxh_probe_t *probe = &round->probe;
    mxh_doctor_t *doctor = round->doctor;
    mxh_probe_fault_t fault = mxh_probe_judge(probe, doctor->pool);
    const json_t *told = round->running.answer;

    if (mxh_probe_says(probe, MXH_PROBE_SHADOW) && mxh_json_is_true(told, "is_shadow")) {
        mxh_doctor_find(doctor, MXH_FINE, "The module answers at %s", probe->api);
    }
    else if (fault.what) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "%s", fault.what);
        mxh_doctor_advise(doctor, "%s", fault.remedy);
    }
    else if (probe->status == 500 && !mxh_probe_says(probe, MXH_PROBE_COUNTED)) {
        if (!mxh_json_is_true(told, "has_mistake")) {
            mxh_doctor_find(doctor, MXH_PROBLEM,
                            "%s/health gives HTTP 500, as for a mistake in a .htaccess",
                            probe->api);
            mxh_doctor_advise(doctor, "Open that address: the answer names the line.");
        }
    }
    else if (mxh_probe_says(probe, MXH_PROBE_UNTRUSTED_PROXY)
             && !mxh_json_is_true(told, "has_untrusted_proxy")) {
        mxh_doctor_find(doctor, MXH_PROBLEM,
                        "All visitors share one rate limit: the proxy at %s is not trusted",
                        probe->api);
        mxh_doctor_advise(doctor, "Name it in MxHeadlessTrustedProxies.");
    }
    else if (!mxh_probe_says(probe, MXH_PROBE_COUNTED)) {
        mxh_doctor_find(doctor, MXH_WARNING,
                        "The module answers at %s, but did not count this request", probe->api);
        mxh_doctor_advise(doctor, "Check MxHeadlessRateLimit and MxHeadlessRateLimitExempt.");
    }
    else {
        mxh_doctor_find(doctor, MXH_FINE, "The module answers at %s, with a limit of %s",
                        probe->api, probe->limit);
    }
}

/* The probe goes before the question to httpd, which may learn of the site, a proxy or a mistake
 * from it. Root may lose its right to ask by opening the site, so it tries the usual prefix first.
 */
static bool prepare(round_t *round)
{
    mxh_cli_t *cli = round->cli;

    round->view.effective = cli->settings;
    round->probing = mxh_policy_from_settings(&cli->settings);
    if (cli->flags[MXH_FLAG_URL] && geteuid() == 0) {
        round->probe = mxh_probe_site(cli, &round->view, &round->probing);
    }
    return mxh_running_prepare(cli, &round->running);
}

static void probe_at_own_prefix(round_t *round)
{
    mxh_cli_t *cli = round->cli;

    if (!round->probe.api
        || !mxh_span_equals(mxh_text(&round->view.effective, MXH_PREFIX),
                            mxh_text(&mxh_settings_defaults, MXH_PREFIX))) {
        round->probe = mxh_probe_site(cli, &round->view, &round->probing);
        mxh_running_refresh(cli, &round->running);
    }
}

static bool run(mxh_cli_t *cli)
{
    mxh_doctor_t *doctor = mxh_doctor_create(cli->pool);
    round_t round = {.cli = cli, .doctor = doctor, .running.operation = "doctor"};

    if (!mxh_probe_check_url_flag(cli) || !prepare(&round)) {
        return false;
    }
    bool is_connected = mxh_cli_site_connect(cli);
    const char *failure = apr_pstrdup(cli->pool, mxh_db_error(cli->db));
    round.view.effective = cli->settings;
    if (is_connected) {
        mxh_cli_site_read_settings(cli, &round.view);
    }
    if (cli->flags[MXH_FLAG_URL]) {
        probe_at_own_prefix(&round);
    }
    take_httpds_findings(&round);
    if (is_connected) {
        check_database(&round);
    }
    else {
        mxh_doctor_find(doctor, MXH_PROBLEM, "Cannot connect to the database: %s", failure);
        mxh_doctor_advise(doctor, "Check that the server runs, and the login in %s.",
                          cli->config ? "MODX's config file" : "--db or MXHEADLESS_DB");
    }
    print_news(&round);

    mxh_policy_t policy = mxh_policy_from_settings(&cli->settings);
    check_receivers(doctor, &policy);
    if (cli->flags[MXH_FLAG_URL]) {
        judge_probe(&round);
    }
    print_news(&round);
    printf("\nProblems: %d. Warnings: %d.\n", doctor->counts[MXH_PROBLEM],
           doctor->counts[MXH_WARNING]);
    return !doctor->counts[MXH_PROBLEM];
}

const mxh_command_t mxh_command_doctor = {
    .name = "doctor",
    .synopsis = "[FLAG]...",
    .summary = "Check a site, and say how to mend what is wrong",
    .details = "It goes by the running httpd's settings for the site, and sends each active\n"
               "subscription one test event, as ping does. With --url, the site's own address, it\n"
               "also checks that the module answers there.",
    .flags = MXH_FLAG(URL) | MXH_SENDING_FLAGS | MXH_SITE_FLAGS | MXH_FLAG(STATE),
    .run = run,
};
