/* The body limit for chunked and HTTP/2 bodies that state no length.
 *
 * Such a body is read ahead, before any handler starts, and then replayed with a Content-Length. So
 * an oversize one never starts PHP, and PHP-FPM, which needs the length, gets a permitted one
 * whole.
 */
#ifndef MXH_BODY_H
#define MXH_BODY_H

#include "httpd/gate/request.h"

void mxh_body_register(void);

/* Sets the verdict if the body is too large. Returns OK, or the status for a failed read. */
int mxh_body_limit(request_rec *r, mxh_request_t *state, apr_int64_t max_bytes);

/* After an internal redirect, which drops the filter. */
void mxh_body_add_filter(request_rec *r, mxh_request_t *state);

#endif
