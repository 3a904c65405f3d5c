#include "httpd/gate/headers.h"

static apr_off_t body_length(const apr_table_t *headers)
{
    const char *stated = apr_table_get(headers, "Content-Length");
    apr_off_t length = 0;

    /* mod_http2 marks a body that has no length as chunked too. */
    if (apr_table_get(headers, "Transfer-Encoding")) {
        return MXH_UNKNOWN_LENGTH;
    }
    return !stated || ap_parse_strict_length(&length, stated) ? length : APR_INT64_MAX;
}

void mxh_headers_read(const request_rec *r, mxh_headers_t *headers)
{
    *headers = (mxh_headers_t){
        .authorization = apr_table_get(r->headers_in, "Authorization"),
        .api_key = apr_table_get(r->headers_in, "X-API-Key"),
        .cookie = apr_table_get(r->headers_in, "Cookie"),
        .forwarded_for = apr_table_get(r->headers_in, "X-Forwarded-For"),
        .context = apr_table_get(r->headers_in, "X-Context"),
        .origin = apr_table_get(r->headers_in, "Origin"),
        .request_id = apr_table_get(r->headers_in, "X-Request-ID"),
        .body_length = body_length(r->headers_in),
    };
}
