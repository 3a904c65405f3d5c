/* Which database a site has, and how to log in to it. */
#ifndef MXH_DATABASE_H
#define MXH_DATABASE_H

#include "settings/layers.h"

#define MXH_PATH_SIZE 512

/* Where a site's MODX files are. */
typedef struct {
    char root[MXH_PATH_SIZE]; /* the document root, whose owner is the site's account */
    char directory[MXH_PATH_SIZE];
} mxh_modx_place_t;

/* Holds no pointers, so that it can be handed to a helper thread. */
typedef struct {
    apr_uint64_t digest; /* of the login, or of where it is: only who knows that can name it */
    apr_uint64_t server; /* the same for databases that fail together */
    bool is_sqlite;
    bool is_tenants; /* it is named in .htaccess */

    /* The files give the login and the table prefix. The parameters name a server, or are empty. */
    bool is_from_files;
    mxh_modx_place_t place;

    char parameters[MXH_MAX_PARAMETER_BYTES + MXH_MAX_LOGIN_BYTES + 2]; /* see db/parameters.h */
    char table_prefix[MXH_MAX_TABLE_PREFIX_BYTES + 1];
} mxh_database_t;

/* These return NULL, or what is wrong. No message quotes a password. */

/* Sets MXH_TENANT_SERVER. */
const char *mxh_database_set_server(mxh_settings_t *settings, const char *parameters,
                                    apr_pool_t *pool);

/* Sets MXH_DATABASE. */
const char *mxh_database_set(mxh_settings_t *settings, const char *driver, const char *parameters,
                             apr_pool_t *pool);

/* Sets MXH_DATABASE_LOGIN. No value can add a connection parameter. */
const char *mxh_database_set_login(mxh_settings_t *settings, const char *name, const char *user,
                                   const char *password, apr_pool_t *pool);

/* Has the site's files name the database: those in `directory`, or by default if that is empty. A
 * tenant's word takes the place of a login, and so sets MXH_DATABASE_LOGIN. */
const char *mxh_database_set_files(mxh_settings_t *settings, bool is_tenants, const char *directory,
                                   apr_pool_t *pool);

/* Whether the layers leave it to the files in the site's home, which only the caller knows. */
bool mxh_database_is_at_home(const mxh_layers_t *layers);

/* The digest alone, cheaply. 0 where the layers name no database. For one that is at home, it is to
 * be joined with the digest of that directory. */
apr_uint64_t mxh_database_digest(const mxh_layers_t *layers);

bool mxh_database_from_layers(const mxh_layers_t *layers, mxh_database_t *database);

/* Completes a database that comes from files. A path that is too long is left empty. */
void mxh_database_locate(mxh_database_t *database, const char *root, const char *home);

/* The value of one of a MySQL database's parameters; empty where it has none. */
mxh_span_t mxh_database_parameter(const mxh_database_t *database, const char *name);

/* For logs: the database's name, or its file or directory. */
void mxh_database_label(const mxh_database_t *database, char *label, apr_size_t capacity);

#endif
