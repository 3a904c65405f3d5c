/* enable, disable and unsubscribe: each is the one before it and a step more. */
#include "cli/filter.h"
#include "cli/output.h"
#include "cli/subscriber.h"
#include "webhook/store/trouble.h"

static bool set_active(mxh_cli_t *cli, const mxh_subscriber_t *subscriber, bool is_active)
{
    return mxh_subscriptions_set_active(cli->db, subscriber->id, is_active, cli->pool)
           || mxh_cli_fail_db(cli);
}

/* A queued row has its own copy of the URL, and would be sent all the same. Returns how many were
 * failed, in words. */
static const char *stop_deliveries(mxh_cli_t *cli, const mxh_subscriber_t *subscriber,
                                   const char *reason)
{
    const mxh_filter_t filter = {.status = "pending", .subscription = subscriber->id};
    apr_int64_t failed =
        set_active(cli, subscriber, false)
            ? mxh_filter_change(cli, &filter, &(mxh_row_change_t){MXH_GIVE_UP, reason})
            : -1;

    mxh_trouble_forget(cli->db, subscriber->id, cli->pool);
    return failed < 0 ? NULL : mxh_output_deliveries(failed, cli->pool);
}

static bool enable(mxh_cli_t *cli)
{
    const mxh_subscriber_t *subscriber = mxh_subscriber_from_operand(cli);

    if (!subscriber || !set_active(cli, subscriber, true)) {
        return false;
    }
    mxh_cli_say("Enabled %s", subscriber->title);
    return true;
}

static bool disable(mxh_cli_t *cli)
{
    const mxh_subscriber_t *subscriber = mxh_subscriber_from_operand(cli);
    const char *stopped =
        subscriber ? stop_deliveries(cli, subscriber, "The subscription was disabled") : NULL;

    if (!stopped) {
        return false;
    }
    mxh_cli_say("Disabled %s, and failed its queue of %s", subscriber->title, stopped);
    return true;
}

/* The row goes last, so that a run that is cut short can be repeated. */
static bool unsubscribe(mxh_cli_t *cli)
{
    const mxh_subscriber_t *subscriber = mxh_subscriber_from_operand(cli);
    const char *stopped =
        subscriber ? stop_deliveries(cli, subscriber, "The subscription was removed") : NULL;

    if (!stopped) {
        return false;
    }
    if (!mxh_extras_remove(cli->db, subscriber->id, cli->pool)
        || !mxh_subscriptions_remove(cli->db, subscriber->id, cli->pool)) {
        return mxh_cli_fail_db(cli);
    }
    mxh_cli_say("Removed %s, and failed its queue of %s", subscriber->title, stopped);
    return true;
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
