/* The console's proofs: of who asks the service, of where a form comes from, and of its cookies. */
#ifndef MXH_SEALS_H
#define MXH_SEALS_H

#include <httpd.h>

#include "control/wire.h"

/* HMAC-SHA-256 of the text, in hex. */
const char *mxh_seal(const char *key, const char *text, apr_pool_t *pool);

/* One that only this httpd can make, with a key that never leaves the module's memory. */
const char *mxh_seal_of_module(const char *text, apr_pool_t *pool);

/* In constant time. `given` may be NULL. */
bool mxh_seal_matches(const char *given, const char *expected);

/* The console's own cookies go back to this page alone. `seconds` is 0 to remove one. */
void mxh_seal_set_cookie(request_rec *r, const char *name, const char *value, int seconds);
const char *mxh_seal_cookie(request_rec *r, const char *name);

/* What an action has to say crosses the redirect in a cookie, so that any host can show it. Taking
 * it removes it. What is taken is the request's, or NULL. */
void mxh_seal_leave_notice(request_rec *r, const char *key, const json_t *notice);
json_t *mxh_seal_take_notice(request_rec *r, const char *key);

#endif
