#include "cli/subscriber.h"

#include <netdb.h>
#include <signal.h>

#include "base/clock.h"
#include "cli/filter.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/site.h"

#define PINGS_AT_ONCE 32

/* `subscriptions` is NULL where they could not be read. */
static const apr_array_header_t *describe(mxh_cli_t *cli, const apr_array_header_t *subscriptions)
{
    apr_pool_t *pool = cli->pool;

    if (!subscriptions) {
        mxh_cli_fail_db(cli);
        return NULL;
    }
    apr_array_header_t *subscribers =
        apr_array_make(pool, subscriptions->nelts, sizeof(mxh_subscriber_t));
    for (int i = 0; i < subscriptions->nelts; i++) {
        const mxh_subscription_t *row = &APR_ARRAY_IDX(subscriptions, i, mxh_subscription_t);
        mxh_span_t url = mxh_span_trim(mxh_span(row->url));
        mxh_extras_t extras;

        if (!mxh_extras_read(cli->db, row->id, &extras, pool)) {
            mxh_cli_fail_db(cli);
            return NULL;
        }
        APR_ARRAY_PUSH(subscribers, mxh_subscriber_t) = (mxh_subscriber_t){
            .id = row->id,
            .title = apr_psprintf(pool, "subscription " MXH_ID " (%s)", row->id, row->name),
            .url = apr_pstrmemdup(pool, url.data, url.size),
            .secret = row->secret,
            .events = row->events,
            .is_active = row->is_active,
            .extras = extras,
        };
    }
    return subscribers;
}

const mxh_subscriber_t *mxh_subscriber_from_operand(mxh_cli_t *cli)
{
    apr_int64_t id;

    return mxh_flags_read_id(cli, cli->operands[0], &id) && mxh_cli_site_open(cli)
               ? mxh_subscriber_with_id(cli, id)
               : NULL;
}

const mxh_subscriber_t *mxh_subscriber_with_id(mxh_cli_t *cli, apr_int64_t id)
{
    const apr_array_header_t *found =
        describe(cli, mxh_subscriptions_with_id(cli->db, id, cli->pool));
    if (found && !found->nelts) {
        mxh_cli_fail(cli, "there is no subscription " MXH_ID, id);
        return NULL;
    }
    return found ? &APR_ARRAY_IDX(found, 0, mxh_subscriber_t) : NULL;
}

const mxh_subscriber_t *mxh_subscriber_lock(mxh_cli_t *cli, apr_int64_t id)
{
    if (!mxh_subscriptions_lock(cli->db, id, cli->pool)) {
        mxh_cli_fail_db(cli);
        return NULL;
    }
    return mxh_subscriber_with_id(cli, id);
}

bool mxh_subscriber_save(mxh_cli_t *cli, const mxh_subscription_t *change,
                         const mxh_extras_t *extras)
{
    return (mxh_subscriptions_change(cli->db, change, cli->pool)
            && (!extras || mxh_extras_write(cli->db, extras, cli->pool))
            && mxh_db_commit(cli->db, cli->pool))
           || mxh_cli_fail_db(cli);
}

const char *mxh_subscriber_retarget(mxh_cli_t *cli, apr_int64_t id)
{
    const mxh_filter_t filter = {.status = "pending", .subscription = id};
    apr_int64_t changed =
        mxh_filter_change(cli, &filter, &(mxh_row_change_t){.kind = MXH_RETARGET});

    return changed < 0 ? NULL : mxh_output_deliveries(changed, cli->pool);
}

const apr_array_header_t *mxh_subscribers_active(mxh_cli_t *cli)
{
    return describe(cli, mxh_subscriptions_active(cli->db, cli->pool));
}

/* Returns whether any address may be reached. */
static bool sort_addresses(const struct addrinfo *found, const mxh_url_t *url,
                           const mxh_policy_t *policy, apr_array_header_t *refused)
{
    bool is_reachable = false;

    for (; found; found = found->ai_next) {
        char text[MXH_ADDRESS_TEXT_SIZE];
        mxh_address_t address;

        if (!mxh_address_from_socket(found->ai_addr, &address)) {
            continue;
        }
        if (mxh_policy_reach(policy, url, &address) != MXH_REACH_REFUSED) {
            is_reachable = true;
        }
        else {
            APR_ARRAY_PUSH(refused, const char *) =
                apr_pstrdup(refused->pool, mxh_address_format(&address, text));
        }
    }
    return is_reachable;
}

/* libcurl takes these names for loopback without asking the resolver, which may not know them. */
static const char *name_to_resolve(const mxh_url_t *url)
{
    const char *last_label = strrchr(url->host, '.');

    return last_label && strcasecmp(last_label, ".localhost") == 0 ? "localhost" : url->host;
}

mxh_vetting_t mxh_subscriber_vet(const char *text, const mxh_policy_t *policy, apr_pool_t *pool)
{
    mxh_vetting_t vetting = {.refused = apr_array_make(pool, 2, sizeof(const char *))};
    struct addrinfo *found;
    mxh_url_t url;
    const char *fault = mxh_url_parse(mxh_span(text), &url);

    if (fault) {
        vetting.fault = apr_pstrcat(pool, "the URL cannot be used: ", fault, NULL);
        return vetting;
    }
    int failure = getaddrinfo(name_to_resolve(&url), NULL,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure) {
        vetting.fault =
            mxh_policy_allows_name(policy, &url)
                ? apr_psprintf(pool, "%s has no address: %s", url.host, gai_strerror(failure))
                : apr_psprintf(pool, "the guard refuses %s, a local name", url.host);
        return vetting;
    }
    if (sort_addresses(found, &url, policy, vetting.refused)) {
        apr_array_clear(vetting.refused);
    }
    else {
        vetting.fault = apr_psprintf(pool, "the guard refuses %s, a %s", url.host,
                                     url.has_local_name ? "local name" : "private address");
    }
    freeaddrinfo(found);
    return vetting;
}

void mxh_subscriber_warn_if_unreachable(const mxh_cli_t *cli, const char *url)
{
    mxh_policy_t policy = mxh_policy_from_settings(&cli->settings);
    mxh_vetting_t vetting = mxh_subscriber_vet(url, &policy, cli->pool);

    if (vetting.refused->nelts) {
        mxh_cli_warn("warning: %s. Deliveries fail unless httpd has "
                     "\"MxHeadlessWebhookAllowNetworks %s\", or the worker --allow-networks",
                     vetting.fault, apr_array_pstrcat(cli->pool, vetting.refused, ' '));
    }
    else if (vetting.fault) {
        mxh_cli_warn("warning: %s. Deliveries will fail", vetting.fault);
    }
}

mxh_delivery_t *mxh_subscriber_make_ping(const mxh_subscriber_t *subscriber, apr_pool_t *pool)
{
    /* Its tags name no content, so a receiver that acts on them rebuilds nothing. */
    const mxh_event_t event = {
        .object = "webhook", .action = "ping", .id = apr_psprintf(pool, MXH_ID, subscriber->id)};
    char id[MXH_EVENT_ID_SIZE];

    mxh_event_make_id(id);

    mxh_delivery_t *ping =
        mxh_delivery_create(mxh_span(mxh_event_type(&event, pool)), mxh_span(subscriber->url),
                            mxh_span(subscriber->secret),
                            mxh_span(mxh_event_payload(&event, id, apr_time_now(), pool)));
    mxh_extras_apply(&subscriber->extras, ping);
    return ping;
}

void mxh_subscribers_send(mxh_delivery_t *const *pings, int count, const mxh_policy_t *policy)
{
    mxh_transport_t *transport = mxh_transport_create(PINGS_AT_ONCE);

    signal(SIGPIPE, SIG_IGN);
    for (int started = 0, ended = 0; ended < count;) {
        while (started < count && started - ended < PINGS_AT_ONCE) {
            mxh_transport_send(transport, pings[started++], policy);
        }
        mxh_transport_poll(transport, NULL, 0, MXH_MSEC(100));
        while (mxh_transport_take(transport)) {
            ended++;
        }
        mxh_progress_show("Receivers that have answered", ended);
    }
    mxh_transport_destroy(transport);
}
