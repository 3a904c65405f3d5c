/* The command line: one table of flags for all subcommands, and readers for their values. */
#ifndef MXH_FLAGS_H
#define MXH_FLAGS_H

#include <stdio.h>

#include "cli/cli.h"

/* Fills in the run's flags and operands. Flags may stand anywhere, before the subcommand too. */
bool mxh_flags_parse(mxh_cli_t *cli, int argc, char **argv);

/* Refuses flags that are not the subcommand's, and stores those that stand for a setting. */
bool mxh_flags_check(mxh_cli_t *cli);

bool mxh_flags_give(const mxh_cli_t *cli, mxh_setting_id_t setting);

void mxh_flags_print(FILE *out, apr_uint64_t flags);

/* A word for an error message, without what follows an "=": that may be a password. */
const char *mxh_flags_echo(const char *word, apr_pool_t *pool);

/* Without the blanks around it; "" where the flag is absent. */
const char *mxh_flag_text(const mxh_cli_t *cli, mxh_flag_id_t id);

/* These leave the result as it is where the flag is absent. */
bool mxh_flag_integer(mxh_cli_t *cli, mxh_flag_id_t id, apr_int64_t *value);

/* A time that may be long, with a unit that leaves no doubt; or 0. */
bool mxh_flags_read_age(const char *text, apr_int64_t *ms);

/* Unix seconds, from an age such as 30d or a date in UTC. */
bool mxh_flag_moment(mxh_cli_t *cli, mxh_flag_id_t id, apr_int64_t *moment);

/* A row's id, from an operand or a flag's value. */
bool mxh_flags_read_id(mxh_cli_t *cli, const char *text, apr_int64_t *id);

#endif
