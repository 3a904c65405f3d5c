#include <limits.h>

#include "base/clock.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"
#include "cli/walk.h"

/* A time, not NULL, so that a sender with a long backlog finds the rows by its index of times. The
 * URL and secret are read as each batch is written, in case they change meanwhile. */
static const char *make_statement(const mxh_walk_t *walk)
{
    const char *subscription =
        apr_psprintf(walk->pool, "FROM %s AS s WHERE s.id = subscription_id",
                     mxh_db_table(walk->cli->db, walk->pool, MXH_SUBSCRIPTIONS_TABLE));

    return apr_psprintf(walk->pool,
                        "UPDATE %s SET status = 'pending', attempts = 0, last_error = NULL,"
                        " delivered_on = NULL, next_attempt_on = %u,"
                        " url = COALESCE((SELECT s.url %s), url),"
                        " secret = COALESCE((SELECT s.secret %s), secret)",
                        walk->target, mxh_clock_unix(), subscription, subscription);
}

/* The rows queued, or -1. */
static apr_int64_t queue_again(mxh_cli_t *cli, const mxh_filter_t *filter)
{
    mxh_walk_t walk;

    if (!mxh_walk_begin(&walk, cli, filter)) {
        return -1;
    }
    for (const char *ids; (ids = mxh_walk_ids(&walk));) {
        mxh_walk_change(&walk, make_statement(&walk), ids);
    }
    return walk.has_failed ? -1 : walk.changed;
}

static bool report(const mxh_cli_t *cli, apr_int64_t queued)
{
    if (queued >= 0) {
        mxh_cli_say("Queued %s again", mxh_output_deliveries(queued, cli->pool));
    }
    return queued >= 0;
}

/* For "IN (...)", which cannot be empty. */
static const char *list_active(mxh_cli_t *cli)
{
    const apr_array_header_t *subscribers = mxh_subscribers_active(cli);
    apr_array_header_t *ids = apr_array_make(cli->pool, 8, sizeof(apr_int64_t));

    if (!subscribers) {
        return NULL;
    }
    for (int i = 0; i < subscribers->nelts; i++) {
        APR_ARRAY_PUSH(ids, apr_int64_t) = APR_ARRAY_IDX(subscribers, i, mxh_subscriber_t).id;
    }
    return ids->nelts ? mxh_db_id_list(cli->pool, ids) : "-1";
}

static bool replay_failed(mxh_cli_t *cli)
{
    mxh_filter_t filter = {.status = "failed"};
    const char *active;

    if (!mxh_filter_from_flags(cli, &filter) || !mxh_cli_site_open(cli)
        || !(active = list_active(cli))) {
        return false;
    }
    filter.condition = apr_psprintf(cli->pool, "subscription_id IN (%s)", active);
    if (!report(cli, queue_again(cli, &filter))) {
        return false;
    }
    filter.condition = apr_psprintf(cli->pool, "subscription_id NOT IN (%s)", active);
    apr_int64_t left = mxh_walk_count(cli, &filter);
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
    return ids->nelts || mxh_cli_misuse(cli, "replay needs the ids of deliveries, or --failed");
}

static bool check_delivery(mxh_cli_t *cli, apr_int64_t id, apr_pool_t *pool)
{
    const mxh_rows_t *rows =
        mxh_db_select(cli->db, pool,
                      "SELECT d.subscription_id, s.active FROM %s AS d LEFT JOIN %s AS s"
                      " ON s.id = d.subscription_id WHERE d.id = " MXH_ID,
                      mxh_db_table(cli->db, pool, MXH_DELIVERIES_TABLE),
                      mxh_db_table(cli->db, pool, MXH_SUBSCRIPTIONS_TABLE), id);

    if (!rows) {
        return mxh_cli_fail_db(cli);
    }
    if (!rows->count) {
        return mxh_cli_fail(cli, "there is no delivery " MXH_ID "; nothing was queued", id);
    }
    const mxh_span_t *row = rows->items[0];
    return mxh_db_number(row[1]) == 1
           || mxh_cli_fail(cli,
                           "delivery " MXH_ID " is for subscription %s, which is %s; nothing was "
                           "queued",
                           id, mxh_db_text(row[0]), row[1].data ? "disabled" : "removed");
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
    const mxh_filter_t filter = {
        .condition = apr_psprintf(cli->pool, "id IN (%s)", mxh_db_id_list(cli->pool, ids))};
    return report(cli, queue_again(cli, &filter));
}

static bool run(mxh_cli_t *cli)
{
    if (cli->flags[MXH_FLAG_FAILED]) {
        return cli->operand_count ? mxh_cli_misuse(cli, "give ids or --failed, not both")
                                  : replay_failed(cli);
    }
    return cli->flags[MXH_FLAG_SINCE] || cli->flags[MXH_FLAG_SUBSCRIPTION]
               ? mxh_cli_misuse(cli, "--since and --subscription go with --failed")
               : replay_listed(cli);
}

const mxh_command_t mxh_command_replay = {
    .name = "replay",
    .synopsis = "ID... | --failed [FLAG]...",
    .summary = "Queue deliveries again",
    .details = "They keep their ids and payloads, and take the current URL and secret of their\n"
               "subscription, which must be enabled.",
    .flags = MXH_FLAG(FAILED) | MXH_FLAG(SUBSCRIPTION) | MXH_FLAG(SINCE) | MXH_SITE_FLAGS,
    .max_operands = INT_MAX,
    .run = run,
};
