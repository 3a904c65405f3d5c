/* The directives that name a site's database. Each returns NULL, or its message. */
#ifndef MXH_DATABASE_DIRECTIVES_H
#define MXH_DATABASE_DIRECTIVES_H

#include "httpd/config/config.h"

const char *mxh_set_database(cmd_parms *cmd, mxh_settings_t *layer, const char *line);
const char *mxh_set_tenant_server(cmd_parms *cmd, mxh_settings_t *layer, const char *line);
const char *mxh_set_login(cmd_parms *cmd, mxh_settings_t *layer, const char *line);
const char *mxh_set_table_prefix(cmd_parms *cmd, mxh_settings_t *layer, const char *line);

#endif
