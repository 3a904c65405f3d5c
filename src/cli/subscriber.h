/* The command's way to src/actions: its operands in, and its messages out. */
#ifndef MXH_SUBSCRIBER_H
#define MXH_SUBSCRIBER_H

#include "actions/receivers.h"
#include "cli/cli.h"

/* On the run's session, if that is open already. */
mxh_action_t *mxh_cli_action(const mxh_cli_t *cli);

/* Tells the user why the action failed, and returns false. */
bool mxh_cli_fail_action(mxh_cli_t *cli, const mxh_action_t *action);

/* The subscription that the first operand names. It opens the session. */
const mxh_subscriber_t *mxh_subscriber_from_operand(mxh_cli_t *cli);

/* As mxh_subscribers_active. */
const apr_array_header_t *mxh_cli_subscribers(mxh_cli_t *cli);

/* Says so on standard error if deliveries to this URL would fail. */
void mxh_subscriber_warn_if_unreachable(const mxh_cli_t *cli, const char *url);

/* As mxh_pings_send. */
void mxh_subscribers_send(mxh_delivery_t *const *pings, int count, const mxh_policy_t *policy);

#endif
