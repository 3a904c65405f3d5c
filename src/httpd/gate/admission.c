#include "httpd/gate/admission.h"

#include <util_filter.h>

#include "httpd/gate/cached_reads.h"
#include "httpd/gate/early_refusal.h"
#include "httpd/gate/log_variables.h"
#include "httpd/gate/places.h"
#include "httpd/gate/probe_answer.h"
#include "httpd/gate/rate.h"
#include "httpd/gate/response.h"

/* mod_rewrite's, which only begins the next pass. */
#define REDIRECT_HANDLER "redirect-handler"

typedef struct {
    mxh_request_t *state;
    bool has_begun, is_replaced;
} watcher_t;

static ap_filter_rec_t *response_filter;

static bool is_refused(const mxh_request_t *state)
{
    return state->verdict != MXH_ADMITTED && !state->is_shadow;
}

static void settle(mxh_request_t *state)
{
    state->is_settled = true;
    if (state->verdict == MXH_ADMITTED && mxh_rate_count(state->decision)
        && state->decision->has_fault) {
        state->verdict = MXH_INVALID_QUERY;
    }
    if (!state->is_measuring) {
        mxh_request_tally(state);
    }
}

/* Whether the request will come again: at another address, or in the protocol switched to. */
static bool is_to_be_repeated(const request_rec *r)
{
    return r->status == HTTP_SWITCHING_PROTOCOLS
           || (ap_is_HTTP_REDIRECT(r->status) && r->status != HTTP_NOT_MODIFIED);
}

static apr_bucket_brigade *make_refusal(request_rec *r, const mxh_decision_t *decision)
{
    mxh_response_allow_origin(r, decision->headers.origin, &decision->settings);
    return mxh_response_refusal(r, decision->headers.request_id, decision->state, &decision->route,
                                &decision->fault);
}

static void admit(request_rec *r, mxh_decision_t *decision)
{
    mxh_request_t *state = decision->state;

    /* A blocked client is told so, and takes no place from others. */
    if (state->verdict == MXH_ADMITTED && !decision->has_fault && !mxh_rate_refuse_blocked(decision)
        && !mxh_cached_reads_find(r, decision) && !mxh_places_take(decision)) {
        state->verdict = MXH_OVERLOADED;
    }
    settle(state);
}

int mxh_admission_handle(request_rec *r)
{
    mxh_request_t *state = mxh_request_of(r);

    if (!state || (r->handler && strcmp(r->handler, REDIRECT_HANDLER) == 0)) {
        return DECLINED;
    }
    if (state->is_settled) {
        mxh_cached_reads_find(r, state->decision);
    }
    else {
        admit(r, state->decision);
    }
    if (is_refused(state)) {
        /* A returned status would hand the response to ErrorDocument. */
        ap_pass_brigade(r->output_filters, make_refusal(r, state->decision));
        return DONE;
    }
    return mxh_cached_reads_answer(r, state->decision) ? DONE : DECLINED;
}

/* httpd, or mod_cache, may answer without a handler. That counts too, and gives way to a refusal.
 * Returns the refusal, or NULL. */
static apr_bucket_brigade *settle_without_handler(request_rec *r, mxh_request_t *state)
{
    if (state->is_settled || is_to_be_repeated(r)) {
        return NULL;
    }
    settle(state);
    if (!is_refused(state)) {
        return NULL;
    }
    apr_table_clear(r->headers_out);
    apr_table_unset(r->err_headers_out, "WWW-Authenticate");
    return make_refusal(r, state->decision);
}

/* A filter, because only now have PHP and mod_headers set their headers. */
static apr_status_t watch_response(ap_filter_t *f, apr_bucket_brigade *brigade)
{
    watcher_t *watcher = f->ctx;
    mxh_request_t *state = watcher->state;

    /* Before the client has the end, and can send its next request. */
    if (!APR_BRIGADE_EMPTY(brigade) && APR_BUCKET_IS_EOS(APR_BRIGADE_LAST(brigade))) {
        mxh_places_give_back(state->decision);
    }
    if (watcher->is_replaced) {
        return apr_brigade_cleanup(brigade);
    }
    if (!watcher->has_begun) {
        apr_bucket_brigade *refusal = settle_without_handler(f->r, state);

        watcher->has_begun = true;
        mxh_cached_reads_end(state->decision);
        mxh_probe_answer(f->r, state->decision);
        if (!state->is_shadow && state->is_settled) {
            mxh_response_complete_headers(f->r, state);
        }
        if (refusal) {
            watcher->is_replaced = true;
            apr_brigade_cleanup(brigade);
            return ap_pass_brigade(f->next, refusal);
        }
        if (state->verdict == MXH_RATE_LIMITED && is_refused(state) && state->is_settled) {
            mxh_early_remember(f->r, state->decision);
        }
    }
    return ap_pass_brigade(f->next, brigade);
}

void mxh_admission_register(void)
{
    /* After mod_headers, and after mod_cache, which must not store a client's quota. */
    response_filter = ap_register_output_filter("MXHEADLESS_RESPONSE", watch_response, NULL,
                                                AP_FTYPE_PROTOCOL - 1);
}

void mxh_admission_add_filter(request_rec *r)
{
    mxh_request_t *state = mxh_request_of(r);

    mxh_cached_reads_watch_writes(r);
    if (state && state->decision) {
        watcher_t *watcher = apr_palloc(r->pool, sizeof(*watcher));

        *watcher = (watcher_t){.state = state};
        ap_add_output_filter_handle(response_filter, watcher, r, r->connection);
    }
}

/* The database that a request outside the API may have written to. Only now, with the answer sent,
 * does such a request tell the site's record what its .htaccess says. */
static apr_uint64_t database_of_page(request_rec *r)
{
    const mxh_config_t *config = mxh_config_of(r);
    mxh_site_match_t match;

    if (!config->database || !config->htaccess || r->method_number == M_OPTIONS) {
        return mxh_request_may_write(r) ? mxh_site_match_database(r) : 0;
    }
    return mxh_site_match(r, &match) ? match.database : 0;
}

int mxh_admission_finish(request_rec *r)
{
    const mxh_request_t *state = mxh_request_of(r);
    apr_uint64_t database = state ? state->database : database_of_page(r);

    if (state && state->decision) {
        mxh_cached_reads_end(state->decision);
        mxh_places_give_back(state->decision);
    }
    if (state && state->is_settled && state->decision) {
        mxh_rate_record(state->decision);
    }
    if (state && state->is_settled && state->is_measuring) {
        mxh_request_tally(state);
    }
    mxh_log_variables_set(r, state && state->is_settled ? state : NULL);
    /* The manager's requests write too, and they are not the API's. */
    if (database && mxh_request_may_write(r) && (!state || state->verdict == MXH_ADMITTED)) {
        mxh_registry_wake(mxh_sites, database);
    }
    return DECLINED;
}
