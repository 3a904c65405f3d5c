#include "httpd/cache/question.h"

#include <http_protocol.h>

#include <apr_strings.h>

#include "base/digest.h"
#include "base/util.h"

/* The configuration may hand PHP a header as a variable, so each has both names. */
typedef struct {
    const char *header, *variable;
} input_t;

static const input_t credentials[] = {{"Cookie", "HTTP_COOKIE"},
                                      {"Authorization", "HTTP_AUTHORIZATION"},
                                      {"X-API-Key", "HTTP_X_API_KEY"}};

/* From the last three a site behind a proxy takes the scheme and the host of its links. */
static const input_t choices[] = {{"Host", "HTTP_HOST"},
                                  {"X-Context", "HTTP_X_CONTEXT"},
                                  {"Origin", "HTTP_ORIGIN"},
                                  {"X-Forwarded-Proto", "HTTPS"},
                                  {"X-Forwarded-Host", "SERVER_NAME"},
                                  {"X-Forwarded-Port", "SERVER_PORT"}};

static bool has_credential(const request_rec *r)
{
    for (apr_size_t i = 0; i < MXH_COUNT(credentials); i++) {
        const char *variable = apr_table_get(r->subprocess_env, credentials[i].variable);

        /* A common rewrite rule sets an empty one. */
        if (apr_table_get(r->headers_in, credentials[i].header) || (variable && *variable)) {
            return true;
        }
    }
    return r->user != NULL;
}

/* Or PHP answers 406. */
static bool accepts_json(const request_rec *r)
{
    const char *accept = apr_table_get(r->headers_in, "Accept");

    return !accept || strstr(accept, "application/json") || strstr(accept, "*/*");
}

static mxh_cache_result_t find_obstacle(request_rec *r, const mxh_route_t *route,
                                        const mxh_settings_t *settings)
{
    if (mxh_number(settings, MXH_CACHE_ENABLED)) {
        return MXH_CACHE_PACKAGE_CACHE;
    }
    if (!mxh_number(settings, MXH_API_ENABLED)) {
        return MXH_CACHE_API_DISABLED;
    }
    if (mxh_number(settings, MXH_AUDIT_ENABLED) && mxh_number(settings, MXH_AUDIT_READS)) {
        return MXH_CACHE_AUDIT;
    }
    if (r->method_number != M_GET) {
        return MXH_CACHE_METHOD;
    }
    if (!mxh_route_is_public(route)) {
        return MXH_CACHE_ROUTE;
    }
    if (has_credential(r)) {
        return MXH_CACHE_CREDENTIAL;
    }
    /* Another status is that of an ErrorDocument. */
    return r->status != HTTP_OK || ap_request_has_body(r) || !accepts_json(r) ? MXH_CACHE_REQUEST
                                                                              : MXH_CACHE_MISS;
}

/* With its terminator, so that no two lists of texts join to the same bytes. */
static struct iovec piece(const char *text)
{
    return text ? (struct iovec){(void *)text, strlen(text) + 1} : (struct iovec){"\n", 2};
}

static apr_uint64_t digest_inputs(request_rec *r)
{
    const request_rec *first = r;
    apr_size_t size;

    while (first->prev) {
        first = first->prev;
    }
    /* Rewrite rules may choose the script and its query by anything. */
    struct iovec pieces[7 + 2 * MXH_COUNT(choices)] = {
        {&r->connection->local_addr->port, sizeof(apr_port_t)},
        piece(ap_http_scheme(r)),
        piece(first->unparsed_uri),
        piece(r->filename),
        piece(r->path_info),
        piece(r->args),
        piece(r->handler)};
    struct iovec *next = pieces + 7;

    for (apr_size_t i = 0; i < MXH_COUNT(choices); i++) {
        *next++ = piece(apr_table_get(r->headers_in, choices[i].header));
        *next++ = piece(apr_table_get(r->subprocess_env, choices[i].variable));
    }
    const char *joined = apr_pstrcatv(r->pool, pieces, MXH_COUNT(pieces), &size);
    return mxh_digest(joined, size);
}

mxh_cache_result_t mxh_question_read(request_rec *r, const mxh_route_t *route,
                                     const mxh_settings_t *settings, apr_uint64_t *digest)
{
    mxh_cache_result_t result = find_obstacle(r, route, settings);

    *digest = result == MXH_CACHE_MISS ? digest_inputs(r) : 0;
    return result;
}
