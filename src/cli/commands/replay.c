#include <limits.h>

#include "cli/filter.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"

static bool queue_again(mxh_cli_t *cli, const mxh_filter_t *filter)
{
    apr_int64_t queued = mxh_filter_change(cli, filter, &(mxh_row_change_t){.kind = MXH_REPLAY});

    if (queued >= 0) {
        mxh_cli_say("Queued %s again", mxh_output_deliveries(queued, cli->pool));
    }
    return queued >= 0;
}

static const apr_array_header_t *list_active(mxh_cli_t *cli)
{
    const apr_array_header_t *subscribers = mxh_subscribers_active(cli);
    apr_array_header_t *ids = apr_array_make(cli->pool, 8, sizeof(apr_int64_t));

    if (!subscribers) {
        return NULL;
    }
    for (int i = 0; i < subscribers->nelts; i++) {
        APR_ARRAY_PUSH(ids, apr_int64_t) = APR_ARRAY_IDX(subscribers, i, mxh_subscriber_t).id;
    }
    return ids;
}

static bool replay_all(mxh_cli_t *cli, const char *status)
{
    mxh_filter_t filter = {.status = status};

    if (!mxh_filter_from_flags(cli, &filter) || !mxh_cli_site_open(cli)
        || !(filter.subscriptions = list_active(cli))) {
        return false;
    }
    if (!queue_again(cli, &filter)) {
        return false;
    }
    filter.other_than_subscriptions = filter.subscriptions;
    filter.subscriptions = NULL;

    apr_int64_t left = mxh_filter_count(cli, &filter);
    if (left > 0) {
        mxh_cli_warn("left %s whose subscription is disabled or removed",
                     mxh_output_deliveries(left, cli->pool));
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

static bool check_delivery(mxh_cli_t *cli, apr_int64_t id, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_outbox_row(cli->db, id, "subscription_id", pool);

    if (!rows) {
        return mxh_cli_fail_db(cli);
    }
    if (!rows->count) {
        return mxh_cli_fail(cli, "there is no delivery " MXH_ID "; nothing was queued", id);
    }
    apr_int64_t subscription = mxh_db_number(rows->items[0][0]);
    const apr_array_header_t *found = mxh_subscriptions_with_id(cli->db, subscription, pool);
    if (!found) {
        return mxh_cli_fail_db(cli);
    }
    return (found->nelts && APR_ARRAY_IDX(found, 0, mxh_subscription_t).is_active)
           || mxh_cli_fail(cli,
                           "delivery " MXH_ID " is for subscription " MXH_ID
                           ", which is %s; nothing was queued",
                           id, subscription, found->nelts ? "disabled" : "removed");
}

/* All or none, so that a mistyped list can simply be mended and run again. */
static bool replay_listed(mxh_cli_t *cli)
{
    apr_array_header_t *ids = apr_array_make(cli->pool, 8, sizeof(apr_int64_t));
    apr_pool_t *scratch;

    if (!read_ids(cli, ids) || !mxh_cli_site_open(cli)) {
        return false;
    }
    apr_pool_create(&scratch, cli->pool);
    for (int i = 0; i < ids->nelts; i++) {
        apr_pool_clear(scratch);
        if (!check_delivery(cli, APR_ARRAY_IDX(ids, i, apr_int64_t), scratch)) {
            return false;
        }
    }
    return queue_again(cli, &(mxh_filter_t){.ids = ids});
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
