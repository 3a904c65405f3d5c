#include "httpd/config/cache_memory.h"

#include "cache/fetches.h"
#include "cache/freshness.h"
#include "httpd/config/config.h"
#include "httpd/config/retained.h"
#include "httpd/config/sites.h"

#define FETCHES 8192

mxh_cache_memory_t mxh_cache_memory;

static apr_size_t store_bytes;

static apr_status_t lay_out(void *memory, apr_pool_t *pool)
{
    (void)pool;
    mxh_store_init(memory, store_bytes, mxh_sites->capacity);
    return APR_SUCCESS;
}

bool mxh_cache_memory_attach(server_rec *main_server)
{
    store_bytes = (apr_size_t)mxh_config_server_value(main_server, MXH_CACHE_SIZE).number;
    mxh_cache_memory = (mxh_cache_memory_t){
        mxh_retain_memory(main_server, "stored answers",
                          mxh_store_size(store_bytes, mxh_sites->capacity), lay_out),
        mxh_retain_table(main_server, "freshness", 2 * (apr_size_t)mxh_sites->capacity,
                         sizeof(mxh_freshness_t)),
        mxh_retain_table(main_server, "fetches", FETCHES, MXH_FETCHES_VALUE_SIZE)};
    return mxh_cache_memory.store && mxh_cache_memory.freshness && mxh_cache_memory.fetches;
}
