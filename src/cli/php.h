/* Has php evaluate MODX's configuration files, as the caller and never as root. */
#ifndef MXH_PHP_H
#define MXH_PHP_H

#include <apr_hash.h>

#include "cli/cli.h"

#define MXH_CORE_FILE "/config.core.php"

/* Runs one file, or two in one process as MODX does: config.core.php, and the file that it names.
 * Returns texts by name: the MODX_ constants, the database variables, the scalar items of
 * $config_options as "option:KEY" and of $driver_options as "driver:SSL_CA" and so on, and PDO's
 * "default_socket". */
apr_hash_t *mxh_php_evaluate(mxh_cli_t *cli, const char *first, const char *second);

/* "" where the file gave none. */
const char *mxh_php_value(apr_hash_t *values, const char *name);

#endif
