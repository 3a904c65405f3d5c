/* A subscription's fields, as subscribe, edit and rotate take them from flags. */
#ifndef MXH_FIELDS_H
#define MXH_FIELDS_H

#include "cli/cli.h"

bool mxh_field_name(mxh_cli_t *cli, const char **name);
bool mxh_field_url(mxh_cli_t *cli, const char **url);

/* A random one unless --secret gives it. */
bool mxh_field_secret(mxh_cli_t *cli, const char **secret);

/* resources.* unless --events is given. */
bool mxh_field_events(mxh_cli_t *cli, const apr_array_header_t **events);

/* Adds each --header to `lines`, in place of one with the same name. */
bool mxh_field_headers(mxh_cli_t *cli, mxh_span_t *lines);

/* "Name: ***, Other: ***", or NULL where there are none. */
const char *mxh_field_show_headers(mxh_span_t lines, apr_pool_t *pool);

/* Bad usage, in a line of the package's webhook-subscribe.php, which scripts may read. */
bool mxh_field_refuse_as_php(mxh_cli_t *cli, const char *line);

#endif
