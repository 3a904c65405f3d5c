#include "httpd/gate/response.h"

#include <stdatomic.h>

#include <http_protocol.h>
#include <util_filter.h>

#include <apr_escape.h>
#include <apr_lib.h>
#include <apr_strings.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/util.h"

#define LIMIT_HEADER "X-RateLimit-Limit"
#define REMAINING_HEADER "X-RateLimit-Remaining"
#define RESET_HEADER "X-RateLimit-Reset"
#define REQUEST_ID_HEADER "X-Request-ID"

#define MIN_REQUEST_ID 8
#define MAX_REQUEST_ID 64

static bool has_rate_header(const apr_table_t *table)
{
    const apr_array_header_t *headers = apr_table_elts(table);

    for (int i = 0; i < headers->nelts; i++) {
        const char *name = APR_ARRAY_IDX(headers, i, apr_table_entry_t).key;

        if ((*name | 0x20) == 'x' && ap_cstr_casecmpn(name, "X-RateLimit-", 12) == 0) {
            return true;
        }
    }
    return false;
}

static void remove_rate_headers(apr_table_t *table)
{
    apr_table_unset(table, LIMIT_HEADER);
    apr_table_unset(table, REMAINING_HEADER);
    apr_table_unset(table, RESET_HEADER);
}

static void set_rate_headers(request_rec *r, const mxh_request_t *state)
{
    if (has_rate_header(r->headers_out) || has_rate_header(r->err_headers_out)) {
        if (r->status == HTTP_TOO_MANY_REQUESTS && state->verdict == MXH_ADMITTED) {
            return; /* PHP's own refusal */
        }
        remove_rate_headers(r->headers_out);
        remove_rate_headers(r->err_headers_out);
    }
    apr_table_addn(r->headers_out, LIMIT_HEADER, apr_off_t_toa(r->pool, state->limit));
    apr_table_addn(r->headers_out, REMAINING_HEADER, apr_off_t_toa(r->pool, state->remaining));
    apr_table_addn(r->headers_out, RESET_HEADER, apr_off_t_toa(r->pool, state->reset));
}

/* httpd would join a refusal's header with one of the same name from "Header always set". */
static void drop_doubles(request_rec *r)
{
    const apr_array_header_t *own = apr_table_elts(r->headers_out);

    for (int i = 0; i < own->nelts && !apr_is_empty_table(r->err_headers_out); i++) {
        const char *name = APR_ARRAY_IDX(own, i, apr_table_entry_t).key;

        if (ap_cstr_casecmp(name, "Vary") != 0) {
            apr_table_unset(r->err_headers_out, name);
        }
    }
}

void mxh_response_complete_headers(request_rec *r, const mxh_request_t *state)
{
    if (state->verdict != MXH_ADMITTED) {
        apr_table_setn(r->headers_out, "Cache-Control", "no-store");
        drop_doubles(r);
    }
    if (state->has_quota) {
        set_rate_headers(r, state);
    }
}

void mxh_response_allow_origin(request_rec *r, const char *origin, const mxh_settings_t *settings)
{
    mxh_span_t allowed = mxh_text(settings, MXH_CORS_ORIGINS);

    if (!origin || !*origin
        || !(mxh_span_equals(allowed, mxh_span("*")) || mxh_list_has(allowed, mxh_span(origin)))) {
        return;
    }
    apr_table_setn(r->headers_out, "Access-Control-Allow-Origin", origin);
    apr_table_setn(r->headers_out, "Access-Control-Expose-Headers",
                   "Retry-After," LIMIT_HEADER "," REMAINING_HEADER "," RESET_HEADER
                   "," REQUEST_ID_HEADER);
    apr_table_mergen(r->headers_out, "Vary", "Origin");
    if (mxh_number(settings, MXH_CORS_CREDENTIALS)) {
        apr_table_setn(r->headers_out, "Access-Control-Allow-Credentials", "true");
    }
}

static bool is_request_id(const char *text)
{
    apr_size_t size = 0;

    while (apr_isalnum(text[size]) || text[size] == '.' || text[size] == '_' || text[size] == '-') {
        size++;
    }
    return !text[size] && size >= MIN_REQUEST_ID && size <= MAX_REQUEST_ID;
}

/* Digests of what no other request has: as unguessable as random bytes, without the system call. */
static const char *make_request_id(const request_rec *r)
{
    static atomic_uint sequence;
    apr_uint64_t unique[2] = {(apr_uint64_t)r->request_time,
                              (apr_uint64_t)r->connection->id << 32 | sequence++};
    char *id = apr_palloc(r->pool, 2 * sizeof(unique) + 1);

    unique[0] = mxh_digest(unique, sizeof(unique));
    unique[1] = mxh_digest(unique, sizeof(unique[0]));
    apr_escape_hex(id, unique, sizeof(unique), 0, NULL);
    return id;
}

void mxh_response_set_request_id(request_rec *r, const char *given)
{
    apr_table_setn(r->headers_out, REQUEST_ID_HEADER,
                   given && is_request_id(given) ? given : make_request_id(r));
}

apr_bucket_brigade *mxh_response_refusal(request_rec *r, const char *request_id,
                                         const mxh_request_t *state, const mxh_route_t *route,
                                         const mxh_fault_t *fault)
{
    mxh_span_t body = mxh_span(
        mxh_problem_body(state->verdict, fault, mxh_route_instance(route, r->pool), r->pool));
    apr_bucket_alloc_t *buckets = r->connection->bucket_alloc;
    apr_bucket_brigade *brigade = apr_brigade_create(r->pool, buckets);

    r->status = mxh_problem_status(state->verdict);
    r->status_line = r->content_encoding = NULL;
    r->content_type = MXH_PROBLEM_TYPE;
    mxh_response_set_request_id(r, request_id);
    if (state->verdict == MXH_RATE_LIMITED) {
        apr_uint32_t now = mxh_clock_unix();

        apr_table_setn(r->headers_out, "Retry-After",
                       apr_off_t_toa(r->pool, MXH_MAX(state->reset, now + 1) - now));
    }
    else if (state->verdict == MXH_OVERLOADED) {
        apr_table_setn(r->headers_out, "Retry-After", "1");
    }
    /* Or httpd would first wait for the whole upload, only to discard it. */
    if (state->has_unread_body) {
        r->connection->keepalive = AP_CONN_CLOSE;
    }
    APR_BRIGADE_INSERT_TAIL(brigade, apr_bucket_transient_create(body.data, body.size, buckets));
    APR_BRIGADE_INSERT_TAIL(brigade, apr_bucket_eos_create(buckets));
    return brigade;
}
