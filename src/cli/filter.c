#include "cli/filter.h"

#include "cli/flags.h"
#include "cli/output.h"
#include "cli/subscriber.h"

static bool read_status(mxh_cli_t *cli, mxh_filter_t *filter)
{
    filter->status = mxh_deliveries_status(mxh_flag_text(cli, MXH_FLAG_STATUS));
    return filter->status || mxh_cli_misuse(cli, "--status takes pending, delivered or failed");
}

bool mxh_filter_from_flags(mxh_cli_t *cli, mxh_filter_t *filter)
{
    const char *subscription = cli->flags[MXH_FLAG_SUBSCRIPTION];

    return (!cli->flags[MXH_FLAG_STATUS] || read_status(cli, filter))
           && (!subscription || mxh_flags_read_id(cli, subscription, &filter->subscription))
           && mxh_flag_moment(cli, MXH_FLAG_SINCE, &filter->queued_since);
}

apr_int64_t mxh_filter_count(mxh_cli_t *cli, const mxh_filter_t *filter)
{
    mxh_action_t *action = mxh_cli_action(cli);
    apr_int64_t count = mxh_deliveries_count(action, filter);

    if (count < 0) {
        mxh_cli_fail_action(cli, action);
    }
    return count;
}
