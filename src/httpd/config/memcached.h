/* The memcached servers that the configuration names. */
#ifndef MXH_MEMCACHED_H
#define MXH_MEMCACHED_H

#include "httpd/config/config.h"
#include "limits/memcached/cluster.h"

/* All of them, as mxh_memcached_t *. */
extern apr_array_header_t *mxh_memcached_servers;

/* NULL unless children may start no thread, and a server is named. */
extern mxh_relay_t *mxh_memcached_relay;

/* In the parent. */
bool mxh_memcached_attach(server_rec *main_server);

/* In each other process. It connects to nothing and starts no thread. */
void mxh_memcached_init(void);

/* For a value of MXH_MEMCACHED. */
const mxh_cluster_t *mxh_memcached_cluster(const mxh_blob_t *servers);

#endif
