/* A subscription's fields, as subscribe, edit and rotate take them from flags. */
#ifndef MXH_CLI_FIELDS_H
#define MXH_CLI_FIELDS_H

#include "actions/fields.h"
#include "cli/subscriber.h"

/* Those of the name, URL and events whose flags are given, and the lines that --header makes. */
bool mxh_fields_from_flags(mxh_cli_t *cli, mxh_subscription_t *fields, mxh_span_t *headers);

/* A random one unless --secret gives it. */
bool mxh_fields_secret_from_flag(mxh_cli_t *cli, const char **secret);

/* Bad usage, in a line of the package's webhook-subscribe.php, which scripts may read. */
bool mxh_fields_refuse_as_php(mxh_cli_t *cli, const char *line);

#endif
