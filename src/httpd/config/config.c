#include "httpd/config/config.h"

#include <unistd.h>

#include <http_core.h>
#include <http_log.h>

#include <apr_fnmatch.h>
#include <apr_strings.h>

#include "base/digest.h"
#include "base/util.h"
#include "db/database.h"

APLOG_USE_MODULE(mxheadless);

mxh_needs_t mxh_needs;

void mxh_config_begin(apr_pool_t *pconf)
{
    mxh_settings_init(pconf);
    mxh_login_file_init(pconf);
    mxh_needs = (mxh_needs_t){.starting_user = geteuid(),
                              .hosts = apr_hash_make(pconf),
                              .memcached = apr_array_make(pconf, 1, sizeof(const mxh_blob_t *))};
}

void *mxh_config_create(apr_pool_t *pool, char *directory)
{
    (void)directory;
    return apr_pcalloc(pool, sizeof(mxh_config_t));
}

void mxh_config_refresh(mxh_config_t *config)
{
    config->mode = config->mistake && mxh_layers_bound_switch(&config->layers, MXH_MODE, MXH_ON)
                       ? MXH_ON
                       : mxh_layers_mode(&config->layers);
    config->database = mxh_database_digest(&config->layers);
    config->is_database_at_home = config->database && mxh_database_is_at_home(&config->layers);
}

void *mxh_config_merge(apr_pool_t *pool, void *outer_config, void *inner_config)
{
    const mxh_config_t *outer = outer_config, *inner = inner_config;
    mxh_config_t *merged = apr_palloc(pool, sizeof(*merged));

    merged->layers = mxh_layers_merge(&outer->layers, &inner->layers, pool);
    merged->htaccess = inner->htaccess ? inner->htaccess : outer->htaccess;
    merged->login_file = !mxh_settings_has(merged->layers.tenant, MXH_DATABASE_LOGIN) ? NULL
                         : inner->login_file ? inner->login_file
                                             : outer->login_file;
    merged->database_directory =
        inner->database_directory ? inner->database_directory : outer->database_directory;
    merged->mode_directory = inner->mode_directory ? inner->mode_directory : outer->mode_directory;
    merged->folder = inner->folder ? inner->folder : outer->folder;
    merged->mistake = outer->mistake ? outer->mistake : inner->mistake;
    merged->page = inner->page ? inner->page : outer->page;
    mxh_config_refresh(merged);
    return merged;
}

/* What a .htaccess was merged into is the request's own, and so may be changed. */
void mxh_config_drop_login(request_rec *r)
{
    mxh_config_t *config = ap_get_module_config(r->per_dir_config, &mxheadless_module);
    mxh_settings_t *tenant = apr_pmemdup(r->pool, config->layers.tenant, sizeof(*tenant));

    tenant->given &= ~(MXH_BIT(MXH_DATABASE_LOGIN) | MXH_BIT(MXH_TABLE_PREFIX));
    config->layers.tenant = tenant;
    config->login_file = NULL;
    config->database_directory = NULL;
    mxh_config_refresh(config);
}

const char *mxh_mistake_detail(const mxh_mistake_t *mistake, apr_pool_t *pool)
{
    return apr_psprintf(pool, "Line %d of .htaccess: %s", mistake->line,
                        ap_escape_quotes(pool, mistake->message));
}

static mxh_span_t root_span(const char *root)
{
    return mxh_span_chop(mxh_span(root ? root : ""), '/');
}

apr_uint64_t mxh_directory_digest(const char *directory)
{
    mxh_span_t span = root_span(directory);

    return mxh_digest(span.data, span.size);
}

apr_uint64_t mxh_root_digest(request_rec *r)
{
    const mxh_host_t *host = mxh_host_of(r->server);
    const char *root = ap_document_root(r);

    return root == host->root ? host->root_digest : mxh_directory_digest(root);
}

bool mxh_directory_holds(const char *outer, const char *inner)
{
    mxh_span_t start = root_span(outer);

    return strncmp(start.data, inner, start.size) == 0
           && (inner[start.size] == '/' || inner[start.size] == '\0');
}

mxh_value_t mxh_config_server_value(const server_rec *main_server, mxh_setting_id_t id)
{
    const mxh_config_t *config =
        ap_get_module_config(main_server->lookup_defaults, &mxheadless_module);

    return mxh_layers_value(&config->layers, id);
}

/* The host's <Directory> sections, which the core has sorted into the order of merging. */
static const apr_array_header_t *sections_of(const server_rec *s)
{
    return ((const core_server_config *)ap_get_core_module_config(s->module_config))->sec_dir;
}

static bool section_applies(const core_dir_config *section, const char *directory, apr_pool_t *pool)
{
    if (!section->r && !section->d_is_fnmatch) {
        return mxh_directory_holds(section->d, directory);
    }
    mxh_span_t span = root_span(directory);
    char *path = apr_psprintf(pool, "%.*s/", (int)span.size, span.data);

    if (section->r) {
        return ap_regexec(section->r, path, 0, NULL, 0) == 0;
    }
    ap_make_dirstr_prefix(path, path, (int)section->d_components);
    return apr_fnmatch(section->d, path, APR_FNM_PATHNAME) == APR_SUCCESS;
}

const mxh_config_t *mxh_config_for_directory(const server_rec *s, const char *directory,
                                             apr_pool_t *pool)
{
    const apr_array_header_t *sections = sections_of(s);
    mxh_config_t *config = ap_get_module_config(s->lookup_defaults, &mxheadless_module);

    for (int i = 0; i < sections->nelts; i++) {
        ap_conf_vector_t *section = APR_ARRAY_IDX(sections, i, ap_conf_vector_t *);
        mxh_config_t *own = ap_get_module_config(section, &mxheadless_module);

        if (own && section_applies(ap_get_core_module_config(section), directory, pool)) {
            config = mxh_config_merge(pool, config, own);
        }
    }
    return config;
}

bool mxh_config_allows_htaccess(const server_rec *s, const char *directory, apr_pool_t *pool)
{
    const apr_array_header_t *sections = sections_of(s);
    bool by_class = false, by_name = false;

    for (int i = 0; i < sections->nelts; i++) {
        const core_dir_config *core =
            ap_get_core_module_config(APR_ARRAY_IDX(sections, i, ap_conf_vector_t *));

        if (!core->r && section_applies(core, directory, pool)) {
            by_class = core->override & OR_UNSET ? by_class : core->override & OR_FILEINFO;
            by_name = core->override_list ? !apr_is_empty_table(core->override_list) : by_name;
        }
    }
    return by_class || by_name;
}

apr_array_header_t *mxh_config_directories(const server_rec *s, apr_pool_t *pool)
{
    apr_array_header_t *directories = apr_array_make(pool, 4, sizeof(const char *));
    const apr_array_header_t *sections = sections_of(s);

    for (int i = 0; i < sections->nelts; i++) {
        ap_conf_vector_t *section = APR_ARRAY_IDX(sections, i, ap_conf_vector_t *);
        const core_dir_config *core = ap_get_core_module_config(section);

        if (ap_get_module_config(section, &mxheadless_module) && !core->r && !core->d_is_fnmatch) {
            APR_ARRAY_PUSH(directories, const char *) = core->d;
        }
    }
    return directories;
}

static void describe_host(server_rec *s, apr_pool_t *pconf)
{
    const core_server_config *core = ap_get_core_module_config(s->module_config);
    mxh_host_t *host = apr_palloc(pconf, sizeof(*host));
    const char *name = s->server_hostname ? s->server_hostname : "";

    host->root = core->ap_document_root;
    host->root_digest = mxh_directory_digest(host->root);
    host->digest =
        mxh_digest_join(mxh_digest_join(host->root_digest, mxh_digest(name, strlen(name))),
                        s->is_virtual && s->addrs ? 1 + (apr_uint64_t)s->addrs->host_port : 0);
    ap_set_module_config(s->module_config, &mxheadless_module, host);
    if (!apr_hash_get(mxh_needs.hosts, &host->digest, sizeof(host->digest))) {
        apr_hash_set(mxh_needs.hosts, &host->digest, sizeof(host->digest), s);
    }
}

static bool gives_login(const mxh_config_t *config)
{
    return config && mxh_settings_has(config->layers.admin, MXH_DATABASE_LOGIN);
}

static bool has_login(const server_rec *s)
{
    const apr_array_header_t *sections = sections_of(s);
    bool found = gives_login(ap_get_module_config(s->lookup_defaults, &mxheadless_module));

    for (int i = 0; !found && i < sections->nelts; i++) {
        found = gives_login(ap_get_module_config(APR_ARRAY_IDX(sections, i, ap_conf_vector_t *),
                                                 &mxheadless_module));
    }
    return found;
}

/* Such code could ask the reader for a neighbour's login, or find it in the child's memory. */
static bool children_run_tenants_code(void)
{
    static const char *const modules[] = {"mod_php.c",  "mod_php7.c",   "mod_php5.c",
                                          "mod_perl.c", "mod_python.c", "mod_lua.c"};

    for (apr_size_t i = 0; i < MXH_COUNT(modules); i++) {
        if (ap_find_linked_module(modules[i])) {
            return true;
        }
    }
    return false;
}

int mxh_config_check(apr_pool_t *pconf, server_rec *main_server)
{
    mxh_needs.children_keep_root =
        ap_find_linked_module("mpm_itk.c") || ap_find_linked_module("mod_ruid2.c");
    mxh_needs.service_has_process =
        mxh_needs.children_keep_root || (mxh_needs.reads_files && children_run_tenants_code());
    for (server_rec *s = main_server; s; s = s->next) {
        if (!mxh_needs.has_tenant_server && has_login(s)) {
            ap_log_error(APLOG_MARK, APLOG_STARTUP | APLOG_EMERG, 0, NULL,
                         "MxHeadlessDatabaseLogin needs MxHeadlessTenantDatabaseServer, which "
                         "names the server to log in to");
            return HTTP_INTERNAL_SERVER_ERROR;
        }
        describe_host(s, pconf);
    }
    return OK;
}
