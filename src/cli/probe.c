#include "cli/probe.h"

#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_strings.h>

#include "base/util.h"
#include "webhook/http/options.h"

#define REQUEST_ID "mxheadless-doctor"
#define ENORMOUS_BODY "Content-Length: 4000000000000"

/* Over the default limit, yet short enough for httpd to look it up as a file. */
#define LONG_PATH_BYTES 3000

/* A server without the module may wait for the body that never comes. */
#define BODY_PATIENCE_MS 3000

#define MAX_REDIRECTS 3

typedef struct {
    apr_pool_t *pool;
    mxh_probe_t seen;
    const char *request_id, *cache_control;
} exchange_t;

char *mxh_probe_complete(const char *site, apr_pool_t *pool)
{
    char *text = apr_pstrcat(pool, strstr(site, "://") ? "" : "https://", site, NULL);
    mxh_url_t url;

    return mxh_url_parse(mxh_span(text), &url) ? NULL : text;
}

const char *mxh_probe_locate(const char *site, const char *prefix, apr_pool_t *pool)
{
    char *text = mxh_probe_complete(site, pool);

    if (!text) {
        return NULL;
    }
    char *path = strstr(text, "://") + strlen("://");
    path += strcspn(path, "/?#");

    apr_size_t size = mxh_span_chop((mxh_span_t){path, strcspn(path, "?#")}, '/').size;
    bool names_api = size >= 3 && memcmp(path + size - 3, "/v1", 3) == 0;
    path[names_api ? size : 0] = '\0';
    return names_api ? text : apr_pstrcat(pool, text, prefix, "/v1", NULL);
}

static void take_header(mxh_span_t line, const char *name, const char **value, apr_pool_t *pool)
{
    if (line.size > strlen(name) && apr_cstr_casecmpn(line.data, name, strlen(name)) == 0) {
        mxh_span_t rest = mxh_span_trim(mxh_span_after(line, strlen(name)));

        *value = apr_pstrmemdup(pool, rest.data, rest.size);
    }
}

static size_t read_header(const char *bytes, size_t one, size_t size, void *data)
{
    exchange_t *exchange = data;
    mxh_span_t line = {bytes, size};

    (void)one;
    take_header(line, "X-Request-ID:", &exchange->request_id, exchange->pool);
    take_header(line, "Cache-Control:", &exchange->cache_control, exchange->pool);
    take_header(line, "X-RateLimit-Limit:", &exchange->seen.limit, exchange->pool);
    return size;
}

static exchange_t ask(const char *url, const char *header, const mxh_policy_t *policy,
                      apr_pool_t *pool)
{
    exchange_t exchange = {pool, {.limit = ""}, "", ""};
    struct curl_slist *headers = curl_slist_append(NULL, "X-Request-ID: " REQUEST_ID);
    char error[CURL_ERROR_SIZE] = "";
    const char *redirect = NULL;
    CURL *easy = curl_easy_init();

    if (!easy || !headers || (header && !curl_slist_append(headers, header))) {
        abort();
    }
    mxh_options_set_common(easy, url, (long)policy->timeout_ms, error);
    mxh_options_set_trust(easy, true, policy->ca_file);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &exchange);
    mxh_options_set_head_only(easy);
    CURLcode code = curl_easy_perform(easy);

    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &exchange.seen.status);
    if (!exchange.seen.status) {
        exchange.seen.error = apr_pstrdup(pool, *error ? error : curl_easy_strerror(code));
    }
    curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, &redirect);
    exchange.seen.redirect = apr_pstrdup(pool, redirect);
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    return exchange;
}

void mxh_probe_visit(const char *url, const mxh_policy_t *policy, apr_pool_t *pool)
{
    for (int i = 0; i <= MAX_REDIRECTS && url && mxh_probe_complete(url, pool); i++) {
        url = ask(url, "Cache-Control: no-cache", policy, pool).seen.redirect;
    }
}

/* PHP's refusals have no request id, and its session writes more into Cache-Control. */
static bool is_refused_by_module(exchange_t exchange, long status)
{
    return exchange.seen.status == status && strcmp(exchange.request_id, REQUEST_ID) == 0
           && strcmp(exchange.cache_control, "no-store") == 0;
}

/* In short segments, since httpd itself refuses a name that is too long for a file. */
static const char *make_long_url(const char *api, apr_pool_t *pool)
{
    char path[LONG_PATH_BYTES + 1] = "";

    for (int i = 0; i < LONG_PATH_BYTES; i++) {
        path[i] = i % 100 ? 'x' : '/';
    }
    return apr_pstrcat(pool, api, path, NULL);
}

mxh_probe_t mxh_probe_run(const char *api, const mxh_policy_t *policy, apr_pool_t *pool)
{
    const char *health = apr_pstrcat(pool, api, "/health", NULL);
    mxh_probe_t probe = ask(health, NULL, policy, pool).seen;
    mxh_policy_t hasty = *policy;

    /* A proxy in front may refuse the body by itself, and a site may allow the longest path. */
    hasty.timeout_ms = MXH_MIN(policy->timeout_ms, BODY_PATIENCE_MS);
    probe.has_module =
        !probe.error
        && (is_refused_by_module(ask(make_long_url(api, pool), NULL, policy, pool), 414)
            || is_refused_by_module(ask(health, ENORMOUS_BODY, &hasty, pool), 413));
    return probe;
}
