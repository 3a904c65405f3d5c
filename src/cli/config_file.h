/* What a MODX site keeps in its configuration files. */
#ifndef MXH_CONFIG_FILE_H
#define MXH_CONFIG_FILE_H

#include "cli/installation.h"

typedef struct mxh_modx_config_t {
    mxh_installation_t files;
    bool is_sqlite;
    const char *driver, *parameters; /* as for MxHeadlessDatabase, with the password */
    const char *table_prefix;
    mxh_modx_t options; /* from $config_options */
} mxh_modx_config_t;

/* Reads the site that `directory` is a part of. */
const mxh_modx_config_t *mxh_modx_config_read(mxh_cli_t *cli, const char *directory);

#endif
