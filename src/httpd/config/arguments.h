/* A directive's arguments as people type them, and what a wrong one is told. */
#ifndef MXH_ARGUMENTS_H
#define MXH_ARGUMENTS_H

#include <stdbool.h>

#include <httpd.h>

#include <http_config.h>

#define MXH_MAX_WORDS 3

/* Any beyond MXH_MAX_WORDS are only counted. */
typedef struct {
    int count;
    const char *items[MXH_MAX_WORDS];
} mxh_words_t;

static inline bool mxh_in_htaccess(const cmd_parms *cmd)
{
    return cmd->pool == cmd->temp_pool;
}

/* A comment begins with a word that begins with '#', but not among the first `kept` words. */
const char *mxh_arguments_cut_comment(const cmd_parms *cmd, const char *line, int kept);

mxh_words_t mxh_arguments_split(const cmd_parms *cmd, const char *line);

/* Without their quotes, as one text. */
const char *mxh_arguments_join(const cmd_parms *cmd, const char *line);

/* Whether this directive, or a later one of its section, has that name. */
bool mxh_directive_is_ahead(const ap_directive_t *directive, const char *name);

/* A message that starts with the directive's name; NULL for NULL. */
const char *mxh_directive_takes(const cmd_parms *cmd, const char *accepted);
const char *mxh_directive_explain(const cmd_parms *cmd, const char *fault);

#endif
