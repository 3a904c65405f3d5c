/* The socket in the state directory. httpd's parent makes it and keeps it over restarts, so that a
 * question waits in its queue while the service changes hands. */
#ifndef MXH_CONTROL_SOCKET_H
#define MXH_CONTROL_SOCKET_H

#include <httpd.h>

/* In the parent, after the state directory. A failure is logged. */
void mxh_control_socket_open(server_rec *main_server);

/* For a process that will never host the service, and so must not hear its questions. */
void mxh_control_socket_close(void);

/* It listens, or is -1. */
extern int mxh_control_socket;

#endif
