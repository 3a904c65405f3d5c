/* Hosting the service in httpd. Any number of processes may stand by; the one that holds a lock in
 * shared memory runs it, and the kernel passes the lock on when that one dies. */
#ifndef MXH_DUTY_H
#define MXH_DUTY_H

#include <stdbool.h>

#include <httpd.h>

/* In the parent. */
bool mxh_duty_attach(server_rec *main_server, apr_pool_t *pconf);

/* Whether there is a database to serve, or a socket to answer on. */
bool mxh_duty_is_needed(void);

/* In a process that is to stand by, before it has threads. It logs a failure. */
bool mxh_duty_prepare(void);

/* Waits for its turn, and runs the service until that is stopped or httpd restarts. `host` is what
 * the log calls this process. */
void mxh_duty_perform(const char *host);

/* Whether this process is running the service. Safe in a signal handler. */
bool mxh_duty_is_on(void);

#endif
