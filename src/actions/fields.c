#include "actions/fields.h"

#include <apr_cstr.h>
#include <jansson.h>

#include "actions/typed_url.h"
#include "webhook/events/event.h"
#include "webhook/events/event_names.h"
#include "webhook/http/headers.h"

/* The columns' sizes, in characters. */
#define MAX_NAME 255
#define MAX_URL 2048
#define MAX_SECRET 255

/* The database would cut or mangle such a text without a word. */
static bool check_text(mxh_action_t *action, const char *label, const char *text, int most)
{
    json_t *valid = json_string(text);
    int characters = 0;

    if (!valid) {
        return mxh_action_reject(action, "%s is not valid UTF-8", label);
    }
    json_decref(valid);
    for (const char *c = text; *c; c++) {
        characters += (*c & 0xC0) != 0x80;
    }
    return characters <= most
           || mxh_action_reject(action, "%s takes up to %d characters", label, most);
}

static const char *trim(const char *typed, apr_pool_t *pool)
{
    mxh_span_t text = mxh_span_trim(mxh_span(typed));

    return apr_pstrmemdup(pool, text.data, text.size);
}

bool mxh_field_name(mxh_action_t *action, const char *label, const char *typed, const char **name)
{
    *name = trim(typed, action->pool);
    return **name ? check_text(action, label, *name, MAX_NAME)
                  : mxh_action_reject(action, "%s is empty", label);
}

bool mxh_field_url_has_scheme(const char *typed, apr_pool_t *pool)
{
    const char *bare = mxh_typed_url_unwrap(typed, pool);

    return apr_cstr_casecmpn(bare, "http:", 5) == 0 || apr_cstr_casecmpn(bare, "https:", 6) == 0;
}

bool mxh_field_url(mxh_action_t *action, const char *label, const char *typed, const char **url)
{
    apr_pool_t *pool = action->pool;
    const char *bare = mxh_typed_url_unwrap(typed, pool);

    if (!mxh_field_url_has_scheme(bare, pool)) {
        return mxh_action_reject(action, "%s must start with http:// or https://", label);
    }
    if (!check_text(action, label, bare, MAX_URL)) {
        return false;
    }
    const char *fault = mxh_typed_url_normalize(bare, url, pool);
    return fault
               ? mxh_action_reject(action, "the URL cannot be used: %s", fault)
               : check_text(action, apr_pstrcat(pool, label, ", once it is percent-encoded,", NULL),
                            *url, MAX_URL);
}

bool mxh_field_secret(mxh_action_t *action, const char *label, const char *typed,
                      const char **secret)
{
    *secret = trim(typed, action->pool);
    if (!**secret) {
        char random[MXH_EVENT_ID_SIZE];

        mxh_event_make_id(random);
        *secret = apr_pstrdup(action->pool, random);
    }
    /* What is shown must be what signs. */
    apr_size_t size = strlen(*secret) + 1;
    char *shown = apr_palloc(action->pool, size);

    mxh_text_clean(shown, size, mxh_span(*secret));
    return check_text(action, label, *secret, MAX_SECRET)
           && (strcmp(shown, *secret) == 0
               || mxh_action_reject(action, "%s holds a control character", label));
}

bool mxh_field_events(mxh_action_t *action, const char *typed, const apr_array_header_t **events)
{
    const apr_array_header_t *words = apr_cstr_split(typed, ",;| \t\r\n", true, action->pool);
    apr_array_header_t *names = apr_array_make(action->pool, 4, sizeof(const char *));

    for (int i = 0; i < words->nelts; i++) {
        const char *word = APR_ARRAY_IDX(words, i, const char *);
        const char *fault = mxh_event_names_add(names, mxh_span(word));

        if (fault) {
            return mxh_action_reject(action, "no event will ever match \"%s\": %s", word, fault);
        }
    }
    if (!names->nelts) {
        APR_ARRAY_PUSH(names, const char *) = "*";
    }
    *events = names;
    return true;
}

static const char *add_line(const char *lines, mxh_header_t header, apr_pool_t *pool)
{
    return apr_psprintf(pool, "%s%.*s: %.*s\n", lines, (int)header.name.size, header.name.data,
                        (int)header.value.size, header.value.data);
}

static mxh_span_t set_header(mxh_span_t lines, mxh_header_t added, apr_pool_t *pool)
{
    const char *name = apr_pstrmemdup(pool, added.name.data, added.name.size), *kept = "";

    for (mxh_header_t header; mxh_headers_next(&lines, &header);) {
        if (!mxh_span_spells(header.name, name)) {
            kept = add_line(kept, header, pool);
        }
    }
    return mxh_span(add_line(kept, added, pool));
}

bool mxh_field_headers(mxh_action_t *action, const char *label, const apr_array_header_t *typed,
                       mxh_span_t *lines)
{
    const char *fault;

    for (int i = 0; i < typed->nelts; i++) {
        mxh_header_t header = mxh_header_split(mxh_span(APR_ARRAY_IDX(typed, i, const char *)));

        /* It is named by its place: where the colon is missing, the name holds the secret. */
        if ((fault = mxh_header_fault(header))) {
            return mxh_action_reject(action, "%s number %d cannot be used: %s", label, i + 1,
                                     fault);
        }
        *lines = set_header(*lines, header, action->pool);
    }
    fault = mxh_headers_fault(*lines);
    return !fault || mxh_action_reject(action, "the headers cannot be used: %s", fault);
}

const char *mxh_field_show_headers(mxh_span_t lines, apr_pool_t *pool)
{
    const char *shown = NULL;

    for (mxh_header_t header; mxh_headers_next(&lines, &header);) {
        mxh_span_t name = mxh_header_fault(header) ? mxh_span("(unusable)") : header.name;

        shown = apr_psprintf(pool, "%s%s%.*s: ***", shown ? shown : "", shown ? ", " : "",
                             (int)name.size, name.data);
    }
    return shown;
}
