/* MxHeadlessStateDirectory: what must outlast a stop, and the socket. It stays the property of
 * whoever started httpd, and only its folder of sites is the service's. */
#ifndef MXH_STATE_DIRECTORY_H
#define MXH_STATE_DIRECTORY_H

#include <httpd.h>

/* In the parent. A directory that cannot be used is logged. */
void mxh_state_directory_prepare(server_rec *main_server, apr_pool_t *pconf);

/* These are NULL where it cannot be used. The first holds the client library's option file. */
extern const char *mxh_state_directory, *mxh_state_sites_directory;

#endif
