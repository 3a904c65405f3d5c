#include "actions/deliveries.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/subscriber.h"
#include "webhook/events/emitter.h"
#include "webhook/events/event_names.h"

static bool read_type(mxh_cli_t *cli, mxh_event_t *event)
{
    apr_array_header_t *names = apr_array_make(cli->pool, 3, sizeof(const char *));
    const char *typed = cli->operands[0];
    const char *fault = strchr(typed, '*')
                            ? "emit takes one exact name, with no *"
                            : mxh_event_names_add(names, mxh_span_trim(mxh_span(typed)));

    if (fault) {
        return mxh_cli_misuse(cli, "there is no event \"%s\": %s", mxh_flags_echo(typed, cli->pool),
                              fault);
    }
    const char *name = APR_ARRAY_IDX(names, 0, const char *), *dot = strrchr(name, '.');
    event->object = apr_pstrmemdup(cli->pool, name, (apr_size_t)(dot - name));
    event->action = dot + 1;
    return true;
}

static bool read_event(mxh_cli_t *cli, mxh_event_t *event)
{
    *event = (mxh_event_t){
        .id = mxh_flag_text(cli, MXH_FLAG_ID),
        .context = mxh_flag_text(cli, MXH_FLAG_CONTEXT),
        .uri = mxh_flag_text(cli, MXH_FLAG_URI),
    };
    if (!read_type(cli, event) || !mxh_flag_integer(cli, MXH_FLAG_PARENT, &event->parent)) {
        return false;
    }
    if (!cli->flags[MXH_FLAG_ID]
        && strcmp(mxh_event_type(event, cli->pool), MXH_SITE_REFRESHED) != 0) {
        return mxh_cli_misuse(cli, "emit needs the object's --id");
    }
    return mxh_event_payload(event, "", 0, cli->pool)
           || mxh_cli_misuse(cli, "--id, --context and --uri must be valid UTF-8");
}

/* In one transaction: every subscriber gets the event, or none does. Returns the rows, or -1. */
static int queue_event(mxh_db_t *db, const mxh_event_t *event, apr_int64_t only, apr_pool_t *pool)
{
    mxh_emitter_t *emitter = mxh_db_begin(db, pool) ? mxh_emitter_create(db, pool) : NULL;

    if (!emitter) {
        return -1;
    }
    mxh_emitter_limit(emitter, only);

    int queued = mxh_emitter_add(emitter, event, 0);
    return queued >= 0 && mxh_emitter_flush(emitter) && mxh_db_commit(db, pool) ? queued : -1;
}

/* Where one subscription was asked for, to queue nothing is a failure. */
static bool check_subscriber(mxh_cli_t *cli, apr_int64_t id, const char *type)
{
    mxh_action_t *action = mxh_cli_action(cli);
    const mxh_subscriber_t *subscriber = mxh_subscriber_with_id(action, id);

    if (!subscriber) {
        return mxh_cli_fail_action(cli, action);
    }
    if (!subscriber->is_active) {
        return mxh_cli_fail(cli, "%s is disabled", subscriber->title);
    }
    return mxh_subscription_matches(subscriber->events, type)
           || mxh_cli_fail(cli, "%s does not take %s", subscriber->title, type);
}

static bool run(mxh_cli_t *cli)
{
    const char *typed = cli->flags[MXH_FLAG_SUBSCRIPTION];
    apr_int64_t only = 0;
    mxh_event_t event;

    if (!read_event(cli, &event) || (typed && !mxh_flags_read_id(cli, typed, &only))
        || !mxh_cli_site_open(cli)
        || (only && !check_subscriber(cli, only, mxh_event_type(&event, cli->pool)))) {
        return false;
    }
    int queued = queue_event(cli->db, &event, only, cli->pool);
    if (queued < 0) {
        return mxh_cli_fail_db(cli);
    }
    mxh_cli_say("Queued %s of %s%s", mxh_deliveries_in_words(queued, cli->pool),
                mxh_event_type(&event, cli->pool),
                queued ? "" : ": no active subscription matches it");
    return true;
}

const mxh_command_t mxh_command_emit = {
    .name = "emit",
    .synopsis = "OBJECT.ACTION --id=ID [FLAG]...",
    .summary = "Queue an event for the subscriptions that match it",
    .details = "The payload is the one that the PHP package would write. ACTION is created,\n"
               "updated or deleted. site.refreshed, which renews everything, takes no --id.",
    .flags = MXH_FLAG(ID) | MXH_FLAG(CONTEXT) | MXH_FLAG(URI) | MXH_FLAG(PARENT)
             | MXH_FLAG(SUBSCRIPTION) | MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
