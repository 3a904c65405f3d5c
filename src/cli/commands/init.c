/* Whatever comes from the site may have been written by a tenant, and is printed for an
 * administrator to load. So it is quoted, or stays inside a comment, or is refused. */
#include "cli/config_file.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"
#include "db/parameters.h"

#define BARE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/*"
#define COMMENT_WIDTH 84

typedef struct {
    mxh_cli_t *cli;
    apr_pool_t *pool;
    const mxh_modx_config_t *config;
    mxh_view_t view;
    bool is_htaccess;
    const char *indent;
    apr_array_header_t *lines; /* held back, so that a failure prints no half of a section */
    bool has_failed;
} draft_t;

static void add_line(draft_t *draft, const char *lead, const char *text)
{
    APR_ARRAY_PUSH(draft->lines, const char *) =
        *lead || *text ? apr_pstrcat(draft->pool, draft->indent, lead, text, NULL) : "";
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

static void add_settings(draft_t *draft, const char *lead, const mxh_settings_t *settings,
                         apr_uint64_t which)
{
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (which & MXH_BIT(id)) {
            add_line(draft, lead, format_setting(draft, settings, id));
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

static void add_limits(draft_t *draft)
{
    const mxh_view_t *view = &draft->view;
    apr_uint64_t followed = view->system.settings.given & MXH_QUERY_LIMITS;
    apr_uint64_t others = 0;

    if (followed != MXH_QUERY_LIMITS) {
        add_comment(draft, "Query limits, from $config_options or the package's defaults. The "
                           "module cannot see that file: keep these lines in step with it.");
        add_settings(draft, "", &view->effective, MXH_QUERY_LIMITS & ~followed);
    }
    if (followed) {
        add_comment(draft, "These are system settings, which the module follows as they change. "
                           "A directive would freeze them: remove the # only if you want that.");
        add_settings(draft, "# ", &view->effective, followed);
    }
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        others |= mxh_setting_table[id].directive ? MXH_BIT(id) : 0;
    }
    others &= view->unseen.given & ~MXH_QUERY_LIMITS;
    if (others) {
        add_comment(draft, "Other settings that depend on $config_options.");
        add_settings(draft, "", &view->unseen, others);
    }
}

static void add_networks(draft_t *draft)
{
    const apr_array_header_t *subscribers = mxh_subscribers_active(draft->cli);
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
            const char *address = APR_ARRAY_IDX(vetting.refused, j, const char *);

            if (!mxh_list_has(mxh_span(networks), mxh_span(address))) {
                networks = apr_pstrcat(draft->pool, networks, " ", address, NULL);
            }
        }
    }
    if (*networks) {
        add_comment(draft, "Private receivers:%s. %s", apr_array_pstrcat(draft->pool, titles, ';'),
                    draft->is_htaccess
                        ? "Only the server's administrator can allow them. Ask for this line:"
                        : "Check them: this lets the site post to any port of these addresses.");
        add_line(draft, draft->is_htaccess ? "# " : "",
                 apr_pstrcat(draft->pool, "MxHeadlessWebhookAllowNetworks", networks, NULL));
    }
}

static void add_directives(draft_t *draft)
{
    add_line(draft, "", "MxHeadless On");
    (draft->is_htaccess ? add_login : add_database)(draft);
    add_settings(draft, "", &draft->cli->settings, MXH_BIT(MXH_TABLE_PREFIX));

    /* Where only FileInfo is allowed, the line would make every page a 500. */
    add_comment(draft, "Lets PHP see the Authorization header.%s",
                draft->is_htaccess
                    ? " It needs AllowOverride AuthConfig: remove the # if your host allows "
                      "that, or ask them to set it."
                    : "");
    add_line(draft, draft->is_htaccess ? "# " : "", "CGIPassAuth On");
    add_limits(draft);
    add_comment(draft,
                "Every change to the content becomes a webhook, however it was made. Give each "
                "front end all of them: mxheadless subscribe --events='*' --name=NAME --url=URL");
    add_line(draft, "", "MxHeadlessManagerEvents On");
    add_networks(draft);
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

static void add_section(draft_t *draft)
{
    const char *root = without_wildcards(draft->config->files.root, draft->pool);

    add_comment(draft, "For the site's <VirtualHost>, or the server's configuration. The path "
                       "must be the one that DocumentRoot leads to, spelled the same way. Keep "
                       "the file from other users: it holds the database password.");
    add_line(draft, "<Directory ",
             apr_pstrcat(draft->pool, quote(draft, root, "the site's path"), ">", NULL));
    draft->indent = "    ";
    add_directives(draft);
    draft->indent = "";
    add_line(draft, "</Directory>", "");
}

static bool run(mxh_cli_t *cli)
{
    draft_t draft = {
        .cli = cli,
        .pool = cli->pool,
        .is_htaccess = cli->flags[MXH_FLAG_HTACCESS],
        .indent = "",
        .lines = apr_array_make(cli->pool, 32, sizeof(const char *)),
    };

    if (!mxh_cli_site_open(cli)) {
        return false;
    }
    if (!mxh_cli_site_read_settings(cli, &draft.view)) {
        return mxh_cli_fail_db(cli);
    }
    draft.config = cli->config;
    if (draft.is_htaccess) {
        add_comment(&draft, "For the site's .htaccess. The server must have "
                            "MxHeadlessTenantDatabaseServer and AllowOverride FileInfo.");
        add_directives(&draft);
    }
    else {
        add_section(&draft);
    }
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
    .details = "It changes nothing. The output holds the site's database password.",
    .flags = MXH_FLAG(HTACCESS) | MXH_FLAG(MODX),
    .run = run,
};
