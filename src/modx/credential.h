/* API keys and OAuth tokens, as the PHP package finds them in a request. */
#ifndef MXH_CREDENTIAL_H
#define MXH_CREDENTIAL_H

#include "base/text.h"

#define MXH_MAX_ID_BYTES 32
#define MXH_MAX_SECRET_BYTES 255

/* In the order in which PHP tries them. */
typedef enum {
    MXH_OAUTH_TOKEN,
    MXH_API_KEY,
    MXH_CREDENTIAL_KINDS
} mxh_credential_kind_t;

typedef struct {
    mxh_credential_kind_t kind;
    mxh_span_t id, secret; /* inside the header */
} mxh_credential_t;

/* An id as the tables' collation compares it. Unused bytes are zero, so names compare as bytes. */
typedef struct {
    char id[MXH_MAX_ID_BYTES + 1];
    unsigned char kind;
} mxh_row_name_t;

/* Either header may be NULL. */
bool mxh_credential_find(mxh_credential_kind_t kind, const char *x_api_key,
                         const char *authorization, mxh_credential_t *credential);

/* False for an id that the package cannot have issued: too long, or not printable ASCII. */
bool mxh_row_name_make(mxh_credential_kind_t kind, mxh_span_t id, mxh_row_name_t *name);

#endif
