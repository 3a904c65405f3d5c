#include "cli/listing.h"
#include "cli/output.h"
#include "cli/site.h"
#include "webhook/store/subscriptions.h"

static const mxh_column_t columns[] = {
    {"id", "ID", MXH_COLUMN_NUMBER},         {"name", "NAME", MXH_COLUMN_TEXT},
    {"active", "ACTIVE", MXH_COLUMN_FLAG},   {"url", "URL", MXH_COLUMN_TEXT},
    {"events", "EVENTS", MXH_COLUMN_EVENTS}, {"created_on", NULL, MXH_COLUMN_TIME},
};

static bool run(mxh_cli_t *cli)
{
    mxh_listing_t listing = {columns, MXH_COUNT(columns), .is_json = cli->flags[MXH_FLAG_JSON]};

    if (!mxh_cli_site_open(cli)) {
        return false;
    }
    const mxh_rows_t *rows =
        mxh_subscriptions_list(cli->db, mxh_listing_names(&listing, cli->pool), cli->pool);
    if (!rows) {
        return mxh_cli_fail_db(cli);
    }
    mxh_listing_print(&listing, rows, cli->pool);
    mxh_listing_end(&listing, "No subscriptions");
    return true;
}

const mxh_command_t mxh_command_subscriptions = {
    .name = "subscriptions",
    .synopsis = "[FLAG]...",
    .summary = "List the subscriptions",
    .details = "Secrets are not shown, nor are logins and tokens in URLs.",
    .flags = MXH_FLAG(JSON) | MXH_SITE_FLAGS,
    .run = run,
};
