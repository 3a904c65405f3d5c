/* A request of the module's own to a site, on the server that it runs in. */
#ifndef MXH_OWN_REQUEST_H
#define MXH_OWN_REQUEST_H

#include "site/profile.h"

/* Sends OPTIONS for `name` in the site's directory, with one more header. It blocks, and connects
 * to no address but this machine's own. Returns whether anything answered. */
bool mxh_own_request_knock(const mxh_entrance_t *entrance, const char *name, const char *header,
                           apr_pool_t *pool);

#endif
