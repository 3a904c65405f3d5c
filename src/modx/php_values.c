#include "modx/php_values.h"

#include <stdlib.h>

#include <apr_lib.h>
#include <apr_strings.h>

/* Beyond these, a value counts as computed. */
#define MAX_DEPTH 16
#define MAX_BYTES_MADE ((apr_size_t)4 * 1024 * 1024)

bool mxh_php_is(const mxh_php_t *php, const char *words)
{
    const mxh_php_token_t *token = &php->token;

    /* A list is split at commas too. */
    if (token->kind == MXH_PHP_SIGN && *token->text.data == ',') {
        return strchr(words, ',') != NULL;
    }
    return (token->kind == MXH_PHP_NAME || token->kind == MXH_PHP_SIGN)
           && mxh_span_is_among(token->text, words);
}

bool mxh_php_take(mxh_php_t *php, const char *words)
{
    bool is_one = mxh_php_is(php, words);

    if (is_one) {
        mxh_php_token_advance(&php->token);
    }
    return is_one;
}

mxh_php_value_t *mxh_php_computed(const mxh_php_t *php)
{
    return apr_pmemdup(php->pool, &(mxh_php_value_t){.line = php->token.line},
                       sizeof(mxh_php_value_t));
}

/* NULL where either is, so that a failure carries through. */
static const char *join(mxh_php_t *php, const char *first, const char *second)
{
    if (!first || !second || php->bytes_made > MAX_BYTES_MADE) {
        return NULL;
    }
    php->bytes_made += strlen(first) + strlen(second);
    return apr_pstrcat(php->pool, first, second, NULL);
}

static const char *look_up(apr_hash_t *names, mxh_span_t name)
{
    const mxh_php_value_t *value = apr_hash_get(names, name.data, (apr_ssize_t)name.size);

    return value ? value->text : NULL;
}

static const char *read_string(mxh_span_t source, apr_pool_t *pool)
{
    char *text = apr_pcalloc(pool, source.size + 1), *out = text;

    for (const char *at = source.data; at < source.data + source.size; *out++ = *at++) {
        at += *at == '\\' && (at[1] == '\\' || at[1] == '\'');
    }
    return text;
}

/* Passes one character or escape. 0 for a NUL, and for \u{...}. */
static char take_character(const char **at)
{
    static const char letters[] = "nrtvef\\$\"", meanings[] = "\n\r\t\v\x1b\f\\$\"";
    const char *escape = *at + 1;

    if (*(*at)++ != '\\' || !*escape) {
        return escape[-1];
    }
    if (strchr(letters, *escape)) {
        return meanings[strchr(letters, *(*at)++) - letters];
    }
    bool is_hex = *escape == 'x' && apr_isxdigit(escape[1]);
    if (is_hex || (*escape >= '0' && *escape <= '7')) {
        char digits[4] = "", *end;

        strncpy(digits, escape + is_hex, is_hex ? 2 : 3);
        long code = strtol(digits, &end, is_hex ? 16 : 8);
        *at += is_hex + (end - digits);
        return (char)code;
    }
    return *escape == 'u' && escape[1] == '{' ? '\0' : '\\';
}

/* Passes a "$name" or "{$name}". NULL for any other form, or a value that is not known. */
static const char *take_insertion(const mxh_php_t *php, const char **at)
{
    bool has_braces = **at == '{';
    mxh_span_t name = {*at + 1 + has_braces, mxh_php_name_size(*at + 1 + has_braces)};
    const char *end = name.data + name.size;

    if (has_braces ? *end != '}' : *end == '[' || strncmp(end, "->", 2) == 0) {
        return NULL;
    }
    *at = end + has_braces;
    return look_up(php->variables, name);
}

static bool starts_insertion(const char *at)
{
    return *at == '{'
               ? at[1] == '$'
               : *at == '$' && (at[1] == '{' || (mxh_php_name_size(at + 1) && !apr_isdigit(at[1])));
}

static const char *read_template(mxh_php_t *php, mxh_span_t source)
{
    char *run = apr_pcalloc(php->pool, source.size + 1), *out = run;
    const char *text = "";

    for (const char *at = source.data; text && at < source.data + source.size; *out = '\0') {
        if (starts_insertion(at)) {
            text = join(php, join(php, text, run), take_insertion(php, &at));
            out = run;
        }
        else if (!(*out++ = take_character(&at))) {
            return NULL;
        }
    }
    return join(php, text, run);
}

static const char *directory_of(mxh_php_t *php, const char *path)
{
    mxh_span_t rest = mxh_span_chop(mxh_span(path), '/');

    while (rest.size && rest.data[rest.size - 1] != '/') {
        rest.size--;
    }
    rest = mxh_span_chop(rest, '/');
    php->bytes_made += strlen(path);
    return php->bytes_made > MAX_BYTES_MADE ? NULL
           : rest.size                      ? apr_pstrmemdup(php->pool, rest.data, rest.size)
           : *path == '/'                   ? "/"
                                            : ".";
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static const char *take_text(mxh_php_t *php)
{
    const mxh_php_value_t *value = mxh_php_take_value(php);

    return value ? value->text : NULL;
}

static const char *take_dirname(mxh_php_t *php)
{
    const char *path = take_text(php), *typed = mxh_php_take(php, ",") ? take_text(php) : "1";
    apr_int64_t levels;

    if (!typed || !mxh_text_integer(typed, &levels) || levels > MAX_DEPTH) {
        return NULL;
    }
    for (; path && levels > 0; levels--) {
        path = directory_of(php, path);
    }
    return mxh_php_take(php, ")") ? path : NULL;
}

/* What the name that has just been passed stands for. */
static const char *take_named(mxh_php_t *php, mxh_span_t name)
{
    static const char *const built_in[][2] = {
        {"true", "1"}, {"false null", ""}, {"DIRECTORY_SEPARATOR", "/"}};
    const char *text = apr_pstrmemdup(php->pool, name.data, name.size);

    if (mxh_php_take(php, "(")) {
        return mxh_span_spells(name, "dirname") ? take_dirname(php) : NULL;
    }
    if (mxh_php_take(php, "::")) {
        mxh_span_t member = php->token.text;

        mxh_php_token_advance(&php->token);
        return mxh_span_spells(name, "PDO")
                   ? join(php, "PDO::", apr_pstrmemdup(php->pool, member.data, member.size))
                   : NULL;
    }
    for (apr_size_t i = 0; i < sizeof(built_in) / sizeof(*built_in); i++) {
        if (mxh_span_is_among(name, built_in[i][0])) {
            return built_in[i][1];
        }
    }
    if (mxh_span_is_among(name, "__FILE__ __DIR__")) {
        return mxh_span_spells(name, "__FILE__") ? php->path : directory_of(php, php->path);
    }
    /* Other numbers do not print as they are written. */
    if (strspn(text, "0123456789") == name.size) {
        return (*text != '0' || name.size == 1) && !mxh_php_is(php, ".") ? text : NULL;
    }
    return look_up(php->constants, name);
}

static const char *take_term(mxh_php_t *php)
{
    const mxh_php_token_t token = php->token;

    if (mxh_php_take(php, "(")) {
        const char *text = take_text(php);

        return mxh_php_take(php, ")") ? text : NULL;
    }
    mxh_php_token_advance(&php->token);
    switch (token.kind) {
    case MXH_PHP_STRING:
        return read_string(token.text, php->pool);
    case MXH_PHP_TEMPLATE:
        return read_template(php, token.text);
    case MXH_PHP_VARIABLE:
        return look_up(php->variables, token.text);
    case MXH_PHP_NAME:
        return take_named(php, token.text);
    default:
        return NULL;
    }
}

/* NULL where the item could do more than have a value. */
static const mxh_php_value_t *take_item(mxh_php_t *php)
{
    const mxh_php_token_t start = php->token;
    const mxh_php_value_t *value = mxh_php_take_value(php);

    if (value && mxh_php_is(php, ", ) ] =>")) {
        return value;
    }
    php->token = start;
    value = mxh_php_computed(php);
    for (int depth = 0; depth || !mxh_php_is(php, ", ) ] =>"); mxh_php_token_advance(&php->token)) {
        depth += mxh_php_is(php, "( [ {") - mxh_php_is(php, ") ] }");
        if (php->token.kind == MXH_PHP_END || mxh_php_is(php, "= ; " MXH_PHP_INCLUDES)) {
            return NULL;
        }
    }
    return value;
}

/* Items without a key are left out. */
static apr_hash_t *take_items(mxh_php_t *php)
{
    apr_hash_t *items = apr_hash_make(php->pool);

    while (!mxh_php_take(php, ") ]")) {
        const mxh_php_value_t *key = take_item(php), *value = NULL;

        if (!key || !(key->text || key->items)
            || (mxh_php_take(php, "=>") && !(key->text && (value = take_item(php))))
            || !(mxh_php_take(php, ",") || mxh_php_is(php, ") ]"))) {
            return NULL;
        }
        if (value) {
            apr_hash_set(items, key->text, APR_HASH_KEY_STRING, value);
        }
    }
    return items;
}

mxh_php_value_t *mxh_php_take_value(mxh_php_t *php)
{
    mxh_php_value_t *value = mxh_php_computed(php);

    if (php->depth == MAX_DEPTH) {
        return NULL;
    }
    php->depth++;
    if (mxh_php_take(php, "array") ? mxh_php_take(php, "(") : mxh_php_take(php, "[")) {
        value->items = take_items(php);
    }
    else {
        value->text = take_term(php);
        while (value->text && mxh_php_take(php, ".")) {
            value->text = join(php, value->text, take_term(php));
        }
    }
    php->depth--;
    return value->text || value->items ? value : NULL;
}
/* NOLINTEND(misc-no-recursion) */
