#include "httpd/config/memcached.h"

#include <apr_hash.h>
#include <apr_strings.h>

#include "base/util.h"
#include "httpd/config/retained.h"

#define MAX_SERVERS 1024

apr_array_header_t *mxh_memcached_servers;
mxh_relay_t *mxh_memcached_relay;

static mxh_table_t *health;
static apr_hash_t *clusters;

bool mxh_memcached_attach(server_rec *main_server)
{
    mxh_memcached_relay = NULL;
    if (!mxh_needs.memcached->nelts) {
        return true;
    }
    health =
        mxh_retain_table(main_server, "memcached", MAX_SERVERS, sizeof(mxh_memcached_health_t));
    if (mxh_needs.children_keep_root) {
        mxh_memcached_relay =
            mxh_retain_memory(main_server, "the memcached relay", mxh_relay_size(), mxh_relay_init);
    }
    return health && (mxh_memcached_relay || !mxh_needs.children_keep_root);
}

static mxh_memcached_t *server_named(mxh_span_t name, apr_pool_t *pool)
{
    for (int i = 0; i < mxh_memcached_servers->nelts; i++) {
        mxh_memcached_t *server = APR_ARRAY_IDX(mxh_memcached_servers, i, mxh_memcached_t *);

        if (mxh_span_equals(mxh_span(server->name), name)) {
            return server;
        }
    }
    mxh_memcached_t *server =
        mxh_memcached_create(apr_pstrmemdup(pool, name.data, name.size), health);
    APR_ARRAY_PUSH(mxh_memcached_servers, mxh_memcached_t *) = server;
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
    *cluster =
        (mxh_cluster_t){servers->nelts, (mxh_memcached_t **)servers->elts, mxh_memcached_relay};
    apr_hash_set(clusters, &list->digest, sizeof(list->digest), cluster);
}

void mxh_memcached_init(void)
{
    /* Never destroyed: a helper may be using it as the child exits. */
    apr_pool_t *pool = mxh_pool_create("mxh_memcached");

    mxh_memcached_servers = apr_array_make(pool, 2, sizeof(mxh_memcached_t *));
    clusters = apr_hash_make(pool);
    for (int i = 0; i < mxh_needs.memcached->nelts; i++) {
        add_cluster(APR_ARRAY_IDX(mxh_needs.memcached, i, const mxh_blob_t *), pool);
    }
}

const mxh_cluster_t *mxh_memcached_cluster(const mxh_blob_t *servers)
{
    return apr_hash_get(clusters, &servers->digest, sizeof(servers->digest));
}
