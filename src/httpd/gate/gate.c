#include "httpd/gate/gate.h"

#include <http_core.h>
#include <http_log.h>
#include <http_request.h>

#include <apr_strings.h>

#include "base/digest.h"
#include "base/log.h"
#include "httpd/gate/body.h"
#include "httpd/gate/rate.h"
#include "httpd/gate/response.h"
#include "httpd/host/stores.h"
#include "httpd/host/tenants.h"
#include "httpd/host/thread.h"
#include "limits/rules.h"

APLOG_USE_MODULE(mxheadless);

#define WALKABLE_BYTES 1024

/* What apr_filepath_merge wants beyond a name, in the directory walk. */
#define PATH_SLACK 4

static const mxh_config_t *trusted_config(request_rec *r)
{
    static _Thread_local apr_time_t logged_at;
    const mxh_login_file_t *file = mxh_config_of(r)->login_file;
    const char *fault = file ? mxh_login_file_fault(file, r) : NULL;

    if (fault) {
        if (mxh_log_is_due(&logged_at)) {
            ap_log_rerror(APLOG_MARK, APLOG_WARNING, 0, r, "the login in %s is not used: %s",
                          file->path, fault);
        }
        mxh_config_drop_login(r);
    }
    return mxh_config_of(r);
}

static void load_settings(mxh_decision_t *decision)
{
    const mxh_config_t *config = decision->config;
    mxh_settings_t modx;
    bool knows_modx = false;

    if (config->database) {
        decision->lookup =
            (mxh_lookup_t){&mxh_lookups, &config->layers, config->database, mxh_clock_steady()};
        knows_modx = mxh_lookup_settings(&decision->lookup, &modx, decision->r->pool);
    }
    mxh_layers_resolve(&config->layers, knows_modx ? &modx : NULL, &decision->settings,
                       decision->r->pool);
    decision->checks_query = knows_modx || decision->settings.given & MXH_QUERY_LIMITS;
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

    return try_prefix(decision, target, decision->settings.values[MXH_PREFIX].blob)
           || (mxh_layers_have_rate_ceiling(layers)
               && try_prefix(decision, target, mxh_layers_admin_value(layers, MXH_PREFIX).blob));
}

static apr_uint64_t site_digest(const mxh_decision_t *decision)
{
    if (mxh_settings_has(&decision->settings, MXH_SITE_NAME)) {
        return decision->settings.values[MXH_SITE_NAME].blob->digest;
    }
    return mxh_digest_join(mxh_root_digest(decision->r), decision->prefix->digest);
}

static void open_state(mxh_decision_t *decision, bool is_irregular)
{
    mxh_request_t *state = apr_palloc(decision->r->pool, sizeof(*state));

    *state = (mxh_request_t){.is_shadow = decision->config->mode == MXH_SHADOW,
                             .is_irregular = is_irregular,
                             .identity = MXH_ANONYMOUS,
                             .site = site_digest(decision),
                             .database = decision->config->database};
    decision->state = state;
    mxh_request_keep(decision->r, state);

    if (!(decision->figures = mxh_figures_find_site(state->site))) {
        decision->figures = mxh_figures_add_site(state->site, mxh_decision_site_name(decision));
    }
    mxh_figures_describe_site(decision->figures, state->database, state->is_shadow);
}

static bool check_query(mxh_decision_t *decision)
{
    request_rec *r = decision->r;
    const char *query = r->args, *x_context = decision->headers.context;

    if ((!query && !x_context) || !decision->checks_query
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

/* Sets the verdict. Returns OK, or httpd's own status for a body that could not be read. */
static int decide(mxh_decision_t *decision)
{
    request_rec *r = decision->r;
    mxh_request_t *state = decision->state;
    apr_int64_t max_body = mxh_number(&decision->settings, MXH_MAX_BODY_BYTES);
    apr_off_t length = decision->headers.body_length;

    state->has_unread_body = length != 0;
    if (mxh_route_is_too_long(&decision->route, mxh_number(&decision->settings, MXH_MAX_URI_BYTES),
                              r->pool)) {
        state->verdict = MXH_URI_TOO_LONG;
        return OK;
    }
    if (length > max_body) {
        state->verdict = MXH_BODY_TOO_LARGE;
        return OK;
    }
    bool is_counted = mxh_rate_find_bucket(decision);
    int status = OK;

    /* A body of unknown length is read before the request counts, unless the client is blocked. */
    if (length == MXH_UNKNOWN_LENGTH) {
        if (is_counted && mxh_rate_is_spent(decision)) {
            if (!mxh_rate_count(decision)) {
                state->verdict = MXH_RATE_LIMITED;
                return OK;
            }
            is_counted = false; /* a new window has just opened, and counted it */
        }
        status = mxh_body_limit(r, state, max_body);
        if (state->verdict != MXH_ADMITTED) {
            state->has_quota = false;
            return OK;
        }
    }
    /* One whose body is broken counts too, since an ErrorDocument may still take it to PHP. */
    if (is_counted && !mxh_rate_count(decision)) {
        state->verdict = MXH_RATE_LIMITED;
        return OK;
    }
    if (status == OK && !check_query(decision)) {
        state->verdict = MXH_INVALID_QUERY;
    }
    return status;
}

static int check_target(request_rec *r, const mxh_config_t *config, const mxh_target_t *target,
                        bool is_irregular)
{
    mxh_decision_t decision = {.r = r, .config = config};

    load_settings(&decision);
    if (!find_route(&decision, target)) {
        return DECLINED;
    }
    open_state(&decision, is_irregular);
    mxh_headers_read(r, &decision.headers);

    int status = decide(&decision);
    if (status != OK) {
        return status;
    }
    if (!decision.state->is_measuring) {
        mxh_figures_tally(decision.figures, decision.state);
    }
    if (decision.state->verdict == MXH_ADMITTED || decision.state->is_shadow) {
        return DECLINED;
    }
    mxh_response_allow_origin(r, decision.headers.origin, &decision.settings);
    return mxh_response_refuse(r, decision.headers.request_id, decision.state, &decision.route,
                               &decision.fault);
}

static int check_request(request_rec *r, const mxh_config_t *config)
{
    mxh_request_t *decided = mxh_request_of(r);

    if (decided) {
        if (r->prev) {
            mxh_body_add_filter(r, decided);
        }
        return DECLINED;
    }
    if (config->htaccess && mxh_thread_is_wanted) {
        mxh_tenants_note(r, config);
    }
    if (config->mode == MXH_OFF) {
        return DECLINED;
    }
    mxh_target_t target = mxh_target_of(r);
    return mxh_route_is_possible(&target) ? check_target(r, config, &target, false) : DECLINED;
}

int mxh_gate_check(request_rec *r)
{
    const mxh_config_t *config = trusted_config(r);

    return config->mode != MXH_OFF || config->htaccess || r->prev ? check_request(r, config)
                                                                  : DECLINED;
}

static int check_script(request_rec *r)
{
    /* A name that mod_rewrite is about to redirect to does not start with a slash. */
    if (r->main || mxh_request_of(r) || !r->filename || *r->filename != '/'
        || !mxh_route_is_entry(r->filename)) {
        return DECLINED;
    }
    mxh_target_t target = mxh_target_of(r);
    return check_target(r, trusted_config(r), &target, true);
}

int mxh_gate_check_late(request_rec *r)
{
    return mxh_config_of(r)->mode != MXH_OFF ? check_script(r) : DECLINED;
}

/* The start of the path is enough to find the configuration. The subrequest is left to the
 * request's pool, since that configuration lives in it. */
static int check_long_path(request_rec *r)
{
    mxh_target_t target = mxh_target_of(r);

    if (r->prev || r->main || r->proxyreq || !mxh_route_is_possible(&target)
        || strlen(ap_document_root(r)) + strlen(r->uri) + PATH_SLACK <= APR_PATH_MAX) {
        return DECLINED;
    }
    const char *start = ap_escape_uri(r->pool, apr_pstrndup(r->pool, r->uri, WALKABLE_BYTES));
    const mxh_config_t *config = trusted_config(ap_sub_req_lookup_uri(start, r, NULL));

    return config->mode == MXH_OFF ? DECLINED : check_target(r, config, &target, true);
}

int mxh_gate_check_path(request_rec *r)
{
    return strlen(r->uri) > WALKABLE_BYTES ? check_long_path(r) : DECLINED;
}

static void set_log_variables(request_rec *r, const mxh_request_t *state)
{
    const char *verdict = mxh_verdict_name(state->verdict);

    if (state->is_shadow && state->verdict != MXH_ADMITTED) {
        verdict = apr_pstrcat(r->pool, "shadow_", verdict, NULL);
    }
    /* A log format may ask the first request or the last. */
    for (; r; r = r->next) {
        apr_table_addn(r->subprocess_env, "MXHEADLESS_VERDICT", verdict);
        apr_table_addn(r->subprocess_env, "MXHEADLESS_IDENTITY", state->identity);
    }
}

static int finish_request(request_rec *r, const mxh_request_t *state)
{
    if (state) {
        set_log_variables(mxh_first_request(r), state);
        if (state->is_measuring) {
            mxh_figures_tally(mxh_figures_find_site(state->site), state);
        }
    }
    if (mxh_forks_per_connection) {
        mxh_calls_await_all(MXH_HELPERS_PATIENCE);
    }
    /* The manager's requests write too, and they are not the API's. */
    if (r->method_number != M_GET && r->method_number != M_OPTIONS
        && (!state || state->verdict == MXH_ADMITTED)) {
        apr_uint64_t database = state ? state->database : mxh_config_of(r)->database;

        if (database) {
            mxh_thread_wake(database);
        }
    }
    return DECLINED;
}

int mxh_gate_finish(request_rec *r)
{
    const mxh_request_t *state = mxh_request_of(r);

    return state || r->method_number != M_GET || mxh_forks_per_connection ? finish_request(r, state)
                                                                          : DECLINED;
}
