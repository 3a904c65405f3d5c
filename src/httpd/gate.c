#include "httpd/gate.h"

#include <http_core.h>
#include <http_log.h>

#include <apr_strings.h>

#include "base/digest.h"
#include "httpd/body.h"
#include "httpd/early.h"
#include "httpd/figures.h"
#include "httpd/response.h"
#include "httpd/shared.h"
#include "httpd/stores.h"
#include "httpd/tenants.h"
#include "httpd/thread.h"
#include "limits/client.h"
#include "limits/rules.h"

APLOG_USE_MODULE(mxheadless);

#define PREFLIGHT_FACTOR 10
#define PREFLIGHT "preflight"

/* The work on one request, for as long as it is being decided. */
typedef struct {
    request_rec *r;
    const mxh_config_t *config;
    mxh_request_t *state;
    mxh_site_figures_t *figures;
    mxh_headers_t headers;
    mxh_lookup_t lookup;
    mxh_settings_t settings;
    bool checks_query;
    const mxh_blob_t *prefix;
    mxh_route_t route;
    mxh_fault_t fault;

    bool via_proxy;
    mxh_address_t client;
    const char *bucket_name;
    mxh_identity_t identity;
    mxh_bucket_t bucket;
} gate_t;

static void load_settings(gate_t *gate)
{
    const mxh_config_t *config = gate->config;
    mxh_settings_t modx;
    bool knows_modx = false;

    if (config->database) {
        gate->lookup =
            (mxh_lookup_t){&mxh_lookups, &config->layers, config->database, mxh_clock_steady()};
        knows_modx = mxh_lookup_settings(&gate->lookup, &modx, gate->r->pool);
    }
    mxh_layers_resolve(&config->layers, knows_modx ? &modx : NULL, &gate->settings, gate->r->pool);
    gate->checks_query = knows_modx || gate->settings.given & MXH_QUERY_LIMITS;
}

static bool try_prefix(gate_t *gate, const mxh_target_t *target, const mxh_blob_t *prefix)
{
    gate->prefix = prefix;
    return mxh_route_find(target, (mxh_span_t){prefix->data, prefix->size}, &gate->route,
                          gate->r->pool);
}

/* Under a rate ceiling, a tenant's prefix that misses the API is no way round the limit. */
static bool find_route(gate_t *gate, const mxh_target_t *target)
{
    const mxh_layers_t *layers = &gate->config->layers;

    return try_prefix(gate, target, gate->settings.values[MXH_PREFIX].blob)
           || (mxh_layers_have_rate_ceiling(layers)
               && try_prefix(gate, target, mxh_layers_admin_value(layers, MXH_PREFIX).blob));
}

static const char *site_name(const gate_t *gate)
{
    return mxh_site_name(&gate->config->layers, ap_document_root(gate->r),
                         (mxh_span_t){gate->prefix->data, gate->prefix->size}, gate->r->pool);
}

static apr_uint64_t site_digest(const gate_t *gate)
{
    const mxh_host_t *host = mxh_host_of(gate->r->server);
    const char *root = ap_document_root(gate->r);

    if (mxh_settings_has(&gate->settings, MXH_SITE_NAME)) {
        return gate->settings.values[MXH_SITE_NAME].blob->digest;
    }
    if (root == host->root) {
        return mxh_digest_join(host->root_digest, gate->prefix->digest);
    }
    mxh_span_t span = mxh_root_span(root);
    return mxh_digest_join(mxh_digest(span.data, span.size), gate->prefix->digest);
}

static void open_state(gate_t *gate, bool is_late)
{
    mxh_request_t *state = apr_palloc(gate->r->pool, sizeof(*state));

    *state = (mxh_request_t){.is_shadow = gate->config->mode == MXH_SHADOW,
                             .is_late = is_late,
                             .identity = MXH_ANONYMOUS,
                             .site = site_digest(gate),
                             .database = gate->config->database};
    gate->state = state;
    mxh_request_keep(gate->r, state);

    if (!(gate->figures = mxh_figures_find_site(state->site))) {
        gate->figures = mxh_figures_add_site(state->site, site_name(gate));
    }
    mxh_figures_describe_site(gate->figures, state->database, state->is_shadow);
}

static void warn_of_untrusted_proxy(const gate_t *gate)
{
    const request_rec *r = gate->r;

    /* Where mod_remoteip has replaced the address, the proxy has been dealt with. */
    if (r->useragent_addr == r->connection->client_addr && !mxh_address_is_global(&gate->client)
        && mxh_figures_note_proxy(gate->figures, &gate->client)) {
        ap_log_rerror(APLOG_MARK, APLOG_NOTICE, 0, r,
                      "%s: %s sends X-Forwarded-For but is not a trusted proxy, so all visitors "
                      "behind it share one rate limit. If it is your proxy, name it in "
                      "MxHeadlessTrustedProxies",
                      gate->figures->name, r->useragent_ip);
    }
}

/* False for a client that is exempt. */
static bool find_client(gate_t *gate)
{
    const mxh_settings_t *settings = &gate->settings;
    const char *forwarded_for = gate->headers.forwarded_for;
    mxh_networks_t trusted = mxh_networks(settings, MXH_TRUSTED_PROXIES);
    mxh_networks_t exempt = mxh_networks(settings, MXH_RATE_EXEMPT);

    mxh_address_from_socket((const struct sockaddr *)&gate->r->useragent_addr->sa, &gate->client);
    gate->via_proxy = trusted.count && mxh_networks_hold(trusted, &gate->client);
    if (forwarded_for && gate->via_proxy) {
        mxh_client_unwrap(&gate->client, forwarded_for, trusted);
    }
    else if (forwarded_for && !gate->figures->has_untrusted_proxy) {
        warn_of_untrusted_proxy(gate);
    }
    if (exempt.count && mxh_networks_hold(exempt, &gate->client)) {
        return false;
    }
    mxh_client_group(&gate->client, (unsigned)mxh_number(settings, MXH_IPV6_PREFIX));
    return true;
}

/* Returns the identity's digest, and puts its own limit and window into `quota`. */
static apr_uint64_t identify(gate_t *gate, mxh_quota_t *quota)
{
    const request_rec *r = gate->r;
    const mxh_identity_t *identity = &gate->identity;

    if (r->method_number == M_OPTIONS) {
        quota->max = MXH_MIN(quota->max * PREFLIGHT_FACTOR, APR_INT32_MAX);
        gate->bucket_name = PREFLIGHT;
        return 1;
    }
    gate->bucket_name = MXH_ANONYMOUS;
    if (!gate->config->database || !(gate->headers.api_key || gate->headers.authorization)
        || !mxh_lookup_identity(&gate->lookup, gate->headers.api_key, gate->headers.authorization,
                                &gate->identity)) {
        return 0;
    }
    quota->max = identity->max ? identity->max : quota->max;
    quota->window = identity->window ? identity->window : quota->window;
    if (gate->config->layers.ceiling) {
        *quota = mxh_layers_bound_quota(&gate->config->layers, *quota);
    }
    gate->bucket_name = identity->bucket;
    gate->state->identity = apr_pmemdup(r->pool, identity->name, sizeof(identity->name));
    return identity->digest;
}

/* False where this request is not to be counted. */
static bool find_bucket(gate_t *gate)
{
    mxh_quota_t quota = {mxh_number(&gate->settings, MXH_RATE_MAX),
                         mxh_number(&gate->settings, MXH_RATE_WINDOW)};
    mxh_request_t *state = gate->state;

    if (!mxh_number(&gate->settings, MXH_RATE_LIMIT) || !find_client(gate)) {
        return false;
    }
    apr_uint64_t identity = identify(gate, &quota);

    state->has_quota = true;
    state->limit = (apr_uint32_t)MXH_MAX(quota.max, 0);
    if (quota.max <= 0 || quota.window <= 0) {
        /* As PHP has it. */
        state->remaining = state->limit ? state->limit - 1 : 0;
        state->reset = mxh_clock_unix();
        return false;
    }
    /* A changed window is another bucket, so that it takes effect at once. */
    apr_uint64_t owner = mxh_digest_join(state->site + (apr_uint64_t)quota.window, identity);
    gate->bucket = (mxh_bucket_t){mxh_address_key(&gate->client, owner), state->limit,
                                  (apr_uint32_t)quota.window};
    return true;
}

static bool count_request(gate_t *gate)
{
    const mxh_blob_t *servers = gate->settings.values[MXH_MEMCACHED].blob;
    mxh_request_t *state = gate->state;
    apr_uint32_t now = mxh_clock_unix();
    mxh_tally_t tally =
        servers->size ? mxh_cluster_take(
            mxh_stores_cluster(servers),
            MXH_MSEC(mxh_number(&gate->settings, MXH_MEMCACHED_TIMEOUT)), mxh_counters,
            &gate->bucket, &(mxh_bucket_name_t){site_name(gate), gate->bucket_name, &gate->client},
            now)
                      : mxh_counter_take(mxh_counters, &gate->bucket, now);

    state->remaining = tally.admitted ? state->limit - tally.count : 0;
    state->reset = tally.reset;
    if (tally.newly_blocked) {
        mxh_figures_note_blocked(gate->bucket.key, state, gate->bucket_name, &gate->client);
    }
    if (!tally.admitted && !state->is_shadow) {
        mxh_early_remember(gate->r, &gate->headers, state, &gate->settings, gate->prefix,
                           gate->via_proxy);
    }
    return tally.admitted;
}

static bool check_query(gate_t *gate)
{
    request_rec *r = gate->r;
    const char *query = r->args, *x_context = gate->headers.context;

    if ((!query && !x_context) || !gate->checks_query
        || !mxh_route_parses_query(&gate->route, r->method)) {
        return true;
    }
    if (!mxh_rules_check(&gate->settings, &query, x_context, &gate->fault, r->pool)) {
        return false;
    }
    if (query != r->args && !gate->state->is_shadow) {
        r->args = r->parsed_uri.query = apr_pstrdup(r->pool, query);
    }
    return true;
}

/* Sets the verdict. Returns OK, or httpd's own status for a body that could not be read. */
static int decide(gate_t *gate)
{
    request_rec *r = gate->r;
    mxh_request_t *state = gate->state;
    apr_int64_t max_body = mxh_number(&gate->settings, MXH_MAX_BODY_BYTES);
    apr_off_t length = gate->headers.body_length;

    state->has_unread_body = length != 0;
    if (mxh_route_is_too_long(&gate->route, mxh_number(&gate->settings, MXH_MAX_URI_BYTES),
                              r->pool)) {
        state->verdict = MXH_URI_TOO_LONG;
        return OK;
    }
    if (length > max_body) {
        state->verdict = MXH_BODY_TOO_LARGE;
        return OK;
    }
    bool is_counted = find_bucket(gate);

    int status = OK;

    /* A body of unknown length is read before the request counts, unless the client is blocked. */
    if (length == MXH_UNKNOWN_LENGTH) {
        if (is_counted && mxh_counter_is_spent(mxh_counters, &gate->bucket, mxh_clock_unix())) {
            if (!count_request(gate)) {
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
    if (is_counted && !count_request(gate)) {
        state->verdict = MXH_RATE_LIMITED;
        return OK;
    }
    if (status == OK && !check_query(gate)) {
        state->verdict = MXH_INVALID_QUERY;
    }
    return status;
}

static int check_target(request_rec *r, const mxh_config_t *config, const mxh_target_t *target,
                        bool is_late)
{
    gate_t gate; /* each part is set before it is read: zeroing it all costs too much */

    gate.r = r;
    gate.config = config;
    load_settings(&gate);
    if (!find_route(&gate, target)) {
        return DECLINED;
    }
    open_state(&gate, is_late);
    mxh_headers_read(r, &gate.headers);

    int status = decide(&gate);
    if (status != OK) {
        return status;
    }
    if (!gate.state->is_measuring) {
        mxh_figures_tally(gate.figures, gate.state);
    }
    if (gate.state->verdict == MXH_ADMITTED || gate.state->is_shadow) {
        return DECLINED;
    }
    mxh_response_allow_origin(r, gate.headers.origin, &gate.settings);
    return mxh_response_refuse(r, gate.headers.request_id, gate.state, &gate.route, &gate.fault);
}

MXH_OUT_OF_LINE static int check_request(request_rec *r, const mxh_config_t *config)
{
    mxh_request_t *decided = r->prev ? mxh_request_of(r) : NULL;

    if (decided) {
        mxh_body_add_filter(r, decided);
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
    const mxh_config_t *config = mxh_config_of(r);

    return config->mode != MXH_OFF || config->htaccess || r->prev ? check_request(r, config)
                                                                  : DECLINED;
}

MXH_OUT_OF_LINE static int check_script(request_rec *r)
{
    /* A name that mod_rewrite is about to redirect to does not start with a slash. */
    if (r->main || mxh_request_of(r) || !r->filename || *r->filename != '/'
        || !mxh_route_is_entry(r->filename)) {
        return DECLINED;
    }
    mxh_target_t target = mxh_target_of(r);
    return check_target(r, mxh_config_of(r), &target, true);
}

int mxh_gate_check_late(request_rec *r)
{
    return mxh_config_of(r)->mode != MXH_OFF ? check_script(r) : DECLINED;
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

MXH_OUT_OF_LINE static int finish_request(request_rec *r, const mxh_request_t *state)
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
