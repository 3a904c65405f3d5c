#include "cli/subscriber.h"

#include <signal.h>

#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"

mxh_action_t *mxh_cli_action(const mxh_cli_t *cli)
{
    const mxh_action_t action = {.db = cli->db, .pool = cli->pool, .progress = mxh_progress_show};

    return apr_pmemdup(cli->pool, &action, sizeof(action));
}

bool mxh_cli_fail_action(mxh_cli_t *cli, const mxh_action_t *action)
{
    return action->is_bad_input ? mxh_cli_misuse(cli, "%s", action->fault)
                                : mxh_cli_fail(cli, "%s", action->fault);
}

const mxh_subscriber_t *mxh_subscriber_from_operand(mxh_cli_t *cli)
{
    apr_int64_t id;

    if (!mxh_flags_read_id(cli, cli->operands[0], &id) || !mxh_cli_site_open(cli)) {
        return NULL;
    }
    mxh_action_t *action = mxh_cli_action(cli);
    const mxh_subscriber_t *subscriber = mxh_subscriber_with_id(action, id);
    if (!subscriber) {
        mxh_cli_fail_action(cli, action);
    }
    return subscriber;
}

const apr_array_header_t *mxh_cli_subscribers(mxh_cli_t *cli)
{
    mxh_action_t *action = mxh_cli_action(cli);
    const apr_array_header_t *subscribers = mxh_subscribers_active(action);

    if (!subscribers) {
        mxh_cli_fail_action(cli, action);
    }
    return subscribers;
}

void mxh_subscriber_warn_if_unreachable(const mxh_cli_t *cli, const char *url)
{
    mxh_policy_t policy = mxh_policy_from_settings(&cli->settings);
    mxh_vetting_t vetting = mxh_subscriber_vet(url, &policy, cli->pool);

    if (vetting.refused->nelts) {
        mxh_cli_warn("warning: %s. Deliveries fail unless httpd has "
                     "\"MxHeadlessWebhookAllowNetworks %s\", or the worker --allow-networks",
                     vetting.fault, apr_array_pstrcat(cli->pool, vetting.refused, ' '));
    }
    else if (vetting.fault) {
        mxh_cli_warn("warning: %s. Deliveries will fail", vetting.fault);
    }
}

void mxh_subscribers_send(mxh_delivery_t *const *pings, int count, const mxh_policy_t *policy)
{
    signal(SIGPIPE, SIG_IGN);
    mxh_pings_send(pings, count, policy, mxh_progress_show);
}
