/* apr_memcache waits on its socket without limit. One thread of the process ends a call that has
 * run out of patience, by shutting that socket down. It wakes once a slice, not once a call. */
#ifndef MXH_WATCHDOG_H
#define MXH_WATCHDOG_H

#include <apr_ring.h>

#include "limits/memcached/patience.h"

/* The watchdog's own, from mxh_watch_begin to mxh_watch_end. */
typedef struct mxh_watch_t {
    APR_RING_ENTRY(mxh_watch_t) link;
    int socket; /* it must stay open meanwhile */
    mxh_patience_t *patience;
    bool has_struck;
} mxh_watch_t;

/* False where the thread cannot be started. */
bool mxh_watch_begin(mxh_watch_t *watch);
void mxh_watch_end(mxh_watch_t *watch);

#endif
