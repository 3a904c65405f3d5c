/* The module's own requests to a site. They block, and connect only to where this server listens.
 */
#ifndef MXH_OWN_REQUEST_H
#define MXH_OWN_REQUEST_H

#include "service/publisher.h"

/* Sends OPTIONS for `name` in the site's directory, with one more header. Returns whether it is
 * no use to try again: something answered, or the server no longer listens there. */
bool mxh_own_request_knock(const mxh_entrance_t *entrance, const char *name, const char *header,
                           apr_pool_t *pool);

/* It follows a few redirects within the site. */
mxh_request_page_fn mxh_own_request_page;

#endif
