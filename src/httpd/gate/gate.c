#include "httpd/gate/gate.h"

#include <http_core.h>
#include <http_protocol.h>
#include <http_request.h>

#include <apr_strings.h>

#include "httpd/gate/admission.h"
#include "httpd/gate/body.h"
#include "httpd/gate/folder.h"
#include "httpd/gate/rate.h"
#include "limits/rules.h"

#define WALKABLE_BYTES 1024

/* What apr_filepath_merge wants beyond a name, in the directory walk. */
#define PATH_SLACK 4

static void load_settings(mxh_decision_t *decision)
{
    const mxh_site_match_t *match = &decision->match;

    if (match->database) {
        decision->lookup =
            (mxh_lookup_t){mxh_sites, match->site, match->database, mxh_clock_steady()};
        decision->knows_modx =
            mxh_lookup_settings(&decision->lookup, &decision->settings, decision->r->pool);
    }
    else {
        decision->settings = mxh_settings_defaults;
    }
    mxh_layers_apply(&decision->config->layers, &decision->settings, decision->r->pool);
}

static bool try_prefix(mxh_decision_t *decision, const mxh_target_t *target,
                       const mxh_blob_t *prefix)
{
    decision->prefix = prefix;
    return mxh_route_find(target, mxh_blob_text(prefix), &decision->route, decision->r->pool);
}

/* Under a rate ceiling, a tenant's prefix that misses the API is no way round the limit. */
static bool find_route(mxh_decision_t *decision, const mxh_target_t *target)
{
    const mxh_layers_t *layers = &decision->config->layers;

    decision->prefix = mxh_folder_find_prefix(decision->r, decision->config, &decision->settings,
                                              target, &decision->route);
    return decision->prefix
           || (mxh_layers_have_rate_ceiling(layers)
               && try_prefix(decision, target, mxh_layers_admin_value(layers, MXH_PREFIX).blob));
}

static void open_state(mxh_decision_t *decision)
{
    mxh_request_t *state = apr_palloc(decision->r->pool, sizeof(*state));

    *state = (mxh_request_t){.decision = decision,
                             .is_shadow = decision->config->mode == MXH_SHADOW,
                             .identity = MXH_ANONYMOUS,
                             .site = decision->match.site,
                             .database = decision->match.database};
    decision->state = state;
    mxh_request_keep(decision->r, state);
}

static bool check_query(mxh_decision_t *decision)
{
    request_rec *r = decision->r;
    const char *query = r->args, *x_context = decision->headers.context;

    if ((!query && !x_context)
        || !(decision->knows_modx || decision->settings.given & MXH_QUERY_LIMITS)
        || !mxh_route_parses_query(&decision->route, r->method)) {
        return true;
    }
    if (!mxh_rules_check(&decision->settings, &query, x_context, &decision->fault, r->pool)) {
        return false;
    }
    if (query != r->args && !decision->state->is_shadow) {
        r->args = r->parsed_uri.query = apr_pstrdup(r->pool, query);
    }
    return true;
}

/* Returns DECLINED, or httpd's own status for a body that could not be read. */
static int examine(mxh_decision_t *decision)
{
    request_rec *r = decision->r;
    mxh_request_t *state = decision->state;
    apr_int64_t max_body = mxh_number(&decision->settings, MXH_MAX_BODY_BYTES);
    apr_off_t length = decision->headers.body_length;

    state->has_unread_body = length != 0;
    if (decision->config->mistake) {
        state->verdict = MXH_MISCONFIGURED;
        decision->fault.detail = mxh_mistake_detail(decision->config->mistake, r->pool);
        return DECLINED;
    }
    if (mxh_route_is_too_long(&decision->route, mxh_number(&decision->settings, MXH_MAX_URI_BYTES),
                              r->pool)) {
        state->verdict = MXH_URI_TOO_LONG;
        return DECLINED;
    }
    if (length > max_body) {
        state->verdict = MXH_BODY_TOO_LARGE;
        return DECLINED;
    }
    decision->is_to_count = mxh_rate_find_bucket(decision);

    /* A body of unknown length is read before the request counts, unless the client is blocked. */
    if (length == MXH_UNKNOWN_LENGTH && !mxh_rate_refuse_blocked(decision)) {
        int status = mxh_body_limit(r, state, max_body);

        if (status != OK) {
            return status;
        }
    }
    decision->has_fault = !check_query(decision);
    return DECLINED;
}

/* `walked` is the request whose configuration applies: `r` itself, or a subrequest in its place.
 * Returns NULL unless the request is the API's. */
static mxh_decision_t *open_decision(request_rec *r, request_rec *walked,
                                     const mxh_target_t *target)
{
    mxh_decision_t *decision = apr_palloc(r->pool, sizeof(*decision));

    *decision = (mxh_decision_t){.r = r, .config = mxh_config_of(walked)};
    if (decision->config->mode == MXH_OFF || !mxh_site_match(walked, &decision->match)) {
        return NULL;
    }
    load_settings(decision);
    if (!find_route(decision, target)) {
        return NULL;
    }
    open_state(decision);
    mxh_headers_read(r, &decision->headers);
    return decision;
}

int mxh_gate_check(request_rec *r)
{
    mxh_request_t *decided = mxh_request_of(r);

    if (decided && r->prev) {
        mxh_body_add_filter(r, decided);
    }
    if (decided || mxh_config_of(r)->mode == MXH_OFF) {
        return DECLINED;
    }
    mxh_target_t target = mxh_target_of(r);
    mxh_decision_t *decision = mxh_route_is_possible(&target) ? open_decision(r, r, &target) : NULL;
    if (!decision) {
        return DECLINED;
    }
    decision->stem = r->prev || r->proxyreq ? NULL : r->filename;
    decision->stem_is_directory = r->finfo.filetype == APR_DIR;
    return examine(decision);
}

int mxh_gate_check_late(request_rec *r)
{
    /* A name that mod_rewrite is about to redirect to does not start with a slash. */
    if (mxh_config_of(r)->mode == MXH_OFF || r->main || mxh_request_of(r) || !r->filename
        || *r->filename != '/' || !mxh_route_is_entry(r->filename)) {
        return DECLINED;
    }
    mxh_target_t target = mxh_target_of(r);
    mxh_decision_t *decision = open_decision(r, r, &target);
    return decision ? examine(decision) : DECLINED;
}

/* The start of the path is enough to find the configuration. The subrequest is left to the
 * request's pool, since that configuration lives in it. */
int mxh_gate_check_path(request_rec *r)
{
    if (strlen(r->uri) <= WALKABLE_BYTES) {
        return DECLINED;
    }
    mxh_target_t target = mxh_target_of(r);
    if (r->prev || r->main || r->proxyreq || !mxh_route_is_possible(&target)
        || strlen(ap_document_root(r)) + strlen(r->uri) + PATH_SLACK <= APR_PATH_MAX) {
        return DECLINED;
    }
    const char *start = ap_escape_uri(r->pool, apr_pstrndup(r->pool, r->uri, WALKABLE_BYTES));
    mxh_decision_t *decision = open_decision(r, ap_sub_req_lookup_uri(start, r, NULL), &target);
    if (!decision) {
        return DECLINED;
    }
    int status = examine(decision);
    if (status != DECLINED || decision->state->verdict == MXH_ADMITTED
        || decision->state->is_shadow) {
        return status;
    }
    /* It would reach no handler. */
    ap_run_insert_error_filter(r);
    return mxh_admission_handle(r);
}
