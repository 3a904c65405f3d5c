#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/walk.h"

static bool run(mxh_cli_t *cli)
{
    apr_int64_t until = 0;
    mxh_walk_t walk;

    if (!cli->flags[MXH_FLAG_OLDER_THAN]) {
        return mxh_cli_misuse(cli, "prune needs an age, such as --older-than=30d");
    }
    if (!mxh_flag_moment(cli, MXH_FLAG_OLDER_THAN, &until) || !mxh_cli_site_open(cli)) {
        return false;
    }
    const mxh_filter_t filter = {
        .status = "delivered",
        .condition =
            apr_psprintf(cli->pool, "COALESCE(delivered_on, created_on) <= " MXH_ID, until),
    };
    if (!mxh_walk_begin(&walk, cli, &filter)) {
        return false;
    }
    /* MySQL takes an index hint only in this form. Without one it may scan, and lock, the table. */
    const char *statement = apr_psprintf(cli->pool, "DELETE %s FROM %s",
                                         mxh_db_is_sqlite(cli->db) ? "" : walk.table, walk.target);
    for (const char *ids; (ids = mxh_walk_ids(&walk));) {
        mxh_walk_change(&walk, statement, ids);
    }
    if (walk.has_failed) {
        return false;
    }
    mxh_cli_say("Deleted %s", mxh_output_deliveries(walk.changed, cli->pool));
    return true;
}

const mxh_command_t mxh_command_prune = {
    .name = "prune",
    .synopsis = "--older-than=WHEN [FLAG]...",
    .summary = "Delete old delivered rows",
    .details = "The age counts from the delivery. Pending and failed rows are kept.",
    .flags = MXH_FLAG(OLDER_THAN) | MXH_SITE_FLAGS,
    .run = run,
};
