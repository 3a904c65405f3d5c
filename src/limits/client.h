/* Who a request comes from, behind any trusted proxies. */
#ifndef MXH_CLIENT_H
#define MXH_CLIENT_H

#include "base/address.h"

/* Steps left through X-Forwarded-For for as long as `client` is a trusted proxy. An item that is no
 * address ends the walk, since only a trusted proxy's own word counts. */
void mxh_client_unwrap(mxh_address_t *client, const char *forwarded_for, mxh_networks_t trusted);

/* Reduces an address to what names its bucket. */
void mxh_client_group(mxh_address_t *client, unsigned ipv6_bits);

#endif
