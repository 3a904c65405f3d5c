#ifndef MXH_DECISION_H
#define MXH_DECISION_H

#include "httpd/gate/request.h"
#include "httpd/gate/site_match.h"
#include "limits/counter.h"
#include "site/lookup.h"

/* The work on one request, for as long as it is being decided. */
typedef struct {
    request_rec *r;
    const mxh_config_t *config;
    mxh_request_t *state;
    mxh_site_match_t match;
    mxh_headers_t headers;
    mxh_lookup_t lookup;
    mxh_settings_t settings;
    bool checks_query;
    const mxh_blob_t *prefix;
    mxh_route_t route;
    mxh_fault_t fault;

    bool via_proxy;
    mxh_address_t client;
    const char *quota_name, *bucket_name;
    mxh_identity_t identity;
    mxh_bucket_t bucket;
} mxh_decision_t;

#endif
