/* The sites that httpd sends for: those that are On and have a database. */
#ifndef MXH_SOURCES_H
#define MXH_SOURCES_H

#include <httpd.h>

/* Those of the server's own files, as mxh_source_t. */
apr_array_header_t *mxh_sources_configured(const server_rec *main_server, apr_pool_t *pool);

/* The tenants, and of the configured those that no .htaccess has overridden. */
apr_array_header_t *mxh_sources_current(const server_rec *main_server,
                                        const apr_array_header_t *configured, apr_pool_t *pool);

#endif
