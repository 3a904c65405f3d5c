#include "cli/site.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/config_file.h"
#include "cli/flags.h"
#include "cli/option_file.h"
#include "cli/output.h"

#define CONNECT_PATIENCE_SECONDS 30

static bool use_parameters(mxh_cli_t *cli, const char *parameters)
{
    const char *driver = mxh_flag_text(cli, MXH_FLAG_DB_DRIVER);
    const char *fault =
        mxh_database_set(&cli->settings, *driver ? driver : "mysql", parameters, cli->pool);

    return !fault
           || mxh_cli_misuse(cli, "%s: %s", cli->flags[MXH_FLAG_DB] ? "--db" : "MXHEADLESS_DB",
                             fault);
}

static bool use_modx(mxh_cli_t *cli, const char *directory)
{
    const mxh_modx_config_t *config = mxh_modx_config_read(cli, directory);

    if (!config) {
        return false;
    }
    cli->config = config;

    /* Nothing of the caller's may stand in for what the site leaves out. */
    unsetenv("MYSQL_PWD");
    unsetenv("MYSQL_TCP_PORT");
    unsetenv("MYSQL_UNIX_PORT");

    const char *fault =
        mxh_database_set(&cli->settings, config->driver, config->parameters, cli->pool);
    if (fault) {
        return mxh_cli_fail(cli, "the database of %s: %s", config->files.root, fault);
    }
    fault = mxh_settings_parse(&cli->settings, MXH_TABLE_PREFIX, config->table_prefix, cli->pool);
    return !fault || mxh_cli_fail(cli, "$table_prefix of %s must be %s", config->files.root, fault);
}

static bool choose_database(mxh_cli_t *cli)
{
    const char *const *flags = cli->flags;
    const char *inherited = getenv("MXHEADLESS_DB");

    if (!flags[MXH_FLAG_MODX] && cli->command->flags & MXH_FLAG(DB)
        && (flags[MXH_FLAG_DB] || (inherited && *inherited))) {
        return use_parameters(cli, flags[MXH_FLAG_DB] ? flags[MXH_FLAG_DB] : inherited);
    }
    if (flags[MXH_FLAG_DB]) {
        return mxh_cli_misuse(cli, "give --modx or --db, not both");
    }
    if (flags[MXH_FLAG_DB_DRIVER] || flags[MXH_FLAG_TABLE_PREFIX]) {
        return mxh_cli_misuse(cli, "--db-driver and --table-prefix go with --db or MXHEADLESS_DB");
    }
    if (flags[MXH_FLAG_MODX] && !*flags[MXH_FLAG_MODX]) {
        return mxh_cli_misuse(cli, "--modx needs a directory");
    }
    return use_modx(cli, flags[MXH_FLAG_MODX] ? flags[MXH_FLAG_MODX] : ".");
}

mxh_database_t mxh_cli_site_database(const mxh_cli_t *cli)
{
    mxh_database_t database;

    mxh_database_from_layers(&(mxh_layers_t){.admin = &cli->settings}, &database);
    return database;
}

/* As the user that the command has become. Otherwise every row would spend an attempt on it. */
static bool check_ca_file(mxh_cli_t *cli)
{
    const char *ca_file = mxh_flag_text(cli, MXH_FLAG_CA_FILE);

    return !*ca_file || access(ca_file, R_OK) == 0
           || mxh_cli_fail(cli, "cannot read %s: %s", ca_file, strerror(errno));
}

bool mxh_cli_site_prepare(mxh_cli_t *cli)
{
    if (!choose_database(cli) || !check_ca_file(cli)) {
        return false;
    }
    mxh_database_t database = mxh_cli_site_database(cli);
    const char *fault = mxh_db_load_driver(database.is_sqlite, cli->pool);
    if (fault) {
        return mxh_cli_fail(cli, "%s", fault);
    }
    cli->db = mxh_db_create(&database, MXH_DB_PATIENT);
    return true;
}

static void give_up(int signal_number)
{
    static const char message[] = "mxheadless: database: the server does not answer\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

    (void)signal_number;
    (void)written;
    _exit(EXIT_FAILURE);
}

/* The library's deadline covers only a part of a connect, and runs from cron would pile up behind a
 * server that hangs. */
bool mxh_cli_site_connect_within_time(mxh_cli_t *cli)
{
    signal(SIGALRM, give_up);
    alarm(CONNECT_PATIENCE_SECONDS);
    bool is_connected = mxh_db_connect(cli->db);
    alarm(0);
    return is_connected;
}

bool mxh_cli_site_connect(mxh_cli_t *cli)
{
    mxh_database_t database = mxh_cli_site_database(cli);
    const char *options = mxh_option_file_make(&database, cli->pool);
    bool is_connected = mxh_cli_site_connect_within_time(cli);

    mxh_option_file_remove(options, cli->pool);
    return is_connected;
}

bool mxh_cli_site_open(mxh_cli_t *cli)
{
    return (cli->db || mxh_cli_site_prepare(cli))
           && (mxh_cli_site_connect(cli) || mxh_cli_fail_db(cli));
}

mxh_layers_t mxh_cli_site_layers(const mxh_cli_t *cli)
{
    return (mxh_layers_t){.admin = &cli->settings,
                          .config_file = cli->config ? &cli->config->options.settings : NULL};
}

bool mxh_cli_site_read_settings(mxh_cli_t *cli, mxh_view_t *view)
{
    bool has_read = mxh_modx_read(cli->db, &view->system, cli->pool);
    mxh_layers_t layers = mxh_cli_site_layers(cli);

    mxh_layers_resolve(&layers, &view->system.settings, &view->effective, cli->pool);
    return has_read;
}

apr_uint64_t mxh_cli_site_unseen(const mxh_cli_t *cli, const mxh_view_t *view,
                                 const mxh_settings_t *options)
{
    const mxh_layers_t layers = {.admin = &cli->settings, .config_file = options};
    apr_uint64_t unseen = 0;
    mxh_settings_t seen;

    mxh_layers_resolve(&layers, &view->system.settings, &seen, cli->pool);
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        unseen |= mxh_setting_table[id].directive ? MXH_BIT(id) : 0;
    }
    return unseen & view->effective.given & ~seen.given;
}

const char *mxh_cli_site_label(const mxh_cli_t *cli)
{
    mxh_database_t database = mxh_cli_site_database(cli);
    char label[MXH_MAX_PARAMETER_BYTES];

    mxh_database_label(&database, label, sizeof(label));
    return apr_pstrdup(cli->pool, *label ? label : "the database");
}
