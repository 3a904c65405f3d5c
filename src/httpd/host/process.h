/* The service in a process of its own, where children keep root's powers and so may have no thread,
 * or run tenants' code and so may know no login from a site's files.
 *
 * httpd's parent starts a keeper, as httpd's user, which starts that process and replaces it if it
 * dies. On a graceful restart the keeper leaves at once, so that the parent does not wait while
 * attempts in flight finish. */
#ifndef MXH_PROCESS_H
#define MXH_PROCESS_H

#include <stdbool.h>

#include <httpd.h>

/* post_config. It starts none where there is nothing to do, or children can do it. */
bool mxh_process_start(server_rec *main_server, apr_pool_t *pconf);

/* child_init: a child only writes to the service, and must not read what others ask of it. */
void mxh_process_close_reading_ends(void);

#endif
