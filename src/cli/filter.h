/* The deliveries that a subcommand works on. */
#ifndef MXH_FILTER_H
#define MXH_FILTER_H

#include "actions/deliveries.h"
#include "cli/cli.h"

/* From --status, --subscription and --since. */
bool mxh_filter_from_flags(mxh_cli_t *cli, mxh_filter_t *filter);

/* The rows that match, or -1 once it has told the user why. */
apr_int64_t mxh_filter_count(mxh_cli_t *cli, const mxh_filter_t *filter);

#endif
