#include "cli/probe.h"

#include <stdlib.h>

#include <apr_cstr.h>
#include <apr_strings.h>

#include "cli/config_file.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "webhook/http/options.h"

#define MAX_REDIRECTS 3

typedef struct {
    apr_pool_t *pool;
    mxh_probe_t seen;
} exchange_t;

char *mxh_probe_complete(const char *site, apr_pool_t *pool)
{
    char *text = apr_pstrcat(pool, strstr(site, "://") ? "" : "https://", site, NULL);
    mxh_url_t url;

    return mxh_url_parse(mxh_span(text), &url) ? NULL : text;
}

bool mxh_probe_check_url_flag(mxh_cli_t *cli)
{
    return !cli->flags[MXH_FLAG_URL]
           || mxh_probe_complete(mxh_flag_text(cli, MXH_FLAG_URL), cli->pool)
           || mxh_cli_misuse(cli, "--url takes the site's address, such as https://example.com");
}

/* The URL of {prefix}/v1 on the host of `site`, or NULL. A path counts only if it ends in /v1. */
static const char *locate_api(const char *site, const char *prefix, apr_pool_t *pool)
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
    take_header(line, MXH_PROBE_HEADER ":", &exchange->seen.words, exchange->pool);
    take_header(line, "X-RateLimit-Limit:", &exchange->seen.limit, exchange->pool);
    take_header(line, "Cache-Control:", &exchange->seen.cache_control, exchange->pool);
    take_header(line, "Server:", &exchange->seen.server, exchange->pool);
    take_header(line, "Via:", &exchange->seen.via, exchange->pool);
    return size;
}

static const char *copy_info(CURL *easy, CURLINFO what, apr_pool_t *pool)
{
    const char *text = NULL;

    curl_easy_getinfo(easy, what, &text);
    return apr_pstrdup(pool, text);
}

static mxh_probe_t ask(const char *url, const char *header, const mxh_policy_t *policy,
                       apr_pool_t *pool)
{
    exchange_t exchange = {
        pool, {.words = "", .limit = "", .cache_control = "", .server = "", .via = ""}};
    struct curl_slist *headers = curl_slist_append(NULL, header);
    char error[CURL_ERROR_SIZE] = "";
    CURL *easy = curl_easy_init();

    if (!easy || !headers) {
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
    else {
        exchange.seen.redirect = copy_info(easy, CURLINFO_REDIRECT_URL, pool);
        exchange.seen.address = copy_info(easy, CURLINFO_PRIMARY_IP, pool);
        /* A machine calls itself from the address that it calls, or from loopback's first. */
        const char *own = copy_info(easy, CURLINFO_LOCAL_IP, pool);
        exchange.seen.is_this_machine =
            strcmp(own, exchange.seen.address) == 0 || strcmp(own, "127.0.0.1") == 0;
    }
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    return exchange.seen;
}

void mxh_probe_visit(const char *url, const mxh_policy_t *policy, apr_pool_t *pool)
{
    for (int i = 0; i <= MAX_REDIRECTS && url && mxh_probe_complete(url, pool); i++) {
        url = ask(url, "Cache-Control: no-cache", policy, pool).redirect;
    }
}

mxh_probe_t mxh_probe_run(const char *api, const mxh_policy_t *policy, apr_pool_t *pool)
{
    /* The query is new each time, since the package lets a proxy keep this answer. */
    const char *url = apr_psprintf(pool, "%s/health?probe=%" APR_TIME_T_FMT, api, apr_time_now());
    mxh_probe_t probe = ask(url, MXH_PROBE_HEADER ": 1", policy, pool);

    probe.api = api;
    return probe;
}

mxh_probe_t mxh_probe_site(const mxh_cli_t *cli, const mxh_view_t *view, const mxh_policy_t *policy)
{
    const char *prefix = mxh_text(&view->effective, MXH_PREFIX).data;
    const char *host =
        cli->config ? mxh_php_value(cli->config->files.values, "MODX_HTTP_HOST") : "";
    /* The installer wrote the host down, but not the scheme. */
    const char *const guesses[] = {host, apr_pstrcat(cli->pool, "http://", host, NULL)};
    mxh_probe_t probe = {0};

    if (cli->flags[MXH_FLAG_URL]) {
        const char *api = locate_api(mxh_flag_text(cli, MXH_FLAG_URL), prefix, cli->pool);

        return mxh_probe_run(api, policy, cli->pool);
    }
    for (apr_size_t i = 0; *host && i < MXH_COUNT(guesses) && !probe.status; i++) {
        const char *api = locate_api(guesses[i], prefix, cli->pool);

        probe = api ? mxh_probe_run(api, policy, cli->pool) : probe;
    }
    return probe;
}

mxh_probe_fault_t mxh_probe_judge(const mxh_probe_t *probe, apr_pool_t *pool)
{
    if (!probe->api) {
        return (mxh_probe_fault_t){"The site's address is not known", "Give it with --url."};
    }
    if (probe->error) {
        return (mxh_probe_fault_t){
            apr_psprintf(pool, "No answer from %s: %s", probe->api, probe->error),
            "Check that httpd runs, and give --url the site's address."};
    }
    if (probe->redirect) {
        return (mxh_probe_fault_t){
            apr_psprintf(pool, "%s/health redirects to %s", probe->api, probe->redirect),
            "Give --url the address that the site really has."};
    }
    if (probe->status == 429) {
        return (mxh_probe_fault_t){apr_psprintf(pool, "%s/health gives HTTP 429", probe->api),
                                   "Try again when this address has requests left."};
    }
    if (mxh_probe_says(probe, MXH_PROBE_SHADOW)) {
        return (mxh_probe_fault_t){
            apr_psprintf(pool, "The module is in Shadow at %s, and refuses nothing", probe->api),
            "Give the site \"MxHeadless On\", and reload httpd."};
    }
    if (!mxh_probe_says(probe, MXH_PROBE_ON)) {
        return (mxh_probe_fault_t){
            apr_psprintf(pool,
                         "The module is not answering at %s (its health check gives HTTP %ld)",
                         probe->api, probe->status),
            "Load the module, give the site \"MxHeadless On\", check its prefix and --url, and "
            "reload httpd. \"mxheadless init\" prints the lines."};
    }
    return (mxh_probe_fault_t){0};
}
