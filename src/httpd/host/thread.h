/* The service on a thread of a child. Every child has one that stands by. */
#ifndef MXH_THREAD_H
#define MXH_THREAD_H

#include <apr_pools.h>

/* child_init. It starts none where there is nothing to do, or the service has a process. */
void mxh_thread_start_in_child(apr_pool_t *pchild);

/* Lets the service begin to finish. It takes no lock, and may come more than once. */
void mxh_thread_stop(apr_pool_t *pchild, int graceful);

#endif
