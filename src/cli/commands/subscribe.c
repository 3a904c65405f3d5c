/* In place of the PHP package's webhook-subscribe.php, whose lines of output scripts may read. */
#include "cli/fields.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"

static bool read_request(mxh_cli_t *cli, mxh_subscription_t *request)
{
    *request = (mxh_subscription_t){.is_active = !cli->flags[MXH_FLAG_INACTIVE]};
    if (!*mxh_flag_text(cli, MXH_FLAG_NAME) || !*mxh_flag_text(cli, MXH_FLAG_URL)) {
        return mxh_field_refuse_as_php(cli, "Required: --name= and --url=");
    }
    return mxh_field_name(cli, &request->name) && mxh_field_url(cli, &request->url)
           && mxh_field_events(cli, &request->events) && mxh_field_secret(cli, &request->secret);
}

/* In one transaction, so that no event goes out without the headers. Empty extras are written too,
 * to remove those of an earlier subscription with this id. */
static bool save(mxh_db_t *db, const mxh_subscription_t *request, mxh_extras_t *extras,
                 apr_pool_t *pool)
{
    if ((extras->headers.size && !mxh_extras_prepare(db, pool)) || !mxh_db_begin(db, pool)) {
        return false;
    }
    extras->subscription = mxh_subscriptions_add(db, request, pool);
    return extras->subscription && mxh_extras_write(db, extras, pool) && mxh_db_commit(db, pool);
}

static bool run(mxh_cli_t *cli)
{
    mxh_subscription_t request;
    mxh_extras_t extras = {0};

    if (!read_request(cli, &request) || !mxh_field_headers(cli, &extras.headers)
        || !mxh_cli_site_open(cli)) {
        return false;
    }
    if (!save(cli->db, &request, &extras, cli->pool)) {
        fputs("Failed to save subscription\n", stderr);
        return mxh_cli_fail_db(cli);
    }
    mxh_cli_say("Webhook subscription created");
    mxh_cli_say("id: " MXH_ID, extras.subscription);
    mxh_cli_say("name: %s", request.name);
    mxh_cli_say("url: %s", request.url);
    mxh_cli_say("events: %s", apr_array_pstrcat(cli->pool, request.events, ','));
    mxh_cli_say("secret: %s", request.secret);
    mxh_cli_say("active: %d", request.is_active);
    if (extras.headers.size) {
        mxh_cli_say("headers: %s", mxh_field_show_headers(extras.headers, cli->pool));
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
