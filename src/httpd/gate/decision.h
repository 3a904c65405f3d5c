#ifndef MXH_DECISION_H
#define MXH_DECISION_H

#include "httpd/console/figures.h"

#include <http_core.h>

#include "limits/counter.h"
#include "site/lookup.h"

/* The work on one request, for as long as it is being decided. */
typedef struct {
    request_rec *r;
    const mxh_config_t *config;
    mxh_request_t *state;
    mxh_site_figures_t *figures;
    mxh_headers_t headers;
    mxh_lookup_t lookup;
    mxh_settings_t settings;
    bool checks_query;
    const mxh_blob_t *prefix;
    mxh_route_t route;
    mxh_fault_t fault;

    bool via_proxy;
    mxh_address_t client;
    const char *bucket_name;
    mxh_identity_t identity;
    mxh_bucket_t bucket;
} mxh_decision_t;

static inline const char *mxh_decision_site_name(const mxh_decision_t *decision)
{
    return mxh_site_name(&decision->config->layers, ap_document_root(decision->r),
                         mxh_blob_text(decision->prefix), decision->r->pool);
}

#endif
