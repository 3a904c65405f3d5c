/* What a MODX site keeps in its configuration files. */
#ifndef MXH_CONFIG_FILE_H
#define MXH_CONFIG_FILE_H

#include "cli/installation.h"

/* A text that the site does not give is "". */
typedef struct mxh_modx_config_t {
    mxh_installation_t files;
    const char *sqlite_file; /* NULL for MySQL */
    const char *host, *port, *socket;
    const char *name, *user, *password;
    const char *table_prefix;
    mxh_modx_t options; /* from $config_options */
} mxh_modx_config_t;

/* Reads the site at or above `directory`. */
const mxh_modx_config_t *mxh_modx_config_read(mxh_cli_t *cli, const char *directory);

/* For apr_dbd. The password is left out unless `with_password`. */
const char *mxh_modx_config_parameters(const mxh_modx_config_t *config, bool with_password,
                                       apr_pool_t *pool);

static inline const char *mxh_modx_config_driver(const mxh_modx_config_t *config)
{
    return config->sqlite_file ? "sqlite3" : "mysql";
}

#endif
