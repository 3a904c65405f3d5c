#include <limits.h>

#include "cli/filter.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"

static bool report(mxh_cli_t *cli, const mxh_action_t *action, apr_int64_t queued)
{
    if (queued < 0) {
        return mxh_cli_fail_action(cli, action);
    }
    mxh_cli_say("Queued %s again", mxh_deliveries_in_words(queued, cli->pool));
    return true;
}

static bool replay_all(mxh_cli_t *cli, const char *status)
{
    mxh_filter_t filter = {.status = status}, others;

    if (!mxh_filter_from_flags(cli, &filter) || !mxh_cli_site_open(cli)) {
        return false;
    }
    mxh_action_t *action = mxh_cli_action(cli);
    if (!report(cli, action, mxh_deliveries_replay_all(action, &filter, &others))) {
        return false;
    }
    apr_int64_t left = mxh_filter_count(cli, &others);
    if (left > 0) {
        mxh_cli_warn("left %s whose subscription is disabled or removed",
                     mxh_deliveries_in_words(left, cli->pool));
    }
    /* Where that subscription was asked for by its id, nothing of the job has been done. */
    return left == 0 || (left > 0 && !filter.subscription);
}

static bool read_ids(mxh_cli_t *cli, apr_array_header_t *ids)
{
    for (int i = 0; i < cli->operand_count; i++) {
        mxh_span_t list = mxh_span(cli->operands[i]), word;

        while (mxh_span_next_word(&list, &word)) {
            if (!mxh_flags_read_id(cli, apr_pstrmemdup(cli->pool, word.data, word.size),
                                   apr_array_push(ids))) {
                return false;
            }
        }
    }
    return ids->nelts
           || mxh_cli_misuse(cli, "replay needs the ids of deliveries, --failed or --pending");
}

static bool replay_listed(mxh_cli_t *cli)
{
    apr_array_header_t *ids = apr_array_make(cli->pool, 8, sizeof(apr_int64_t));

    if (!read_ids(cli, ids) || !mxh_cli_site_open(cli)) {
        return false;
    }
    mxh_action_t *action = mxh_cli_action(cli);
    return report(cli, action, mxh_deliveries_replay(action, ids));
}

static bool run(mxh_cli_t *cli)
{
    if (cli->flags[MXH_FLAG_FAILED] && cli->flags[MXH_FLAG_PENDING]) {
        return mxh_cli_misuse(cli, "give --failed or --pending, not both");
    }
    if (cli->flags[MXH_FLAG_FAILED] || cli->flags[MXH_FLAG_PENDING]) {
        const char *status = cli->flags[MXH_FLAG_FAILED] ? "failed" : "pending";

        return cli->operand_count ? mxh_cli_misuse(cli, "give ids or --%s, not both", status)
                                  : replay_all(cli, status);
    }
    return cli->flags[MXH_FLAG_SINCE] || cli->flags[MXH_FLAG_SUBSCRIPTION]
               ? mxh_cli_misuse(cli, "--since and --subscription go with --failed or --pending")
               : replay_listed(cli);
}

const mxh_command_t mxh_command_replay = {
    .name = "replay",
    .synopsis = "ID... | --failed | --pending [FLAG]...",
    .summary = "Queue deliveries again",
    .details = "They keep their ids and payloads, and take the current URL and secret of their\n"
               "subscription, which must be enabled. --pending ends their wait for a retry.",
    .flags = MXH_FLAG(FAILED) | MXH_FLAG(PENDING) | MXH_FLAG(SUBSCRIPTION) | MXH_FLAG(SINCE)
             | MXH_SITE_FLAGS,
    .max_operands = INT_MAX,
    .run = run,
};
