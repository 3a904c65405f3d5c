#include "cli/fields.h"
#include "cli/output.h"
#include "cli/subscriber.h"

static bool changes_headers(const mxh_cli_t *cli)
{
    return cli->flags[MXH_FLAG_HEADER] || cli->flags[MXH_FLAG_NO_HEADERS];
}

/* The headers are only checked here, so that a mistake in one makes no table. */
static bool read_change(mxh_cli_t *cli, mxh_subscription_t *change)
{
    const char *const *flags = cli->flags;

    if (!flags[MXH_FLAG_NAME] && !flags[MXH_FLAG_URL] && !flags[MXH_FLAG_EVENTS]
        && !changes_headers(cli)) {
        return mxh_cli_misuse(cli, "edit needs --name, --url, --events, --header or --no-headers");
    }
    return (!flags[MXH_FLAG_NAME] || mxh_field_name(cli, &change->name))
           && (!flags[MXH_FLAG_URL] || mxh_field_url(cli, &change->url))
           && (!flags[MXH_FLAG_EVENTS] || mxh_field_events(cli, &change->events))
           && mxh_field_headers(cli, &(mxh_span_t){0});
}

static bool save(mxh_cli_t *cli, const mxh_subscription_t *change)
{
    if (cli->flags[MXH_FLAG_HEADER] && !mxh_extras_prepare(cli->db, cli->pool)) {
        return mxh_cli_fail_db(cli);
    }
    const mxh_subscriber_t *subscriber = mxh_subscriber_lock(cli, change->id);
    if (!subscriber) {
        return false;
    }
    mxh_extras_t extras = subscriber->extras;
    if (cli->flags[MXH_FLAG_NO_HEADERS]) {
        extras.headers = mxh_span("");
    }
    /* Stale ones are left alone: they count again once the URL is the one that they are for. */
    bool writes_extras = changes_headers(cli) || (change->url && !extras.is_stale);
    return (!cli->flags[MXH_FLAG_HEADER] || mxh_field_headers(cli, &extras.headers))
           && mxh_subscriber_save(cli, change, writes_extras ? &extras : NULL);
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
    mxh_subscription_t change = {0};
    const mxh_subscriber_t *subscriber =
        read_change(cli, &change) ? mxh_subscriber_from_operand(cli) : NULL;

    if (!subscriber) {
        return false;
    }
    change.id = subscriber->id;
    if (!save(cli, &change)) {
        return false;
    }
    const char *queue =
        change.url || changes_headers(cli) ? mxh_subscriber_retarget(cli, change.id) : "";
    if (!queue || !(subscriber = mxh_subscriber_with_id(cli, change.id))) {
        return false;
    }
    report(cli, subscriber, queue);
    if (change.url) {
        mxh_subscriber_warn_if_unreachable(cli, change.url);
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
