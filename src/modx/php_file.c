#include "modx/php_file.h"

#include <apr_strings.h>

/* The reading of one file. */
typedef struct {
    mxh_php_t *php;
    apr_hash_t *fresh;  /* the variables that have been set since all were last doubted */
    int open_guards;    /* the blocks of if (!defined(...)) that it is in */
    bool may_have_left; /* a return or a goto has been passed, so nothing more is certain */
} reading_t;

mxh_php_t *mxh_php_create(apr_pool_t *pool)
{
    mxh_php_t php = {
        .pool = pool, .constants = apr_hash_make(pool), .variables = apr_hash_make(pool)};

    return apr_pmemdup(pool, &php, sizeof(php));
}

const mxh_php_value_t *mxh_php_variable(const mxh_php_t *php, const char *name)
{
    return apr_hash_get(php->variables, name, APR_HASH_KEY_STRING);
}

const mxh_php_value_t *mxh_php_constant(const mxh_php_t *php, const char *name)
{
    return apr_hash_get(php->constants, name, APR_HASH_KEY_STRING);
}

static void put(apr_hash_t *names, mxh_span_t name, const mxh_php_value_t *value)
{
    apr_hash_set(names, name.data, (apr_ssize_t)name.size, value);
}

/* The first definition stands. */
static void define(const mxh_php_t *php, mxh_span_t name, const mxh_php_value_t *value)
{
    if (!apr_hash_get(php->constants, name.data, (apr_ssize_t)name.size)) {
        put(php->constants, name, value);
    }
}

static void doubt_variables(reading_t *reading)
{
    const mxh_php_t *php = reading->php;

    if (!apr_hash_count(reading->fresh)) {
        return;
    }
    for (apr_hash_index_t *i = apr_hash_first(NULL, reading->fresh); i; i = apr_hash_next(i)) {
        apr_hash_set(php->variables, apr_hash_this_key(i), apr_hash_this_key_len(i),
                     mxh_php_computed(php));
    }
    reading->fresh = apr_hash_make(php->pool);
}

static const char *take_text(mxh_php_t *php, const char *before, const char *after)
{
    const mxh_php_value_t *value = mxh_php_take(php, before) ? mxh_php_take_value(php) : NULL;

    return value && mxh_php_take(php, after) ? value->text : NULL;
}

static bool take_assignment(reading_t *reading)
{
    mxh_php_t *php = reading->php;
    const mxh_span_t name = php->token.text;
    const mxh_php_value_t *old = apr_hash_get(php->variables, name.data, (apr_ssize_t)name.size);
    const char *key = NULL;

    mxh_php_token_advance(&php->token);
    if (mxh_php_is(php, "[") && !(old && old->items && (key = take_text(php, "[", "]")))) {
        return false;
    }
    const mxh_php_value_t *value = mxh_php_take(php, "=") ? mxh_php_take_value(php) : NULL;
    if (!value || !mxh_php_take(php, ";")) {
        return false;
    }
    if (key) {
        apr_hash_set(old->items, key, APR_HASH_KEY_STRING, value);
    }
    else {
        put(php->variables, name, value);
        put(reading->fresh, name, value);
    }
    return true;
}

/* After "define". */
static bool take_definition(mxh_php_t *php)
{
    const char *name = take_text(php, "(", ",");
    const mxh_php_value_t *value = name ? mxh_php_take_value(php) : NULL;
    bool is_whole = value && mxh_php_take(php, ")") && mxh_php_take(php, ";");

    if (is_whole) {
        define(php, mxh_span(name), value);
    }
    return is_whole;
}

/* After "const". */
static bool take_constant(mxh_php_t *php)
{
    const mxh_span_t name = php->token.text;

    mxh_php_token_advance(&php->token);

    const mxh_php_value_t *value = mxh_php_take(php, "=") ? mxh_php_take_value(php) : NULL;
    bool is_whole = value && mxh_php_take(php, ";");
    define(php, name, is_whole ? value : mxh_php_computed(php));
    return is_whole;
}

/* Passes "defined('NAME')", where no such constant is. */
static bool take_test_of_missing(mxh_php_t *php)
{
    const char *name = mxh_php_take(php, "defined") ? take_text(php, "(", ")") : NULL;

    return name && strncmp(name, "MODX_", strlen("MODX_")) == 0 && !mxh_php_constant(php, name);
}

/* After "if". What it guards is then read as if it stood alone. */
static bool take_guard(reading_t *reading)
{
    mxh_php_t *php = reading->php;
    bool holds = mxh_php_take(php, "(") && mxh_php_take(php, "!") && take_test_of_missing(php)
                 && mxh_php_take(php, ")");

    reading->open_guards += holds && mxh_php_take(php, "{");
    return holds;
}

static bool take_plain_statement(reading_t *reading)
{
    mxh_php_t *php = reading->php;

    if (php->token.kind == MXH_PHP_VARIABLE) {
        return take_assignment(reading);
    }
    if (mxh_php_is(php, "defined")) {
        return take_test_of_missing(php) && mxh_php_take(php, "or ||");
    }
    if (reading->open_guards && mxh_php_take(php, "}")) {
        reading->open_guards--;
        return true;
    }
    return mxh_php_take(php, "define")  ? take_definition(php)
           : mxh_php_take(php, "const") ? take_constant(php)
                                        : mxh_php_take(php, "if") && take_guard(reading);
}

/* Notes what a token of some other statement could change. */
static void doubt(reading_t *reading, bool is_declaration)
{
    mxh_php_t *php = reading->php;

    if (php->token.kind == MXH_PHP_VARIABLE && !is_declaration) {
        put(php->variables, php->token.text, mxh_php_computed(php));
    }
    else if (mxh_php_is(php, "define")) {
        mxh_php_token_t name = php->token;

        mxh_php_token_advance(&name);
        mxh_php_token_advance(&name);
        define(php, name.text, mxh_php_computed(php));
    }
    reading->may_have_left |= mxh_php_is(php, "return goto") && !is_declaration;
    /* The body of an "if (...):" has looked like statements of the file's own. */
    if (mxh_php_is(php, MXH_PHP_INCLUDES " global $ endif endwhile endfor endforeach endswitch")
        || (php->token.kind == MXH_PHP_VARIABLE && mxh_span_spells(php->token.text, "GLOBALS"))) {
        doubt_variables(reading);
    }
}

static void pass_statement(reading_t *reading)
{
    mxh_php_t *php = reading->php;
    bool is_declaration = mxh_php_is(php, "function class final"), has_ended = false;

    for (int depth = 0; !has_ended && php->token.kind != MXH_PHP_END;
         mxh_php_token_advance(&php->token)) {
        doubt(reading, is_declaration);
        depth += mxh_php_is(php, "( [ {") - mxh_php_is(php, ") ] }");
        has_ended = depth <= 0 && mxh_php_is(php, "; }");
    }
}

void mxh_php_read(mxh_php_t *php, const char *path, const char *source)
{
    reading_t reading = {.php = php, .fresh = apr_hash_copy(php->pool, php->variables)};

    php->path = path;
    php->token = mxh_php_token_first(apr_pstrdup(php->pool, source));
    while (php->token.kind != MXH_PHP_END) {
        const mxh_php_token_t start = php->token;

        if (reading.may_have_left || !take_plain_statement(&reading)) {
            php->token = start;
            pass_statement(&reading);
        }
    }
}
