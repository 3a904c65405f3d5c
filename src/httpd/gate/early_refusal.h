/* Refuses a blocked client before httpd walks the directory and compiles .htaccess.
 *
 * When the ordinary path refuses a plain anonymous request, all that its verdict depended on is
 * remembered for a second: the host, the peer, X-Forwarded-For if the peer is trusted, the prefix,
 * and the part of the file name that decided which configuration applies. So are the headers that
 * the configuration added to the refusal.
 */
#ifndef MXH_EARLY_REFUSAL_H
#define MXH_EARLY_REFUSAL_H

#include "httpd/gate/decision.h"

/* In the parent. */
bool mxh_early_attach(server_rec *main_server);

/* `r` is the pass that is being refused, with its headers complete. */
void mxh_early_remember(request_rec *r, const mxh_decision_t *decision);

/* `client` is grouped as its bucket has it. */
void mxh_early_forget(const mxh_site_t *site, const mxh_address_t *client);

/* map_to_storage: by now redirects, aliases and mod_cache have had their turn. */
int mxh_early_refuse(request_rec *r);

#endif
