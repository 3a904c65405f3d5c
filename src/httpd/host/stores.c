#include "httpd/host/stores.h"

#include <apr_hash.h>
#include <apr_strings.h>

#include "httpd/config/config.h"
#include "httpd/host/memory.h"

mxh_lookups_t mxh_lookups;
apr_array_header_t *mxh_servers;

static apr_hash_t *clusters;

static mxh_memcached_t *server_named(mxh_span_t name, apr_pool_t *pool)
{
    for (int i = 0; i < mxh_servers->nelts; i++) {
        mxh_memcached_t *server = APR_ARRAY_IDX(mxh_servers, i, mxh_memcached_t *);

        if (mxh_span_equals(mxh_span(server->name), name)) {
            return server;
        }
    }
    mxh_memcached_t *server = mxh_memcached_create(apr_pstrmemdup(pool, name.data, name.size),
                                                   mxh_shared->tables[MXH_TABLE_HEALTH]);
    APR_ARRAY_PUSH(mxh_servers, mxh_memcached_t *) = server;
    return server;
}

static void add_cluster(const mxh_blob_t *list, apr_pool_t *pool)
{
    apr_array_header_t *servers = apr_array_make(pool, 2, sizeof(mxh_memcached_t *));
    mxh_cluster_t *cluster = apr_palloc(pool, sizeof(*cluster));
    mxh_span_t names = mxh_blob_text(list), name;

    while (mxh_span_next_word(&names, &name)) {
        APR_ARRAY_PUSH(servers, mxh_memcached_t *) = server_named(name, pool);
    }
    *cluster = (mxh_cluster_t){servers->nelts, (mxh_memcached_t **)servers->elts};
    apr_hash_set(clusters, &list->digest, sizeof(list->digest), cluster);
}

void mxh_stores_init(void)
{
    /* Never destroyed: a helper may be using it as the child exits. */
    apr_pool_t *pool = mxh_pool_create("mxh_stores");

    mxh_lookups_init(&mxh_lookups, mxh_shared->tables[MXH_TABLE_DATABASES],
                     mxh_shared->tables[MXH_TABLE_VERDICTS]);
    mxh_servers = apr_array_make(pool, 2, sizeof(mxh_memcached_t *));
    clusters = apr_hash_make(pool);
    for (int i = 0; i < mxh_needs.memcached->nelts; i++) {
        add_cluster(APR_ARRAY_IDX(mxh_needs.memcached, i, const mxh_blob_t *), pool);
    }
}

const mxh_cluster_t *mxh_stores_cluster(const mxh_blob_t *servers)
{
    return apr_hash_get(clusters, &servers->digest, sizeof(servers->digest));
}
