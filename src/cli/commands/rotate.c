#include <apr_time.h>

#include "cli/fields.h"
#include "cli/flags.h"
#include "cli/output.h"

#define MAX_OVERLAP_MS (365 * APR_INT64_C(86400000))

static bool read_overlap(mxh_cli_t *cli, apr_int64_t *ms)
{
    const char *typed = cli->flags[MXH_FLAG_OVERLAP];

    return !typed || (mxh_flags_read_age(typed, ms) && *ms <= MAX_OVERLAP_MS)
           || mxh_cli_misuse(
               cli, "--overlap takes a time with its unit (15min, 24h, 7d) up to 365d, or 0");
}

static void report(const mxh_subscriber_t *subscriber, const char *secret,
                   const mxh_rotation_t *rotation)
{
    char until[APR_RFC822_DATE_LEN];

    mxh_cli_say("Rotated the secret of %s", subscriber->title);
    mxh_cli_say("secret: %s", secret);
    if (rotation->overlap_until) {
        apr_rfc822_date(until, apr_time_from_sec(rotation->overlap_until));
        mxh_cli_say("Give it to the receiver by %s. The old secret serves until then.", until);
    }
    else {
        mxh_cli_say("Give it to the receiver now: no other secret serves.");
    }
    /* The secret is out, whatever becomes of the work on the queue. */
    fflush(stdout);
    if (rotation->cuts_overlap) {
        mxh_cli_warn("warning: the last overlap had not ended. A receiver that still has the "
                     "secret from before it will refuse deliveries");
    }
}

static bool run(mxh_cli_t *cli)
{
    const mxh_subscriber_t *subscriber;
    apr_int64_t overlap_ms = MXH_DEFAULT_OVERLAP_MS;
    mxh_rotation_t rotation;
    const char *secret;

    if (!mxh_fields_secret_from_flag(cli, &secret) || !read_overlap(cli, &overlap_ms)
        || !(subscriber = mxh_subscriber_from_operand(cli))) {
        return false;
    }
    mxh_action_t *action = mxh_cli_action(cli);
    if (!mxh_subscriber_rotate(action, subscriber->id, secret, overlap_ms, &rotation)) {
        return mxh_cli_fail_action(cli, action);
    }
    report(subscriber, secret, &rotation);
    return mxh_subscriber_retarget(action, subscriber->id) >= 0 || mxh_cli_fail_action(cli, action);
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
