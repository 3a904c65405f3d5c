#include "httpd/config/arguments.h"

#include <apr_lib.h>
#include <apr_strings.h>

/* A quote opens at a word's start, as httpd has it, or after the "=" of a database's parameter. */
static const char *pass_word(const char *at)
{
    for (const char *start = at; *at && !apr_isspace(*at); at++) {
        if ((*at == '"' || *at == '\'') && (at == start || at[-1] == '=' || at[-1] == *at)) {
            const char *end = at + 1;

            while (*end && *end != *at) {
                end += *end == '\\' && end[1] ? 2 : 1;
            }
            at = *end ? end : at;
        }
    }
    return at;
}

const char *mxh_arguments_cut_comment(const cmd_parms *cmd, const char *line, int kept)
{
    const char *at = line;

    for (const char *end = line; *at && strchr(at, '#'); kept--) {
        if (*at == '#' && kept <= 0) {
            return apr_pstrmemdup(cmd->pool, line, (apr_size_t)(end - line));
        }
        for (at = end = pass_word(at); apr_isspace(*at);) {
            at++;
        }
    }
    return line;
}

mxh_words_t mxh_arguments_split(const cmd_parms *cmd, const char *line)
{
    mxh_words_t words = {0, {"", "", ""}};

    for (; *line; words.count++) {
        const char *word = ap_getword_conf(cmd->pool, &line);

        if (words.count < MXH_MAX_WORDS) {
            words.items[words.count] = word;
        }
    }
    return words;
}

const char *mxh_arguments_join(const cmd_parms *cmd, const char *line)
{
    apr_array_header_t *words;

    if (!strpbrk(line, "\"'")) {
        return line;
    }
    words = apr_array_make(cmd->pool, 4, sizeof(const char *));
    while (*line) {
        APR_ARRAY_PUSH(words, const char *) = ap_getword_conf(cmd->pool, &line);
    }
    return apr_array_pstrcat(cmd->pool, words, ' ');
}

bool mxh_directive_is_ahead(const ap_directive_t *directive, const char *name)
{
    while (directive && ap_cstr_casecmp(directive->directive, name) != 0) {
        directive = directive->next;
    }
    return directive != NULL;
}

const char *mxh_directive_takes(const cmd_parms *cmd, const char *accepted)
{
    return accepted ? apr_pstrcat(cmd->pool, cmd->cmd->name, " takes ", accepted, NULL) : NULL;
}

const char *mxh_directive_explain(const cmd_parms *cmd, const char *fault)
{
    return fault ? apr_pstrcat(cmd->pool, cmd->cmd->name, ": ", fault, NULL) : NULL;
}
