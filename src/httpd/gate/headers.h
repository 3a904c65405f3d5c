/* The request headers that the module reads. */
#ifndef MXH_HEADERS_H
#define MXH_HEADERS_H

#include <httpd.h>

#define MXH_UNKNOWN_LENGTH (-1)

/* Each is NULL where the request has none. */
typedef struct {
    const char *authorization, *api_key, *cookie, *forwarded_for, *context, *origin, *request_id;
    apr_off_t body_length; /* 0 without a body */
} mxh_headers_t;

void mxh_headers_read(const request_rec *r, mxh_headers_t *headers);

#endif
