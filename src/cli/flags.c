#include "cli/flags.h"

#include <getopt.h>
#include <time.h>

#include <apr_lib.h>

#include "base/clock.h"
#include "cli/output.h"

/* getopt_long's answers: an operand, and the first flag of the table. */
#define OPERAND 1
#define FIRST_FLAG 256

#define EARLIEST_UNIX_TIME 1000000000

typedef struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *help;
    bool is_list; /* given twice, it has both values */
} flag_t;

/* clang-format off */
static const flag_t flag_table[MXH_FLAG_COUNT] = {
    [MXH_FLAG_NAME] = {"name", "NAME", "What to call the subscription", false},
    [MXH_FLAG_URL] = {"url", "URL", "An http:// or https:// address", false},
    [MXH_FLAG_EVENTS] = {"events", "LIST", "Event names, or * for all", true},
    [MXH_FLAG_SECRET] = {"secret", "SECRET", "The signing secret (default: a random one)", false},
    [MXH_FLAG_OVERLAP] = {"overlap", "TIME", "How long the old secret serves (default: 24h)", false},
    [MXH_FLAG_HEADER] = {"header", "HEADER", "'Name: value', to send too; may be repeated", false},
    [MXH_FLAG_NO_HEADERS] = {"no-headers", NULL, "Remove the extra headers that it has", false},
    [MXH_FLAG_INACTIVE] = {"inactive", NULL, "Create it disabled", false},
    [MXH_FLAG_FAILED] = {"failed", NULL, "Take the failed deliveries", false},
    [MXH_FLAG_PENDING] = {"pending", NULL, "Take the pending deliveries", false},
    [MXH_FLAG_STATUS] = {"status", "STATUS", "Only pending, delivered or failed ones", false},
    [MXH_FLAG_SUBSCRIPTION] = {"subscription", "ID", "Only for one subscription", false},
    [MXH_FLAG_SINCE] = {"since", "WHEN", "Only since: 2h, 7d, 2026-10-05", false},
    [MXH_FLAG_LIMIT] = {"limit", "N", "At most this many", false},
    [MXH_FLAG_JSON] = {"json", NULL, "Print JSON", false},
    [MXH_FLAG_FOLLOW] = {"follow", NULL, "Keep sending until SIGTERM or SIGINT", false},
    [MXH_FLAG_MANAGER_EVENTS] =
        {"manager-events", NULL, "Turn every content change into an event", false},
    [MXH_FLAG_ID] = {"id", "ID", "The object's id or key", false},
    [MXH_FLAG_CONTEXT] = {"context", "KEY", "Its context", false},
    [MXH_FLAG_URI] = {"uri", "URI", "Its URI", false},
    [MXH_FLAG_PARENT] = {"parent", "ID", "Its parent's id", false},
    [MXH_FLAG_OLDER_THAN] = {"older-than", "WHEN", "An age or a date: 30d, 2026-10-05", false},
    [MXH_FLAG_HTACCESS] = {"htaccess", NULL, "Print the form for a tenant's .htaccess", false},
    [MXH_FLAG_SHADOW] = {"shadow", NULL, "Start in Shadow, which refuses and sends nothing", false},
    [MXH_FLAG_WITH_PASSWORD] =
        {"with-password", NULL, "Print the login, for a site that computes it", false},
    [MXH_FLAG_UNDO] = {"undo", NULL, "Switch on again what adopt switched off", false},
    [MXH_FLAG_MAX] = {"max", "N", "Requests in a window, or \"site\"", false},
    [MXH_FLAG_WINDOW] = {"window", "TIME", "The window's length, or \"site\"", false},

    [MXH_FLAG_ALLOW_PRIVATE] =
        {"allow-private", NULL, "Any private receiver, with no certificate check", false},
    [MXH_FLAG_ALLOW_NETWORKS] =
        {"allow-networks", "CIDRS", "The private receivers that may be reached", true},
    [MXH_FLAG_CA_FILE] = {"ca-file", "FILE", "Authorities to trust, not the system's", false},
    [MXH_FLAG_TIMEOUT] = {"timeout", "TIME", "The time for a whole attempt (default: 15s)", false},
    [MXH_FLAG_CONCURRENCY] =
        {"concurrency", "N", "Attempts at once for a subscription (default: 8)", false},

    [MXH_FLAG_MODX] = {"modx", "DIR", "The MODX site (default: that of this directory)", false},
    [MXH_FLAG_DB_DRIVER] = {"db-driver", "NAME", "mysql (the default) or sqlite3, for --db", false},
    [MXH_FLAG_DB] = {"db", "PARAMETERS", "The database, as for apr_dbd; or set MXHEADLESS_DB", false},
    [MXH_FLAG_TABLE_PREFIX] = {"table-prefix", "PREFIX", "For --db (default: modx_)", false},
    [MXH_FLAG_STATE] =
        {"state", "DIR", "httpd's state directory (default: /var/lib/mxheadless)", false},

    [MXH_FLAG_HELP] = {"help", NULL, "Show this help", false},
    [MXH_FLAG_VERSION] = {"version", NULL, "Show the version", false},
};
/* clang-format on */

static const struct {
    mxh_flag_id_t flag;
    mxh_setting_id_t setting;
} setting_flags[] = {
    {MXH_FLAG_MANAGER_EVENTS, MXH_MANAGER_EVENTS},
    {MXH_FLAG_ALLOW_PRIVATE, MXH_WEBHOOK_ALLOW_PRIVATE},
    {MXH_FLAG_ALLOW_NETWORKS, MXH_WEBHOOK_ALLOW_NETWORKS},
    {MXH_FLAG_CA_FILE, MXH_WEBHOOK_CA_FILE},
    {MXH_FLAG_TIMEOUT, MXH_WEBHOOK_TIMEOUT},
    {MXH_FLAG_CONCURRENCY, MXH_WEBHOOK_CONCURRENCY},
    {MXH_FLAG_TABLE_PREFIX, MXH_TABLE_PREFIX},
};

const char *mxh_flags_echo(const char *word, apr_pool_t *pool)
{
    return apr_pstrmemdup(pool, word, strcspn(word, "="));
}

static bool refuse_flag(mxh_cli_t *cli, const char *word)
{
    if (optopt >= FIRST_FLAG) {
        const flag_t *flag = &flag_table[optopt - FIRST_FLAG];

        return mxh_cli_misuse(cli, "--%s %s value", flag->name,
                              flag->value ? "needs a" : "takes no");
    }
    return optopt ? mxh_cli_misuse(cli, "there is no flag -%c: flags start with --", optopt)
                  : mxh_cli_misuse(cli, "there is no flag %s", mxh_flags_echo(word, cli->pool));
}

static bool store_flag(mxh_cli_t *cli, mxh_flag_id_t id, const char *value, bool is_own_word)
{
    if (is_own_word && strncmp(value, "--", 2) == 0) {
        return mxh_cli_misuse(cli, "--%s needs a value", flag_table[id].name);
    }
    if (id == MXH_FLAG_HEADER) {
        APR_ARRAY_PUSH(cli->headers, const char *) = value;
    }
    cli->flags[id] = cli->flags[id] && flag_table[id].is_list
                         ? apr_pstrcat(cli->pool, cli->flags[id], ",", value, NULL)
                         : value;
    return true;
}

bool mxh_flags_parse(mxh_cli_t *cli, int argc, char **argv)
{
    struct option options[MXH_FLAG_COUNT + 1] = {{0}};

    for (int id = 0; id < MXH_FLAG_COUNT; id++) {
        options[id] = (struct option){flag_table[id].name,
                                      flag_table[id].value ? required_argument : no_argument, NULL,
                                      FIRST_FLAG + id};
    }
    cli->headers = apr_array_make(cli->pool, 2, sizeof(const char *));
    cli->operands = apr_palloc(cli->pool, (apr_size_t)argc * sizeof(*cli->operands));
    for (int found; (found = getopt_long(argc, argv, "-:h", options, NULL)) != -1;) {
        const char *word = argv[optind - 1];

        if (found == OPERAND) {
            cli->operands[cli->operand_count++] = word;
        }
        else if (found == 'h') {
            cli->flags[MXH_FLAG_HELP] = "";
        }
        else if (found < FIRST_FLAG) {
            return refuse_flag(cli, word);
        }
        else if (!store_flag(cli, found - FIRST_FLAG, optarg ? optarg : "", optarg == word)) {
            return false;
        }
    }
    while (optind < argc) {
        cli->operands[cli->operand_count++] = argv[optind++];
    }
    return true;
}

static bool store_setting(mxh_cli_t *cli, mxh_flag_id_t id, mxh_setting_id_t setting)
{
    const char *text = flag_table[id].value ? cli->flags[id] : "On";
    const char *accepts = mxh_settings_parse(&cli->settings, setting, text, cli->pool);

    return !accepts || mxh_cli_misuse(cli, "--%s takes %s", flag_table[id].name, accepts);
}

bool mxh_flags_check(mxh_cli_t *cli)
{
    for (mxh_flag_id_t id = 0; id < MXH_FLAG_COUNT; id++) {
        if (cli->flags[id] && !(cli->command->flags & MXH_BIT(id))) {
            return mxh_cli_misuse(cli, "%s does not take --%s", cli->command->name,
                                  flag_table[id].name);
        }
    }
    for (apr_size_t i = 0; i < MXH_COUNT(setting_flags); i++) {
        if (cli->flags[setting_flags[i].flag]
            && !store_setting(cli, setting_flags[i].flag, setting_flags[i].setting)) {
            return false;
        }
    }
    return true;
}

bool mxh_flags_give(const mxh_cli_t *cli, mxh_setting_id_t setting)
{
    for (apr_size_t i = 0; i < MXH_COUNT(setting_flags); i++) {
        if (setting_flags[i].setting == setting && cli->flags[setting_flags[i].flag]) {
            return true;
        }
    }
    return false;
}

void mxh_flags_print(FILE *out, apr_uint64_t flags)
{
    for (mxh_flag_id_t id = 0; id < MXH_FLAG_COUNT; id++) {
        const flag_t *flag = &flag_table[id];
        char form[32];

        if (flags & MXH_BIT(id)) {
            apr_snprintf(form, sizeof(form), "--%s%s%s", flag->name, flag->value ? "=" : "",
                         flag->value ? flag->value : "");
            fprintf(out, "  %-24s%s\n", form, flag->help);
        }
    }
}

const char *mxh_flag_text(const mxh_cli_t *cli, mxh_flag_id_t id)
{
    mxh_span_t text = mxh_span_trim(mxh_span(cli->flags[id] ? cli->flags[id] : ""));

    return apr_pstrmemdup(cli->pool, text.data, text.size);
}

bool mxh_flag_integer(mxh_cli_t *cli, mxh_flag_id_t id, apr_int64_t *value)
{
    return !cli->flags[id] || mxh_text_integer(cli->flags[id], value)
           || mxh_cli_misuse(cli, "--%s takes a whole number", flag_table[id].name);
}

static bool read_date(char *text, apr_int64_t *moment)
{
    static const char *const formats[] = {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"};
    char *separator = strpbrk(text, "Tt");

    if (separator && separator > text && apr_isdigit(separator[-1])) {
        *separator = ' ';
    }
    for (apr_size_t i = 0; i < MXH_COUNT(formats); i++) {
        struct tm date = {0};
        const char *rest = strptime(text, formats[i], &date);
        int day = date.tm_mday;

        if (rest && (!*rest || strcmp(rest, "Z") == 0 || strcmp(rest, "+00:00") == 0)) {
            /* timegm would take 30 February for a day in March. */
            *moment = timegm(&date);
            return date.tm_mday == day && *moment >= 0;
        }
    }
    return false;
}

bool mxh_flags_read_age(const char *text, apr_int64_t *ms)
{
    mxh_span_t word = mxh_span_trim(mxh_span(text));
    const char *last = word.data + word.size - 1;

    /* A bare 30 could be seconds or days, and 6m months: prune must not guess. */
    if ((mxh_text_integer(text, ms) && *ms)
        || (word.size > 1 && apr_tolower(*last) == 'm' && !apr_isalpha(last[-1]))) {
        return false;
    }
    return mxh_text_duration(text, 1, ms);
}

static bool read_moment(char *text, apr_int64_t *moment)
{
    apr_int64_t ms;

    if (mxh_text_integer(text, moment) && *moment) {
        return *moment >= EARLIEST_UNIX_TIME;
    }
    if (mxh_flags_read_age(text, &ms)) {
        *moment = mxh_clock_unix() - ms / 1000;
        return true;
    }
    return read_date(text, moment);
}

bool mxh_flag_moment(mxh_cli_t *cli, mxh_flag_id_t id, apr_int64_t *moment)
{
    return !cli->flags[id] || read_moment(apr_pstrdup(cli->pool, mxh_flag_text(cli, id)), moment)
           || mxh_cli_misuse(cli,
                             "--%s takes an age with its unit (90s, 15min, 2h, 30d), or a date in "
                             "UTC (2026-10-05, \"2026-10-05 09:14\")",
                             flag_table[id].name);
}

bool mxh_flags_read_id(mxh_cli_t *cli, const char *text, apr_int64_t *id)
{
    return (mxh_text_integer(text, id) && *id > 0)
           || mxh_cli_misuse(cli, "\"%s\" is not an id: ids are the numbers that listings show",
                             mxh_flags_echo(text, cli->pool));
}
