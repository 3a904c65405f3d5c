/* In place of the PHP package's webhook-subscribe.php, whose lines of output scripts may read. */
#include <apr_cstr.h>
#include <jansson.h>

#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"
#include "webhook/events/event_names.h"

/* The columns' sizes, in characters. */
#define MAX_NAME 255
#define MAX_URL 2048
#define MAX_SECRET 255

static bool refuse_as_php(mxh_cli_t *cli, const char *line)
{
    fprintf(stderr, "%s\n", line);
    cli->status = MXH_EXIT_USAGE;
    return false;
}

/* The database would cut or mangle such a text without a word. */
static bool check_text(mxh_cli_t *cli, const char *flag, const char *text, int most)
{
    json_t *valid = json_string(text);
    int characters = 0;

    if (!valid) {
        return mxh_cli_misuse(cli, "%s is not valid UTF-8", flag);
    }
    json_decref(valid);
    for (const char *c = text; *c; c++) {
        characters += (*c & 0xC0) != 0x80;
    }
    return characters <= most || mxh_cli_misuse(cli, "%s takes up to %d characters", flag, most);
}

static bool check_url(mxh_cli_t *cli, const char *text)
{
    mxh_url_t url;

    if (apr_cstr_casecmpn(text, "http://", 7) != 0 && apr_cstr_casecmpn(text, "https://", 8) != 0) {
        return refuse_as_php(cli, "URL must start with http:// or https://");
    }
    const char *fault = mxh_url_parse(mxh_span(text), &url);
    return fault ? mxh_cli_misuse(cli, "the URL cannot be used: %s", fault)
                 : check_text(cli, "--url", text, MAX_URL);
}

static bool read_events(mxh_cli_t *cli, apr_array_header_t *events)
{
    const char *typed = cli->flags[MXH_FLAG_EVENTS] ? cli->flags[MXH_FLAG_EVENTS] : "resources.*";
    const apr_array_header_t *words = apr_cstr_split(typed, ",;| \t\r\n", true, cli->pool);

    for (int i = 0; i < words->nelts; i++) {
        const char *word = APR_ARRAY_IDX(words, i, const char *);
        const char *fault = mxh_event_names_add(events, mxh_span(word));

        if (fault) {
            return mxh_cli_misuse(cli, "no event will ever match \"%s\": %s", word, fault);
        }
    }
    if (!events->nelts) {
        APR_ARRAY_PUSH(events, const char *) = "*";
    }
    return true;
}

static bool read_secret(mxh_cli_t *cli, mxh_subscription_t *request)
{
    request->secret = mxh_flag_text(cli, MXH_FLAG_SECRET);
    if (!*request->secret) {
        char random[MXH_EVENT_ID_SIZE];

        mxh_event_make_id(random);
        request->secret = apr_pstrdup(cli->pool, random);
    }
    /* What is printed must be what signs. */
    return check_text(cli, "--secret", request->secret, MAX_SECRET)
           && (mxh_output_is_clean(request->secret, cli->pool)
               || mxh_cli_misuse(cli, "--secret holds a control character"));
}

static bool read_request(mxh_cli_t *cli, mxh_subscription_t *request)
{
    apr_array_header_t *events = apr_array_make(cli->pool, 4, sizeof(const char *));

    *request = (mxh_subscription_t){
        .name = mxh_flag_text(cli, MXH_FLAG_NAME),
        .url = mxh_flag_text(cli, MXH_FLAG_URL),
        .events = events,
        .is_active = !cli->flags[MXH_FLAG_INACTIVE],
    };
    if (!*request->name || !*request->url) {
        return refuse_as_php(cli, "Required: --name= and --url=");
    }
    return check_text(cli, "--name", request->name, MAX_NAME) && check_url(cli, request->url)
           && read_events(cli, events) && read_secret(cli, request);
}

static void warn_if_unreachable(const mxh_cli_t *cli, const char *url)
{
    mxh_policy_t policy = mxh_policy_from_settings(&cli->settings);
    mxh_vetting_t vetting = mxh_subscriber_vet(url, &policy, cli->pool);

    if (vetting.refused->nelts) {
        mxh_cli_warn("warning: %s. Deliveries fail unless httpd has "
                     "\"MxHeadlessWebhookAllowNetworks %s\", or the worker --allow-networks",
                     vetting.fault, apr_array_pstrcat(cli->pool, vetting.refused, ' '));
    }
    else if (vetting.fault) {
        mxh_cli_warn("warning: %s. Deliveries will fail", vetting.fault);
    }
}

static bool run(mxh_cli_t *cli)
{
    mxh_subscription_t request;

    if (!read_request(cli, &request) || !mxh_cli_site_open(cli)) {
        return false;
    }
    apr_int64_t id = mxh_subscriptions_add(cli->db, &request, cli->pool);
    if (!id) {
        fputs("Failed to save subscription\n", stderr);
        return mxh_cli_fail_db(cli);
    }
    mxh_cli_say("Webhook subscription created");
    mxh_cli_say("id: " MXH_ID, id);
    mxh_cli_say("name: %s", request.name);
    mxh_cli_say("url: %s", request.url);
    mxh_cli_say("events: %s", apr_array_pstrcat(cli->pool, request.events, ','));
    mxh_cli_say("secret: %s", request.secret);
    mxh_cli_say("active: %d", request.is_active);
    puts("\nStore the secret for signature verification (X-MxHeadless-Signature).");

    /* The secret is out before a resolver can keep the user waiting. */
    fflush(stdout);
    warn_if_unreachable(cli, request.url);
    return true;
}

const mxh_command_t mxh_command_subscribe = {
    .name = "subscribe",
    .synopsis = "--name=NAME --url=URL [FLAG]...",
    .summary = "Add a subscription, and print its secret",
    .details = "An event is OBJECT.created, OBJECT.updated or OBJECT.deleted. OBJECT.* stands for\n"
               "all three, and * for every event. A front end needs *: site.refreshed and the\n"
               "events of elements concern its pages too.",
    .flags = MXH_FLAG(NAME) | MXH_FLAG(URL) | MXH_FLAG(EVENTS) | MXH_FLAG(SECRET)
             | MXH_FLAG(INACTIVE) | MXH_GUARD_FLAGS | MXH_SITE_FLAGS,
    .run = run,
};
