/* The two ways into a site's console: its owner's, and the administrator's. */
#ifndef MXH_DOORS_H
#define MXH_DOORS_H

#include <stdbool.h>

#include <httpd.h>

/* Has the service answer the console, and httpd serve {prefix}/console. */
void mxh_console_register(void);

/* For the status page, once its Require has let the request in. DECLINED unless it names a site. */
int mxh_console_serve_administrator(request_rec *r);

#endif
