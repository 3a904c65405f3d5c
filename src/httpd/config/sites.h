/* The server's registry of sites, and what a new configuration does to it. */
#ifndef MXH_SITES_H
#define MXH_SITES_H

#include <httpd.h>

#include "site/registry.h"

extern mxh_registry_t *mxh_sites;

/* In the parent: enters the sites that the server's own files give the service, and brings the
 * others up to date. */
bool mxh_sites_attach(server_rec *main_server, apr_pool_t *scratch);

/* Whether a restart has replaced this process's configuration. */
bool mxh_sites_are_ahead(void);

/* Forgets the sites whose week is up, at most once a minute. */
void mxh_sites_expire(void);

#endif
