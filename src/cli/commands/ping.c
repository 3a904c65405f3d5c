#include "base/clock.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/running.h"
#include "cli/subscriber.h"

static bool report(mxh_cli_t *cli, const mxh_subscriber_t *subscriber, const mxh_delivery_t *ping,
                   apr_interval_time_t spent, const mxh_running_t *running)
{
    if (ping->status) {
        mxh_cli_say("%s", ping->error);
    }
    if (ping->outcome == MXH_DELIVERED) {
        mxh_cli_say("Delivered to %s in " MXH_ID " ms", subscriber->title,
                    (apr_int64_t)apr_time_as_msec(spent));
        return true;
    }
    if (ping->status) {
        return mxh_cli_fail(cli, "%s answered %d, and only 2xx counts as delivered",
                            subscriber->title, ping->status);
    }
    return mxh_cli_fail(cli, "%s: %s%s", subscriber->title, ping->error,
                        !ping->is_guarded ? ""
                        : running->site   ? " (see MxHeadlessWebhookAllowNetworks)"
                                          : " (see --allow-networks and --allow-private)");
}

static bool run(mxh_cli_t *cli)
{
    mxh_running_t running = {.operation = "settings"};
    apr_int64_t id;

    if (!mxh_flags_read_id(cli, cli->operands[0], &id) || !mxh_running_prepare(cli, &running)) {
        return false;
    }
    const mxh_subscriber_t *subscriber = mxh_subscriber_from_operand(cli);
    mxh_policy_t policy = mxh_policy_from_settings(&cli->settings);

    if (!subscriber) {
        return false;
    }
    if (!running.site) {
        mxh_cli_warn("going by the flags, not by httpd's settings: %s", running.why_not);
    }
    if (!subscriber->is_active) {
        mxh_cli_warn("%s is disabled, and gets no real events", subscriber->title);
    }
    mxh_delivery_t *ping = mxh_subscriber_make_ping(subscriber, cli->pool);
    apr_time_t began = mxh_clock_steady();

    mxh_subscribers_send(&ping, 1, &policy);
    bool is_delivered = report(cli, subscriber, ping, mxh_clock_steady() - began, &running);
    mxh_delivery_destroy(ping);
    return is_delivered;
}

const mxh_command_t mxh_command_ping = {
    .name = "ping",
    .synopsis = "ID [FLAG]...",
    .summary = "Send a subscription one signed test event, and show the answer",
    .details =
        "The event is webhook.ping, with delivery id 0. Nothing is stored or retried.\n"
        "It goes by the running httpd's settings for the site, unless a flag says otherwise.",
    .flags = MXH_SENDING_FLAGS | MXH_SITE_FLAGS | MXH_FLAG(STATE),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
