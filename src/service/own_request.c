#include "service/own_request.h"

#include <stdlib.h>

#include <apr_strings.h>

#include "webhook/http/options.h"

#define TIMEOUT_MS 10000

bool mxh_own_request_knock(const mxh_entrance_t *entrance, const char *name, const char *header,
                           apr_pool_t *pool)
{
    char address[MXH_ADDRESS_TEXT_SIZE], error[CURL_ERROR_SIZE];
    CURL *easy = curl_easy_init();
    long status = 0;

    mxh_address_format(&entrance->address, address);

    /* libcurl only reads these lists. */
    struct curl_slist headers = {apr_pstrdup(pool, header), NULL};
    struct curl_slist target = {
        apr_psprintf(pool, strchr(address, ':') ? "::[%s]:" : "::%s:", address), NULL};
    if (!easy) {
        abort();
    }
    mxh_options_set_common(easy, apr_pstrcat(pool, entrance->url, name, NULL), TIMEOUT_MS, error);
    mxh_options_set_head_only(easy);
    /* The peer is this very server, whatever certificate it has for the name. */
    mxh_options_set_trust(easy, false, NULL);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, &target);
    /* A socket can be bound only to an address that is still this machine's. */
    curl_easy_setopt(easy, CURLOPT_INTERFACE, apr_pstrcat(pool, "host!", address, NULL));
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, "OPTIONS");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, &headers);
    curl_easy_perform(easy);
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(easy);
    return status != 0;
}
