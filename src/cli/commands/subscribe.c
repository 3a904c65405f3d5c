/* In place of the PHP package's webhook-subscribe.php, whose lines of output scripts may read. */
#include "cli/fields.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"

static bool read_request(mxh_cli_t *cli, mxh_subscription_t *request, mxh_span_t *headers)
{
    *request = (mxh_subscription_t){.is_active = !cli->flags[MXH_FLAG_INACTIVE]};
    if (!*mxh_flag_text(cli, MXH_FLAG_NAME) || !*mxh_flag_text(cli, MXH_FLAG_URL)) {
        return mxh_fields_refuse_as_php(cli, "Required: --name= and --url=");
    }
    if (!cli->flags[MXH_FLAG_EVENTS]) {
        cli->flags[MXH_FLAG_EVENTS] = "resources.*";
    }
    return mxh_fields_from_flags(cli, request, headers)
           && mxh_fields_secret_from_flag(cli, &request->secret);
}

static bool run(mxh_cli_t *cli)
{
    mxh_subscription_t request;
    mxh_span_t headers = {0};

    if (!read_request(cli, &request, &headers) || !mxh_cli_site_open(cli)) {
        return false;
    }
    mxh_action_t *action = mxh_cli_action(cli);
    if (!mxh_subscriber_add(action, &request, headers)) {
        fputs("Failed to save subscription\n", stderr);
        return mxh_cli_fail_action(cli, action);
    }
    mxh_cli_say("Webhook subscription created");
    mxh_cli_say("id: " MXH_ID, request.id);
    mxh_cli_say("name: %s", request.name);
    mxh_cli_say("url: %s", request.url);
    mxh_cli_say("events: %s", apr_array_pstrcat(cli->pool, request.events, ','));
    mxh_cli_say("secret: %s", request.secret);
    mxh_cli_say("active: %d", request.is_active);
    if (headers.size) {
        mxh_cli_say("headers: %s", mxh_field_show_headers(headers, cli->pool));
    }
    puts("\nStore the secret for signature verification (X-MxHeadless-Signature).");

    /* The secret is out before a resolver can keep the user waiting. */
    fflush(stdout);
    mxh_subscriber_warn_if_unreachable(cli, request.url);
    return true;
}

const mxh_command_t mxh_command_subscribe = {
    .name = "subscribe",
    .synopsis = "--name=NAME --url=URL [FLAG]...",
    .summary = "Add a subscription, and print its secret",
    .details = "An event is OBJECT.created, OBJECT.updated or OBJECT.deleted. OBJECT.* stands for\n"
               "all three, and * for every event. A front end needs *: site.refreshed and the\n"
               "events of elements concern its pages too. The default is resources.*.",
    .flags = MXH_FLAG(NAME) | MXH_FLAG(URL) | MXH_FLAG(EVENTS) | MXH_FLAG(SECRET) | MXH_FLAG(HEADER)
             | MXH_FLAG(INACTIVE) | MXH_GUARD_FLAGS | MXH_SITE_FLAGS,
    .run = run,
};
