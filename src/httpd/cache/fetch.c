#include "httpd/cache/fetch.h"

#include <http_protocol.h>
#include <util_filter.h>

#include <apr_strings.h>

#include "cache/fetches.h"
#include "httpd/cache/answer.h"
#include "httpd/config/cache_memory.h"

#define CONDITION "If-None-Match"

struct mxh_fetch_filter_t {
    request_rec *r;
    mxh_freshness_place_t place;
    mxh_store_label_t label;
    apr_time_t began;
    bool is_awaited, has_ended;

    const char *method, *condition; /* the client's own */
    mxh_header_snapshot_t before;
    apr_bucket_brigade *held;
    apr_size_t size;
};

static ap_filter_rec_t *fetch_filter;

void mxh_fetch_end(mxh_fetch_filter_t *fetch)
{
    if (fetch->has_ended) {
        return;
    }
    fetch->has_ended = true;
    if (fetch->is_awaited) {
        mxh_fetches_end(mxh_cache_memory.fetches, fetch->label.key);
    }
    for (request_rec *r = fetch->r; r; r = r->next) {
        r->method = fetch->method;
    }
    if (fetch->condition) {
        apr_table_setn(fetch->r->headers_in, CONDITION, fetch->condition);
    }
}

/* Returns NULL, or in a word why it is not stored. */
static const char *store(const mxh_fetch_filter_t *fetch, apr_bucket_brigade *whole)
{
    mxh_freshness_t freshness = mxh_freshness_read(&fetch->place);
    apr_size_t size;
    char *body;

    if (freshness.era != fetch->label.era || fetch->began < freshness.settled_at) {
        return "changed";
    }
    if (apr_brigade_pflatten(whole, &body, &size, fetch->r->pool) != APR_SUCCESS) {
        return "broken";
    }
    return mxh_answer_store(fetch->r, &fetch->before, (mxh_span_t){body, size}, &fetch->label,
                            fetch->began);
}

/* Returns NULL, or in a word why the answer will not be stored. */
static const char *read_on(mxh_fetch_filter_t *fetch, apr_bucket_brigade *brigade, bool *is_whole)
{
    if (fetch->r->status != HTTP_OK) {
        return "status";
    }
    for (apr_bucket *bucket = APR_BRIGADE_FIRST(brigade); bucket != APR_BRIGADE_SENTINEL(brigade);
         bucket = APR_BUCKET_NEXT(bucket)) {
        const char *data;
        apr_size_t size;

        if (AP_BUCKET_IS_ERROR(bucket)
            || apr_bucket_read(bucket, &data, &size, APR_BLOCK_READ) != APR_SUCCESS) {
            return "broken";
        }
        if ((fetch->size += size) > MXH_MAX_ANSWER_BYTES) {
            return "size";
        }
        *is_whole |= APR_BUCKET_IS_EOS(bucket);
    }
    return NULL;
}

static apr_status_t take_answer(ap_filter_t *f, apr_bucket_brigade *brigade)
{
    mxh_fetch_filter_t *fetch = f->ctx;
    request_rec *r = f->r;
    bool is_whole = false;
    const char *flaw = read_on(fetch, brigade, &is_whole);

    if (!flaw && !is_whole) {
        return ap_save_brigade(f, &fetch->held, &brigade, r->pool);
    }
    if (fetch->held) {
        APR_BRIGADE_PREPEND(brigade, fetch->held);
    }
    flaw = flaw ? flaw : store(fetch, brigade);
    mxh_fetch_end(fetch);
    if (!flaw) {
        mxh_answer_allow_revalidation(r);
    }
    if (fetch->condition && r->status == HTTP_OK) {
        mxh_answer_meet_conditions(r);
    }
    apr_table_setn(r->err_headers_out, MXH_CACHE_STATUS,
                   flaw ? apr_pstrcat(r->pool, MXH_CACHE_MISSED "; detail=", flaw, NULL)
                        : MXH_CACHE_MISSED "; stored");
    ap_remove_output_filter(f);
    return ap_pass_brigade(f->next, brigade);
}

void mxh_fetch_register(void)
{
    /* Before any filter of the configuration's, which will see each hit as they see this miss. */
    fetch_filter =
        ap_register_output_filter("MXHEADLESS_FETCH", take_answer, NULL, AP_FTYPE_RESOURCE - 1);
}

mxh_fetch_filter_t *mxh_fetch_begin(request_rec *r, const mxh_freshness_place_t *place,
                                    const mxh_store_label_t *label, apr_time_t began,
                                    bool is_awaited)
{
    mxh_fetch_filter_t *fetch = apr_palloc(r->pool, sizeof(*fetch));

    apr_table_setn(r->err_headers_out, MXH_CACHE_STATUS, MXH_CACHE_MISSED);
    *fetch = (mxh_fetch_filter_t){.r = r,
                                  .place = *place,
                                  .label = *label,
                                  .began = began,
                                  .is_awaited = is_awaited,
                                  .method = r->method,
                                  .condition = apr_table_get(r->headers_in, CONDITION),
                                  .before = mxh_kept_headers_snapshot(r)};
    /* So that PHP gives the body, also for a HEAD and to a client that has it. */
    r->method = "GET";
    apr_table_unset(r->headers_in, CONDITION);
    ap_add_output_filter_handle(fetch_filter, fetch, r, r->connection);
    return fetch;
}
