/* Where a site can be reached on this very server. */
#ifndef MXH_ENTRANCES_H
#define MXH_ENTRANCES_H

#include <httpd.h>

#include "site/profile.h"

/* These leave `entrance` alone where they cannot describe it. */
void mxh_entrance_of_request(request_rec *r, const char *directory, mxh_entrance_t *entrance);

/* Its scheme is a guess: only a connection shows whether a host speaks TLS. */
void mxh_entrance_of_host(const server_rec *s, const char *root, const char *directory,
                          mxh_entrance_t *entrance, apr_pool_t *pool);

bool mxh_server_listens_on(const mxh_address_t *address, int port);

#endif
