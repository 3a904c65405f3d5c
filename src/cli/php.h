/* Has php evaluate one of MODX's configuration files, as the caller and never as root. */
#ifndef MXH_PHP_H
#define MXH_PHP_H

#include <apr_hash.h>

#include "cli/cli.h"

#define MXH_CORE_FILE "/config.core.php"

/* Returns texts by name: the file's MODX_ constants, its database variables, and the scalar items
 * of $config_options as "option:KEY". `core` is NULL, or this result for config.core.php, whose
 * constants the file then sees. */
apr_hash_t *mxh_php_evaluate(mxh_cli_t *cli, const char *path, apr_hash_t *core);

/* "" where the file gave none. */
const char *mxh_php_value(apr_hash_t *values, const char *name);

#endif
