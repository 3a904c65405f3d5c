#include "actions/receivers.h"

#include <netdb.h>

#include "base/clock.h"
#include "webhook/events/event.h"

#define PINGS_AT_ONCE 32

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

void mxh_pings_send(mxh_delivery_t *const *pings, int count, const mxh_policy_t *policy,
                    mxh_progress_t *progress)
{
    mxh_transport_t *transport = mxh_transport_create(PINGS_AT_ONCE);

    for (int started = 0, ended = 0; ended < count;) {
        while (started < count && started - ended < PINGS_AT_ONCE) {
            mxh_transport_send(transport, pings[started++], policy);
        }
        mxh_transport_poll(transport, NULL, 0, MXH_MSEC(100));
        while (mxh_transport_take(transport)) {
            ended++;
        }
        if (progress) {
            progress("Receivers that have answered", ended);
        }
    }
    mxh_transport_destroy(transport);
}
