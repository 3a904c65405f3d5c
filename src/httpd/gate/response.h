/* Refusals, and the rate headers on every counted response. */
#ifndef MXH_RESPONSE_H
#define MXH_RESPONSE_H

#include "httpd/gate/request.h"

/* Lets a browser at an allowed origin read the refusal that follows. */
void mxh_response_allow_origin(request_rec *r, const char *origin, const mxh_settings_t *settings);

/* Sets the status and the headers of a refusal, and returns the rest for the caller to pass on. */
apr_bucket_brigade *mxh_response_refusal(request_rec *r, const char *request_id,
                                         const mxh_request_t *state, const mxh_route_t *route,
                                         const mxh_fault_t *fault);

/* Once all others have set theirs. */
void mxh_response_complete_headers(request_rec *r, const mxh_request_t *state);

/* Whether a header belongs to one response, and may not be repeated on another. */
bool mxh_response_owns_header(const char *name);

#endif
