/* Sites that .htaccess configures. The sender cannot see those files, so requests pass on what they
 * find there, through shared memory. An entry lasts until its file changes. */
#ifndef MXH_TENANTS_H
#define MXH_TENANTS_H

#include "httpd/config/config.h"

typedef struct {
    mxh_layers_t layers; /* the tenant's, over today's of the administrator */
    const char *name;
    bool speaks_for_site; /* its file covers the whole document root */
} mxh_tenant_t;

extern const apr_size_t mxh_tenant_record_size;

/* For a request whose configuration has a .htaccess. */
void mxh_tenants_note(request_rec *r, const mxh_config_t *config);

/* Forgets the tenants whose files have changed. Their next request brings them back. */
void mxh_tenants_check_files(apr_pool_t *pool);

/* Every tenant, as mxh_tenant_t. */
apr_array_header_t *mxh_tenants_list(const server_rec *main_server, apr_pool_t *pool);

#endif
