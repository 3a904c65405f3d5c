#include "actions/typed_url.h"

#include <stdlib.h>

#include <apr_lib.h>
#include <apr_strings.h>
#include <curl/curl.h>

#include "base/util.h"
#include "webhook/http/policy.h"

/* What the URL Standard encodes, beside the bytes over 127. */
#define ENCODED_IN_PATH " \"<>^`{}"
#define ENCODED_IN_QUERY " \"<>'"

/* An older libcurl cannot say what an international name becomes, so there it is refused. */
#if CURL_AT_LEAST_VERSION(7, 88, 0)
#define AS_PUNYCODE CURLU_PUNYCODE
#else
#define AS_PUNYCODE 0
#endif

static bool strip(mxh_span_t *text, const char *opening, const char *closing)
{
    mxh_span_t start = mxh_span(opening), end = mxh_span(closing);

    if (text->size < start.size + end.size || !mxh_span_starts(*text, start)
        || !mxh_span_equals(mxh_span_after(*text, text->size - end.size), end)) {
        return false;
    }
    *text = (mxh_span_t){text->data + start.size, text->size - start.size - end.size};
    return true;
}

static bool strip_one_layer(mxh_span_t *text)
{
    static const char *const invisible[] = {"\u00A0", "\u200B", "\u200E", "\uFEFF"};
    static const char *const pairs[][2] = {{"\"", "\""},         {"'", "'"},
                                           {"`", "`"},           {"<", ">"},
                                           {"\u00AB", "\u00BB"}, {"\u201C", "\u201D"}};
    bool has_stripped = false;

    *text = mxh_span_trim(*text);
    for (apr_size_t i = 0; i < MXH_COUNT(invisible); i++) {
        has_stripped |= strip(text, invisible[i], "") || strip(text, "", invisible[i]);
    }
    for (apr_size_t i = 0; i < MXH_COUNT(pairs); i++) {
        has_stripped |= strip(text, pairs[i][0], pairs[i][1]);
    }
    return has_stripped;
}

const char *mxh_typed_url_unwrap(const char *typed, apr_pool_t *pool)
{
    mxh_span_t text = mxh_span(typed);

    while (strip_one_layer(&text)) {
    }
    return apr_pstrmemdup(pool, text.data, text.size);
}

/* What a browser does and libcurl does not: a backslash before the query is a slash, and the path
 * and query are encoded. libcurl's own encoding would change the escapes that are there. */
static char *respell(const char *typed, apr_pool_t *pool)
{
    char *text = apr_pcalloc(pool, 3 * strlen(typed) + 1), *end = text;
    bool is_query = false;
    int slashes = 0;

    for (; *typed && *typed != '#'; typed++) {
        unsigned char c = *typed == '\\' && !is_query ? '/' : *typed;

        is_query |= c == '?';
        slashes += c == '/';
        if ((is_query || slashes > 2)
            && (c > 0x7F || strchr(is_query ? ENCODED_IN_QUERY : ENCODED_IN_PATH, c))) {
            end += apr_snprintf(end, sizeof("%FF"), "%%%02X", c);
        }
        else {
            *end++ = (char)c;
        }
    }
    return text;
}

static char *get_part(CURLU *parsed, CURLUPart part, unsigned flags, apr_pool_t *pool)
{
    char *value = NULL;

    curl_url_get(parsed, part, &value, flags);

    char *copy = apr_pstrdup(pool, value);
    curl_free(value);
    return copy;
}

static bool normalize_host(CURLU *parsed, apr_pool_t *pool)
{
    char *host = get_part(parsed, CURLUPART_HOST, AS_PUNYCODE, pool);

    for (char *c = host; c && *c; c++) {
        if (!apr_isascii(*c)) {
            return false;
        }
        *c = (char)apr_tolower(*c);
    }
    /* Setting an IPv6 address again would lose its zone. */
    return host && (*host == '[' || curl_url_set(parsed, CURLUPART_HOST, host, 0) == CURLUE_OK);
}

static const char *rebuild(CURLU *parsed, const char *text, const char **url, apr_pool_t *pool)
{
    if (curl_url_set(parsed, CURLUPART_URL, text, 0) != CURLUE_OK
        || !normalize_host(parsed, pool)) {
        return "its host cannot be written in ASCII; give an international name as xn--...";
    }
    const char *port = get_part(parsed, CURLUPART_PORT, 0, pool);
    if (port && strcmp(port, "0") == 0) {
        return "its port is 0";
    }
    const char *path = get_part(parsed, CURLUPART_PATH, 0, pool);
    if (path && (strcasestr(path, "/%2e") || strcasestr(path, "/.%2e"))) {
        return "servers disagree on %2e at the start of a segment: write it as a dot";
    }
    char *whole = get_part(parsed, CURLUPART_URL, 0, pool);
    if (!whole) {
        abort();
    }
    /* A URL that lacks only the root's slash is kept as it is, as PHP keeps it. */
    *url = strcmp(whole, apr_pstrcat(pool, text, "/", NULL)) == 0 ? text : whole;
    return NULL;
}

const char *mxh_typed_url_normalize(const char *typed, const char **url, apr_pool_t *pool)
{
    const char *text = respell(typed, pool);
    mxh_url_t checked;
    const char *fault = mxh_url_parse(mxh_span(text), &checked);

    if (fault) {
        return fault;
    }
    if (strchr("\">", typed[strlen(typed) - 1])) {
        return "it ends in a stray quote or bracket; if that belongs to it, write %22 or %3E";
    }
    CURLU *parsed = curl_url();
    if (!parsed) {
        abort();
    }
    fault = rebuild(parsed, text, url, pool);
    curl_url_cleanup(parsed);
    return fault;
}
