/* To httpd, every visitor who comes through a proxy on the same machine is local. */
#ifndef MXH_LOCAL_PROXY_H
#define MXH_LOCAL_PROXY_H

#include <httpd.h>

/* Before authorisation: gives such a visitor an address that is nobody's. So "Require local" fails,
 * and any other rule, such as for a password, has its turn. Logs keep the proxy's address. Returns
 * OK, or an error's status. */
int mxh_local_proxy_unmask(request_rec *r);

#endif
