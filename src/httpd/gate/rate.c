#include "httpd/gate/rate.h"

#include <http_core.h>
#include <http_log.h>

#include <apr_strings.h>

#include "httpd/config/memcached.h"
#include "httpd/gate/traffic.h"
#include "httpd/gate/unblock.h"
#include "limits/client.h"
#include "modx/login.h"
#include "site/identity.h"

APLOG_USE_MODULE(mxheadless);

#define PREFLIGHT_FACTOR 10
#define PREFLIGHT "preflight"

/* In place of a prefix's digest. */
#define SURPLUS (APR_UINT64_C(1) << 63)

static void warn_of_untrusted_proxy(const mxh_decision_t *decision)
{
    const request_rec *r = decision->r;
    mxh_site_t *site = decision->match.site;
    char name[MXH_FULL_NAME_SIZE];

    /* Where mod_remoteip has replaced the address, the proxy has been dealt with. */
    if (!site || site->requests.has_untrusted_proxy
        || r->useragent_addr != r->connection->client_addr
        || mxh_address_is_global(&decision->client)) {
        return;
    }
    site->requests.untrusted_proxy = decision->client;
    if (!atomic_exchange(&site->requests.has_untrusted_proxy, true)) {
        ap_log_rerror(APLOG_MARK, APLOG_NOTICE, 0, r,
                      "%s: %s sends X-Forwarded-For but is not a trusted proxy, so all visitors "
                      "behind it share one rate limit. If it is your proxy, name it in "
                      "MxHeadlessTrustedProxies",
                      mxh_site_name(site, name), r->useragent_ip);
    }
}

static void note_trusted_proxy(const mxh_decision_t *decision)
{
    mxh_site_t *site = decision->match.site;

    if (site && site->requests.has_untrusted_proxy
        && memcmp(&site->requests.untrusted_proxy, &decision->client, sizeof(decision->client))
               == 0) {
        site->requests.has_untrusted_proxy = false;
    }
}

/* False for a client that is exempt. */
static bool find_client(mxh_decision_t *decision)
{
    const mxh_settings_t *settings = &decision->settings;
    const char *forwarded_for = decision->headers.forwarded_for;
    mxh_networks_t trusted = mxh_networks(settings, MXH_TRUSTED_PROXIES);
    mxh_networks_t exempt = mxh_networks(settings, MXH_RATE_EXEMPT);

    mxh_address_from_socket((const struct sockaddr *)&decision->r->useragent_addr->sa,
                            &decision->client);
    decision->via_proxy = trusted.count && mxh_networks_hold(trusted, &decision->client);
    if (forwarded_for && decision->via_proxy) {
        note_trusted_proxy(decision);
        mxh_client_unwrap(&decision->client, forwarded_for, trusted);
        decision->state->forwarded_client = mxh_address_format(
            &decision->client, apr_palloc(decision->r->pool, MXH_ADDRESS_TEXT_SIZE));
    }
    else if (forwarded_for) {
        warn_of_untrusted_proxy(decision);
    }
    if (exempt.count && mxh_networks_hold(exempt, &decision->client)) {
        return false;
    }
    unsigned ipv6_bits = (unsigned)mxh_number(settings, MXH_IPV6_PREFIX);
    mxh_client_group(&decision->client, ipv6_bits);
    if (decision->match.site) {
        mxh_unblock_note_grouping(decision->match.site, ipv6_bits);
    }
    return true;
}

/* Whose quotas a request spends: those of the site's name, which all hosts arrive at. A root and a
 * prefix name one, even where they lead to two databases. */
static const char *quota_name(const mxh_decision_t *decision)
{
    mxh_span_t root = mxh_span_chop(mxh_span(ap_document_root(decision->r)), '/');
    const char *prefix = decision->match.is_surplus ? "*"
                         : decision->prefix->size   ? decision->prefix->data
                                                    : "/";

    if (mxh_settings_has(&decision->settings, MXH_SITE_NAME)) {
        return mxh_text(&decision->settings, MXH_SITE_NAME).data;
    }
    /* With a plain join, /srv + /a/api would be /srv/a + /api. A prefix holds no colon. */
    return apr_pstrcat(decision->r->pool, apr_pstrmemdup(decision->r->pool, root.data, root.size),
                       ":", prefix, NULL);
}

static mxh_quota_t quota_of_site(const mxh_decision_t *decision)
{
    return (mxh_quota_t){mxh_number(&decision->settings, MXH_RATE_MAX),
                         mxh_number(&decision->settings, MXH_RATE_WINDOW)};
}

static bool is_limited(mxh_quota_t quota)
{
    return quota.max > 0 && quota.window > 0;
}

/* Its key stands for quota_name() by digests that are at hand. A changed window is another bucket,
 * so that it takes effect at once. */
static mxh_bucket_t bucket_for(const mxh_decision_t *decision, mxh_quota_t quota,
                               apr_uint64_t identity)
{
    bool is_named = mxh_settings_has(&decision->settings, MXH_SITE_NAME);
    apr_uint64_t owner = is_named ? decision->settings.values[MXH_SITE_NAME].blob->digest
                                  : mxh_root_digest(decision->r);
    apr_uint64_t prefix = is_named                     ? 0
                          : decision->match.is_surplus ? SURPLUS
                                                       : decision->prefix->digest;

    return (mxh_bucket_t){
        mxh_address_key(&decision->client, owner, prefix + (apr_uint64_t)quota.window, identity),
        (apr_uint32_t)quota.max, (apr_uint32_t)quota.window, mxh_decision_holder(decision)};
}

static inline bool is_spent(const mxh_bucket_t *bucket)
{
    apr_uint32_t now = mxh_clock_unix();
    mxh_bucket_t current = mxh_unblock_stamped(*bucket, mxh_unblock_stamp_of(bucket, now));

    return mxh_counter_is_spent(mxh_counters, &current, now);
}

static bool is_blocked_if_anonymous(const void *decision)
{
    mxh_quota_t quota = quota_of_site(decision);
    mxh_bucket_t bucket = bucket_for(decision, quota, 0);

    return is_limited(quota) && is_spent(&bucket);
}

static mxh_proof_t find_identity(mxh_decision_t *decision)
{
    const mxh_headers_t *headers = &decision->headers;

    if (!decision->match.database
        || !(headers->api_key || headers->authorization || headers->cookie)) {
        return MXH_PROOF_NONE;
    }
    mxh_caller_t caller = {.x_api_key = headers->api_key,
                           .authorization = headers->authorization,
                           .cookies = headers->cookie,
                           .cookie_name = mxh_login_cookie(&decision->settings),
                           .address = &decision->client,
                           .is_blocked = is_blocked_if_anonymous,
                           .baton = decision};
    return mxh_identity_find(&decision->lookup, &caller, &decision->identity);
}

/* Returns the identity's digest, and puts its own limit and window into `quota`. */
static apr_uint64_t identify(mxh_decision_t *decision, mxh_quota_t *quota)
{
    const request_rec *r = decision->r;
    const mxh_identity_t *identity = &decision->identity;

    if (r->method_number == M_OPTIONS) {
        quota->max = MXH_MIN(quota->max * PREFLIGHT_FACTOR, APR_INT32_MAX);
        decision->bucket_name = PREFLIGHT;
        return 1;
    }
    mxh_proof_t proof = find_identity(decision);
    if (proof == MXH_PROOF_NONE) {
        decision->bucket_name = MXH_ANONYMOUS;
        return 0;
    }
    quota->max = identity->max ? identity->max : quota->max;
    quota->window = identity->window ? identity->window : quota->window;
    if (decision->config->layers.ceiling) {
        *quota = mxh_layers_bound_quota(&decision->config->layers, *quota);
    }
    decision->bucket_name = identity->bucket;
    decision->is_verified = proof == MXH_PROOF_GIVEN;
    decision->state->identity = decision->is_verified
                                    ? apr_pmemdup(r->pool, identity->name, sizeof(identity->name))
                                    : apr_pstrcat(r->pool, "unverified:", identity->name, NULL);
    return identity->digest;
}

bool mxh_rate_find_bucket(mxh_decision_t *decision)
{
    mxh_quota_t quota = quota_of_site(decision);
    mxh_request_t *state = decision->state;

    if (!find_client(decision) || !mxh_number(&decision->settings, MXH_RATE_LIMIT)) {
        return false;
    }
    apr_uint64_t identity = identify(decision, &quota);

    state->limit = (apr_uint32_t)MXH_MAX(quota.max, 0);
    if (!is_limited(quota)) {
        /* As PHP has it. */
        state->has_quota = true;
        state->remaining = state->limit ? state->limit - 1 : 0;
        state->reset = mxh_clock_unix();
        return false;
    }
    decision->bucket = bucket_for(decision, quota, identity);
    return true;
}

static apr_interval_time_t timeout_of(const mxh_decision_t *decision)
{
    return MXH_MSEC(mxh_number(&decision->settings, MXH_MEMCACHED_TIMEOUT));
}

/* `stamp` is that under which the bucket has started afresh, or 0. */
static mxh_tally_t take_shared(const mxh_decision_t *decision, const mxh_cluster_t *cluster,
                               const mxh_bucket_t *bucket, apr_uint32_t stamp, apr_uint32_t now)
{
    mxh_bucket_name_t name = {quota_name(decision), decision->bucket_name, &decision->client};

    if (stamp) {
        name.identity = apr_psprintf(decision->r->pool, "%s@%u", name.identity, stamp);
    }
    return mxh_cluster_take(cluster, timeout_of(decision), mxh_counters, bucket, &name, now);
}

static inline mxh_tally_t take_under(const mxh_decision_t *decision, const mxh_cluster_t *cluster,
                                     apr_uint32_t stamp, apr_uint32_t now)
{
    mxh_bucket_t bucket = mxh_unblock_stamped(decision->bucket, stamp);
    mxh_tally_t tally = cluster ? take_shared(decision, cluster, &bucket, stamp, now)
                                : mxh_counter_take(mxh_counters, &bucket, now);

    if (stamp) {
        mxh_unblock_restart(&decision->bucket, stamp, tally.reset);
    }
    return tally;
}

static mxh_tally_t take(const mxh_decision_t *decision)
{
    const mxh_blob_t *servers = decision->settings.values[MXH_MEMCACHED].blob;
    const mxh_cluster_t *cluster = servers->size ? mxh_memcached_cluster(servers) : NULL;
    apr_uint32_t now = mxh_clock_unix(), stamp = mxh_unblock_stamp_of(&decision->bucket, now);
    mxh_tally_t tally = take_under(decision, cluster, stamp, now);

    if (tally.admitted || !decision->match.site) {
        return tally;
    }
    apr_uint32_t newest =
        mxh_unblock_find(decision->match.site, &decision->client,
                         tally.reset - decision->bucket.window, cluster, timeout_of(decision));
    return newest > stamp ? take_under(decision, cluster, newest, now) : tally;
}

bool mxh_rate_count(mxh_decision_t *decision)
{
    mxh_request_t *state = decision->state;

    if (!decision->is_to_count) {
        return true;
    }
    mxh_tally_t tally = take(decision);

    decision->is_to_count = false;
    state->has_quota = true;
    state->remaining = tally.admitted ? state->limit - tally.count : 0;
    state->reset = tally.reset;
    if (tally.newly_blocked) {
        mxh_counters_note_blocked(&decision->bucket, state->reset, decision->bucket_name,
                                  &decision->client);
    }
    if (!tally.admitted) {
        state->verdict = MXH_RATE_LIMITED;
    }
    return tally.admitted;
}

bool mxh_rate_refuse_blocked(mxh_decision_t *decision)
{
    /* A new window may open between the two. */
    return decision->is_to_count && is_spent(&decision->bucket) && !mxh_rate_count(decision);
}

void mxh_rate_record(mxh_decision_t *decision)
{
    /* Some refusals come before the client is looked for. */
    if (!decision->bucket_name && decision->state->verdict != MXH_ADMITTED) {
        find_client(decision);
    }
    mxh_traffic_count(decision->r, decision->state, &decision->client,
                      decision->is_verified ? &decision->identity : NULL);
}
