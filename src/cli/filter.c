#include "cli/filter.h"

#include <apr_cstr.h>

#include "cli/flags.h"
#include "cli/output.h"
#include "webhook/store/trouble.h"

static bool read_status(mxh_cli_t *cli, mxh_filter_t *filter)
{
    static const char *const statuses[] = {"pending", "delivered", "failed"};
    const char *typed = mxh_flag_text(cli, MXH_FLAG_STATUS);

    for (apr_size_t i = 0; i < MXH_COUNT(statuses); i++) {
        if (apr_cstr_casecmp(typed, statuses[i]) == 0) {
            filter->status = statuses[i];
            return true;
        }
    }
    return mxh_cli_misuse(cli, "--status takes pending, delivered or failed");
}

bool mxh_filter_from_flags(mxh_cli_t *cli, mxh_filter_t *filter)
{
    const char *subscription = cli->flags[MXH_FLAG_SUBSCRIPTION];

    return (!cli->flags[MXH_FLAG_STATUS] || read_status(cli, filter))
           && (!subscription || mxh_flags_read_id(cli, subscription, &filter->subscription))
           && mxh_flag_moment(cli, MXH_FLAG_SINCE, &filter->queued_since);
}

apr_int64_t mxh_filter_count(mxh_cli_t *cli, const mxh_filter_t *filter)
{
    mxh_selection_t selection;
    apr_int64_t count = mxh_selection_open(&selection, cli->db, filter, cli->pool)
                            ? mxh_selection_count(&selection)
                            : -1;

    if (count < 0) {
        mxh_cli_fail_db(cli);
    }
    return count;
}

apr_int64_t mxh_filter_change(mxh_cli_t *cli, const mxh_filter_t *filter,
                              const mxh_row_change_t *change)
{
    mxh_selection_t selection;

    mxh_selection_open(&selection, cli->db, filter, cli->pool);
    while (mxh_selection_change(&selection, change)) {
        mxh_progress_show("Deliveries done", selection.changed);
    }
    if (selection.has_failed) {
        mxh_cli_fail(cli, "database: %s (after %s)", mxh_db_error(cli->db),
                     mxh_output_deliveries(selection.changed, cli->pool));
        return -1;
    }
    /* Somebody has seen to the receiver, or to the subscription. */
    if (change->kind == MXH_REPLAY || change->kind == MXH_RETARGET) {
        mxh_trouble_hasten(cli->db, filter->subscription, cli->pool);
    }
    return selection.changed;
}
