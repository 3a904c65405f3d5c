#include "httpd/console/catcher.h"

#include <stdlib.h>

#include <http_log.h>
#include <http_protocol.h>
#include <http_request.h>

#include <apr_strings.h>
#include <jansson.h>

#include "base/clock.h"
#include "base/files.h"
#include "webhook/delivery.h"
#include "webhook/events/event.h"
#include "webhook/http/signature.h"

APLOG_USE_MODULE(mxheadless);

static int read_body(request_rec *r, mxh_span_t *body)
{
    apr_bucket_brigade *kept = apr_brigade_create(r->pool, r->connection->bucket_alloc);
    int status = ap_setup_client_block(r, REQUEST_CHUNKED_DECHUNK);
    char block[HUGE_STRING_LEN], *flat;
    long size = 0, total = 0;

    if (status != OK) {
        return status;
    }
    for (bool has_body = ap_should_client_block(r);
         has_body && (size = ap_get_client_block(r, block, sizeof(block))) > 0;) {
        if ((total += size) > MXH_MAX_PAYLOAD_BYTES) {
            return HTTP_REQUEST_ENTITY_TOO_LARGE;
        }
        apr_brigade_write(kept, NULL, NULL, block, (apr_size_t)size);
    }
    if (size < 0 || apr_brigade_pflatten(kept, &flat, &body->size, r->pool) != APR_SUCCESS) {
        return HTTP_BAD_REQUEST;
    }
    body->data = flat;
    return OK;
}

static const char *header_of(const request_rec *r, const char *name)
{
    const char *value = apr_table_get(r->headers_in, name);

    return value ? value : "";
}

static apr_status_t save(request_rec *r, const char *directory, const char *json)
{
    apr_status_t status = apr_dir_make_recursive(directory, APR_FPROT_OS_DEFAULT, r->pool);

    return status == APR_SUCCESS ? mxh_file_replace(
               apr_pstrcat(r->pool, directory, "/latest.json", NULL), json, r->pool)
                                 : status;
}

static int answer(request_rec *r, int status, const char *error)
{
    r->status = status;
    ap_set_content_type(r, "application/json");
    if (error) {
        ap_rprintf(r, "{\"ok\": false, \"error\": \"%s\"}", error);
    }
    else {
        ap_rputs("{\"ok\": true}", r);
    }
    return OK;
}

int mxh_catcher_handle(request_rec *r, const mxh_page_t *page)
{
    const char *signature = header_of(r, "X-MxHeadless-Signature");
    mxh_span_t body;

    ap_allow_standard_methods(r, REPLACE_ALLOW, M_POST, -1);
    int result = r->method_number == M_POST ? read_body(r, &body) : HTTP_METHOD_NOT_ALLOWED;
    if (result != OK) {
        return result;
    }
    if (page->secret
        && !mxh_signature_check(mxh_span(page->secret), signature, body, mxh_clock_unix())) {
        return answer(r, HTTP_UNAUTHORIZED, "the signature is missing, wrong or too old");
    }
    json_t *record = json_pack(
        "{ss ss ss ss ss%}", "received_at", mxh_event_time(r->request_time, r->pool), "event",
        header_of(r, "X-MxHeadless-Event"), "delivery_id", header_of(r, "X-MxHeadless-Delivery-Id"),
        "signature", signature, "payload", body.data, body.size);
    char *json = json_dumps(record, JSON_COMPACT | JSON_ESCAPE_SLASH);

    json_decref(record);
    if (!json) {
        return answer(r, HTTP_BAD_REQUEST, "the request is not valid UTF-8");
    }
    apr_status_t status = save(r, page->directory, json);
    free(json);
    if (status != APR_SUCCESS) {
        ap_log_rerror(APLOG_MARK, APLOG_ERR, status, r, "cannot write %s/latest.json",
                      page->directory);
        return answer(r, HTTP_INTERNAL_SERVER_ERROR, "cannot write latest.json");
    }
    return answer(r, HTTP_OK, NULL);
}
