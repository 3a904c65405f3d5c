/* PHP source as tokens, as far as it takes to tell code from text, and one statement from the next.
 */
#ifndef MXH_PHP_TOKENS_H
#define MXH_PHP_TOKENS_H

#include "base/text.h"

typedef enum {
    MXH_PHP_END,
    MXH_PHP_NAME,     /* or a number */
    MXH_PHP_VARIABLE, /* without its $ */
    MXH_PHP_STRING,   /* what is between single quotes */
    MXH_PHP_TEMPLATE, /* what is between double quotes */
    MXH_PHP_OPAQUE,   /* a heredoc, or a command in backticks */
    MXH_PHP_SIGN      /* one character, or one of => == :: ||. A closing tag is ";" */
} mxh_php_token_kind_t;

/* A copy of it goes on from the same place. */
typedef struct {
    mxh_php_token_kind_t kind;
    mxh_span_t text;
    int line;

    const char *rest;
    bool is_in_code;
} mxh_php_token_t;

mxh_php_token_t mxh_php_token_first(const char *source);
void mxh_php_token_advance(mxh_php_token_t *token);

/* The length of the name that starts `text`, or 0. */
apr_size_t mxh_php_name_size(const char *text);

#endif
