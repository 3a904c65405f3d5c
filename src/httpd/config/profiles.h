/* From httpd's configuration to a site's profile, and back.
 *
 * A site is its MxHeadlessSiteName, or else a home and a prefix. Its home is its document root,
 * unless a folder names a database of its own, or is switched on with no database and no prefix. */
#ifndef MXH_PROFILES_H
#define MXH_PROFILES_H

#include "httpd/config/config.h"
#include "site/profile.h"

/* Where a configuration was found. */
typedef struct {
    const server_rec *server;
    const mxh_config_t *config;
    const char *root;
    apr_uint64_t root_digest;
    const char *context_root; /* that of an Alias or a UserDir, else the same */
} mxh_place_t;

mxh_place_t mxh_place_of(request_rec *r);

/* The digest of its database, or 0. */
apr_uint64_t mxh_place_database(const mxh_place_t *place);

apr_uint64_t mxh_place_site_id(const mxh_place_t *place);

/* For a site whose own id is taken by one with another database. */
apr_uint64_t mxh_place_second_id(const mxh_place_t *place);

/* These two are for a configuration with a .htaccess, and give what its profile would have. */
apr_uint64_t mxh_place_htaccess_digest(const mxh_place_t *place);
apr_uint32_t mxh_place_distance(const mxh_place_t *place);

/* The account of a document root: its owner, or the root itself where that is root's or httpd's.
 * False where there is no such directory. */
bool mxh_account_of(const char *root, apr_uint64_t *account, apr_pool_t *pool);

/* All but the account, the rank, the entrance and the time of reading. */
void mxh_profile_describe(mxh_profile_t *profile, const mxh_place_t *place, apr_pool_t *pool);

/* The site's directives under the present configuration. False where that has dropped its host, or
 * no longer lets its .htaccess speak. */
bool mxh_profile_layers(const mxh_profile_t *profile, mxh_layers_t *layers, apr_pool_t *pool);

/* The database that such layers give the site. */
void mxh_profile_database(const mxh_profile_t *profile, const mxh_layers_t *layers,
                          mxh_database_t *database);

#endif
