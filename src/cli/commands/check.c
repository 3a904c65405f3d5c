#include "cli/output.h"
#include "cli/running.h"

/* As monitoring plugins have them. */
#define EXIT_WARNING 1
#define EXIT_CRITICAL 2

static bool run(mxh_cli_t *cli)
{
    mxh_reply_t reply = mxh_running_glance(cli, "check");
    const json_t *answer = reply.answer;
    apr_int64_t sites = mxh_json_number(answer, "sites"),
                problems = mxh_json_number(answer, "problems");
    apr_int64_t findings = problems + mxh_json_number(answer, "warnings");

    cli->status = reply.error || problems ? EXIT_CRITICAL : EXIT_WARNING;
    if (reply.error) {
        mxh_cli_say("CRITICAL: %s", reply.error);
    }
    else if (findings) {
        mxh_cli_say("%s: %s: %s%s", problems ? "CRITICAL" : "WARNING",
                    mxh_json_text(answer, "name"), mxh_json_text(answer, "worst"),
                    findings > 1 ? apr_psprintf(cli->pool, " (and " MXH_ID " more)", findings - 1)
                                 : "");
    }
    else if (!sites && !mxh_json_is_true(answer, "sees_all")) {
        mxh_cli_say("WARNING: " MXH_NO_SITES);
    }
    else {
        mxh_cli_say("OK: " MXH_ID " %s", sites, sites == 1 ? "site" : "sites");
        return true;
    }
    return false;
}

const mxh_command_t mxh_command_check = {
    .name = "check",
    .synopsis = "[FLAG]...",
    .summary = "Say in one line whether all is well, for a monitor",
    .details = "It exits 0, or 1 for a warning, or 2 for a problem. It goes by what the running\n"
               "httpd already knows of your sites, and sends nothing.",
    .flags = MXH_FLAG(STATE),
    .run = run,
};
