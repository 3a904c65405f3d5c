#include "httpd/gate/rate.h"

#include <http_log.h>

#include <apr_strings.h>

#include "httpd/gate/early_refusal.h"
#include "httpd/host/memory.h"
#include "httpd/host/stores.h"
#include "limits/client.h"

APLOG_USE_MODULE(mxheadless);

#define PREFLIGHT_FACTOR 10
#define PREFLIGHT "preflight"

static void warn_of_untrusted_proxy(const mxh_check_t *check)
{
    const request_rec *r = check->r;

    /* Where mod_remoteip has replaced the address, the proxy has been dealt with. */
    if (r->useragent_addr == r->connection->client_addr && !mxh_address_is_global(&check->client)
        && mxh_figures_note_proxy(check->figures, &check->client)) {
        ap_log_rerror(APLOG_MARK, APLOG_NOTICE, 0, r,
                      "%s: %s sends X-Forwarded-For but is not a trusted proxy, so all visitors "
                      "behind it share one rate limit. If it is your proxy, name it in "
                      "MxHeadlessTrustedProxies",
                      check->figures->name, r->useragent_ip);
    }
}

/* False for a client that is exempt. */
static bool find_client(mxh_check_t *check)
{
    const mxh_settings_t *settings = &check->settings;
    const char *forwarded_for = check->headers.forwarded_for;
    mxh_networks_t trusted = mxh_networks(settings, MXH_TRUSTED_PROXIES);
    mxh_networks_t exempt = mxh_networks(settings, MXH_RATE_EXEMPT);

    mxh_address_from_socket((const struct sockaddr *)&check->r->useragent_addr->sa, &check->client);
    check->via_proxy = trusted.count && mxh_networks_hold(trusted, &check->client);
    if (forwarded_for && check->via_proxy) {
        mxh_client_unwrap(&check->client, forwarded_for, trusted);
    }
    else if (forwarded_for && !check->figures->has_untrusted_proxy) {
        warn_of_untrusted_proxy(check);
    }
    if (exempt.count && mxh_networks_hold(exempt, &check->client)) {
        return false;
    }
    mxh_client_group(&check->client, (unsigned)mxh_number(settings, MXH_IPV6_PREFIX));
    return true;
}

/* Returns the identity's digest, and puts its own limit and window into `quota`. */
static apr_uint64_t identify(mxh_check_t *check, mxh_quota_t *quota)
{
    const request_rec *r = check->r;
    const mxh_identity_t *identity = &check->identity;

    if (r->method_number == M_OPTIONS) {
        quota->max = MXH_MIN(quota->max * PREFLIGHT_FACTOR, APR_INT32_MAX);
        check->bucket_name = PREFLIGHT;
        return 1;
    }
    check->bucket_name = MXH_ANONYMOUS;
    if (!check->config->database || !(check->headers.api_key || check->headers.authorization)
        || !mxh_lookup_identity(&check->lookup, check->headers.api_key,
                                check->headers.authorization, &check->identity)) {
        return 0;
    }
    quota->max = identity->max ? identity->max : quota->max;
    quota->window = identity->window ? identity->window : quota->window;
    if (check->config->layers.ceiling) {
        *quota = mxh_layers_bound_quota(&check->config->layers, *quota);
    }
    check->bucket_name = identity->bucket;
    check->state->identity = apr_pmemdup(r->pool, identity->name, sizeof(identity->name));
    return identity->digest;
}

bool mxh_rate_find_bucket(mxh_check_t *check)
{
    mxh_quota_t quota = {mxh_number(&check->settings, MXH_RATE_MAX),
                         mxh_number(&check->settings, MXH_RATE_WINDOW)};
    mxh_request_t *state = check->state;

    if (!mxh_number(&check->settings, MXH_RATE_LIMIT) || !find_client(check)) {
        return false;
    }
    apr_uint64_t identity = identify(check, &quota);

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
    check->bucket = (mxh_bucket_t){mxh_address_key(&check->client, owner), state->limit,
                                   (apr_uint32_t)quota.window};
    return true;
}

bool mxh_rate_is_spent(const mxh_check_t *check)
{
    return mxh_counter_is_spent(mxh_counters, &check->bucket, mxh_clock_unix());
}

static mxh_tally_t take(const mxh_check_t *check)
{
    const mxh_blob_t *servers = check->settings.values[MXH_MEMCACHED].blob;

    if (!servers->size) {
        return mxh_counter_take(mxh_counters, &check->bucket, mxh_clock_unix());
    }
    mxh_bucket_name_t name = {mxh_check_site_name(check), check->bucket_name, &check->client};
    return mxh_cluster_take(mxh_stores_cluster(servers),
                            MXH_MSEC(mxh_number(&check->settings, MXH_MEMCACHED_TIMEOUT)),
                            mxh_counters, &check->bucket, &name, mxh_clock_unix());
}

bool mxh_rate_count(mxh_check_t *check)
{
    mxh_request_t *state = check->state;
    mxh_tally_t tally = take(check);

    state->remaining = tally.admitted ? state->limit - tally.count : 0;
    state->reset = tally.reset;
    if (tally.newly_blocked) {
        mxh_figures_note_blocked(check->bucket.key, state, check->bucket_name, &check->client);
    }
    if (!tally.admitted && !state->is_shadow) {
        mxh_early_remember(check->r, &check->headers, state, &check->settings, check->prefix,
                           check->via_proxy);
    }
    return tally.admitted;
}
