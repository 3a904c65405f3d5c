#include "webhook/http/policy.h"

#include <apr_cstr.h>
#include <curl/curl.h>

#include "base/digest.h"
#include "base/util.h"

#define MAX_URL_BYTES 8192

mxh_policy_t mxh_policy_from_settings(const mxh_settings_t *settings)
{
    bool allow_private = mxh_number(settings, MXH_WEBHOOK_ALLOW_PRIVATE);
    mxh_span_t ca_file = mxh_text(settings, MXH_WEBHOOK_CA_FILE);

    return (mxh_policy_t){
        .allow_private = allow_private,
        .networks = mxh_networks(settings, MXH_WEBHOOK_ALLOW_NETWORKS),
        .ca_file = ca_file.size ? ca_file.data : NULL,
        .timeout_ms = mxh_number(settings, MXH_WEBHOOK_TIMEOUT),
        .digest = mxh_digest_join(settings->values[MXH_WEBHOOK_ALLOW_NETWORKS].blob->digest,
                                  allow_private),
    };
}

static bool is_local_name(mxh_span_t host)
{
    static const char *const local[] = {"localhost", "local", "test"};

    host = mxh_span_chop(host, '.');

    apr_size_t start = host.size;
    while (start && host.data[start - 1] != '.') {
        start--;
    }
    mxh_span_t label = mxh_span_after(host, start);
    for (apr_size_t i = 0; i < MXH_COUNT(local); i++) {
        if (mxh_span_spells(label, local[i])) {
            return true;
        }
    }
    return false;
}

static const char *take_host(const char *text, mxh_url_t *url)
{
    mxh_span_t host = mxh_span(text);

    if (host.size >= 2 && text[0] == '[') {
        host = (mxh_span_t){text + 1, host.size - 2};
    }
    if (!host.size || host.size > MXH_MAX_HOST_BYTES) {
        return "its host is empty or longer than 255 bytes";
    }
    memcpy(url->host, host.data, host.size);
    url->host[host.size] = '\0';
    url->has_local_name = is_local_name(host);
    return NULL;
}

const char *mxh_url_parse(mxh_span_t text, mxh_url_t *url)
{
    if (!text.size) {
        return "it is empty";
    }
    if (text.size > MAX_URL_BYTES) {
        return "it is longer than 8192 bytes";
    }
    for (apr_size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.data[i] <= ' ' || text.data[i] == 0x7F) {
            return "it holds a space or a control character";
        }
    }
    url->is_https = apr_cstr_casecmpn(text.data, "https://", 8) == 0;
    if (!url->is_https && apr_cstr_casecmpn(text.data, "http://", 7) != 0) {
        return "it must start with http:// or https://";
    }
    const char *fault = "its host or port is malformed";
    CURLU *parsed = curl_url();
    char *host = NULL;

    /* libcurl would skip a third slash, and take the path for the host. */
    if (parsed && text.data[url->is_https ? 8 : 7] != '/'
        && curl_url_set(parsed, CURLUPART_URL, text.data, 0) == CURLUE_OK
        && curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK) {
        fault = take_host(host, url);
    }
    curl_free(host);
    curl_url_cleanup(parsed);
    return fault;
}

bool mxh_policy_allows_name(const mxh_policy_t *policy, const mxh_url_t *url)
{
    return !url->has_local_name || policy->allow_private || policy->networks.count;
}

mxh_reach_t mxh_policy_reach(const mxh_policy_t *policy, const mxh_url_t *url,
                             const mxh_address_t *address)
{
    if (mxh_networks_hold(policy->networks, address)) {
        return MXH_REACH_VERIFIED;
    }
    if (mxh_address_is_global(address)) {
        return !url->has_local_name || policy->allow_private ? MXH_REACH_VERIFIED
                                                             : MXH_REACH_REFUSED;
    }
    return policy->allow_private ? MXH_REACH_UNVERIFIED : MXH_REACH_REFUSED;
}
