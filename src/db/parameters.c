#include "db/parameters.h"

#include <apr_lib.h>
#include <apr_strings.h>

/* apr_dbd's mysql driver ends a value at any of these, and has no quoting. */
#define DELIMITERS " \r\n\t\v\f;|,"
#define TLS_NAMES "ssl-ca ssl-capath ssl-cert ssl-key ssl-cipher"
#define NAMES "host port sock dbname user pass group flags fldsz reconnect charset ssl " TLS_NAMES

typedef struct {
    mxh_span_t name, value; /* a word without "=" has no name */
    char quote;             /* or 0 */
} parameter_t;

static bool is_quote(char c)
{
    return c == '\'' || c == '"';
}

/* NULL where the quote at `text` does not enclose a whole value, and so is part of one. */
static const char *find_closing_quote(const char *text)
{
    const char *end = strchr(text + 1, *text);

    while (end && end[1] == *text) {
        end = strchr(end + 2, *text);
    }
    return end && strchr(DELIMITERS, end[1]) ? end : NULL;
}

static bool next_parameter(const char **text, parameter_t *parameter)
{
    const char *at = *text + strspn(*text, DELIMITERS), *end;

    *parameter = (parameter_t){{at, strcspn(at, DELIMITERS "=")}, {at, 0}, 0};
    if (!*at) {
        return false;
    }
    at += parameter->name.size;
    at += strspn(at, " \t");
    if (*at != '=') {
        parameter->name.size = 0;
        *text = at;
        return true;
    }
    at += 1 + strspn(at + 1, " \t");
    if (is_quote(*at) && (end = find_closing_quote(at))) {
        parameter->quote = *at;
        parameter->value = (mxh_span_t){at + 1, (apr_size_t)(end - at - 1)};
        *text = end + 1;
    }
    else {
        parameter->value = (mxh_span_t){at, strcspn(at, DELIMITERS)};
        *text = at + parameter->value.size;
    }
    return true;
}

static const char *value_of(const parameter_t *parameter, apr_pool_t *pool)
{
    char *value = apr_pcalloc(pool, parameter->value.size + 1), *out = value;

    for (apr_size_t i = 0; i < parameter->value.size; i++) {
        *out = parameter->value.data[i];
        i += *out++ == parameter->quote;
    }
    return value;
}

/* "pass= user=a" would make "user=a" the password. */
static bool has_taken_the_next(const parameter_t *parameter)
{
    mxh_span_t value = parameter->value;
    const char *equals = memchr(value.data, '=', value.size);

    return equals && apr_isspace(value.data[-1])
           && mxh_span_is_among((mxh_span_t){value.data, (apr_size_t)(equals - value.data)}, NAMES);
}

static bool is_identifier(const char *text)
{
    while (apr_isalnum(*text) || *text == '_') {
        text++;
    }
    return !*text;
}

static const char *check_value(mxh_span_t name, const char *value)
{
    apr_int64_t port;

    if (mxh_span_spells(name, "port")
        && (!mxh_text_integer(value, &port) || port < 0 || port > 65535)) {
        return "port= takes a number up to 65535";
    }
    if (mxh_span_spells(name, "charset") && (!*value || !is_identifier(value))) {
        return "charset= takes one of MySQL's names, such as utf8mb4 or latin1";
    }
    if (mxh_span_spells(name, "ssl") && !mxh_span_is_among(mxh_span(value), "on off unverified")) {
        return "ssl= takes on, off or unverified";
    }
    if (mxh_span_is_among(name, "host port group flags fldsz reconnect")
        && !mxh_parameters_is_plain(value)) {
        return "host=, port= and group= take no space, ';', '|' or ','";
    }
    return NULL;
}

const char *mxh_parameters_check(const char *parameters, apr_pool_t *pool)
{
    const char *fault = NULL;
    parameter_t parameter;

    for (int place = 1; !fault && next_parameter(&parameters, &parameter); place++) {
        if (!mxh_span_is_among(parameter.name, NAMES)) {
            return apr_psprintf(
                pool,
                "parameter %d is none of host=, port=, sock=, dbname=, user=, pass=, charset=, "
                "ssl=, ssl-ca=, ssl-capath=, ssl-cert=, ssl-key=, ssl-cipher= and group=. Put a "
                "value that holds a space, ';', '|' or ',' in single quotes",
                place);
        }
        if (has_taken_the_next(&parameter)) {
            return apr_psprintf(pool, "parameter %d has no value: leave it out", place);
        }
        fault = check_value(parameter.name, value_of(&parameter, pool));
    }
    return fault;
}

apr_table_t *mxh_parameters_read(const char *parameters, apr_pool_t *pool)
{
    apr_table_t *values = apr_table_make(pool, 8);
    parameter_t parameter;

    while (next_parameter(&parameters, &parameter)) {
        apr_table_setn(values, apr_pstrmemdup(pool, parameter.name.data, parameter.name.size),
                       value_of(&parameter, pool));
    }
    return values;
}

mxh_span_t mxh_parameters_find(const char *parameters, const char *name)
{
    mxh_span_t found = {"", 0};
    parameter_t parameter;

    while (next_parameter(&parameters, &parameter)) {
        found = mxh_span_spells(parameter.name, name) ? parameter.value : found;
    }
    return found;
}

bool mxh_parameters_is_plain(const char *value)
{
    return !strpbrk(value, DELIMITERS);
}

static const char *enquote(const char *value, apr_pool_t *pool)
{
    char *quoted = apr_pcalloc(pool, 2 * strlen(value) + sizeof("''")), *out = quoted;

    for (*out++ = '\''; *value; *out++ = *value++) {
        if (*value == '\'') {
            *out++ = '\'';
        }
    }
    *out = '\'';
    return quoted;
}

const char *mxh_parameters_add(const char *parameters, const char *name, const char *value,
                               apr_pool_t *pool)
{
    if (!value) {
        return parameters;
    }
    return apr_pstrcat(
        pool, parameters, *parameters ? ";" : "", name, "=",
        mxh_parameters_is_plain(value) && !is_quote(*value) ? value : enquote(value, pool), NULL);
}

const char *mxh_parameters_tidy(const char *parameters, apr_pool_t *pool)
{
    const apr_array_header_t *values = apr_table_elts(mxh_parameters_read(parameters, pool));
    const char *tidy = "";

    for (int i = 0; i < values->nelts; i++) {
        const apr_table_entry_t *entry = &APR_ARRAY_IDX(values, i, apr_table_entry_t);

        tidy = mxh_parameters_add(tidy, entry->key, entry->val, pool);
    }
    return tidy;
}

mxh_tls_t mxh_parameters_tls(const char *parameters)
{
    mxh_span_t mode = mxh_parameters_find(parameters, "ssl");
    bool is_implied = false;
    parameter_t parameter;

    while (next_parameter(&parameters, &parameter)) {
        is_implied |= parameter.value.size && mxh_span_is_among(parameter.name, TLS_NAMES);
    }
    if (mxh_span_spells(mode, "unverified")) {
        return MXH_TLS_UNVERIFIED;
    }
    return (mode.size ? mxh_span_spells(mode, "on") : is_implied) ? MXH_TLS_VERIFIED : MXH_TLS_OFF;
}
