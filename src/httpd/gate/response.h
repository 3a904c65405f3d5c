/* Refusals, and the rate headers on every counted response. */
#ifndef MXH_RESPONSE_H
#define MXH_RESPONSE_H

#include "httpd/gate/request.h"

void mxh_response_register(void);

/* insert_filter and insert_error_filter. */
void mxh_response_add_filter(request_rec *r);

/* Lets a browser at an allowed origin read the refusal that follows. */
void mxh_response_allow_origin(request_rec *r, const char *origin, const mxh_settings_t *settings);

/* Writes the whole response, where a returned status would hand it to ErrorDocument. Returns DONE.
 */
int mxh_response_refuse(request_rec *r, const char *request_id, const mxh_request_t *state,
                        const mxh_route_t *route, const mxh_fault_t *fault);

#endif
