/* deliveries, and delivery for one of them. */
#include <unistd.h>

#include "cli/filter.h"
#include "cli/flags.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"

#define ROWS_ON_A_TERMINAL 50

static const mxh_column_t columns[] = {
    {"id", "ID", MXH_COLUMN_NUMBER},
    {"subscription_id", "SUB", MXH_COLUMN_NUMBER},
    {"event", "EVENT", MXH_COLUMN_TEXT},
    {"url", NULL, MXH_COLUMN_TEXT},
    {"status", "STATUS", MXH_COLUMN_TEXT},
    {"attempts", "ATTEMPTS", MXH_COLUMN_NUMBER},
    {"created_on", "QUEUED (UTC)", MXH_COLUMN_TIME},
    {"delivered_on", NULL, MXH_COLUMN_TIME},
    {"next_attempt_on", "NEXT ATTEMPT", MXH_COLUMN_TIME},
    {"last_error", "LAST ERROR", MXH_COLUMN_TEXT},
    {"payload", NULL, MXH_COLUMN_VERBATIM}, /* too large for a list */
};

static bool list(mxh_cli_t *cli)
{
    mxh_listing_t listing = {columns, MXH_COUNT(columns) - 1, .is_json = cli->flags[MXH_FLAG_JSON]};
    bool is_abridged = !cli->flags[MXH_FLAG_LIMIT] && !listing.is_json && isatty(STDOUT_FILENO);
    apr_int64_t limit = is_abridged ? ROWS_ON_A_TERMINAL : 0;
    mxh_filter_t filter = {0};
    const mxh_rows_t *rows;
    mxh_selection_t selection;

    if (!mxh_filter_from_flags(cli, &filter) || !mxh_flag_integer(cli, MXH_FLAG_LIMIT, &limit)
        || !mxh_cli_site_open(cli)) {
        return false;
    }
    mxh_selection_open(&selection, cli->db, &filter, cli->pool);

    const char *names = mxh_listing_names(&listing, cli->pool);
    limit = limit > 0 ? limit : APR_INT64_MAX;
    while (!ferror(stdout)
           && (rows = mxh_selection_newest(&selection, names, limit - listing.printed))) {
        mxh_listing_print(&listing, rows, selection.pool);
        if (!isatty(STDOUT_FILENO)) {
            mxh_progress_show("Deliveries listed", listing.printed);
        }
    }
    /* A JSON array that was cut short stays open, so that nobody takes it for the whole. */
    if (selection.has_failed) {
        return mxh_cli_fail_db(cli);
    }
    mxh_listing_end(&listing, "No deliveries");
    if (is_abridged && mxh_selection_newest(&selection, "id", 1)) {
        mxh_cli_warn("these are the newest %d; --limit=0 lists all", ROWS_ON_A_TERMINAL);
    }
    return !selection.has_failed || mxh_cli_fail_db(cli);
}

static bool show(mxh_cli_t *cli)
{
    mxh_listing_t listing = {columns, MXH_COUNT(columns), .is_json = cli->flags[MXH_FLAG_JSON]};
    apr_int64_t id;

    if (!mxh_flags_read_id(cli, cli->operands[0], &id) || !mxh_cli_site_open(cli)) {
        return false;
    }
    mxh_action_t *action = mxh_cli_action(cli);
    const mxh_span_t *row = mxh_deliveries_row(action, id, mxh_listing_names(&listing, cli->pool));
    if (!row) {
        return mxh_cli_fail_action(cli, action);
    }
    mxh_listing_print_one(&listing, row, cli->pool);
    return true;
}

const mxh_command_t mxh_command_deliveries = {
    .name = "deliveries",
    .synopsis = "[FLAG]...",
    .summary = "List deliveries, newest first, with their last errors",
    .details = "A table on a terminal stops at 50 rows; --limit=0 lists all.",
    .flags = MXH_FLAG(STATUS) | MXH_FLAG(SUBSCRIPTION) | MXH_FLAG(SINCE) | MXH_FLAG(LIMIT)
             | MXH_FLAG(JSON) | MXH_SITE_FLAGS,
    .run = list,
};

const mxh_command_t mxh_command_delivery = {
    .name = "delivery",
    .synopsis = "ID [FLAG]...",
    .summary = "Show one delivery, with its payload",
    .details = "Times are in UTC. Control characters are replaced; --json has the exact payload.",
    .flags = MXH_FLAG(JSON) | MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = show,
};
