#include "actions/fields.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/site.h"
#include "webhook/store/extras.h"

static const mxh_column_t columns[] = {
    {"id", "ID", MXH_COLUMN_NUMBER},         {"name", "NAME", MXH_COLUMN_TEXT},
    {"active", "ACTIVE", MXH_COLUMN_FLAG},   {"url", "URL", MXH_COLUMN_TEXT},
    {"events", "EVENTS", MXH_COLUMN_EVENTS}, {"created_on", NULL, MXH_COLUMN_TIME},
    {"headers", "HEADERS", MXH_COLUMN_TEXT},
};

/* The last column comes from our own table. */
#define HEADERS_COLUMN ((int)MXH_COUNT(columns) - 1)

/* Returns how many subscriptions have headers, or -1. */
static int fill_in_headers(mxh_cli_t *cli, const mxh_rows_t *rows)
{
    int count = 0;

    for (int i = 0; i < rows->count; i++) {
        mxh_extras_t extras;

        if (!mxh_extras_read(cli->db, mxh_db_number(rows->items[i][0]), &extras, cli->pool)) {
            return -1;
        }
        if (extras.headers.size) {
            rows->items[i][HEADERS_COLUMN] =
                mxh_span(mxh_field_show_headers(extras.headers, cli->pool));
            count++;
        }
    }
    return count;
}

static bool run(mxh_cli_t *cli)
{
    mxh_listing_t listing = {columns, HEADERS_COLUMN, .is_json = cli->flags[MXH_FLAG_JSON]};

    if (!mxh_cli_site_open(cli)) {
        return false;
    }
    const char *names =
        apr_pstrcat(cli->pool, mxh_listing_names(&listing, cli->pool), ", NULL", NULL);
    const mxh_rows_t *rows = mxh_subscriptions_list(cli->db, names, cli->pool);
    int with_headers = rows ? fill_in_headers(cli, rows) : -1;

    if (with_headers < 0) {
        return mxh_cli_fail_db(cli);
    }
    listing.column_count += with_headers || listing.is_json;
    mxh_listing_print(&listing, rows, cli->pool);
    mxh_listing_end(&listing, "No subscriptions");
    return true;
}

const mxh_command_t mxh_command_subscriptions = {
    .name = "subscriptions",
    .synopsis = "[FLAG]...",
    .summary = "List the subscriptions",
    .details = "Secrets are not shown, nor are headers' values, or logins and tokens in URLs.",
    .flags = MXH_FLAG(JSON) | MXH_SITE_FLAGS,
    .run = run,
};
