#include "httpd/host/sources.h"

#include <apr_hash.h>
#include <apr_strings.h>

#include "httpd/host/tenants.h"
#include "service/source.h"

static void add_source(apr_array_header_t *sources, const mxh_layers_t *layers, const char *name,
                       apr_pool_t *scratch)
{
    mxh_source_t source;

    if (mxh_layers_mode(layers) == MXH_ON && mxh_source_from_layers(layers, name, &source, scratch)
        && (source.sends || source.follows_manager)) {
        APR_ARRAY_PUSH(sources, mxh_source_t) = source;
    }
}

static void add_directory(apr_array_header_t *sources, const server_rec *s, const char *directory,
                          const char *root, apr_pool_t *scratch)
{
    const mxh_layers_t *layers = &mxh_config_for_directory(s, directory, scratch)->layers;
    const mxh_blob_t *prefix = mxh_layers_value(layers, MXH_PREFIX).blob;

    add_source(sources, layers, mxh_site_name(layers, root, mxh_blob_text(prefix), scratch),
               scratch);
}

static bool touches_a_root(const server_rec *main_server, const char *directory)
{
    for (const server_rec *s = main_server; s; s = s->next) {
        const char *root = mxh_host_of(s)->root;

        if (mxh_directory_holds(root, directory) || mxh_directory_holds(directory, root)) {
            return true;
        }
    }
    return false;
}

/* Every host inherits the main server's sections, so one of those counts for a host only inside its
 * document root. A section that no root explains is reached by an Alias or mod_vhost_alias, and
 * counts for the host that wrote it. */
static void add_host(apr_array_header_t *sources, const server_rec *main_server,
                     const server_rec *s, apr_hash_t *inherited, apr_pool_t *scratch)
{
    const apr_array_header_t *directories = mxh_config_directories(s, scratch);
    const char *root = mxh_host_of(s)->root;

    add_directory(sources, s, root, root, scratch);
    for (int i = 0; i < directories->nelts; i++) {
        const char *directory = APR_ARRAY_IDX(directories, i, const char *);

        if (mxh_directory_holds(root, directory)) {
            add_directory(sources, s, directory, root, scratch);
        }
        else if (!(s->is_virtual && apr_hash_get(inherited, directory, APR_HASH_KEY_STRING))
                 && !touches_a_root(main_server, directory)) {
            add_directory(sources, s, directory, directory, scratch);
        }
    }
}

apr_array_header_t *mxh_sources_configured(const server_rec *main_server, apr_pool_t *pool)
{
    apr_array_header_t *sources = apr_array_make(pool, 4, sizeof(mxh_source_t));
    const apr_array_header_t *common = mxh_config_directories(main_server, pool);
    apr_hash_t *inherited = apr_hash_make(pool);
    apr_pool_t *scratch;

    for (int i = 0; i < common->nelts; i++) {
        apr_hash_set(inherited, APR_ARRAY_IDX(common, i, const char *), APR_HASH_KEY_STRING, "");
    }
    /* Virtual hosts first: the first source of a database gives its policy. */
    apr_pool_create(&scratch, pool);
    for (const server_rec *s = main_server->next; s; s = s->next) {
        add_host(sources, main_server, s, inherited, scratch);
        apr_pool_clear(scratch);
    }
    add_host(sources, main_server, main_server, inherited, scratch);
    apr_pool_destroy(scratch);
    return sources;
}

apr_array_header_t *mxh_sources_current(const server_rec *main_server,
                                        const apr_array_header_t *configured, apr_pool_t *pool)
{
    const apr_array_header_t *tenants = mxh_tenants_list(main_server, pool);
    apr_array_header_t *sources =
        apr_array_make(pool, tenants->nelts + configured->nelts, sizeof(mxh_source_t));
    apr_hash_t *overridden = apr_hash_make(pool);

    for (int i = 0; i < tenants->nelts; i++) {
        const mxh_tenant_t *tenant = &APR_ARRAY_IDX(tenants, i, mxh_tenant_t);
        apr_uint64_t database = mxh_database_digest(&tenant->layers);

        if (tenant->speaks_for_site) {
            add_source(sources, &tenant->layers, tenant->name, pool);
            apr_hash_set(overridden, apr_pmemdup(pool, &database, sizeof(database)),
                         sizeof(database), tenant);
        }
    }
    for (int i = 0; i < configured->nelts; i++) {
        const mxh_source_t *source = &APR_ARRAY_IDX(configured, i, mxh_source_t);

        if (!apr_hash_get(overridden, &source->database.digest, sizeof(apr_uint64_t))) {
            APR_ARRAY_PUSH(sources, mxh_source_t) = *source;
        }
    }
    /* A subdirectory's file counts only for a database that nothing above has named. */
    for (int i = 0; i < tenants->nelts; i++) {
        const mxh_tenant_t *tenant = &APR_ARRAY_IDX(tenants, i, mxh_tenant_t);

        if (!tenant->speaks_for_site) {
            add_source(sources, &tenant->layers, tenant->name, pool);
        }
    }
    return sources;
}
