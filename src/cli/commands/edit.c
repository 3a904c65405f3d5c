#include "actions/deliveries.h"
#include "cli/fields.h"
#include "cli/output.h"

/* The headers are only checked here, so that a mistake in one makes no table. */
static bool read_edit(mxh_cli_t *cli, mxh_edit_t *edit)
{
    const char *const *flags = cli->flags;

    *edit = (mxh_edit_t){.drops_headers = flags[MXH_FLAG_NO_HEADERS], .headers = cli->headers};
    if (!flags[MXH_FLAG_NAME] && !flags[MXH_FLAG_URL] && !flags[MXH_FLAG_EVENTS]
        && !flags[MXH_FLAG_HEADER] && !edit->drops_headers) {
        return mxh_cli_misuse(cli, "edit needs --name, --url, --events, --header or --no-headers");
    }
    return mxh_fields_from_flags(cli, &edit->change, &(mxh_span_t){0});
}

static void report(const mxh_cli_t *cli, const mxh_subscriber_t *subscriber, const char *queue)
{
    const char *headers = mxh_field_show_headers(subscriber->extras.headers, cli->pool);

    mxh_cli_say("Changed %s%s%s", subscriber->title, *queue ? ", and its queue of " : "", queue);
    mxh_cli_say("url: %s", mxh_output_mask(subscriber->url, cli->pool));
    mxh_cli_say("events: %s",
                subscriber->events ? apr_array_pstrcat(cli->pool, subscriber->events, ',') : "*");
    mxh_cli_say("headers: %s", headers ? headers : "-");
}

static bool run(mxh_cli_t *cli)
{
    mxh_edit_t edit;
    const mxh_subscriber_t *subscriber =
        read_edit(cli, &edit) ? mxh_subscriber_from_operand(cli) : NULL;
    apr_int64_t retargeted;

    if (!subscriber) {
        return false;
    }
    mxh_action_t *action = mxh_cli_action(cli);
    edit.change.id = subscriber->id;
    if (!mxh_subscriber_edit(action, &edit, &retargeted)
        || !(subscriber = mxh_subscriber_with_id(action, edit.change.id))) {
        return mxh_cli_fail_action(cli, action);
    }
    report(cli, subscriber, retargeted < 0 ? "" : mxh_deliveries_in_words(retargeted, cli->pool));
    if (edit.change.url) {
        mxh_subscriber_warn_if_unreachable(cli, edit.change.url);
    }
    return true;
}

const mxh_command_t mxh_command_edit = {
    .name = "edit",
    .synopsis = "ID [FLAG]...",
    .summary = "Change a subscription, and its queued deliveries with it",
    .details = "What is not named stays, so the headers go to a new URL too. --header replaces\n"
               "one of the same name; with --no-headers, all that there were.",
    .flags = MXH_FLAG(NAME) | MXH_FLAG(URL) | MXH_FLAG(EVENTS) | MXH_FLAG(HEADER)
             | MXH_FLAG(NO_HEADERS) | MXH_GUARD_FLAGS | MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
