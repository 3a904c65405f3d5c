#include "httpd/host/own_request.h"

#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_strings.h>
#include <apr_uri.h>

#include "httpd/config/entrances.h"
#include "webhook/http/options.h"

#define TIMEOUT_MS 10000
#define MAX_REDIRECTS 3

typedef struct {
    const mxh_address_t *address;
    int port;
    bool is_tls;
    apr_uri_t url; /* as a visitor would have it: the port and the scheme may be a proxy's */
    apr_pool_t *pool;
} target_t;

static bool is_https(const apr_uri_t *url)
{
    return apr_cstr_casecmp(url->scheme, "https") == 0;
}

static bool parse(const char *text, apr_uri_t *url, apr_pool_t *pool)
{
    return apr_uri_parse(pool, text, url) == APR_SUCCESS && url->scheme && url->hostname
           && (is_https(url) || apr_cstr_casecmp(url->scheme, "http") == 0);
}

/* Leaves the target's connection as it is where this server does not listen on the URL's port. */
static bool aim(target_t *target, const apr_uri_t *url)
{
    int port = url->port_str ? url->port : apr_uri_port_of_scheme(url->scheme);
    bool is_ours = mxh_server_listens_on(target->address, port);

    target->url = *url;
    if (is_ours) {
        target->port = port;
        target->is_tls = is_https(url);
    }
    return is_ours;
}

static bool aim_at_entrance(target_t *target, const mxh_entrance_t *entrance, apr_pool_t *pool)
{
    apr_uri_t url;

    *target = (target_t){.address = &entrance->address, .pool = pool};
    return parse(entrance->url, &url, pool) && aim(target, &url);
}

/* The Host header has no port, as a visitor's has none: MODX puts it into the pages it caches. */
static const char *url_of(const target_t *target)
{
    apr_uri_t url = target->url;

    url.scheme = apr_pstrdup(target->pool, target->is_tls ? "https" : "http");
    url.port_str = NULL;
    return apr_uri_unparse(target->pool, &url, APR_URI_UNP_OMITUSERINFO);
}

/* Returns the status, or 0. `location` is NULL unless the answer redirects. */
static long send_request(const target_t *target, const char *method, const char *header,
                         const char **location)
{
    char address[MXH_ADDRESS_TEXT_SIZE], error[CURL_ERROR_SIZE];
    apr_pool_t *pool = target->pool;
    CURL *easy = curl_easy_init();
    long status = 0;

    mxh_address_format(target->address, address);

    /* libcurl only reads these lists. */
    struct curl_slist scheme = {apr_pstrcat(pool, "X-Forwarded-Proto: ", target->url.scheme, NULL),
                                NULL};
    struct curl_slist headers = {apr_pstrdup(pool, header),
                                 is_https(&target->url) > target->is_tls ? &scheme : NULL};
    struct curl_slist peer = {
        apr_psprintf(pool, strchr(address, ':') ? "::[%s]:%d" : "::%s:%d", address, target->port),
        NULL};
    if (!easy) {
        abort();
    }
    mxh_options_set_common(easy, url_of(target), TIMEOUT_MS, error);
    mxh_options_set_head_only(easy);
    /* The peer is this very server, whatever certificate it has for the name. */
    mxh_options_set_trust(easy, false, NULL);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, &peer);
    /* A socket can be bound only to an address that is still this machine's. */
    curl_easy_setopt(easy, CURLOPT_INTERFACE, apr_pstrcat(pool, "host!", address, NULL));
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, &headers);
    curl_easy_perform(easy);
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, location);
    *location = apr_pstrdup(pool, *location);
    curl_easy_cleanup(easy);
    return status;
}

bool mxh_own_request_knock(const mxh_entrance_t *entrance, const char *name, const char *header,
                           apr_pool_t *pool)
{
    const char *location = NULL;
    target_t target;

    if (!aim_at_entrance(&target, entrance, pool)) {
        return true;
    }
    target.url.path = apr_pstrcat(pool, target.url.path, name, NULL);
    return send_request(&target, "OPTIONS", header, &location) != 0;
}

static const char *without_www(const char *name)
{
    return apr_cstr_casecmpn(name, "www.", strlen("www.")) == 0 ? name + strlen("www.") : name;
}

static bool follow(target_t *target, const char *location)
{
    apr_uri_t url;

    if (!location || !parse(location, &url, target->pool)
        || apr_cstr_casecmp(without_www(url.hostname), without_www(target->url.hostname)) != 0) {
        return false;
    }
    aim(target, &url);
    return true;
}

static long get(const target_t *target, const char **location)
{
    return send_request(target, "GET", "Cache-Control: no-cache", location);
}

void mxh_own_request_page(const mxh_entrance_t *entrance, const char *path, apr_pool_t *pool)
{
    const char *location = NULL;
    target_t target;

    if (!aim_at_entrance(&target, entrance, pool)) {
        return;
    }
    if (*path) {
        target.url.path = apr_pstrdup(pool, path);
    }
    /* This is what comes of a wrong guess about TLS. */
    if (get(&target, &location) == (target.is_tls ? 0 : HTTP_BAD_REQUEST)) {
        target.is_tls = !target.is_tls;
        target.url.scheme = apr_pstrdup(pool, target.is_tls ? "https" : "http");
        get(&target, &location);
    }
    for (int i = 0; i < MAX_REDIRECTS && follow(&target, location); i++) {
        get(&target, &location);
    }
}
