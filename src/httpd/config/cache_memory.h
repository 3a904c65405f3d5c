/* The cache's part of the shared memory. */
#ifndef MXH_CACHE_MEMORY_H
#define MXH_CACHE_MEMORY_H

#include <httpd.h>

#include "cache/store.h"

typedef struct {
    mxh_store_t *store;
    mxh_table_t *freshness, *fetches;
} mxh_cache_memory_t;

extern mxh_cache_memory_t mxh_cache_memory;

/* In the parent, after the sites. */
bool mxh_cache_memory_attach(server_rec *main_server);

#endif
