/* What every request that we make with libcurl has in common. */
#ifndef MXH_OPTIONS_H
#define MXH_OPTIONS_H

#include <stdbool.h>

#include <curl/curl.h>

/* HTTP/1.1 to the URL itself, with no proxy, no signal and no redirect. A timeout of 0 is none.
 * `error` has CURL_ERROR_SIZE bytes, and must outlast the request. */
void mxh_options_set_common(CURL *easy, const char *url, long timeout_ms, char *error);

/* For a request in our own name, of whose answer only the head matters. */
void mxh_options_set_head_only(CURL *easy);

/* `ca_file` replaces the system's authorities, unless it is NULL. */
void mxh_options_set_trust(CURL *easy, bool verifies, const char *ca_file);

#endif
