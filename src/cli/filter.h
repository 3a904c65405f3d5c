/* The deliveries that a subcommand works on. */
#ifndef MXH_FILTER_H
#define MXH_FILTER_H

#include "cli/cli.h"
#include "webhook/store/selection.h"

/* From --status, --subscription and --since. */
bool mxh_filter_from_flags(mxh_cli_t *cli, mxh_filter_t *filter);

/* These return the rows counted or changed, or -1 once they have told the user why. */
apr_int64_t mxh_filter_count(mxh_cli_t *cli, const mxh_filter_t *filter);
apr_int64_t mxh_filter_change(mxh_cli_t *cli, const mxh_filter_t *filter,
                              const mxh_row_change_t *change);

#endif
