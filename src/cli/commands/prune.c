#include "cli/filter.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"

static bool run(mxh_cli_t *cli)
{
    mxh_filter_t filter = {.status = cli->flags[MXH_FLAG_FAILED] ? "failed" : "delivered"};
    apr_int64_t until = 0;

    if (!cli->flags[MXH_FLAG_OLDER_THAN]) {
        return mxh_cli_misuse(cli, "prune needs an age, such as --older-than=30d");
    }
    if (!mxh_flag_moment(cli, MXH_FLAG_OLDER_THAN, &until) || !mxh_filter_from_flags(cli, &filter)
        || !mxh_cli_site_open(cli)) {
        return false;
    }
    filter.delivered_before = MXH_MAX(until, 0) + 1;

    mxh_action_t *action = mxh_cli_action(cli);
    apr_int64_t deleted =
        mxh_deliveries_change(action, &filter, &(mxh_row_change_t){.kind = MXH_DELETE});
    if (deleted < 0) {
        return mxh_cli_fail_action(cli, action);
    }
    mxh_cli_say("Deleted %s", mxh_deliveries_in_words(deleted, cli->pool));
    return true;
}

const mxh_command_t mxh_command_prune = {
    .name = "prune",
    .synopsis = "--older-than=WHEN [FLAG]...",
    .summary = "Delete old delivered rows, or old failed ones",
    .details = "The age counts from the delivery. --failed deletes failed rows instead, whose age\n"
               "counts from when they were queued. Pending rows are kept.",
    .flags = MXH_FLAG(OLDER_THAN) | MXH_FLAG(FAILED) | MXH_FLAG(SUBSCRIPTION) | MXH_SITE_FLAGS,
    .run = run,
};
