#include "cli/config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <apr_cstr.h>

#include "cli/output.h"
#include "db/pdo.h"
#include "modx/site_files.h"

/* PHP opens a relative path from the directory of the script. */
static const char *path_option(const mxh_installation_t *files, const char *name, apr_pool_t *pool)
{
    const char *path = mxh_php_value(files->values, name);

    return !*path || *path == '/' ? path : apr_pstrcat(pool, files->root, "/", path, NULL);
}

static bool read_database(mxh_cli_t *cli, mxh_modx_config_t *config)
{
    const mxh_installation_t *files = &config->files;
    const mxh_pdo_t pdo = {
        .dsn = mxh_php_value(files->values, "database_dsn"),
        .user = mxh_php_value(files->values, "database_user"),
        .password = mxh_php_value(files->values, "database_password"),
        .default_socket = mxh_php_value(files->values, "default_socket"),
        .init_command = mxh_php_value(files->values, "driver:INIT_COMMAND"),
        .ssl_ca = path_option(files, "driver:SSL_CA", cli->pool),
        .ssl_capath = path_option(files, "driver:SSL_CAPATH", cli->pool),
        .ssl_cert = path_option(files, "driver:SSL_CERT", cli->pool),
        .ssl_key = path_option(files, "driver:SSL_KEY", cli->pool),
        .ssl_cipher = mxh_php_value(files->values, "driver:SSL_CIPHER"),
        .skips_verification = *mxh_php_value(files->values, "skips_verification"),
    };

    config->table_prefix = mxh_php_value(files->values, "table_prefix");
    config->parameters = apr_cstr_skip_prefix(pdo.dsn, "sqlite:");
    config->is_sqlite = config->parameters;
    config->driver = config->is_sqlite ? "sqlite3" : "mysql";

    const char *fault =
        config->is_sqlite ? NULL : mxh_pdo_parameters(&pdo, NULL, &config->parameters, cli->pool);
    return !fault || mxh_cli_fail(cli, "%s: $database_dsn %s", files->config_path, fault);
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

    if (!mxh_installation_read(cli, directory, &config->files) || !read_database(cli, config)) {
        return NULL;
    }
    read_options(&config->options, files->values, cli->pool);
    return config;
}

/* In a directory of root's the module reads as httpd's user, whom the command does not know. */
static uid_t reader_of(const mxh_installation_t *installation)
{
    struct stat file = {0};

    if (stat(installation->root, &file) == 0 && file.st_uid == 0) {
        stat(installation->config_path, &file);
    }
    return file.st_uid;
}

const char *mxh_modx_config_read_as_text(const mxh_modx_config_t *config, mxh_modx_t *options,
                                         apr_pool_t *pool)
{
    mxh_site_files_t *files = apr_pcalloc(pool, sizeof(*files));
    mxh_descriptors_t copies = {0};
    int here = open(".", O_PATH | O_CLOEXEC);

    *options = (mxh_modx_t){0};
    files->owner = reader_of(&config->files);
    if (chdir(config->files.root) == 0) {
        mxh_site_files_read(files, &copies, pool);
        mxh_parcel_close(&copies);
    }
    else {
        mxh_site_files_fail(files, "cannot open %s: %s", config->files.root, strerror(errno));
    }
    /* A directory that this user cannot return to was of no use to it before. */
    if (here >= 0 && fchdir(here) == 0) {
        close(here);
    }
    if (*files->texts[MXH_SITE_FAULT]) {
        return files->texts[MXH_SITE_FAULT];
    }
    for (const char *key = files->options; *key;) {
        const char *value = key + strlen(key) + 1;

        if (strcmp(value, MXH_COMPUTED_OPTION) != 0) {
            mxh_modx_take(options, key, value, pool);
        }
        key = value + strlen(value) + 1;
    }
    return NULL;
}
