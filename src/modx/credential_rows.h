/* What the tables say of API keys, OAuth tokens and sessions. */
#ifndef MXH_CREDENTIAL_ROWS_H
#define MXH_CREDENTIAL_ROWS_H

#include "db/session.h"
#include "modx/credential.h"

#define MXH_IDENTITY_SIZE 48
#define MXH_BCRYPT_SIZE 60

typedef struct {
    apr_uint64_t digest;            /* of `bucket` */
    apr_uint32_t max, window;       /* 0 inherits the site's */
    char name[MXH_IDENTITY_SIZE];   /* for logs */
    char bucket[MXH_IDENTITY_SIZE]; /* one for all tokens of a client and user */
} mxh_identity_t;

typedef struct {
    bool exists, revoked;
    bool is_logged_in; /* a session, which then has an identity */
    apr_uint32_t expires_on;
    char hash[MXH_BCRYPT_SIZE + 1]; /* empty if it is not one that can be checked */
    mxh_identity_t identity;
} mxh_credential_row_t;

/* Reads the named rows, with one query for each kind. A row is left NULL where its query failed.
 * A session is logged in if it is so to `context`. */
bool mxh_credential_rows_read(mxh_db_t *db, const mxh_row_name_t *names, int count,
                              mxh_span_t context, const mxh_credential_row_t **rows,
                              apr_pool_t *pool);

#endif
