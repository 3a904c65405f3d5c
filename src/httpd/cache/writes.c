#include "httpd/cache/writes.h"

#include <util_filter.h>

typedef struct {
    mxh_freshness_place_t place;
    const bool *is_through_api;
    bool has_begun;
} write_t;

static ap_filter_rec_t *write_filter;

static void note_write(const write_t *write, int status)
{
    mxh_freshness_doubt(&write->place);
    if (*write->is_through_api && !ap_is_HTTP_CLIENT_ERROR(status)) {
        mxh_freshness_end_era(&write->place);
        if (write->place.cluster) {
            mxh_freshness_confer(&write->place, true);
        }
    }
}

/* A client may act on the headers, and PHP may write after it has sent them. */
static apr_status_t watch_write(ap_filter_t *f, apr_bucket_brigade *brigade)
{
    write_t *write = f->ctx;

    if (!write->has_begun
        || (!APR_BRIGADE_EMPTY(brigade) && APR_BUCKET_IS_EOS(APR_BRIGADE_LAST(brigade)))) {
        write->has_begun = true;
        note_write(write, f->r->status);
    }
    return ap_pass_brigade(f->next, brigade);
}

void mxh_writes_register(void)
{
    write_filter =
        ap_register_output_filter("MXHEADLESS_WRITE", watch_write, NULL, AP_FTYPE_PROTOCOL - 1);
}

void mxh_writes_add_filter(request_rec *r, const mxh_freshness_place_t *place,
                           const bool *is_through_api)
{
    write_t *write = apr_palloc(r->pool, sizeof(*write));

    *write = (write_t){*place, is_through_api, false};
    ap_add_output_filter_handle(write_filter, write, r, r->connection);
}
