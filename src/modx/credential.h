/* API keys, OAuth tokens and session cookies, as the PHP package finds them in a request. */
#ifndef MXH_CREDENTIAL_H
#define MXH_CREDENTIAL_H

#include <stddef.h>

#include "base/text.h"

#define MXH_MAX_ID_BYTES 32
#define MXH_MAX_SESSION_ID_BYTES 191
#define MXH_MAX_SECRET_BYTES 255

/* In the order in which PHP tries them. */
typedef enum {
    MXH_OAUTH_TOKEN,
    MXH_API_KEY,
    MXH_SESSION,
    MXH_CREDENTIAL_KINDS
} mxh_credential_kind_t;

typedef struct {
    mxh_credential_kind_t kind;
    mxh_span_t id, secret; /* inside the header; a session has no secret but its id */
} mxh_credential_t;

/* An id as PHP compares it. Unused bytes are zero, so names compare as bytes. */
typedef struct {
    unsigned char kind, id_size;
    char id[MXH_MAX_SESSION_ID_BYTES + 1];
} mxh_row_name_t;

/* A key or a token. Either header may be NULL. */
bool mxh_credential_find(mxh_credential_kind_t kind, const char *x_api_key,
                         const char *authorization, mxh_credential_t *credential);

/* `cookies` is the header, or NULL. No cookie has an empty name. */
bool mxh_credential_find_cookie(const char *cookies, mxh_span_t name, mxh_credential_t *credential);

/* False for an id that PHP cannot have issued, by its length or its characters. */
bool mxh_row_name_make(mxh_credential_kind_t kind, mxh_span_t id, mxh_row_name_t *name);

/* The bytes at its start that tell it from any other. */
static inline apr_size_t mxh_row_name_size(const mxh_row_name_t *name)
{
    return offsetof(mxh_row_name_t, id) + name->id_size;
}

#endif
