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

/* What "MxHeadlessDatabase modx" makes of the same files, which it reads as text. Returns NULL, or
 * why it cannot use them. `options` gets what it sees of $config_options. */
const char *mxh_modx_config_read_as_text(const mxh_modx_config_t *config, mxh_modx_t *options,
                                         apr_pool_t *pool);

#endif
