/* How often a site's database may be connected to. Hosts limit a database user's connections in an
 * hour, and MODX draws on the same limit.
 *
 * A site that has lost its connection to busier ones is allowed 24 an hour, and 5 to begin with.
 * Beyond that it connects only for rows that are due, or after a request that went on to PHP, which
 * has opened one too. So neither an idle site nor a refused client can use the limit up. */
#ifndef MXH_ALLOWANCE_H
#define MXH_ALLOWANCE_H

#include "site/site.h"

void mxh_allowance_spend(mxh_site_t *site, apr_time_t now);

/* Polls leave what is for the beginning to requests. */
bool mxh_allowance_covers_poll(const mxh_site_t *site, apr_time_t now);
bool mxh_allowance_covers_lookup(const mxh_site_t *site, apr_time_t now);

#endif
