/* Finds out, from outside, whether the module stands in front of a site's API. */
#ifndef MXH_PROBE_H
#define MXH_PROBE_H

#include <apr_pools.h>

#include "webhook/http/policy.h"

typedef struct {
    const char *error;    /* why there was no answer, or NULL */
    long status;          /* of {prefix}/v1/health */
    const char *redirect; /* or NULL */
    const char *limit;    /* X-RateLimit-Limit, or "" */
    bool has_module;
} mxh_probe_t;

/* `site` with https as its scheme unless it has one. NULL where that is no http or https URL. */
char *mxh_probe_complete(const char *site, apr_pool_t *pool);

/* Requests a page, and follows a few redirects. */
void mxh_probe_visit(const char *url, const mxh_policy_t *policy, apr_pool_t *pool);

/* The URL of {prefix}/v1 on the host of `site`, or NULL. A path counts only if it ends in /v1. */
const char *mxh_probe_locate(const char *site, const char *prefix, apr_pool_t *pool);

/* Makes up to three GET requests, of which one is counted. The user named this host, so of the
 * policy only the authorities and the timeout apply. */
mxh_probe_t mxh_probe_run(const char *api, const mxh_policy_t *policy, apr_pool_t *pool);

#endif
