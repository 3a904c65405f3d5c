/* Shares a few connections to one server among a process's threads. One call for a key is under
 * way at a time. Those that come meanwhile go next as one, with the sum of their steps, and its
 * result gives each its own count. */
#ifndef MXH_BATCHER_H
#define MXH_BATCHER_H

#include "limits/memcached/connection.h"

typedef struct mxh_batcher_t mxh_batcher_t;

/* `name` is one item of MXH_MEMCACHED. The result lasts as long as the process. */
mxh_batcher_t *mxh_batcher_create(const char *name);

/* `call` is changed only if it is answered. */
mxh_memcached_outcome_t mxh_batcher_ask(mxh_batcher_t *batcher, apr_interval_time_t timeout,
                                        mxh_memcached_call_t *call);

#endif
