/* The site that a run works on: its database, and its settings as PHP and the module see them. */
#ifndef MXH_CLI_SITE_H
#define MXH_CLI_SITE_H

#include "cli/cli.h"

typedef struct {
    mxh_modx_t system;        /* from the system settings */
    mxh_settings_t effective; /* what PHP goes by; every value is usable */
} mxh_view_t;

/* Finds the database, and makes cli->db without connecting it. */
bool mxh_cli_site_prepare(mxh_cli_t *cli);

/* Prepares, unless that is done, and connects. */
bool mxh_cli_site_open(mxh_cli_t *cli);

mxh_database_t mxh_cli_site_database(const mxh_cli_t *cli);

/* The flags, as an administrator's directives, and the site's config file. */
mxh_layers_t mxh_cli_site_layers(const mxh_cli_t *cli);

/* These three say nothing when they fail: the reason is in mxh_db_error. */

/* Both end the process if the server accepts the connection and then stays silent. The second is
 * for a caller that keeps an option file of its own. */
bool mxh_cli_site_connect(mxh_cli_t *cli);
bool mxh_cli_site_connect_within_time(mxh_cli_t *cli);
bool mxh_cli_site_read_settings(mxh_cli_t *cli, mxh_view_t *view);

/* The settings that would take a directive, if the module saw only `options` of $config_options, or
 * none for NULL. */
apr_uint64_t mxh_cli_site_unseen(const mxh_cli_t *cli, const mxh_view_t *view,
                                 const mxh_settings_t *options);

/* The database's name or file. */
const char *mxh_cli_site_label(const mxh_cli_t *cli);

#endif
