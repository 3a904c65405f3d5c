#ifndef MXH_DECISION_H
#define MXH_DECISION_H

#include "httpd/cache/consultation.h"
#include "httpd/gate/request.h"
#include "httpd/gate/site_match.h"
#include "limits/counter.h"
#include "site/lookup.h"

/* All that a request's verdict goes by. It lives in the request's pool. */
typedef struct mxh_decision_t {
    request_rec *r; /* the pass on which it was examined */
    const mxh_config_t *config;
    mxh_request_t *state;
    mxh_site_match_t match;
    mxh_headers_t headers;
    mxh_lookup_t lookup;
    mxh_settings_t settings;
    bool knows_modx;
    const mxh_blob_t *prefix;
    mxh_route_t route;
    bool has_fault; /* in its query, for which it is refused once it has been counted */
    mxh_fault_t fault;

    /* Where the directory walk stopped; NULL unless it was examined straight after that. */
    const char *stem;
    bool stem_is_directory;

    bool is_to_count, via_proxy;
    mxh_address_t client;
    const char *bucket_name;
    mxh_identity_t identity;
    bool is_verified; /* that identity is proven, and not merely waiting for bcrypt */
    mxh_bucket_t bucket;

    apr_uint64_t ticket;              /* of its place among the requests in flight, or 0 */
    mxh_consultation_t *consultation; /* or NULL */
    bool may_change_content;          /* it has gone on to PHP */
} mxh_decision_t;

static inline mxh_holder_t mxh_decision_holder(const mxh_decision_t *decision)
{
    const mxh_site_t *site = decision->match.site;

    return site ? mxh_site_holder(site) : (mxh_holder_t){0, APR_UINT32_MAX};
}

#endif
