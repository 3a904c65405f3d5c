/* Whatever comes from the site may have been written by a tenant, and is printed for an
 * administrator to load. So it is quoted, or stays inside a comment, or is refused. */
#include "cli/config_file.h"
#include "cli/output.h"
#include "cli/probe.h"
#include "cli/subscriber.h"
#include "db/parameters.h"

#define BARE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/*"
#define COMMENT_WIDTH 84
#define INDENT 4
#define PROXY_PATIENCE_MS 3000

typedef struct {
    mxh_cli_t *cli;
    apr_pool_t *pool;
    const mxh_modx_config_t *config;
    mxh_view_t view;
    bool is_htaccess;
    int depth;                 /* of the sections that are open */
    apr_array_header_t *lines; /* held back, so that a failure prints no half of a section */
    bool has_failed;
} draft_t;

static void add_line(draft_t *draft, const char *lead, const char *text)
{
    APR_ARRAY_PUSH(draft->lines, const char *) =
        *lead || *text ? apr_psprintf(draft->pool, "%*s%s%s", INDENT * draft->depth, "", lead, text)
                       : "";
}

/* A paragraph of comment, after an empty line. */
static MXH_PRINTF(2, 3) void add_comment(draft_t *draft, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = apr_pvsprintf(draft->pool, format, arguments);
    va_end(arguments);

    /* A backslash at a line's end would draw the next line into the comment. */
    for (char *c = text; (c = strchr(c, '\\'));) {
        *c = '/';
    }
    add_line(draft, "", "");
    for (const char *rest = mxh_output_clean(mxh_span(text), draft->pool); *rest;) {
        apr_size_t size = strcspn(rest, " ");

        while (rest[size] && size + 1 + strcspn(rest + size + 1, " ") <= COMMENT_WIDTH) {
            size += 1 + strcspn(rest + size + 1, " ");
        }
        add_line(draft, "# ", apr_pstrmemdup(draft->pool, rest, size));
        rest += size + strspn(rest + size, " ");
    }
}

/* httpd has no escape for a control character, nor for the ${ that starts a variable. */
static bool is_quotable(const char *text, apr_pool_t *pool)
{
    return !strstr(text, "${") && mxh_output_is_clean(text, pool);
}

/* In double quotes, with each of `special` written as a backslash and its twin in `letters`. */
static const char *enquote(const char *text, const char *special, const char *letters,
                           apr_pool_t *pool)
{
    char *quoted = apr_pcalloc(pool, 2 * strlen(text) + 3), *end = quoted;

    *end++ = '"';
    for (; *text; text++) {
        const char *found = strchr(special, *text);

        if (found) {
            *end++ = '\\';
        }
        *end++ = *(found ? &letters[found - special] : text);
    }
    *end = '"';
    return quoted;
}

static const char *quote(draft_t *draft, const char *text, const char *what)
{
    if (!is_quotable(text, draft->pool)) {
        draft->has_failed = !mxh_cli_fail(
            draft->cli, "%s holds ${ or a control character, which httpd's configuration cannot",
            what);
    }
    return enquote(text, "\\\"", "\\\"", draft->pool);
}

static const char *quote_if_needed(draft_t *draft, const char *text, const char *what)
{
    return *text && !text[strspn(text, BARE_CHARACTERS)] ? text : quote(draft, text, what);
}

static const char *format_setting(draft_t *draft, const mxh_settings_t *settings,
                                  mxh_setting_id_t id)
{
    const mxh_setting_t *setting = &mxh_setting_table[id];
    const char *value = mxh_settings_format(settings, id, draft->pool);

    /* MODX's window of 0 never limits, and no directive takes it. */
    if (id == MXH_RATE_WINDOW && !mxh_number(settings, id)) {
        return "MxHeadlessRateLimit Off";
    }
    if (setting->type != MXH_TYPE_NETWORKS || !*value) {
        value = quote_if_needed(draft, value, setting->directive);
    }
    return apr_pstrcat(draft->pool, setting->directive, " ", value, NULL);
}

static void add_settings(draft_t *draft, const mxh_settings_t *settings, apr_uint64_t which)
{
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (which & MXH_BIT(id)) {
            add_line(draft, "", format_setting(draft, settings, id));
        }
    }
}

static void add_database(draft_t *draft)
{
    const mxh_modx_config_t *config = draft->config;

    add_line(draft, "MxHeadlessDatabase ",
             apr_pstrcat(draft->pool, config->driver, " ",
                         quote(draft, config->parameters, "the database's login"), NULL));
}

static void add_login(draft_t *draft)
{
    if (draft->config->is_sqlite) {
        draft->has_failed = !mxh_cli_fail(draft->cli, ".htaccess cannot name a SQLite database");
        return;
    }
    const apr_table_t *login = mxh_parameters_read(draft->config->parameters, draft->pool);
    add_line(
        draft, "MxHeadlessDatabaseLogin ",
        apr_psprintf(draft->pool, "%s %s %s",
                     quote_if_needed(draft, apr_table_get(login, "dbname"), "the database's name"),
                     quote_if_needed(draft, apr_table_get(login, "user"), "the database's user"),
                     quote(draft, apr_table_get(login, "pass"), "the password")));
}

static void add_unseen(draft_t *draft, apr_uint64_t unseen)
{
    if (unseen) {
        add_comment(draft, "From $config_options or the package's defaults, which the module "
                           "cannot read for this site. Keep these lines in step with that file.");
        add_settings(draft, &draft->view.effective, unseen);
    }
}

/* The login itself, and with it whatever else the module would have read in the site's files. */
static void add_explicit_database(draft_t *draft)
{
    (draft->is_htaccess ? add_login : add_database)(draft);
    add_settings(draft, &draft->cli->settings, MXH_BIT(MXH_TABLE_PREFIX));
    add_unseen(draft, mxh_cli_site_unseen(draft->cli, &draft->view, NULL)
                          | (MXH_QUERY_LIMITS & ~draft->view.system.settings.given));
}

static void add_modx_database(draft_t *draft)
{
    mxh_modx_t options;
    const char *fault = mxh_modx_config_read_as_text(draft->config, &options, draft->pool);

    if (fault) {
        mxh_cli_warn("\"MxHeadlessDatabase modx\" would not work here: %s", fault);
        draft->has_failed = !mxh_cli_fail(
            draft->cli, "--with-password prints the login itself: keep that from other users");
        return;
    }
    add_line(draft, "", "MxHeadlessDatabase modx");
    add_unseen(draft, mxh_cli_site_unseen(draft->cli, &draft->view, &options.settings));
}

static bool has_proxy(const mxh_probe_t *probe)
{
    return mxh_probe_says(probe, MXH_PROBE_UNTRUSTED_PROXY) || *probe->via
           || (*probe->server && !strstr(probe->server, "Apache"));
}

static const char *add_word(const char *list, const char *word, apr_pool_t *pool)
{
    return mxh_list_has(mxh_span(list), mxh_span(word))
               ? list
               : apr_pstrcat(pool, list, *list ? " " : "", word, NULL);
}

static void add_proxy(draft_t *draft)
{
    mxh_policy_t policy = mxh_policy_from_settings(&mxh_settings_defaults);

    policy.timeout_ms = PROXY_PATIENCE_MS;

    mxh_probe_t probe = mxh_probe_site(draft->cli, &draft->view, &policy);
    if (!probe.status) {
        mxh_cli_warn("cannot look for a proxy in front of httpd: %s. Give --url the site's address",
                     probe.api ? probe.error : "MODX does not name its host");
        return;
    }
    if (!has_proxy(&probe)) {
        return;
    }
    /* The directive takes the place of MODX's setting, and so must hold that list too. */
    const char *proxies =
        mxh_settings_format(&draft->view.effective, MXH_TRUSTED_PROXIES, draft->pool);
    proxies = mxh_networks(&draft->view.effective, MXH_TRUSTED_PROXIES).count ? proxies : "";
    proxies = add_word(add_word(proxies, "127.0.0.1", draft->pool), "::1", draft->pool);
    if (probe.is_this_machine) {
        add_comment(draft, "A proxy on this machine stands in front of httpd. It must send "
                           "X-Forwarded-For. Without this line all visitors share one limit.");
        proxies = add_word(proxies, probe.address, draft->pool);
    }
    else {
        add_comment(draft,
                    "A proxy answers for the site at %s. Until this line names each proxy's own "
                    "address, all visitors behind it share one limit.",
                    probe.address);
    }
    add_line(draft, probe.is_this_machine ? "" : "# ",
             apr_pstrcat(draft->pool, "MxHeadlessTrustedProxies ", proxies, NULL));
}

static void add_networks(draft_t *draft)
{
    const apr_array_header_t *subscribers = mxh_cli_subscribers(draft->cli);
    mxh_policy_t policy = mxh_policy_from_settings(&mxh_settings_defaults);
    apr_array_header_t *titles = apr_array_make(draft->pool, 4, sizeof(const char *));
    const char *networks = "";

    draft->has_failed |= !subscribers;
    for (int i = 0; subscribers && i < subscribers->nelts; i++) {
        const mxh_subscriber_t *subscriber = &APR_ARRAY_IDX(subscribers, i, mxh_subscriber_t);
        mxh_vetting_t vetting = mxh_subscriber_vet(subscriber->url, &policy, draft->pool);

        if (vetting.refused->nelts) {
            APR_ARRAY_PUSH(titles, const char *) =
                apr_pstrcat(draft->pool, " ", subscriber->title, " at ",
                            apr_array_pstrcat(draft->pool, vetting.refused, ' '), NULL);
        }
        else if (vetting.fault) {
            mxh_cli_warn("warning: %s: %s", subscriber->title, vetting.fault);
        }
        for (int j = 0; j < vetting.refused->nelts; j++) {
            networks =
                add_word(networks, APR_ARRAY_IDX(vetting.refused, j, const char *), draft->pool);
        }
    }
    if (*networks) {
        add_comment(draft, "Private receivers:%s. %s", apr_array_pstrcat(draft->pool, titles, ';'),
                    draft->is_htaccess
                        ? "Only the server's administrator can allow them. Ask for this line:"
                        : "Check them: this lets the site post to any port of these addresses.");
        add_line(draft, draft->is_htaccess ? "# " : "",
                 apr_pstrcat(draft->pool, "MxHeadlessWebhookAllowNetworks ", networks, NULL));
    }
}

static void add_directives(draft_t *draft)
{
    const char *const *flags = draft->cli->flags;

    add_line(draft, "MxHeadless ", flags[MXH_FLAG_SHADOW] ? "Shadow" : "On");
    (flags[MXH_FLAG_WITH_PASSWORD] || draft->config->is_sqlite ? add_explicit_database
                                                               : add_modx_database)(draft);
    add_comment(draft, "Answers repeated reads from memory, once \"mxheadless adopt\" has switched "
                       "the package's own cache off.");
    add_line(draft, "", "MxHeadlessCache On");

    /* Where only FileInfo is allowed, the line would make every page a 500. */
    add_comment(draft, "Lets PHP see the Authorization header.%s",
                draft->is_htaccess
                    ? " It needs AllowOverride AuthConfig: remove the # if your host allows "
                      "that, or ask them to set it."
                    : "");
    add_line(draft, draft->is_htaccess ? "# " : "", "CGIPassAuth On");
    add_comment(draft,
                "Every change to the content becomes a webhook, however it was made. Give each "
                "front end all of them: mxheadless subscribe --events='*' --name=NAME --url=URL");
    add_line(draft, "", "MxHeadlessManagerEvents On");
    if (!draft->has_failed) {
        add_proxy(draft);
        add_networks(draft);
    }
}

/* <Directory> reads these three as wildcards, unless they stand in brackets. */
static const char *without_wildcards(const char *path, apr_pool_t *pool)
{
    const char *literal = "";

    for (; *path; path++) {
        literal = apr_psprintf(pool, strchr("*?[", *path) ? "%s[%c]" : "%s%c", literal, *path);
    }
    return literal;
}

static void open_section(draft_t *draft, const char *name, const char *argument)
{
    add_line(draft, "<", apr_pstrcat(draft->pool, name, " ", argument, ">", NULL));
    draft->depth++;
}

static void close_section(draft_t *draft, const char *name)
{
    draft->depth--;
    add_line(draft, "</", apr_pstrcat(draft->pool, name, ">", NULL));
}

static void add_all(draft_t *draft)
{
    const char *root = without_wildcards(draft->config->files.root, draft->pool);

    add_comment(draft, "%s%s",
                draft->is_htaccess
                    ? "For the site's .htaccess. The server must have "
                      "MxHeadlessTenantDatabaseServer and AllowOverride FileInfo."
                    : "For the site's <VirtualHost>, or the server's configuration. The path must "
                      "be the one that DocumentRoot leads to, spelled the same way.",
                draft->cli->flags[MXH_FLAG_WITH_PASSWORD]
                    ? " Keep the file from other users: it holds the database password."
                    : "");
    open_section(draft, "IfModule", "mod_mxheadless.c");
    if (draft->is_htaccess) {
        add_directives(draft);
    }
    else {
        open_section(draft, "Directory", quote(draft, root, "the site's path"));
        add_directives(draft);
        close_section(draft, "Directory");
    }
    close_section(draft, "IfModule");
}

static bool run(mxh_cli_t *cli)
{
    draft_t draft = {
        .cli = cli,
        .pool = cli->pool,
        .is_htaccess = cli->flags[MXH_FLAG_HTACCESS],
        .lines = apr_array_make(cli->pool, 32, sizeof(const char *)),
    };

    if (!mxh_probe_check_url_flag(cli) || !mxh_cli_site_open(cli)) {
        return false;
    }
    if (!mxh_cli_site_read_settings(cli, &draft.view)) {
        return mxh_cli_fail_db(cli);
    }
    draft.config = cli->config;
    add_all(&draft);
    /* The first line is the empty one before the first comment. */
    for (int i = 1; !draft.has_failed && i < draft.lines->nelts; i++) {
        puts(APR_ARRAY_IDX(draft.lines, i, const char *));
    }
    return !draft.has_failed;
}

const mxh_command_t mxh_command_init = {
    .name = "init",
    .synopsis = "[FLAG]...",
    .summary = "Print the httpd configuration for a MODX site",
    .details =
        "It changes nothing. It requests the site's own address, or --url, to see whether a\n"
        "proxy stands in front of httpd.",
    .flags = MXH_FLAG(HTACCESS) | MXH_FLAG(SHADOW) | MXH_FLAG(WITH_PASSWORD) | MXH_FLAG(URL)
             | MXH_FLAG(MODX),
    .run = run,
};
