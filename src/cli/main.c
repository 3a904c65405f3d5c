/* The mxheadless command: finds the subcommand, checks its use and runs it. */
#include <errno.h>
#include <locale.h>
#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_general.h>
#include <curl/curl.h>

#include "cli/flags.h"
#include "cli/output.h"

static const mxh_command_t *const commands[] = {
    &mxh_command_init,        &mxh_command_adopt,         &mxh_command_doctor,
    &mxh_command_status,      &mxh_command_top,           &mxh_command_unblock,
    &mxh_command_check,       &mxh_command_keys,          &mxh_command_quota,
    &mxh_command_subscribe,   &mxh_command_subscriptions, &mxh_command_edit,
    &mxh_command_rotate,      &mxh_command_enable,        &mxh_command_disable,
    &mxh_command_unsubscribe, &mxh_command_ping,          &mxh_command_emit,
    &mxh_command_deliveries,  &mxh_command_delivery,      &mxh_command_replay,
    &mxh_command_prune,       &mxh_command_worker,
};

static void print_overview(FILE *out)
{
    fputs("Usage: mxheadless SUBCOMMAND [FLAG]...\n\n"
          "Sets up and checks mod_mxheadless, and manages a MODX site's quotas and webhooks.\n\n",
          out);
    for (apr_size_t i = 0; i < MXH_COUNT(commands); i++) {
        fprintf(out, "  %-15s%s\n", commands[i]->name, commands[i]->summary);
    }
    fputc('\n', out);
    mxh_flags_print(out, MXH_SITE_FLAGS | MXH_FLAG(STATE) | MXH_FLAG(HELP) | MXH_FLAG(VERSION));
    fputs("\n'mxheadless SUBCOMMAND --help' shows the flags of one subcommand.\n", out);
}

static void print_help(const mxh_command_t *command)
{
    printf("Usage: mxheadless %s %s\n\n%s.\n%s\n\n", command->name, command->synopsis,
           command->summary, command->details);
    mxh_flags_print(stdout, command->flags | MXH_FLAG(HELP));
}

static const char *take_operand(mxh_cli_t *cli)
{
    cli->operand_count--;
    return *cli->operands++;
}

static bool find_command(mxh_cli_t *cli)
{
    if (cli->operand_count && apr_cstr_casecmp(cli->operands[0], "help") == 0) {
        cli->flags[MXH_FLAG_HELP] = take_operand(cli);
    }
    if (!cli->operand_count) {
        return true;
    }
    const char *name = take_operand(cli);
    for (apr_size_t i = 0; i < MXH_COUNT(commands); i++) {
        if (apr_cstr_casecmp(name, commands[i]->name) == 0) {
            cli->command = commands[i];
            return true;
        }
    }
    return mxh_cli_misuse(cli, "there is no subcommand \"%s\"", mxh_flags_echo(name, cli->pool));
}

static bool check_operands(mxh_cli_t *cli)
{
    const mxh_command_t *command = cli->command;

    if (cli->operand_count < command->min_operands) {
        return mxh_cli_misuse(cli, "an argument is missing: mxheadless %s %s", command->name,
                              command->synopsis);
    }
    /* The extra word is not shown: it may be the second half of a password. */
    return cli->operand_count <= command->max_operands
           || mxh_cli_misuse(cli, "too many arguments for %s: quote a value that holds spaces",
                             command->name);
}

static bool run(mxh_cli_t *cli, int argc, char **argv)
{
    if (!mxh_flags_parse(cli, argc, argv) || !find_command(cli)) {
        return false;
    }
    if (cli->flags[MXH_FLAG_VERSION]) {
        puts("mxheadless " PACKAGE_VERSION);
        return true;
    }
    bool wants_help = cli->flags[MXH_FLAG_HELP];
    if (!cli->command) {
        print_overview(wants_help ? stdout : stderr);
        cli->status = MXH_EXIT_USAGE;
        return wants_help;
    }
    if (wants_help) {
        print_help(cli->command);
        return true;
    }
    return mxh_flags_check(cli) && check_operands(cli) && cli->command->run(cli);
}

int main(int argc, char **argv)
{
    /* The tables hold UTF-8 whatever the user's locale is, and listings measure it. */
    setlocale(LC_CTYPE, "C.UTF-8");
    if (apr_initialize() != APR_SUCCESS || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        fputs("mxheadless: cannot initialise APR or libcurl\n", stderr);
        return EXIT_FAILURE;
    }
    /* The pool and the libraries are left to the exit: a helper thread may still be in them. */
    static mxh_cli_t cli = {.status = EXIT_FAILURE};
    cli.pool = mxh_pool_create("mxheadless");
    mxh_settings_init(cli.pool);
    cli.settings = mxh_settings_defaults;

    bool succeeded = run(&cli, argc, argv);
    mxh_progress_end();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        /* A reader such as head(1) may leave early. */
        succeeded = errno != EPIPE && mxh_cli_fail(&cli, "cannot write: %s", strerror(errno));
    }
    if (cli.db) {
        mxh_db_destroy(cli.db);
    }
    return succeeded ? EXIT_SUCCESS : cli.status;
}
