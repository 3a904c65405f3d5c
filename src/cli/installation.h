/* Finds a MODX site from any of its folders, and has its configuration files evaluated. */
#ifndef MXH_INSTALLATION_H
#define MXH_INSTALLATION_H

#include "cli/php.h"

typedef struct {
    const char *root;        /* where the site's own config.core.php is */
    const char *core;        /* with a slash at its end */
    const char *config_path; /* the file that has the login */
    apr_hash_t *values;      /* as mxh_php_evaluate gives them */
} mxh_installation_t;

/* Root becomes the site's owner on the way. */
bool mxh_installation_read(mxh_cli_t *cli, const char *directory, mxh_installation_t *files);

/* Removes MODX's copy of its system settings, so that it reads the table again. Returns NULL, also
 * where there is no such file, or else why it stays. */
const char *mxh_installation_drop_cached_settings(const mxh_installation_t *files,
                                                  apr_pool_t *pool);

#endif
