/* Whose credential a request carries. Finding out may cost a look-up and a bcrypt run, which a
 * source gets only while its strikes allow. A credential that is already verified costs neither. */
#ifndef MXH_IDENTITY_H
#define MXH_IDENTITY_H

#include "site/asks.h"
#include "site/lookup.h"

typedef struct {
    const char *x_api_key, *authorization, *cookies; /* headers, or NULL */
    mxh_span_t cookie_name;                          /* empty where logins cannot be read */
    const mxh_address_t *address;

    /* Whether an anonymous request would be refused. It is asked only about a new id. */
    bool (*is_blocked)(const void *baton);
    const void *baton;
} mxh_caller_t;

typedef enum {
    MXH_PROOF_NONE,
    MXH_PROOF_PENDING, /* the id is real, and bcrypt has not yet got to the secret */
    MXH_PROOF_GIVEN
} mxh_proof_t;

/* `identity` means nothing with MXH_PROOF_NONE. */
mxh_proof_t mxh_identity_find(const mxh_lookup_t *lookup, const mxh_caller_t *caller,
                              mxh_identity_t *identity);

/* The service's answer to MXH_ASK_BCRYPT. It may take a second. */
void mxh_identity_run_bcrypt(const mxh_registry_t *registry, const mxh_ask_t *ask);

#endif
