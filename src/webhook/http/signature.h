/* X-MxHeadless-Signature: "t=<unix>,v1=<hex>", the HMAC-SHA256 of "<unix>.<body>". */
#ifndef MXH_SIGNATURE_H
#define MXH_SIGNATURE_H

#include "base/text.h"

#define MXH_SIGNATURE_SIZE 96

void mxh_signature_make(mxh_span_t secret, apr_int64_t time, mxh_span_t body,
                        char header[MXH_SIGNATURE_SIZE]);

/* Whether `header` signs `body`, at a time within five minutes of `now`. */
bool mxh_signature_check(mxh_span_t secret, const char *header, mxh_span_t body, apr_int64_t now);

#endif
