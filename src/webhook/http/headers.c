#include "webhook/http/headers.h"

#include <stdlib.h>

#include <apr_lib.h>
#include <apr_strings.h>

#include "base/clock.h"
#include "webhook/http/signature.h"

#define MAX_EVENT_BYTES 512
#define MAX_HEADERS 16

/* A shorter word is no secret, and would be met by chance. */
#define SHORTEST_SECRET 4
#define TELLING_START 8

mxh_header_t mxh_header_split(mxh_span_t line)
{
    const char *colon = memchr(line.data, ':', line.size);
    mxh_span_t name = {line.data, colon ? (apr_size_t)(colon - line.data) : line.size};

    return (mxh_header_t){mxh_span_trim(name),
                          mxh_span_trim(mxh_span_after(line, name.size + (colon != NULL)))};
}

bool mxh_headers_next(mxh_span_t *lines, mxh_header_t *header)
{
    if (!lines->size) {
        return false;
    }
    const char *end = memchr(lines->data, '\n', lines->size);
    mxh_span_t line = {lines->data, end ? (apr_size_t)(end - lines->data) : lines->size};

    *header = mxh_header_split(line);
    *lines = mxh_span_after(*lines, line.size + (end != NULL));
    return true;
}

static bool has_control(mxh_span_t text)
{
    for (apr_size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.data[i] < ' ' || text.data[i] == 0x7F) {
            return true;
        }
    }
    return false;
}

static bool is_token(mxh_span_t name)
{
    for (apr_size_t i = 0; i < name.size; i++) {
        unsigned char c = name.data[i];

        if (!c || c > 0x7F || !(apr_isalnum(c) || strchr("!#$%&'*+-.^_`|~", c))) {
            return false;
        }
    }
    return name.size > 0;
}

/* A pattern may end in a star. To CGI and PHP, an underscore is a hyphen. */
static bool is_named(mxh_span_t name, const char *pattern)
{
    for (apr_size_t i = 0; i < name.size && *pattern != '*'; i++, pattern++) {
        if (*pattern != (name.data[i] == '_' ? '-' : apr_tolower(name.data[i]))) {
            return false;
        }
    }
    return !*pattern || *pattern == '*';
}

static bool is_reserved(mxh_span_t name)
{
    static const char *const reserved[] = {
        "connection", "content-encoding",  "content-length", "content-type", "expect",
        "host",       "http2-settings",    "keep-alive",     "proxy-*",      "te",
        "trailer",    "transfer-encoding", "upgrade",        "user-agent",   "x-mxheadless-*"};

    for (apr_size_t i = 0; i < MXH_COUNT(reserved); i++) {
        if (is_named(name, reserved[i])) {
            return true;
        }
    }
    return false;
}

const char *mxh_header_fault(mxh_header_t header)
{
    if (has_control(header.name) || has_control(header.value)) {
        return "it holds a line break or another control character";
    }
    if (!is_token(header.name) || !header.value.size) {
        return "it must be Name: value, with a name of Latin letters, digits and hyphens";
    }
    return is_reserved(header.name) ? "that name is the sender's own, or frames the request" : NULL;
}

const char *mxh_headers_fault(mxh_span_t lines)
{
    const char *fault = NULL;
    mxh_header_t header;

    if (lines.size > MXH_MAX_HEADERS_BYTES) {
        return "together they are longer than 4096 bytes";
    }
    for (int count = 1; !fault && mxh_headers_next(&lines, &header); count++) {
        fault = count > MAX_HEADERS ? "there are more than 16" : mxh_header_fault(header);
    }
    return fault;
}

bool mxh_headers_take_event(mxh_span_t event)
{
    return event.size <= MAX_EVENT_BYTES && !has_control(event);
}

static MXH_PRINTF(2, 3) void add(struct curl_slist **list, const char *format, ...)
{
    char line[MXH_MAX_HEADERS_BYTES + sizeof(": ")];
    va_list arguments;

    va_start(arguments, format);
    apr_vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    if (!(*list = curl_slist_append(*list, line))) {
        abort();
    }
}

struct curl_slist *mxh_headers_make(const mxh_delivery_t *delivery, mxh_span_t secret)
{
    struct curl_slist *list = NULL;
    mxh_header_t extra;

    add(&list, "Content-Type: application/json");
    add(&list, "User-Agent: MxHeadless-Webhook/1.0");
    add(&list, "X-MxHeadless-Event: %s", delivery->event.data);
    add(&list, "X-MxHeadless-Delivery-Id: %" APR_INT64_T_FMT, delivery->id);
    if (secret.size) {
        char signature[MXH_SIGNATURE_SIZE];

        mxh_signature_make(secret, mxh_clock_unix(), delivery->payload, signature);
        add(&list, "X-MxHeadless-Signature: %s", signature);
    }
    for (mxh_span_t lines = delivery->headers; mxh_headers_next(&lines, &extra);) {
        add(&list, "%.*s: %.*s", (int)extra.name.size, extra.name.data, (int)extra.value.size,
            extra.value.data);
    }
    /* Empty ones remove what libcurl would add. */
    add(&list, "Accept:");
    add(&list, "Expect:");
    return list;
}

/* The text may be an excerpt, which ends inside the word. */
static void mask_word(mxh_span_t word, char *text)
{
    for (; *text; text++) {
        apr_size_t same = 0;

        while (same < word.size && text[same] && text[same] == word.data[same]) {
            same++;
        }
        if (same >= SHORTEST_SECRET && (same >= MXH_MIN(word.size, TELLING_START) || !text[same])) {
            memset(text, '*', 3);
            memmove(text + 3, text + same, strlen(text + same) + 1);
        }
    }
}

/* By words, since an answer may name a token without its "Bearer". */
void mxh_headers_mask(mxh_span_t lines, char *text)
{
    mxh_header_t header;
    mxh_span_t word;

    while (mxh_headers_next(&lines, &header)) {
        while (mxh_span_next_word(&header.value, &word)) {
            mask_word(word, text);
        }
    }
}
