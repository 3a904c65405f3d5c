/* What a request asks of the service. The answer appears in shared memory. */
#ifndef MXH_ASKS_H
#define MXH_ASKS_H

#include "modx/credential.h"
#include "site/strikes.h"

typedef struct {
    enum {
        MXH_ASK_RESCAN, /* a site's profile has changed */
        MXH_ASK_WAKE,   /* the database may have a new row, or changed content */
        MXH_ASK_VOUCH,  /* for the database's stored answers */
        MXH_ASK_SETTINGS,
        MXH_ASK_ROW,
        MXH_ASK_BCRYPT
    } kind;
    int site; /* its index */
    apr_uint64_t database;
    mxh_row_name_t name;
    mxh_source_t source; /* of the secret */
    char secret[MXH_MAX_SECRET_BYTES + 1];
} mxh_ask_t;

#endif
