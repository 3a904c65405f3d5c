#include "webhook/http/options.h"

void mxh_options_set_common(CURL *easy, const char *url, long timeout_ms, char *error)
{
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, error);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* whatever the environment says */
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* or a timeout waits for a slow resolver */
#endif
}

void mxh_options_set_trust(CURL *easy, bool verifies, const char *ca_file)
{
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, (long)verifies);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 2L * verifies);
    if (ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* With a directory as well, libcurl parses the whole bundle again for each connection. */
    else if (curl_version_info(CURLVERSION_NOW)->cainfo) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
#endif
}

/* Ends the transfer, since the head says all. But libcurl tells where a redirect leads only once
 * it has had the whole of it. */
static size_t refuse_body(const char *bytes, size_t one, size_t size, void *easy)
{
    long status = 0;

    (void)bytes;
    (void)one;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 3 ? size : 0;
}

void mxh_options_set_head_only(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "mxheadless/" VERSION);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, refuse_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, easy);
}
