#include "base/clock.h"
#include "cli/config_file.h"
#include "cli/filter.h"
#include "cli/output.h"
#include "cli/probe.h"
#include "cli/site.h"
#include "cli/subscriber.h"
#include "modx/login.h"
#include "webhook/events/event_names.h"
#include "webhook/store/trouble.h"

/* Longer than the PHP worker's minute, and than the service's slowest poll. */
#define STALL_SECONDS 240

#define INSTALL_PACKAGE "Install or upgrade the mxHeadless package, and check the table prefix."

typedef enum {
    FINE,
    WARNING, /* may be intended, or cannot be judged from here */
    PROBLEM
} grade_t;

typedef struct {
    mxh_cli_t *cli;
    apr_pool_t *pool;
    mxh_policy_t policy;
    mxh_view_t view;
    int counts[PROBLEM + 1];
} doctor_t;

static MXH_PRINTF(3, 4) void find(doctor_t *doctor, grade_t grade, const char *format, ...)
{
    static const char *const labels[] = {"ok", "warning", "PROBLEM"};
    va_list arguments;

    va_start(arguments, format);
    const char *text = apr_pvsprintf(doctor->pool, format, arguments);
    va_end(arguments);
    doctor->counts[grade]++;
    mxh_cli_say("%-9s%s", labels[grade], mxh_output_mask(text, doctor->pool));
}

static MXH_PRINTF(2, 3) void advise(const doctor_t *doctor, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    mxh_cli_say("%-9s%s", "", apr_pvsprintf(doctor->pool, format, arguments));
    va_end(arguments);
}

static bool check_connection(doctor_t *doctor)
{
    mxh_cli_t *cli = doctor->cli;

    if (!mxh_cli_site_connect(cli)) {
        find(doctor, PROBLEM, "Cannot connect to the database: %s", mxh_db_error(cli->db));
        advise(doctor, "Check that the server runs, and the login in %s.",
               cli->config ? "MODX's config file" : "--db or MXHEADLESS_DB");
        return false;
    }
    find(doctor, FINE, "Connected to %s", mxh_cli_site_label(cli));
    return true;
}

/* Returns whether the other checks have what they need. */
static bool check_tables(doctor_t *doctor)
{
    static const struct {
        const char *name, *columns;
        grade_t if_missing;
        const char *remedy;
    } tables[] = {
        {"system_settings", "`key`, `value`", PROBLEM, "Check the database and the table prefix."},
        {MXH_SUBSCRIPTIONS_TABLE, MXH_SUBSCRIPTION_COLUMNS, PROBLEM, INSTALL_PACKAGE},
        {MXH_DELIVERIES_TABLE, MXH_DELIVERY_COLUMNS, PROBLEM, INSTALL_PACKAGE},
        {"mxheadless_api_keys", "lookup_id, secret_hash, rate_limit_max, rate_limit_window",
         WARNING, "API keys get no quota of their own. " INSTALL_PACKAGE},
        {"mxheadless_oauth_clients", "id, rate_limit_max, rate_limit_window", WARNING,
         "OAuth tokens get no quota of their own. " INSTALL_PACKAGE},
        {"mxheadless_oauth_tokens", "token_id, token_hash, client_id", WARNING,
         "OAuth tokens get no quota of their own. " INSTALL_PACKAGE},
        {"session", "id, data", WARNING,
         "Logged-in users get no quota of their own: check the database user's rights."},
        {"manager_log", "id, `action`, item", WARNING,
         "Without it an editor's save is announced late: check the database user's rights."},
    };
    mxh_db_t *db = doctor->cli->db;
    grade_t worst = FINE;

    for (apr_size_t i = 0; i < MXH_COUNT(tables); i++) {
        const char *table = mxh_db_table(db, doctor->pool, tables[i].name);

        if (!mxh_db_select(db, doctor->pool, "SELECT %s FROM %s LIMIT 0", tables[i].columns,
                           table)) {
            find(doctor, tables[i].if_missing, "Cannot read %s: %s", table, mxh_db_error(db));
            advise(doctor, "%s", tables[i].remedy);
            worst = MXH_MAX(worst, tables[i].if_missing);
        }
    }
    if (worst == FINE) {
        find(doctor, FINE, "The tables are in place");
    }
    return worst != PROBLEM;
}

static void check_rights(doctor_t *doctor)
{
    const mxh_outbox_t outbox = {.db = doctor->cli->db};

    if (!mxh_outbox_may_update(&outbox, doctor->pool)) {
        find(doctor, PROBLEM, "Cannot claim deliveries: %s", mxh_db_error(outbox.db));
        advise(doctor, "Grant the database user UPDATE on %s.",
               mxh_outbox_table(&outbox, doctor->pool));
    }
}

static void check_values(doctor_t *doctor, const mxh_modx_t *modx, const char *place)
{
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (modx->accepts[id]) {
            find(doctor, PROBLEM, "%s%s in %s cannot be used, and is ignored",
                 mxh_modx_key_prefix(id), mxh_setting_table[id].modx_key, place);
            advise(doctor, "Set it to %s.", modx->accepts[id]);
        }
    }
}

static void check_unseen(doctor_t *doctor)
{
    mxh_modx_t options;

    mxh_modx_config_read_as_text(doctor->cli->config, &options, doctor->pool);

    apr_uint64_t unseen = mxh_cli_site_unseen(doctor->cli, &doctor->view, &options.settings);
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        const mxh_setting_t *setting = &mxh_setting_table[id];

        if (unseen & MXH_BIT(id)) {
            find(doctor, WARNING,
                 "mxheadless_%s is in $config_options, where the module cannot see it: the file "
                 "computes it, or the login",
                 setting->modx_key);
            advise(doctor, "Make it a system setting, or see that httpd has \"%s %s\".",
                   setting->directive,
                   mxh_settings_format(&doctor->view.effective, id, doctor->pool));
        }
    }
}

/* PHP prefers these to the system settings. A database made for trials has no such table. */
static void check_overrides(doctor_t *doctor, const char *table, const char *owner)
{
    mxh_db_t *db = doctor->cli->db;
    const mxh_rows_t *rows = mxh_db_select(
        db, doctor->pool, "SELECT DISTINCT `key` FROM %s WHERE `key` LIKE 'mxheadless%%' LIMIT 100",
        mxh_db_table(db, doctor->pool, table));

    for (int i = 0; rows && i < rows->count; i++) {
        const char *key = mxh_db_text(rows->items[i][0]);

        if (mxh_modx_find(key) < MXH_SETTING_COUNT) {
            find(doctor, WARNING, "%s is set for a %s, which the module cannot see", key, owner);
            advise(doctor, "Make it a system setting: the module has one value for a site.");
        }
    }
}

static void check_logins(doctor_t *doctor)
{
    mxh_session_store_t store = mxh_login_store(&doctor->view.system.settings);

    if (store == MXH_SESSIONS_IN_FILES) {
        find(doctor, WARNING,
             "Logged-in users count as anonymous: sessions are files, which httpd cannot read");
    }
    else if (store == MXH_SESSIONS_WITH_EXTRA) {
        find(doctor, WARNING,
             "Logged-in users count as anonymous, unless %s uses MODX's session table",
             mxh_text(&doctor->view.system.settings, MXH_SESSION_HANDLER).data);
    }
    if (store != MXH_SESSIONS_IN_TABLE) {
        advise(doctor, "To give each a quota, set session_handler_class to "
                       "MODX\\Revolution\\modSessionHandler.");
    }
}

static void check_settings(doctor_t *doctor)
{
    const mxh_settings_t *effective = &doctor->view.effective;

    if (!mxh_cli_site_read_settings(doctor->cli, &doctor->view)) {
        find(doctor, PROBLEM, "Cannot read the settings: %s", mxh_db_error(doctor->cli->db));
        return;
    }
    if (mxh_number(effective, MXH_PHP_RATE_LIMIT)) {
        find(doctor, PROBLEM, "PHP's rate limiter is still counting, beside the module's");
        advise(
            doctor,
            "Once the module is On, \"mxheadless adopt\" sets mxheadless_rate_limit_enabled to 0.");
    }
    else {
        find(doctor, FINE, "PHP's rate limiter is off");
    }
    if (mxh_number(effective, MXH_PHP_ALLOW_PRIVATE)) {
        find(doctor, WARNING, "The module ignores mxheadless_webhook_allow_private_urls");
        advise(doctor, "Name private receivers in MxHeadlessWebhookAllowNetworks instead.");
    }
    if (mxh_number(effective, MXH_CACHE_ENABLED) && !mxh_number(effective, MXH_CACHE_TTL)) {
        find(doctor, PROBLEM,
             "Front ends cannot be kept fresh: mxheadless_cache_ttl is 0, so the package caches "
             "for ever");
        advise(doctor,
               "Set it above 0, or mxheadless_cache_enabled to 0 (No), and clear MODX's cache.");
    }
    check_values(doctor, &doctor->view.system, "the system settings");
    if (doctor->cli->config) {
        check_values(doctor, &doctor->cli->config->options, "$config_options");
        check_unseen(doctor);
    }
    check_logins(doctor);
    check_overrides(doctor, "context_setting", "context");
    check_overrides(doctor, "user_settings", "user");
}

static void check_events(doctor_t *doctor, const mxh_subscriber_t *subscriber)
{
    for (int i = 0; subscriber->events && i < subscriber->events->nelts; i++) {
        const char *stored = APR_ARRAY_IDX(subscriber->events, i, const char *);
        apr_array_header_t *names = apr_array_make(doctor->pool, 3, sizeof(const char *));
        const char *fault = mxh_event_names_add(names, mxh_span_trim(mxh_span(stored)));
        const char *exact = apr_array_pstrcat(doctor->pool, names, ',');

        if (fault || strcmp(exact, stored) != 0) {
            find(doctor, PROBLEM, "\"%s\" in %s can never match: %s", stored, subscriber->title,
                 fault ? fault : "PHP compares names exactly, and knows no patterns");
            advise(doctor, "Subscribe again with --events=%s, then unsubscribe " MXH_ID ".",
                   fault ? "NAMES" : exact, subscriber->id);
        }
    }
    if (!mxh_subscription_matches(subscriber->events, MXH_SITE_REFRESHED)) {
        find(doctor, WARNING,
             "Clear Cache and changed settings do not reach %s: it would miss " MXH_SITE_REFRESHED,
             subscriber->title);
        advise(doctor,
               "For a front end, subscribe again with --events='*', then unsubscribe " MXH_ID ".",
               subscriber->id);
    }
}

/* Returns whether a ping could be sent. */
static bool check_url(doctor_t *doctor, const mxh_subscriber_t *subscriber)
{
    mxh_vetting_t vetting = mxh_subscriber_vet(subscriber->url, &doctor->policy, doctor->pool);

    if (!vetting.fault) {
        return true;
    }
    find(doctor, PROBLEM, "Nothing reaches %s: %s", subscriber->title, vetting.fault);
    if (vetting.refused->nelts) {
        advise(doctor,
               "If the receiver is yours, give httpd \"MxHeadlessWebhookAllowNetworks %s\", and "
               "doctor the same with --allow-networks.",
               apr_array_pstrcat(doctor->pool, vetting.refused, ' '));
    }
    else {
        advise(doctor, "Give it a URL that works, with \"mxheadless edit " MXH_ID " --url=URL\".",
               subscriber->id);
    }
    return false;
}

static void check_extras(doctor_t *doctor, const mxh_subscriber_t *subscriber)
{
    if (subscriber->extras.is_stale) {
        find(doctor, WARNING,
             "The extra headers and former secret of %s are for another URL, and are not used",
             subscriber->title);
        advise(doctor, "Run \"mxheadless edit " MXH_ID "\" with --header or --no-headers.",
               subscriber->id);
    }
}

static void judge_ping(doctor_t *doctor, const mxh_delivery_t *ping)
{
    const mxh_subscriber_t *subscriber = ping->owner;

    if (ping->outcome == MXH_DELIVERED) {
        find(doctor, FINE, "The receiver of %s answers %d", subscriber->title, ping->status);
    }
    else if (ping->status / 100 == 3) {
        find(doctor, PROBLEM, "The receiver of %s answers %s", subscriber->title, ping->error);
        advise(doctor,
               "Redirects are not followed. Give it the final URL, with \"mxheadless edit " MXH_ID
               " --url=URL\".",
               subscriber->id);
    }
    else if (ping->status) {
        find(doctor, WARNING, "The receiver of %s answers %s", subscriber->title, ping->error);
        advise(doctor, "Check its secret and its log, unless it just rejects webhook.ping.");
    }
    else {
        find(doctor, PROBLEM, "No answer from %s: %s", subscriber->title, ping->error);
        advise(doctor, "Check the receiver, then try \"mxheadless ping " MXH_ID "\".",
               subscriber->id);
    }
}

static void check_subscriptions(doctor_t *doctor)
{
    const apr_array_header_t *subscribers = mxh_subscribers_active(doctor->cli);
    apr_array_header_t *pings = apr_array_make(doctor->pool, 4, sizeof(void *));

    if (!subscribers) {
        doctor->counts[PROBLEM]++;
        return;
    }
    find(doctor, FINE, "Active subscriptions: %d", subscribers->nelts);
    for (int i = 0; i < subscribers->nelts; i++) {
        mxh_subscriber_t *subscriber = &APR_ARRAY_IDX(subscribers, i, mxh_subscriber_t);

        check_events(doctor, subscriber);
        check_extras(doctor, subscriber);
        if (check_url(doctor, subscriber)) {
            mxh_delivery_t *ping = mxh_subscriber_make_ping(subscriber, doctor->pool);

            ping->owner = subscriber;
            APR_ARRAY_PUSH(pings, mxh_delivery_t *) = ping;
        }
    }
    mxh_subscribers_send((mxh_delivery_t **)pings->elts, pings->nelts, &doctor->policy);
    for (int i = 0; i < pings->nelts; i++) {
        judge_ping(doctor, APR_ARRAY_IDX(pings, i, mxh_delivery_t *));
        mxh_delivery_destroy(APR_ARRAY_IDX(pings, i, mxh_delivery_t *));
    }
}

/* Returns the ids of those that are paused. A site that has had no failure has no table to say so.
 */
static const apr_array_header_t *check_pauses(doctor_t *doctor)
{
    apr_array_header_t *ids = apr_array_make(doctor->pool, 0, sizeof(apr_int64_t));
    mxh_trouble_t trouble = {0};

    mxh_trouble_survey(&trouble, doctor->cli->db, 0, doctor->pool);
    for (int i = 0; i < trouble.run_count; i++) {
        const mxh_run_t *run = &trouble.runs[i];

        if (run->turn_on) {
            find(doctor, WARNING, "Subscription " MXH_ID " is paused; failures in a row: " MXH_ID,
                 run->subscription, run->failures);
            advise(doctor, "Its rows go by themselves once its receiver takes one.");
            APR_ARRAY_PUSH(ids, apr_int64_t) = run->subscription;
        }
    }
    mxh_trouble_destroy(&trouble);
    return ids;
}

static void check_backlog(doctor_t *doctor)
{
    apr_int64_t overdue = mxh_filter_count(
        doctor->cli, &(mxh_filter_t){.status = "pending",
                                     .due_before = mxh_clock_unix() - STALL_SECONDS,
                                     .other_than_subscriptions = check_pauses(doctor)});
    apr_int64_t failed = mxh_filter_count(doctor->cli, &(mxh_filter_t){.status = "failed"});

    if (overdue < 0 || failed < 0) {
        doctor->counts[PROBLEM]++;
        return;
    }
    if (overdue) {
        find(doctor, PROBLEM, "The backlog is stalled: %s due for over %d s",
             mxh_output_deliveries(overdue, doctor->pool), STALL_SECONDS);
        advise(doctor, "httpd sends for a site that is On, not Shadow, and has its database: see "
                       "the error log.");
    }
    else {
        find(doctor, FINE, "No delivery is overdue");
    }
    if (failed) {
        find(doctor, WARNING, "%s failed for good", mxh_output_deliveries(failed, doctor->pool));
        advise(doctor, "\"mxheadless deliveries --status=failed\" says why, and \"mxheadless "
                       "replay --failed\" tries again.");
    }
}

static void check_module(doctor_t *doctor)
{
    mxh_probe_t probe = mxh_probe_site(doctor->cli, &doctor->view, &doctor->policy);
    mxh_probe_fault_t fault = mxh_probe_judge(&probe, doctor->pool);
    const char *api = probe.api;

    if (fault.what) {
        find(doctor, PROBLEM, "%s", fault.what);
        advise(doctor, "%s", fault.remedy);
    }
    else if (mxh_probe_says(&probe, MXH_PROBE_UNTRUSTED_PROXY)) {
        find(doctor, PROBLEM, "All visitors share one rate limit: the proxy at %s is not trusted",
             api);
        advise(doctor, "Name it in MxHeadlessTrustedProxies.");
    }
    else if (!mxh_probe_says(&probe, MXH_PROBE_COUNTED)) {
        find(doctor, WARNING, "The module answers at %s, but did not count this request", api);
        advise(doctor, "Check MxHeadlessRateLimit and MxHeadlessRateLimitExempt.");
    }
    else {
        find(doctor, FINE, "The module answers at %s, with a limit of %s", api, probe.limit);
    }
}

static bool run(mxh_cli_t *cli)
{
    doctor_t doctor = {.cli = cli,
                       .pool = cli->pool,
                       .policy = mxh_policy_from_settings(&cli->settings),
                       .view.effective = mxh_settings_defaults};

    if (!mxh_probe_check_url_flag(cli) || !mxh_cli_site_prepare(cli)) {
        return false;
    }
    if (check_connection(&doctor) && check_tables(&doctor)) {
        check_rights(&doctor);
        check_settings(&doctor);
        check_subscriptions(&doctor);
        check_backlog(&doctor);
    }
    if (cli->flags[MXH_FLAG_URL]) {
        check_module(&doctor);
    }
    printf("\nProblems: %d. Warnings: %d.\n", doctor.counts[PROBLEM], doctor.counts[WARNING]);
    return !doctor.counts[PROBLEM];
}

const mxh_command_t mxh_command_doctor = {
    .name = "doctor",
    .synopsis = "[FLAG]...",
    .summary = "Check a site, and say how to mend what is wrong",
    .details = "It sends each active subscription one test event, as ping does. With --url, the\n"
               "site's own address, it also checks that the module answers there.",
    .flags = MXH_FLAG(URL) | MXH_SENDING_FLAGS | MXH_SITE_FLAGS,
    .run = run,
};
