#include "cli/fields.h"

#include <apr_cstr.h>
#include <jansson.h>

#include "cli/flags.h"
#include "cli/output.h"
#include "cli/typed_url.h"
#include "webhook/events/event.h"
#include "webhook/events/event_names.h"
#include "webhook/http/headers.h"

/* The columns' sizes, in characters. */
#define MAX_NAME 255
#define MAX_URL 2048
#define MAX_SECRET 255

bool mxh_field_refuse_as_php(mxh_cli_t *cli, const char *line)
{
    fprintf(stderr, "%s\n", line);
    cli->status = MXH_EXIT_USAGE;
    return false;
}

/* The database would cut or mangle such a text without a word. */
static bool check_text(mxh_cli_t *cli, const char *flag, const char *text, int most)
{
    json_t *valid = json_string(text);
    int characters = 0;

    if (!valid) {
        return mxh_cli_misuse(cli, "%s is not valid UTF-8", flag);
    }
    json_decref(valid);
    for (const char *c = text; *c; c++) {
        characters += (*c & 0xC0) != 0x80;
    }
    return characters <= most || mxh_cli_misuse(cli, "%s takes up to %d characters", flag, most);
}

bool mxh_field_name(mxh_cli_t *cli, const char **name)
{
    *name = mxh_flag_text(cli, MXH_FLAG_NAME);
    return **name ? check_text(cli, "--name", *name, MAX_NAME)
                  : mxh_cli_misuse(cli, "--name is empty");
}

bool mxh_field_url(mxh_cli_t *cli, const char **url)
{
    const char *typed = mxh_typed_url_unwrap(cli->flags[MXH_FLAG_URL], cli->pool);

    if (apr_cstr_casecmpn(typed, "http:", 5) != 0 && apr_cstr_casecmpn(typed, "https:", 6) != 0) {
        return mxh_field_refuse_as_php(cli, "URL must start with http:// or https://");
    }
    if (!check_text(cli, "--url", typed, MAX_URL)) {
        return false;
    }
    const char *fault = mxh_typed_url_normalize(typed, url, cli->pool);
    return fault ? mxh_cli_misuse(cli, "the URL cannot be used: %s", fault)
                 : check_text(cli, "--url, once it is percent-encoded,", *url, MAX_URL);
}

bool mxh_field_secret(mxh_cli_t *cli, const char **secret)
{
    *secret = mxh_flag_text(cli, MXH_FLAG_SECRET);
    if (!**secret) {
        char random[MXH_EVENT_ID_SIZE];

        mxh_event_make_id(random);
        *secret = apr_pstrdup(cli->pool, random);
    }
    /* What is printed must be what signs. */
    return check_text(cli, "--secret", *secret, MAX_SECRET)
           && (mxh_output_is_clean(*secret, cli->pool)
               || mxh_cli_misuse(cli, "--secret holds a control character"));
}

bool mxh_field_events(mxh_cli_t *cli, const apr_array_header_t **events)
{
    const char *typed = cli->flags[MXH_FLAG_EVENTS] ? cli->flags[MXH_FLAG_EVENTS] : "resources.*";
    const apr_array_header_t *words = apr_cstr_split(typed, ",;| \t\r\n", true, cli->pool);
    apr_array_header_t *names = apr_array_make(cli->pool, 4, sizeof(const char *));

    for (int i = 0; i < words->nelts; i++) {
        const char *word = APR_ARRAY_IDX(words, i, const char *);
        const char *fault = mxh_event_names_add(names, mxh_span(word));

        if (fault) {
            return mxh_cli_misuse(cli, "no event will ever match \"%s\": %s", word, fault);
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

bool mxh_field_headers(mxh_cli_t *cli, mxh_span_t *lines)
{
    const char *fault;

    for (int i = 0; i < cli->headers->nelts; i++) {
        mxh_header_t header =
            mxh_header_split(mxh_span(APR_ARRAY_IDX(cli->headers, i, const char *)));

        /* It is named by its place: where the colon is missing, the name holds the secret. */
        if ((fault = mxh_header_fault(header))) {
            return mxh_cli_misuse(cli, "--header number %d cannot be used: %s", i + 1, fault);
        }
        *lines = set_header(*lines, header, cli->pool);
    }
    fault = mxh_headers_fault(*lines);
    return !fault || mxh_cli_misuse(cli, "the headers cannot be used: %s", fault);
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
