/* Enters each API request in its site's history, and among the busiest senders. */
#ifndef MXH_TRAFFIC_H
#define MXH_TRAFFIC_H

#include "httpd/gate/request.h"
#include "site/busiest.h"

extern mxh_busiest_t *mxh_busiest;

/* In the parent, after the sites. */
bool mxh_traffic_attach(server_rec *main_server);

/* Once the verdict is final. `identity` is NULL unless a credential was proven. */
void mxh_traffic_count(const request_rec *r, const mxh_request_t *state,
                       const mxh_address_t *client, const mxh_identity_t *identity);

/* For a request that the cache has answered, besides. */
void mxh_traffic_count_cached(const request_rec *r, mxh_site_t *site);

#endif
