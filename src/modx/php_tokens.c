#include "modx/php_tokens.h"

#include <apr_cstr.h>
#include <apr_lib.h>

#define BLANKS " \t\r\n"

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

apr_size_t mxh_php_name_size(const char *text)
{
    apr_size_t size = 0;

    while (apr_isalnum(text[size]) || text[size] == '_' || (unsigned char)text[size] > 0x7F) {
        size++;
    }
    return size;
}

static const char *after(const char *text, const char *mark)
{
    while (*text && !starts(text, mark)) {
        text++;
    }
    return *text ? text + strlen(mark) : text;
}

/* Passes blanks, comments, and all that is outside the tags. */
static const char *skip_to_code(const char *at, bool *is_in_code)
{
    if (!*is_in_code) {
        at = after(at, "<?");
        at += apr_cstr_casecmpn(at, "php", strlen("php")) == 0 ? strlen("php") : 0;
        *is_in_code = true;
    }
    for (;;) {
        at += strspn(at, BLANKS);
        if (starts(at, "/*")) {
            at = after(at + 2, "*/");
        }
        else if (starts(at, "//") || (*at == '#' && at[1] != '[')) {
            while (*at && *at != '\n' && *at != '\r' && !starts(at, "?>")) {
                at++;
            }
        }
        else {
            return at;
        }
    }
}

/* The closing quote, or the end. Code in {$...} may have quotes of its own. */
static const char *find_closing_quote(const char *at)
{
    const char quote = *at++;

    while (*at && *at != quote) {
        if (quote != '\'' && starts(at, "{$")) {
            at = after(at, "}");
        }
        else {
            at += *at == '\\' && at[1] ? 2 : 1;
        }
    }
    return at;
}

static const char *skip_heredoc(const char *at)
{
    at += strspn(at, "< \t'\"");

    const mxh_span_t label = {at, mxh_php_name_size(at)};
    do {
        at = after(at, "\n");
        at += strspn(at, " \t");
    } while (*at && !mxh_span_equals((mxh_span_t){at, mxh_php_name_size(at)}, label));
    return *at ? at + label.size : at;
}

/* Returns its end. */
static const char *read_token(const char *at, mxh_php_token_t *token)
{
    bool is_marked = *at == '$' || *at == '\\';
    apr_size_t size = mxh_php_name_size(at + is_marked);

    if (size) {
        token->kind = *at == '$' ? MXH_PHP_VARIABLE : MXH_PHP_NAME;
        token->text = (mxh_span_t){at + is_marked, size};
        return at + is_marked + size;
    }
    if (*at == '\'' || *at == '"' || *at == '`') {
        const char *end = find_closing_quote(at);

        token->kind = *at == '\'' ? MXH_PHP_STRING : *at == '"' ? MXH_PHP_TEMPLATE : MXH_PHP_OPAQUE;
        token->text = (mxh_span_t){at + 1, (apr_size_t)(end - at - 1)};
        return *end ? end + 1 : end;
    }
    if (starts(at, "<<<")) {
        token->kind = MXH_PHP_OPAQUE;
        token->text = (mxh_span_t){at, 0};
        return skip_heredoc(at);
    }
    token->kind = *at ? MXH_PHP_SIGN : MXH_PHP_END;
    token->is_in_code = !starts(at, "?>");
    size = strnlen(at, 2);
    size -= size == 2 && !mxh_list_has(mxh_span("?> => == :: ||"), (mxh_span_t){at, size});
    token->text = token->is_in_code ? (mxh_span_t){at, size} : mxh_span(";");
    return at + size;
}

void mxh_php_token_advance(mxh_php_token_t *token)
{
    const char *passed = token->rest;

    token->rest = read_token(skip_to_code(passed, &token->is_in_code), token);
    for (; passed < token->rest; passed++) {
        token->line += *passed == '\n';
    }
}

mxh_php_token_t mxh_php_token_first(const char *source)
{
    mxh_php_token_t token = {.line = 1, .rest = source};

    mxh_php_token_advance(&token);
    return token;
}
