/* A child's helpers for the stores outside httpd: databases and memcached. */
#ifndef MXH_STORES_H
#define MXH_STORES_H

#include "limits/memcached/cluster.h"
#include "site/lookup.h"

extern mxh_lookups_t mxh_lookups;

/* Every memcached server of the configuration, as mxh_memcached_t *. */
extern apr_array_header_t *mxh_servers;

/* It connects to nothing and starts no thread: the first request that needs one does. */
void mxh_stores_init(void);

/* For a value of MXH_MEMCACHED. */
const mxh_cluster_t *mxh_stores_cluster(const mxh_blob_t *servers);

#endif
