/* enable, disable and unsubscribe: each is the one before it and a step more. */
#include "actions/deliveries.h"
#include "cli/output.h"
#include "cli/subscriber.h"

static bool enable(mxh_cli_t *cli)
{
    const mxh_subscriber_t *subscriber = mxh_subscriber_from_operand(cli);
    mxh_action_t *action = mxh_cli_action(cli);

    if (!subscriber) {
        return false;
    }
    if (!mxh_subscriber_enable(action, subscriber->id)) {
        return mxh_cli_fail_action(cli, action);
    }
    mxh_cli_say("Enabled %s", subscriber->title);
    return true;
}

static bool stop(mxh_cli_t *cli, apr_int64_t (*act)(mxh_action_t *, apr_int64_t), const char *done)
{
    const mxh_subscriber_t *subscriber = mxh_subscriber_from_operand(cli);
    mxh_action_t *action = mxh_cli_action(cli);

    if (!subscriber) {
        return false;
    }
    apr_int64_t failed = act(action, subscriber->id);
    if (failed < 0) {
        return mxh_cli_fail_action(cli, action);
    }
    mxh_cli_say("%s %s, and failed its queue of %s", done, subscriber->title,
                mxh_deliveries_in_words(failed, cli->pool));
    return true;
}

static bool disable(mxh_cli_t *cli)
{
    return stop(cli, mxh_subscriber_disable, "Disabled");
}

static bool unsubscribe(mxh_cli_t *cli)
{
    return stop(cli, mxh_subscriber_remove, "Removed");
}

const mxh_command_t mxh_command_enable = {
    .name = "enable",
    .synopsis = "ID [FLAG]...",
    .summary = "Let a subscription have events again",
    .details = "Its failed deliveries stay failed until they are replayed.",
    .flags = MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = enable,
};

const mxh_command_t mxh_command_disable = {
    .name = "disable",
    .synopsis = "ID [FLAG]...",
    .summary = "Stop a subscription, and fail its queued deliveries",
    .details = "They can be replayed once it is enabled again.",
    .flags = MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = disable,
};

const mxh_command_t mxh_command_unsubscribe = {
    .name = "unsubscribe",
    .synopsis = "ID [FLAG]...",
    .summary = "Remove a subscription, and fail its queued deliveries",
    .details = "Its deliveries stay in the table, but cannot be replayed.",
    .flags = MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = unsubscribe,
};
