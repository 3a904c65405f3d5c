#include "httpd/gate/body.h"

#include <http_log.h>
#include <http_protocol.h>
#include <util_filter.h>

#include <apr_strings.h>

APLOG_USE_MODULE(mxheadless);

/* What is beyond this goes to a temporary file. */
#define MAX_MEMORY_BYTES 65536
#define READ_BYTES 65536

typedef struct {
    apr_bucket_brigade *kept;
    apr_off_t total;
    apr_file_t *file;
    apr_off_t file_size;
} spool_t;

static ap_filter_rec_t *replay_filter, *measure_filter;

static apr_status_t replay(ap_filter_t *f, apr_bucket_brigade *out, ap_input_mode_t mode,
                           apr_read_type_e block, apr_off_t wanted)
{
    apr_bucket_brigade *body = ((const mxh_request_t *)f->ctx)->body;
    apr_bucket *end;

    if (mode != AP_MODE_READBYTES && mode != AP_MODE_SPECULATIVE && mode != AP_MODE_GETLINE) {
        return ap_get_brigade(f->next, out, mode, block, wanted);
    }
    if (mode == AP_MODE_GETLINE && !APR_BRIGADE_EMPTY(body)) {
        return apr_brigade_split_line(out, body, APR_BLOCK_READ, HUGE_STRING_LEN);
    }
    apr_status_t status = apr_brigade_partition(body, wanted, &end);
    if (status != APR_SUCCESS && status != APR_INCOMPLETE) {
        return status;
    }
    for (apr_bucket *next = APR_BRIGADE_FIRST(body); next != end;) {
        apr_bucket *bucket = next;

        next = APR_BUCKET_NEXT(next);
        if (mode != AP_MODE_SPECULATIVE) {
            APR_BUCKET_REMOVE(bucket);
        }
        else if ((status = apr_bucket_copy(bucket, &bucket)) != APR_SUCCESS) {
            return status;
        }
        APR_BRIGADE_INSERT_TAIL(out, bucket);
    }
    if (end == APR_BRIGADE_SENTINEL(body)) {
        APR_BRIGADE_INSERT_TAIL(out, apr_bucket_eos_create(f->c->bucket_alloc));
    }
    return APR_SUCCESS;
}

static apr_status_t measure(ap_filter_t *f, apr_bucket_brigade *out, ap_input_mode_t mode,
                            apr_read_type_e block, apr_off_t wanted)
{
    apr_status_t status = ap_get_brigade(f->next, out, mode, block, wanted);
    mxh_request_t *state = f->ctx;
    apr_off_t length;

    if (status == APR_SUCCESS && mode != AP_MODE_SPECULATIVE
        && apr_brigade_length(out, 0, &length) == APR_SUCCESS && length > 0
        && (state->bytes_left -= length) < 0) {
        state->verdict = MXH_BODY_TOO_LARGE;
    }
    return status;
}

void mxh_body_register(void)
{
    /* Next to the protocol's filters, so that mod_deflate and its like read from these. */
    const ap_filter_type type = AP_FTYPE_PROTOCOL - 1;

    replay_filter = ap_register_input_filter("MXHEADLESS_REPLAY", replay, NULL, type);
    measure_filter = ap_register_input_filter("MXHEADLESS_MEASURE", measure, NULL, type);
}

void mxh_body_add_filter(request_rec *r, mxh_request_t *state)
{
    if (state->body || state->is_measuring) {
        ap_add_input_filter_handle(state->body ? replay_filter : measure_filter, state, r,
                                   r->connection);
    }
}

static apr_status_t open_file(request_rec *r, apr_file_t **file)
{
    const char *directory;
    apr_status_t status = apr_temp_dir_get(&directory, r->pool);

    if (status != APR_SUCCESS) {
        return status;
    }
    char *path = apr_pstrcat(r->pool, directory, "/mxheadless-body.XXXXXX", NULL);
    status = apr_file_mktemp(file, path,
                             APR_FOPEN_CREATE | APR_FOPEN_READ | APR_FOPEN_WRITE | APR_FOPEN_EXCL
                                 | APR_FOPEN_BUFFERED,
                             r->pool);
    /* At once, so that a killed child leaves nothing behind. */
    return status == APR_SUCCESS ? apr_file_remove(path, r->pool) : status;
}

static apr_status_t keep(request_rec *r, spool_t *spool, const char *data, apr_size_t size)
{
    apr_status_t status;

    if (spool->total <= MAX_MEMORY_BYTES) {
        return apr_brigade_write(spool->kept, NULL, NULL, data, size);
    }
    if (!spool->file && (status = open_file(r, &spool->file)) != APR_SUCCESS) {
        return status;
    }
    spool->file_size += (apr_off_t)size;
    return apr_file_write_full(spool->file, data, size, NULL);
}

static int fail_to_keep(const request_rec *r, apr_status_t status)
{
    ap_log_rerror(APLOG_MARK, APLOG_ERR, status, r,
                  "cannot keep a request body in a temporary file");
    return HTTP_INTERNAL_SERVER_ERROR;
}

/* Reads to the end of the body, or until it exceeds `max_bytes`. */
static int read_ahead(request_rec *r, spool_t *spool, apr_int64_t max_bytes)
{
    apr_bucket_brigade *in = apr_brigade_create(r->pool, r->connection->bucket_alloc);

    for (;; apr_brigade_cleanup(in)) {
        apr_status_t status = ap_get_brigade(r->proto_input_filters, in, AP_MODE_READBYTES,
                                             APR_BLOCK_READ, READ_BYTES);
        if (status != APR_SUCCESS) {
            r->connection->keepalive = AP_CONN_CLOSE;
            return ap_map_http_request_error(status, HTTP_BAD_REQUEST);
        }
        for (apr_bucket *bucket = APR_BRIGADE_FIRST(in); bucket != APR_BRIGADE_SENTINEL(in);
             bucket = APR_BUCKET_NEXT(bucket)) {
            const char *data;
            apr_size_t size;

            if (APR_BUCKET_IS_EOS(bucket)) {
                return OK;
            }
            if (apr_bucket_read(bucket, &data, &size, APR_BLOCK_READ) != APR_SUCCESS) {
                return HTTP_BAD_REQUEST;
            }
            if ((spool->total += (apr_off_t)size) > max_bytes) {
                return OK;
            }
            if (size && (status = keep(r, spool, data, size)) != APR_SUCCESS) {
                return fail_to_keep(r, status);
            }
        }
    }
}

static int spool_body(request_rec *r, mxh_request_t *state, apr_int64_t max_bytes)
{
    spool_t spool = {.kept = apr_brigade_create(r->pool, r->connection->bucket_alloc)};
    int result = read_ahead(r, &spool, max_bytes);

    /* LimitRequestBody may be the lower limit. */
    if (spool.total > max_bytes || result == HTTP_REQUEST_ENTITY_TOO_LARGE) {
        state->verdict = MXH_BODY_TOO_LARGE;
        return OK;
    }
    if (result != OK) {
        return result;
    }
    if (spool.file) {
        apr_status_t status = apr_file_flush(spool.file);

        if (status != APR_SUCCESS) {
            return fail_to_keep(r, status);
        }
        apr_bucket_file_enable_mmap(
            apr_brigade_insert_file(spool.kept, spool.file, 0, spool.file_size, r->pool), 0);
    }
    apr_table_unset(r->headers_in, "Transfer-Encoding");
    apr_table_setn(r->headers_in, "Content-Length", apr_off_t_toa(r->pool, spool.total));
    state->body = spool.kept;
    state->has_unread_body = false;
    return OK;
}

int mxh_body_limit(request_rec *r, mxh_request_t *state, apr_int64_t max_bytes)
{
    int status = state->is_shadow ? OK : spool_body(r, state, max_bytes);

    state->is_measuring = state->is_shadow;
    state->bytes_left = max_bytes;
    mxh_body_add_filter(r, state);
    return status;
}
