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

/* The client's, if PHP would echo it; else a new one. */
void mxh_response_set_request_id(request_rec *r, const char *given);

#endif
