#include "httpd/config/directives.h"

#include <http_core.h>

#include <apr_strings.h>

#include "base/util.h"
#include "httpd/config/arguments.h"
#include "httpd/config/database_directives.h"

#define NOT_BELOW_DIRECTORY (NOT_IN_LOCATION | NOT_IN_FILES | NOT_IN_PROXY | NOT_IN_LIMIT)
#define OTHER_DIRECTIVES 3
#define DATABASE_SETTINGS                                                                          \
    (MXH_BIT(MXH_DATABASE) | MXH_BIT(MXH_DATABASE_LOGIN) | MXH_BIT(MXH_TABLE_PREFIX))

command_rec mxh_directives[MXH_SETTING_COUNT + OTHER_DIRECTIVES + 1];

/* A section's layer may be written to while its directives are being read. */
static mxh_settings_t *open_layer(const mxh_settings_t **layer, apr_pool_t *pool)
{
    if (!*layer) {
        *layer = apr_pcalloc(pool, sizeof(**layer));
    }
    return (mxh_settings_t *)*layer;
}

static const char *check_place(cmd_parms *cmd, mxh_setting_scope_t scope)
{
    const char *error =
        cmd->directive->parent ? ap_check_cmd_context(cmd, NOT_BELOW_DIRECTORY) : NULL;

    if (error) {
        return apr_pstrcat(cmd->pool, error,
                           ": it would miss the API's other entrances, such as api.php. Put it in "
                           "the <VirtualHost>, a <Directory> or .htaccess",
                           NULL);
    }
    /* AllowOverrideList could let any directive into .htaccess. */
    return scope == MXH_SCOPE_TENANT
               ? NULL
               : ap_check_cmd_context(cmd,
                                      scope == MXH_SCOPE_SERVER ? GLOBAL_ONLY : NOT_IN_HTACCESS);
}

static bool is_list(mxh_setting_id_t id)
{
    return mxh_setting_table[id].type >= MXH_TYPE_WORDS;
}

/* A list that is given twice in one section grows. */
static const char *set_value(cmd_parms *cmd, mxh_settings_t *layer, mxh_setting_id_t id,
                             const char *line)
{
    const char *text = mxh_arguments_join(cmd, line);

    if (!*line && is_list(id)) {
        return mxh_directive_takes(cmd, "a list, separated by spaces or commas");
    }
    if (is_list(id) && mxh_settings_has(layer, id)) {
        text = apr_pstrcat(cmd->pool, mxh_settings_format(layer, id, cmd->pool), " ", text, NULL);
    }
    return mxh_directive_takes(cmd, mxh_settings_parse(layer, id, text, cmd->pool));
}

/* The manual's URLs all begin with /api/v1, and so people copy that. */
static const char *set_prefix(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    const char *error = set_value(cmd, layer, MXH_PREFIX, line);
    const char *last = error ? NULL : strrchr(mxh_text(layer, MXH_PREFIX).data, '/');

    if (last && strcmp(last, "/v1") == 0) {
        const char *path = mxh_text(layer, MXH_PREFIX).data;

        layer->values[MXH_PREFIX].blob = mxh_blob_make(cmd->pool, path, (apr_size_t)(last - path));
    }
    return error;
}

static const char *set_ca_file(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    const char *path = ap_server_root_relative(cmd->pool, mxh_arguments_join(cmd, line));
    apr_finfo_t file;

    if (!path || apr_stat(&file, path, APR_FINFO_TYPE, cmd->temp_pool) != APR_SUCCESS
        || file.filetype != APR_REG) {
        return mxh_directive_takes(cmd, "the path of an existing file of PEM certificates");
    }
    return mxh_directive_takes(cmd,
                               mxh_settings_parse(layer, MXH_WEBHOOK_CA_FILE, path, cmd->pool));
}

static const char *set_state_directory(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    const char *path =
        *line ? ap_server_root_relative(cmd->pool, mxh_arguments_join(cmd, line)) : NULL;

    return mxh_directive_takes(
        cmd, !path || mxh_settings_parse(layer, MXH_STATE_DIRECTORY, path, cmd->pool)
                 ? "the path of a directory"
                 : NULL);
}

static const char *set_concurrency(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    mxh_words_t words = mxh_arguments_split(cmd, line);

    if (words.count > 2
        || mxh_settings_parse(layer, MXH_WEBHOOK_CONCURRENCY, words.items[0], cmd->pool)
        || (words.count == 2
            && mxh_settings_parse(layer, MXH_WEBHOOK_TOTAL, words.items[1], cmd->pool))) {
        return apr_psprintf(cmd->pool,
                            "%s takes the attempts at once for a subscription (1 to %d), and "
                            "optionally for the whole server (1 to %d)",
                            cmd->cmd->name, (int)mxh_setting_table[MXH_WEBHOOK_CONCURRENCY].max,
                            (int)mxh_setting_table[MXH_WEBHOOK_TOTAL].max);
    }
    int total = (int)mxh_number(layer, MXH_WEBHOOK_TOTAL);
    if (total && (!mxh_needs.total_concurrency || total < mxh_needs.total_concurrency)) {
        mxh_needs.total_concurrency = total;
    }
    return NULL;
}

static const char *set_memcached(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    const char *error = set_value(cmd, layer, MXH_MEMCACHED, line);

    if (!error) {
        APR_ARRAY_PUSH(mxh_needs.memcached, const mxh_blob_t *) = layer->values[MXH_MEMCACHED].blob;
    }
    return error;
}

static const char *set_in_layer(cmd_parms *cmd, mxh_settings_t *layer, mxh_setting_id_t id,
                                const char *line)
{
    switch (id) {
    case MXH_DATABASE:
        return mxh_set_database(cmd, layer, line);
    case MXH_TENANT_SERVER:
        return mxh_set_tenant_server(cmd, layer, line);
    case MXH_DATABASE_LOGIN:
        return mxh_set_login(cmd, layer, line);
    case MXH_TABLE_PREFIX:
        return mxh_set_table_prefix(cmd, layer, line);
    case MXH_PREFIX:
        return set_prefix(cmd, layer, line);
    case MXH_WEBHOOK_CA_FILE:
        return set_ca_file(cmd, layer, line);
    case MXH_STATE_DIRECTORY:
        return set_state_directory(cmd, layer, line);
    case MXH_WEBHOOK_CONCURRENCY:
        return set_concurrency(cmd, layer, line);
    case MXH_MEMCACHED:
        return set_memcached(cmd, layer, line);
    default:
        return set_value(cmd, layer, id, line);
    }
}

static bool is_plain_directory(const char *path)
{
    return path && *path == '/' && !strpbrk(path, "*?[($");
}

/* What it means that the directive stands in this very section. */
static void note_place(const cmd_parms *cmd, mxh_config_t *config, mxh_setting_id_t id)
{
    if (MXH_BIT(id) & DATABASE_SETTINGS) {
        config->database_directory = config->folder;
    }
    if (id == MXH_MODE && mxh_layers_value(&config->layers, id).number != MXH_OFF) {
        config->mode_directory = config->folder;
    }
    if (mxh_in_htaccess(cmd) && (id == MXH_DATABASE || id == MXH_DATABASE_LOGIN)) {
        config->login_file = mxh_login_file_note(cmd);
    }
}

/* An error would fail every page under the file. So it is kept, for the API's requests alone. */
static void note_mistake(const cmd_parms *cmd, mxh_config_t *config, mxh_settings_t *layer,
                         const char *error)
{
    const mxh_mistake_t mistake = {cmd->directive->filename, cmd->directive->line_num, error};

    if (!config->mistake) {
        config->mistake = apr_pmemdup(cmd->pool, &mistake, sizeof(mistake));
    }
    /* It must not be left to choose tables under the login of a file above. */
    if (!mxh_settings_has(layer, MXH_DATABASE_LOGIN)) {
        layer->given &= ~MXH_BIT(MXH_TABLE_PREFIX);
    }
}

static const char *set_setting(cmd_parms *cmd, void *section, const char *line)
{
    const mxh_setting_t *setting = cmd->info;
    mxh_setting_id_t id = (mxh_setting_id_t)(setting - mxh_setting_table);
    mxh_config_t *config = section;
    const char *error = check_place(cmd, setting->scope);

    if (error) {
        return error;
    }
    mxh_settings_t *layer = open_layer(
        mxh_in_htaccess(cmd) ? &config->layers.tenant : &config->layers.admin, cmd->pool);
    if (!config->folder && (mxh_in_htaccess(cmd) || is_plain_directory(cmd->path))) {
        config->folder = apr_pstrdup(cmd->pool, cmd->path);
    }
    /* A password may begin with '#'. */
    error = set_in_layer(cmd, layer, id,
                         mxh_arguments_cut_comment(cmd, line, id == MXH_DATABASE_LOGIN ? 3 : 0));
    if (!error) {
        note_place(cmd, config, id);
    }
    /* A .htaccess is always merged before it is used. */
    if (!mxh_in_htaccess(cmd)) {
        mxh_config_refresh(config);
        return error;
    }
    config->htaccess = cmd->directive->filename;
    if (error) {
        note_mistake(cmd, config, layer, error);
    }
    return NULL;
}

static const char *list_ceilings(apr_pool_t *pool)
{
    apr_array_header_t *names = apr_array_make(pool, 16, sizeof(const char *));

    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (mxh_setting_table[id].directive && mxh_setting_takes_ceiling(id)) {
            APR_ARRAY_PUSH(names, const char *) = mxh_setting_table[id].directive;
        }
    }
    return apr_array_pstrcat(pool, names, ' ');
}

static const char *set_ceiling(cmd_parms *cmd, void *section, const char *line)
{
    mxh_config_t *config = section;
    const char *error = check_place(cmd, MXH_SCOPE_ADMIN);
    const char *name = ap_getword_conf(cmd->pool, &line);
    mxh_setting_id_t id = mxh_setting_find(name);

    if (error) {
        return error;
    }
    if (id == MXH_SETTING_COUNT && *name) {
        id = mxh_setting_find(apr_pstrcat(cmd->pool, "MxHeadless", name, NULL));
    }
    if (id == MXH_SETTING_COUNT || !mxh_setting_takes_ceiling(id)) {
        return mxh_directive_takes(
            cmd, apr_pstrcat(cmd->pool, "a directive and its largest value, for one of: ",
                             list_ceilings(cmd->pool), NULL));
    }
    mxh_settings_t *ceiling = open_layer(&config->layers.ceiling, cmd->pool);
    error = set_value(cmd, ceiling, id, mxh_arguments_cut_comment(cmd, line, 0));
    if (!error && id == MXH_RATE_MAX && mxh_number(ceiling, id) < 1) {
        error = mxh_directive_takes(
            cmd, "at least 1 for MxHeadlessRateLimitMax: leave it out for no ceiling");
    }
    mxh_config_refresh(config);
    return error;
}

static const char *open_page(cmd_parms *cmd, mxh_config_t *config, mxh_page_t **page)
{
    const ap_directive_t *parent = cmd->directive->parent;

    *page = apr_pcalloc(cmd->pool, sizeof(**page));
    config->page = *page;
    if (!parent || ap_cstr_casecmpn(parent->directive, "<Location", 9) != 0
        || mxh_in_htaccess(cmd)) {
        return mxh_directive_explain(
            cmd, "it belongs directly in a <Location> of the server's configuration");
    }
    return NULL;
}

static const char *set_status(cmd_parms *cmd, void *section, int on)
{
    static const char *const rules[] = {"Require", "<RequireAll", "<RequireAny"};
    mxh_page_t *page;
    const char *error = open_page(cmd, section, &page);

    page->kind = on ? MXH_PAGE_STATUS : MXH_PAGE_NONE;
    for (apr_size_t i = 0; !error && i < MXH_COUNT(rules); i++) {
        page->has_own_require |=
            mxh_directive_is_ahead(cmd->directive->parent->first_child, rules[i]);
    }
    return error;
}

static const char *set_catcher(cmd_parms *cmd, void *section, const char *line)
{
    mxh_words_t words = mxh_arguments_split(cmd, mxh_arguments_cut_comment(cmd, line, 0));
    mxh_page_t *page;
    const char *error = open_page(cmd, section, &page);

    page->kind = MXH_PAGE_CATCHER;
    page->directory = ap_server_root_relative(cmd->pool, words.items[0]);
    page->secret = words.count > 1 ? words.items[1] : NULL;
    return error || (page->directory && (words.count == 1 || words.count == 2))
               ? error
               : mxh_directive_takes(cmd, "a directory, and optionally a secret");
}

/* httpd reads a module's directives before it calls any of its functions. */
__attribute__((constructor)) static void list_directives(void)
{
    const int admin = RSRC_CONF | ACCESS_CONF;
    const command_rec others[OTHER_DIRECTIVES] = {
        AP_INIT_RAW_ARGS("MxHeadlessCeiling", set_ceiling, NULL, admin,
                         "A directive, and the most that a tenant's value for it can reach"),
        AP_INIT_FLAG("MxHeadlessStatus", set_status, NULL, admin,
                     "On to serve the status page at this location"),
        AP_INIT_RAW_ARGS("MxHeadlessCatcher", set_catcher, NULL, admin,
                         "A directory for latest.json, and optionally the secret to check"),
    };
    command_rec *next = mxh_directives;

    for (const mxh_setting_t *setting = mxh_setting_table;
         setting < mxh_setting_table + MXH_SETTING_COUNT; setting++) {
        if (setting->directive) {
            *next++ = (command_rec)AP_INIT_RAW_ARGS(
                setting->directive, set_setting, (void *)setting,
                setting->scope == MXH_SCOPE_TENANT ? OR_FILEINFO : admin, setting->help);
        }
    }
    memcpy(next, others, sizeof(others));
}
