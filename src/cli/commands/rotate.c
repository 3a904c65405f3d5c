#include <apr_time.h>

#include "base/clock.h"
#include "cli/fields.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/subscriber.h"

#define DAY_MS APR_INT64_C(86400000)
#define MAX_OVERLAP_MS (365 * DAY_MS)

static bool read_overlap(mxh_cli_t *cli, apr_int64_t *ms)
{
    const char *typed = cli->flags[MXH_FLAG_OVERLAP];

    return !typed || (mxh_flags_read_age(typed, ms) && *ms <= MAX_OVERLAP_MS)
           || mxh_cli_misuse(
               cli, "--overlap takes a time with its unit (15min, 24h, 7d) up to 365d, or 0");
}

static void report(const mxh_subscriber_t *subscriber, const char *secret,
                   const mxh_extras_t *extras)
{
    char until[APR_RFC822_DATE_LEN];

    mxh_cli_say("Rotated the secret of %s", subscriber->title);
    mxh_cli_say("secret: %s", secret);
    if (extras->former_secret.size) {
        apr_rfc822_date(until, apr_time_from_sec(extras->overlap_until));
        mxh_cli_say("Give it to the receiver by %s. The old secret serves until then.", until);
    }
    else {
        mxh_cli_say("Give it to the receiver now: no other secret serves.");
    }
    /* The secret is out, whatever becomes of the work on the queue. */
    fflush(stdout);
}

/* The secret that it has already only moves the end of the overlap, so a run can be repeated. */
static bool save(mxh_cli_t *cli, const mxh_subscriber_t *subscriber, const char *secret,
                 apr_int64_t overlap_ms)
{
    mxh_extras_t extras = subscriber->extras;
    bool is_new = strcmp(secret, subscriber->secret) != 0;
    bool cuts_overlap = is_new && overlap_ms && extras.former_secret.size
                        && extras.overlap_until > mxh_clock_unix();

    if (is_new || !overlap_ms) {
        extras.former_secret = mxh_span(overlap_ms ? subscriber->secret : "");
    }
    extras.overlap_until = mxh_clock_unix() + (overlap_ms + 999) / 1000;
    if (!mxh_subscriber_save(cli, &(mxh_subscription_t){.id = subscriber->id, .secret = secret},
                             &extras)) {
        return false;
    }
    report(subscriber, secret, &extras);
    if (cuts_overlap) {
        mxh_cli_warn("warning: the last overlap had not ended. A receiver that still has the "
                     "secret from before it will refuse deliveries");
    }
    return true;
}

static bool run(mxh_cli_t *cli)
{
    const mxh_subscriber_t *subscriber;
    apr_int64_t overlap_ms = DAY_MS;
    const char *secret;

    if (!mxh_field_secret(cli, &secret) || !read_overlap(cli, &overlap_ms)
        || !(subscriber = mxh_subscriber_from_operand(cli))) {
        return false;
    }
    if (!mxh_extras_prepare(cli->db, cli->pool)) {
        return mxh_cli_fail_db(cli);
    }
    subscriber = mxh_subscriber_lock(cli, subscriber->id);
    return subscriber && save(cli, subscriber, secret, overlap_ms)
           && mxh_subscriber_retarget(cli, subscriber->id);
}

const mxh_command_t mxh_command_rotate = {
    .name = "rotate",
    .synopsis = "ID [FLAG]...",
    .summary = "Give a subscription a new secret, and print it",
    .details =
        "During the overlap, a request that gets 400, 401 or 403 is sent again at once under\n"
        "the old secret. So rotate first, and then change the receiver.",
    .flags = MXH_FLAG(SECRET) | MXH_FLAG(OVERLAP) | MXH_SITE_FLAGS,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
