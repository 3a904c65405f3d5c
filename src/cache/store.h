/* Stored answers, in a fixed amount of memory that processes share. Its pages are touched only as
 * they are needed. httpd's socache would not do: it evicts by age alone, takes no large entry, and
 * is left torn by a process that is killed.
 *
 * A full store takes from the account that holds most, and in that from the site that holds most. A
 * site gives up first what was never asked for again, so one-off answers displace only each other.
 */
#ifndef MXH_STORE_H
#define MXH_STORE_H

#include <apr_pools.h>
#include <apr_time.h>

#include "base/table.h"
#include "base/text.h"

typedef struct mxh_store_t mxh_store_t;

typedef struct {
    apr_uint64_t key; /* a digest, into which the era has gone */
    apr_uint64_t era; /* it only rises, and a site's entries of an earlier one are dropped */
    mxh_holder_t holder;
    apr_time_t expires_at;
} mxh_store_label_t;

/* The memory for a store that takes up to `bytes` for entries, of sites numbered below `sites`. */
apr_size_t mxh_store_size(apr_size_t bytes, int sites);

/* `memory` is zeroed, and of mxh_store_size. */
mxh_store_t *mxh_store_init(void *memory, apr_size_t bytes, int sites);

/* Stores the parts as one entry. False where it would take over half of the store. */
bool mxh_store_put(mxh_store_t *store, const mxh_store_label_t *label, const mxh_span_t *parts,
                   int count, apr_time_t now);

/* A copy of the whole entry, in `pool`; or no data. */
mxh_span_t mxh_store_get(mxh_store_t *store, apr_uint64_t key, apr_time_t now, apr_pool_t *pool);

/* In bytes. */
apr_size_t mxh_store_used(const mxh_store_t *store);
apr_size_t mxh_store_capacity(const mxh_store_t *store);

#endif
