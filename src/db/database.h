/* Which database a site has, and how to log in to it. */
#ifndef MXH_DATABASE_H
#define MXH_DATABASE_H

#include "settings/layers.h"

/* Holds no pointers, so that it can be handed to a helper thread. */
typedef struct {
    apr_uint64_t digest; /* of all that follows: only who knows the password can name it */
    apr_uint64_t server; /* the same for databases that fail together */
    bool is_sqlite;
    bool is_tenants; /* the login is from .htaccess */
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

/* The digest alone, cheaply. 0 where the layers name no database. */
apr_uint64_t mxh_database_digest(const mxh_layers_t *layers);

bool mxh_database_from_layers(const mxh_layers_t *layers, mxh_database_t *database);

/* The value of one of a MySQL database's parameters; empty where it has none. */
mxh_span_t mxh_database_parameter(const mxh_database_t *database, const char *name);

/* For logs: the database's name or file. */
void mxh_database_label(const mxh_database_t *database, char *label, apr_size_t capacity);

#endif
