/* A URL as somebody types or pastes it. */
#ifndef MXH_TYPED_URL_H
#define MXH_TYPED_URL_H

#include <apr_pools.h>

/* Without the blanks, invisible marks, quotes or angle brackets around it. */
const char *mxh_typed_url_unwrap(const char *typed, apr_pool_t *pool);

/* Gives the URL that a browser would request. Returns NULL, or why there is none. */
const char *mxh_typed_url_normalize(const char *typed, const char **url, apr_pool_t *pool);

#endif
