#include "base/template.h"

#include <apr_strings.h>

typedef struct {
    const mxh_template_t *templates;
    mxh_write_fn *write;
    void *baton;
} output_t;

typedef struct scope_t {
    const json_t *value;
    const struct scope_t *outer;
} scope_t;

static const json_t *look_up(const scope_t *scope, const char *name)
{
    const json_t *found = strcmp(name, ".") == 0 ? scope->value : NULL;

    for (; scope && !found; scope = scope->outer) {
        found = json_object_get(scope->value, name);
    }
    return found;
}

static bool is_filled(const json_t *value)
{
    return json_is_true(value) || json_is_object(value) || json_array_size(value)
           || json_string_length(value) || json_integer_value(value);
}

static void write_escaped(const output_t *out, const char *text)
{
    for (;;) {
        apr_size_t plain = strcspn(text, "&<>\"'");
        char entity[sizeof("&#00;")];

        out->write(out->baton, (mxh_span_t){text, plain});
        if (!text[plain]) {
            return;
        }
        apr_snprintf(entity, sizeof(entity), "&#%d;", text[plain]);
        out->write(out->baton, mxh_span(entity));
        text += plain + 1;
    }
}

static void write_value(const output_t *out, const json_t *value)
{
    char number[24];

    if (json_is_integer(value)) {
        apr_snprintf(number, sizeof(number), "%" APR_INT64_T_FMT,
                     (apr_int64_t)json_integer_value(value));
        write_escaped(out, number);
    }
    else if (json_is_string(value)) {
        write_escaped(out, json_string_value(value));
    }
}

static const char *text_of(const output_t *out, const char *name)
{
    for (const mxh_template_t *row = out->templates; row->name; row++) {
        if (strcmp(row->name, name) == 0) {
            return row->text;
        }
    }
    return "";
}

/* Goes to the end of the text, or past the tag that closes its section, and returns that place.
 * Without a scope it writes nothing. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as our own markup */
static const char *fill(const output_t *out, const char *text, const scope_t *scope)
{
    for (;;) {
        const char *open = strstr(text, "{{"), *close = open ? strstr(open, "}}") : NULL;
        apr_size_t plain = close ? (apr_size_t)(open - text) : strlen(text);
        char tag[48];

        if (scope) {
            out->write(out->baton, (mxh_span_t){text, plain});
        }
        if (!close) {
            return text + plain;
        }
        apr_snprintf(tag, sizeof(tag), "%.*s", (int)(close - open - 2), open + 2);
        text = close + 2;

        if (*tag == '/') {
            return text;
        }
        if (*tag == '#' || *tag == '^') {
            const json_t *value = scope ? look_up(scope, tag + 1) : NULL;
            bool is_list = *tag == '#' && json_is_array(value);
            bool is_shown = scope && !is_list && is_filled(value) == (*tag == '#');
            const scope_t inner = {value, scope};

            for (size_t i = 0; is_list && i < json_array_size(value); i++) {
                fill(out, text, &(scope_t){json_array_get(value, i), scope});
            }
            text = fill(out, text, is_shown ? &inner : NULL);
        }
        else if (scope && *tag == '>') {
            fill(out, text_of(out, tag + 1), scope);
        }
        else if (scope) {
            write_value(out, look_up(scope, tag));
        }
    }
}

void mxh_template_fill(const mxh_template_t *templates, const char *name, const json_t *data,
                       mxh_write_fn *write, void *baton)
{
    const output_t out = {templates, write, baton};

    fill(&out, text_of(&out, name), &(scope_t){data, NULL});
}
