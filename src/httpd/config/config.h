/* The module's configuration records, and what follows from them. */
#ifndef MXH_CONFIG_H
#define MXH_CONFIG_H

#include <httpd.h>

#include <http_config.h>

#include <apr_hash.h>

#include "httpd/config/login_file.h"
#include "settings/layers.h"

extern __attribute__((visibility("default"))) module AP_MODULE_DECLARE_DATA mxheadless_module;

typedef struct {
    enum {
        MXH_PAGE_NONE,
        MXH_PAGE_STATUS,
        MXH_PAGE_CATCHER
    } kind;
    bool has_own_require;
    const char *directory, *secret; /* the catcher's; the secret may be NULL */
} mxh_page_t;

/* A directive in .htaccess that could not be used. Anyone may be shown the message. */
typedef struct {
    const char *path;
    int line;
    const char *message;
} mxh_mistake_t;

typedef struct {
    mxh_layers_t layers;
    mxh_mode_t mode;       /* On where there is a mistake to tell of */
    apr_uint64_t database; /* 0 for none. Its digest is mxh_place_database */
    bool is_database_at_home;
    const char *htaccess;               /* the innermost with a directive of ours, or NULL */
    const mxh_login_file_t *login_file; /* or NULL where no tenant's login applies */
    const mxh_mistake_t *mistake;       /* or NULL */
    const mxh_page_t *page;             /* or NULL */

    /* The innermost directory with any directive of ours, that switches us on, and with a say in
     * the database; or NULL. */
    const char *folder, *mode_directory, *database_directory;
} mxh_config_t;

typedef struct {
    const char *root; /* as configured, to compare by address */
    apr_uint64_t root_digest;
    apr_uint64_t digest; /* names this host across restarts */
} mxh_host_t;

/* What the whole configuration asks of the server, gathered as its directives are read. */
typedef struct {
    bool has_database, has_tenant_server;
    bool reads_files; /* a site says "MxHeadlessDatabase modx", or a tenant could */
    bool service_has_process;
    bool children_keep_root;       /* under mpm-itk and mod_ruid2, where a second thread is fatal */
    uid_t starting_user;           /* httpd stays this user unless it is root */
    apr_hash_t *hosts;             /* server_rec, by its mxh_host_t's digest */
    int total_concurrency;         /* the least that was given, or 0 */
    apr_array_header_t *memcached; /* each list of servers, as const mxh_blob_t * */
} mxh_needs_t;

extern mxh_needs_t mxh_needs;

void mxh_config_begin(apr_pool_t *pconf);
void *mxh_config_create(apr_pool_t *pool, char *directory);
void *mxh_config_merge(apr_pool_t *pool, void *outer, void *inner);

/* Derives the mode and the database, after the layers have changed. */
void mxh_config_refresh(mxh_config_t *config);

/* Takes the tenant's login out of a request's configuration. */
void mxh_config_drop_login(request_rec *r);

/* Once all is read: checks what no single directive can, and fills in the hosts. */
int mxh_config_check(apr_pool_t *pconf, server_rec *main_server);

/* For the detail of a problem, as the inside of a JSON string. It names no path. */
const char *mxh_mistake_detail(const mxh_mistake_t *mistake, apr_pool_t *pool);

static inline const mxh_config_t *mxh_config_of(const request_rec *r)
{
    return ap_get_module_config(r->per_dir_config, &mxheadless_module);
}

static inline const mxh_host_t *mxh_host_of(const server_rec *s)
{
    return ap_get_module_config(s->module_config, &mxheadless_module);
}

/* What the server's own files say for a directory of this host. No .htaccess is read. */
const mxh_config_t *mxh_config_for_directory(const server_rec *s, const char *directory,
                                             apr_pool_t *pool);

/* The value of a directive for the whole server. */
mxh_value_t mxh_config_server_value(const server_rec *main_server, mxh_setting_id_t id);

/* Whether AllowOverride lets a .htaccess in this directory hold our directives. */
bool mxh_config_allows_htaccess(const server_rec *s, const char *directory, apr_pool_t *pool);

/* The directories (const char *) of this host's plain <Directory> sections that configure us. */
apr_array_header_t *mxh_config_directories(const server_rec *s, apr_pool_t *pool);

/* Of the request's document root, which mod_vhost_alias may have changed from its host's. */
apr_uint64_t mxh_root_digest(request_rec *r);

/* A final slash makes no difference to these two. */
apr_uint64_t mxh_directory_digest(const char *directory);
bool mxh_directory_holds(const char *outer, const char *inner);

#endif
