#include "httpd/config/database_directives.h"

#include "db/session.h"
#include "httpd/config/arguments.h"

/* Quotes inside them are their own. */
static const char *parameters_of(const cmd_parms *cmd, const char *line)
{
    return *line == '"' || *line == '\'' ? mxh_arguments_join(cmd, line) : line;
}

static const char *check_server_is_named(const cmd_parms *cmd)
{
    const mxh_config_t *host =
        ap_get_module_config(cmd->server->lookup_defaults, &mxheadless_module);

    return mxh_settings_has(host->layers.admin, MXH_TENANT_SERVER)
                   || mxh_settings_has(
                       mxh_config_for_directory(cmd->server, cmd->path, cmd->pool)->layers.admin,
                       MXH_TENANT_SERVER)
               ? NULL
               : "the server's administrator must first name a server with "
                 "MxHeadlessTenantDatabaseServer";
}

static const char *set_tenants_database(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    if (ap_cstr_casecmp(mxh_arguments_join(cmd, line), "modx") != 0) {
        return mxh_directive_takes(cmd, "the word modx alone in .htaccess. A login of your own "
                                        "goes in MxHeadlessDatabaseLogin");
    }
    const char *fault = check_server_is_named(cmd);
    return mxh_directive_explain(cmd, fault ? fault
                                            : mxh_database_set_files(layer, true, "", cmd->pool));
}

static const char *set_files(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    mxh_words_t words = mxh_arguments_split(cmd, line);
    const char *directory = words.count ? ap_server_root_relative(cmd->pool, words.items[0]) : "";

    mxh_needs.reads_files = true;
    return words.count > 1 || !directory
               ? "modx may be followed by one directory, that of config.core.php"
               : mxh_database_set_files(layer, false, directory, cmd->pool);
}

const char *mxh_set_database(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    if (mxh_in_htaccess(cmd)) {
        return set_tenants_database(cmd, layer, line);
    }
    const char *driver = ap_getword_conf(cmd->pool, &line), *parameters = parameters_of(cmd, line);
    bool is_sqlite = ap_cstr_casecmp(driver, "sqlite3") == 0;
    bool is_modx = ap_cstr_casecmp(driver, "modx") == 0;

    if (!is_modx && (!*parameters || (!is_sqlite && ap_cstr_casecmp(driver, "mysql") != 0))) {
        return mxh_directive_takes(cmd, "modx, for the login in the site's own files; or mysql or "
                                        "sqlite3 and parameters, such as mysql \"host=localhost "
                                        "dbname=modx user=modx pass=secret\"");
    }
    if (is_sqlite && !(parameters = ap_server_root_relative(cmd->pool, parameters))) {
        return mxh_directive_takes(cmd, "the path of an SQLite file");
    }
    const char *fault = is_modx ? set_files(cmd, layer, line)
                                : mxh_database_set(layer, driver, parameters, cmd->pool);
    mxh_needs.has_database = true;
    return mxh_directive_explain(cmd, fault ? fault : mxh_db_load_driver(is_sqlite, cmd->pool));
}

const char *mxh_set_tenant_server(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    const char *fault = mxh_database_set_server(layer, parameters_of(cmd, line), cmd->pool);

    mxh_needs.has_database = mxh_needs.has_tenant_server = mxh_needs.reads_files = true;
    return mxh_directive_explain(cmd, fault ? fault : mxh_db_load_driver(false, cmd->pool));
}

const char *mxh_set_login(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    mxh_words_t words = mxh_arguments_split(cmd, line);
    const char *fault = mxh_in_htaccess(cmd) ? check_server_is_named(cmd) : NULL;

    if (words.count != 3) {
        return mxh_directive_takes(cmd, "a database, a user and a password. Put one that holds a "
                                        "space in quotes");
    }
    return mxh_directive_explain(cmd, fault ? fault
                                            : mxh_database_set_login(layer, words.items[0],
                                                                     words.items[1], words.items[2],
                                                                     cmd->pool));
}

/* In another's database, another prefix could be another site. */
const char *mxh_set_table_prefix(cmd_parms *cmd, mxh_settings_t *layer, const char *line)
{
    if (mxh_in_htaccess(cmd) && !mxh_settings_has(layer, MXH_DATABASE_LOGIN)
        && !mxh_directive_is_ahead(cmd->directive, mxh_setting_table[MXH_DATABASE_LOGIN].directive)
        && !mxh_directive_is_ahead(cmd->directive, mxh_setting_table[MXH_DATABASE].directive)) {
        return mxh_directive_explain(
            cmd, "in .htaccess it needs MxHeadlessDatabaseLogin in the same file");
    }
    return mxh_directive_takes(cmd,
                               *line ? mxh_settings_parse(layer, MXH_TABLE_PREFIX,
                                                          mxh_arguments_join(cmd, line), cmd->pool)
                                     : "a prefix such as modx_, or \"\" for none");
}
