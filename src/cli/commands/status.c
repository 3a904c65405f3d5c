/* status and top: the running httpd's figures. */
#include "base/clock.h"
#include "cli/flags.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/running.h"

#define DEFAULT_SENDERS 10
#define MOST_SENDERS 1000

static const mxh_column_t site_columns[] = {
    {"site", "SITE", MXH_COLUMN_TEXT},
    {"mode", "MODE", MXH_COLUMN_TEXT},
    {"database", "DATABASE", MXH_COLUMN_TEXT},
    {"admitted", "ADMITTED", MXH_COLUMN_NUMBER},
    {"cached", "CACHED", MXH_COLUMN_NUMBER},
    {"refused", "REFUSED", MXH_COLUMN_NUMBER},
    {"shadowed", "SHADOWED", MXH_COLUMN_NUMBER},
    {"blocked", "BLOCKED", MXH_COLUMN_NUMBER},
    {"delivered", "DELIVERED", MXH_COLUMN_NUMBER},
    {"failed", "FAILED", MXH_COLUMN_NUMBER},
    {"overdue", "OVERDUE", MXH_COLUMN_NUMBER},
};

static const mxh_column_t blocked_columns[] = {
    {"address", "BLOCKED", MXH_COLUMN_TEXT},   {"identity", "AS", MXH_COLUMN_TEXT},
    {"limit", "LIMIT", MXH_COLUMN_NUMBER},     {"window", "SECONDS", MXH_COLUMN_NUMBER},
    {"until", "UNTIL (UTC)", MXH_COLUMN_TIME}, {"site", "SITE", MXH_COLUMN_TEXT},
};

/* After an empty line, unless it has no rows. */
static void print_table(const mxh_cli_t *cli, const json_t *rows, const mxh_column_t *columns,
                        int count)
{
    if (json_array_size(rows)) {
        putchar('\n');
        mxh_listing_print_objects(&(mxh_listing_t){.columns = columns, .column_count = count}, rows,
                                  cli->pool);
    }
}

static const char *since_of(const mxh_cli_t *cli, const json_t *answer)
{
    return mxh_listing_time(mxh_json_number(answer, "since"), cli->pool);
}

static void print_status(const mxh_cli_t *cli, const json_t *answer)
{
    const json_t *sites = json_object_get(answer, "sites");

    if (!json_array_size(sites)) {
        mxh_cli_say(MXH_NO_SITES);
        return;
    }
    mxh_cli_say("Requests and deliveries since %s UTC", since_of(cli, answer));
    print_table(cli, sites, site_columns, MXH_COUNT(site_columns));
    print_table(cli, json_object_get(answer, "blocked"), blocked_columns,
                MXH_COUNT(blocked_columns));
    for (size_t i = 0, errors = 0; i < json_array_size(sites); i++) {
        const json_t *site = json_array_get(sites, i);

        if (*mxh_json_text(site, "error")) {
            fputs(errors++ ? "" : "\n", stdout);
            mxh_cli_say("%s: %s", mxh_json_text(site, "site"), mxh_json_text(site, "error"));
        }
    }
}

static bool show(mxh_cli_t *cli, json_t *question, void (*print)(const mxh_cli_t *, const json_t *))
{
    const json_t *answer = mxh_running_demand(cli, question);

    if (answer && cli->flags[MXH_FLAG_JSON]) {
        mxh_listing_print_json(answer);
    }
    else if (answer) {
        print(cli, answer);
    }
    return answer;
}

static bool run_status(mxh_cli_t *cli)
{
    return show(cli, json_pack("{ss}", "operation", "status"), print_status);
}

static void print_senders(const mxh_cli_t *cli, const json_t *senders, const char *heading)
{
    const mxh_column_t columns[] = {{"name", heading, MXH_COLUMN_TEXT},
                                    {"admitted", "ADMITTED", MXH_COLUMN_NUMBER},
                                    {"refused", "REFUSED", MXH_COLUMN_NUMBER},
                                    {"site", "SITE", MXH_COLUMN_TEXT}};
    bool is_exact = true;

    print_table(cli, senders, columns, MXH_COUNT(columns));
    for (size_t i = 0; i < json_array_size(senders); i++) {
        is_exact &= mxh_json_is_true(json_array_get(senders, i), "is_exact");
    }
    if (!is_exact) {
        mxh_cli_say("These are lower bounds: there were more senders than httpd remembers.");
    }
}

static void print_top(const mxh_cli_t *cli, const json_t *answer)
{
    const json_t *clients = json_object_get(answer, "clients");

    mxh_cli_say(json_array_size(clients) ? "The busiest since %s UTC"
                                         : "No requests to a site of yours since %s UTC",
                since_of(cli, answer));
    print_senders(cli, clients, "CLIENT");
    print_senders(cli, json_object_get(answer, "keys"), "KEY");
}

static bool run_top(mxh_cli_t *cli)
{
    apr_int64_t since = 0, limit = DEFAULT_SENDERS;

    if (!mxh_flag_moment(cli, MXH_FLAG_SINCE, &since)
        || !mxh_flag_integer(cli, MXH_FLAG_LIMIT, &limit)) {
        return false;
    }
    if (limit < 1 || limit > MOST_SENDERS) {
        return mxh_cli_misuse(cli, "--limit takes a number from 1 to %d", MOST_SENDERS);
    }
    if (since > mxh_clock_unix()) {
        return mxh_cli_misuse(cli, "--since is in the future: dates are in UTC");
    }
    return show(cli,
                json_pack("{ss sI sI}", "operation", "top", "since", (json_int_t)since, "limit",
                          (json_int_t)limit),
                print_top);
}

const mxh_command_t mxh_command_status = {
    .name = "status",
    .synopsis = "[FLAG]...",
    .summary = "Show the running httpd's sites, and who is blocked",
    .details = "Root sees every site, and any other user those whose document root it owns.",
    .flags = MXH_FLAG(JSON) | MXH_FLAG(STATE),
    .run = run_status,
};

const mxh_command_t mxh_command_top = {
    .name = "top",
    .synopsis = "[FLAG]...",
    .summary = "Show the busiest clients and keys",
    .details = "It lists ten of each, for the last day, which is all that httpd remembers.",
    .flags = MXH_FLAG(SINCE) | MXH_FLAG(LIMIT) | MXH_FLAG(JSON) | MXH_FLAG(STATE),
    .run = run_top,
};
