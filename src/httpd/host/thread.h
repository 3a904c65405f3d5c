/* The delivery thread's life. Every child has one, waiting for a lock in shared memory; the one
 * that holds it is the sender, and the kernel passes it on when that child dies. */
#ifndef MXH_THREAD_H
#define MXH_THREAD_H

#include <stdbool.h>

#include <httpd.h>

#include "base/clock.h"

/* Whether this configuration has anything to send, and can send it safely. */
extern bool mxh_thread_is_wanted;

/* Under mpm-itk, whose process for a connection exits without running any cleanup. */
extern bool mxh_forks_per_connection;

/* How long a process that is about to exit waits for its look-ups. */
#define MXH_HELPERS_PATIENCE MXH_MSEC(250)

/* In the parent. */
void mxh_thread_configure(server_rec *main_server);

void mxh_thread_start_in_child(apr_pool_t *pchild, server_rec *main_server);

/* Lets the thread begin to finish. It takes no lock, and may come more than once. */
void mxh_thread_stop(apr_pool_t *pchild, int graceful);

/* From any child: this database, or for 0 the list of tenants, may have changed. */
void mxh_thread_wake(apr_uint64_t database);

#endif
