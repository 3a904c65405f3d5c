#include "limits/query.h"

#include <apr_lib.h>

#include "base/util.h"

/* PHP's defaults for max_input_vars and max_input_nesting_level. */
#define MAX_PAIRS 1000
#define MAX_NESTING 64

#define LONGEST_NAME 7

const char *const mxh_parameter_names[MXH_PARAMETER_COUNT] = {
    "limit", "offset", "page", "fields", "include", "context", "route", "path"};

static int hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* A broken escape stays as it is, which none of APR's decoders allows. */
static inline char take_decoded(mxh_span_t *raw)
{
    const char *at = raw->data;

    if (*at == '%' && raw->size >= 3 && apr_isxdigit(at[1]) && apr_isxdigit(at[2])) {
        *raw = mxh_span_after(*raw, 3);
        return (char)(hex_value(at[1]) << 4 | hex_value(at[2]));
    }
    *raw = mxh_span_after(*raw, 1);
    return (char)(*at == '+' ? ' ' : *at);
}

/* A name ends at a NUL as it does at its end. */
static inline char take_name_byte(mxh_span_t *raw)
{
    return (char)(raw->size ? take_decoded(raw) : '\0');
}

static mxh_parameter_id_t find_parameter(const char *name)
{
    mxh_parameter_id_t id = 0;

    while (id < MXH_PARAMETER_COUNT
           && (*name != *mxh_parameter_names[id] || strcmp(name, mxh_parameter_names[id]) != 0)) {
        id++;
    }
    return id;
}

/* `rest` follows the name's first "[". */
static void assign_element(mxh_parameter_t *parameter, mxh_span_t rest)
{
    for (int level = 1; level <= MAX_NESTING; level++) {
        char c;

        do {
            c = take_name_byte(&rest);
        } while (c && c != ']');
        /* An unclosed first bracket makes another name altogether. */
        if (!c && level == 1) {
            return;
        }
        if (!c || take_name_byte(&rest) != '[') {
            parameter->shape = MXH_ARRAY;
            return;
        }
    }
    parameter->shape = MXH_ABSENT;
}

static void take_pair(mxh_query_t *query, mxh_span_t pair)
{
    const char *equals = memchr(pair.data, '=', pair.size);
    mxh_span_t rest = {pair.data, equals ? (apr_size_t)(equals - pair.data) : pair.size};
    mxh_span_t value = mxh_span_after(pair, rest.size + (equals != NULL));
    char name[LONGEST_NAME + 1], c;
    apr_size_t size = 0;

    do {
        c = take_name_byte(&rest);
    } while (c == ' ');
    for (; c && c != '['; c = take_name_byte(&rest)) {
        if (size == LONGEST_NAME) {
            return;
        }
        name[size++] = c;
    }
    name[size] = '\0';

    mxh_parameter_id_t id = find_parameter(name);
    if (id < MXH_PARAMETER_COUNT && c == '[') {
        assign_element(&query->parameters[id], rest);
    }
    else if (id < MXH_PARAMETER_COUNT) {
        query->parameters[id] = (mxh_parameter_t){MXH_SCALAR, value};
    }
}

void mxh_query_split(const char *text, mxh_query_t *query)
{
    *query = (mxh_query_t){0};
    for (int pairs = 0; text && pairs < MAX_PAIRS;) {
        const char *end = strchr(text, '&');
        mxh_span_t pair = {text, end ? (apr_size_t)(end - text) : strlen(text)};

        if (pair.size) {
            take_pair(query, pair);
        }
        pairs += pair.size != 0;
        text = end ? end + 1 : NULL;
    }
}

mxh_span_t mxh_parameter_value(const mxh_parameter_t *parameter, apr_pool_t *pool)
{
    if (parameter->shape != MXH_SCALAR) {
        return mxh_span(parameter->shape == MXH_ARRAY ? "Array" : "");
    }
    mxh_span_t raw = parameter->raw;
    char *decoded = apr_palloc(pool, raw.size + 1);
    apr_size_t size = 0;

    while (raw.size) {
        decoded[size++] = take_decoded(&raw);
    }
    return (mxh_span_t){decoded, size};
}
