#include "cli/config_file.h"

#include <apr_cstr.h>

#include "cli/output.h"

#define USUAL_PORT "3306"

static const char *dsn_value(const char *dsn, const char *name, const char *fallback,
                             apr_pool_t *pool)
{
    const apr_array_header_t *items = apr_cstr_split(dsn, ";", true, pool);

    for (int i = 0; i < items->nelts; i++) {
        const char *rest = apr_cstr_skip_prefix(APR_ARRAY_IDX(items, i, const char *), name);

        fallback = rest && *rest == '=' && rest[1] ? rest + 1 : fallback;
    }
    return fallback;
}

/* Takes host, host:port, host:/socket, [address]:port and a bare IPv6 address. */
static void split_server(mxh_modx_config_t *config, const char *server, apr_pool_t *pool)
{
    char *host = apr_pstrdup(pool, server), *end = strchr(host, *host == '[' ? ']' : ':');

    config->host = host;
    if (!end || (*end == ':' && strchr(end + 1, ':'))) {
        return;
    }
    const char *rest = end + strspn(end, "]:");
    config->host += *host == '[';
    if (*rest) {
        *(*rest == '/' ? &config->socket : &config->port) = rest;
    }
    *end = '\0';
}

/* MODX connects by the DSN. The separate variables fill in what that leaves out. */
static void locate_server(mxh_modx_config_t *config, const char *dsn, apr_hash_t *values,
                          apr_pool_t *pool)
{
    const char *socket = dsn_value(dsn, "unix_socket", "", pool);
    const char *server = *socket ? "" : mxh_php_value(values, "database_server");

    config->socket = socket;
    config->port = dsn_value(dsn, "port", "", pool);
    split_server(config, dsn_value(dsn, "host", server, pool), pool);

    /* To the client library, as to PDO, "localhost" means the socket, and no other host does. */
    if (*config->host && apr_cstr_casecmp(config->host, "localhost") != 0) {
        config->socket = "";
    }
    else if (!*config->socket && *config->port && strcmp(config->port, USUAL_PORT) != 0) {
        config->host = "127.0.0.1";
    }
    else {
        config->host = "localhost";
        config->port = "";
    }
}

static bool read_database(mxh_cli_t *cli, mxh_modx_config_t *config, apr_hash_t *values,
                          const char *path)
{
    const char *dsn = mxh_php_value(values, "database_dsn");
    const char *mysql_dsn = *dsn ? apr_cstr_skip_prefix(dsn, "mysql:") : "";

    config->table_prefix = mxh_php_value(values, "table_prefix");
    config->user = mxh_php_value(values, "database_user");
    config->password = mxh_php_value(values, "database_password");
    config->sqlite_file = apr_cstr_skip_prefix(dsn, "sqlite:");
    if (config->sqlite_file) {
        config->host = config->port = config->socket = config->name = "";
        return true;
    }
    if (!mysql_dsn) {
        return mxh_cli_fail(cli, "%s: $database_dsn is not for MySQL or MariaDB", path);
    }
    locate_server(config, mysql_dsn, values, cli->pool);
    config->name = dsn_value(mysql_dsn, "dbname", mxh_php_value(values, "dbase"), cli->pool);
    if (!*config->name) {
        return mxh_cli_fail(cli, "%s names no database", path);
    }
    return mxh_database_value_is_plain(apr_pstrcat(cli->pool, config->host, config->port,
                                                   config->socket, config->name, config->user,
                                                   NULL))
           || mxh_cli_fail(cli,
                           "%s: the database's name, user or server holds a space, ';', '|' or "
                           "',', which the MySQL driver cannot carry",
                           path);
}

static void read_options(mxh_modx_t *options, apr_hash_t *values, apr_pool_t *pool)
{
    for (apr_hash_index_t *i = apr_hash_first(pool, values); i; i = apr_hash_next(i)) {
        const char *key = apr_cstr_skip_prefix(apr_hash_this_key(i), "option:");

        if (key) {
            mxh_modx_take(options, key, apr_hash_this_val(i), pool);
        }
    }
}

const mxh_modx_config_t *mxh_modx_config_read(mxh_cli_t *cli, const char *directory)
{
    mxh_modx_config_t *config = apr_pcalloc(cli->pool, sizeof(*config));
    const mxh_installation_t *files = &config->files;

    if (!mxh_installation_read(cli, directory, &config->files)
        || !read_database(cli, config, files->values, files->config_path)) {
        return NULL;
    }
    read_options(&config->options, files->values, cli->pool);
    return config;
}

const char *mxh_modx_config_parameters(const mxh_modx_config_t *config, bool with_password,
                                       apr_pool_t *pool)
{
    const char *const pairs[][2] = {
        {"host=", config->host},   {"port=", config->port},
        {"sock=", config->socket}, {"dbname=", config->name},
        {"user=", config->user},   {"pass=", with_password ? config->password : ""},
    };
    apr_array_header_t *words = apr_array_make(pool, MXH_COUNT(pairs), sizeof(const char *));

    if (config->sqlite_file) {
        return config->sqlite_file;
    }
    for (apr_size_t i = 0; i < MXH_COUNT(pairs); i++) {
        if (*pairs[i][1]) {
            APR_ARRAY_PUSH(words, const char *) = apr_pstrcat(pool, pairs[i][0], pairs[i][1], NULL);
        }
    }
    return apr_array_pstrcat(pool, words, ',');
}
