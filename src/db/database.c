#include "db/database.h"

#include <apr_cstr.h>
#include <apr_strings.h>

#include "base/digest.h"
#include "base/util.h"
#include "db/parameters.h"

#define SQLITE_TAG "sqlite3:"
#define MYSQL_TAG "mysql:"
#define MAX_TYPED_BYTES 2000

static const char *check_parameters(const char *parameters, apr_pool_t *pool)
{
    return !*parameters || strlen(parameters) > MAX_TYPED_BYTES
               ? "the parameters must be 1 to 2000 bytes, such as \"host=localhost\""
               : mxh_parameters_check(parameters, pool);
}

const char *mxh_database_set_server(mxh_settings_t *settings, const char *parameters,
                                    apr_pool_t *pool)
{
    const char *fault = check_parameters(parameters, pool);

    return fault ? fault
                 : mxh_settings_parse(settings, MXH_TENANT_SERVER,
                                      mxh_parameters_tidy(parameters, pool), pool);
}

const char *mxh_database_set(mxh_settings_t *settings, const char *driver, const char *parameters,
                             apr_pool_t *pool)
{
    bool is_sqlite = apr_cstr_casecmp(driver, "sqlite3") == 0;

    if (!is_sqlite) {
        if (apr_cstr_casecmp(driver, "mysql") != 0) {
            return "the driver must be mysql (for MariaDB too) or sqlite3";
        }
        const char *fault = check_parameters(parameters, pool);
        if (fault) {
            return fault;
        }
    }
    const char *tagged = apr_pstrcat(pool, is_sqlite ? SQLITE_TAG : MYSQL_TAG, parameters, NULL);
    if (!*parameters || mxh_settings_parse(settings, MXH_DATABASE, tagged, pool)) {
        return "the file's name must be 1 to 2000 bytes";
    }
    settings->given &= ~MXH_BIT(MXH_DATABASE_LOGIN);
    return NULL;
}

const char *mxh_database_set_login(mxh_settings_t *settings, const char *name, const char *user,
                                   const char *password, apr_pool_t *pool)
{
    const char *login = mxh_parameters_add("", "dbname", name, pool);

    login = mxh_parameters_add(login, "user", user, pool);
    login = mxh_parameters_add(login, "pass", password, pool);
    if (!*name || !*user) {
        return "the database and the user must not be empty";
    }
    if (mxh_settings_parse(settings, MXH_DATABASE_LOGIN, login, pool)) {
        return "the database, the user and the password take up to 750 bytes together";
    }
    settings->given &= ~MXH_BIT(MXH_DATABASE);
    return NULL;
}

static bool uses_login(const mxh_layers_t *layers)
{
    return mxh_layers_given(layers) & MXH_BIT(MXH_DATABASE_LOGIN);
}

static bool uses_tenants_login(const mxh_layers_t *layers)
{
    return mxh_settings_has(layers->tenant, MXH_DATABASE_LOGIN);
}

apr_uint64_t mxh_database_digest(const mxh_layers_t *layers)
{
    apr_uint64_t digest;

    if (uses_login(layers)) {
        if (!mxh_settings_has(layers->admin, MXH_TENANT_SERVER)) {
            return 0;
        }
        digest = mxh_digest_join(layers->admin->values[MXH_TENANT_SERVER].blob->digest,
                                 mxh_layers_value(layers, MXH_DATABASE_LOGIN).blob->digest
                                     + uses_tenants_login(layers));
    }
    else if (mxh_settings_has(layers->admin, MXH_DATABASE)) {
        digest = layers->admin->values[MXH_DATABASE].blob->digest;
    }
    else {
        return 0;
    }
    return mxh_digest_join(digest, mxh_layers_value(layers, MXH_TABLE_PREFIX).blob->digest);
}

static apr_uint64_t server_digest(const char *parameters)
{
    static const char *const names[] = {"host", "port", "sock", "group"};
    apr_uint64_t digest = 0;

    for (apr_size_t i = 0; i < MXH_COUNT(names); i++) {
        mxh_span_t value = mxh_parameters_find(parameters, names[i]);

        digest = mxh_digest_join(digest, mxh_digest(value.data, value.size));
    }
    return digest;
}

bool mxh_database_from_layers(const mxh_layers_t *layers, mxh_database_t *database)
{
    const char *base, *login = "";

    *database = (mxh_database_t){.digest = mxh_database_digest(layers),
                                 .is_tenants = uses_tenants_login(layers)};
    if (!database->digest) {
        return false;
    }
    if (uses_login(layers)) {
        base = mxh_text(layers->admin, MXH_TENANT_SERVER).data;
        login = mxh_layers_value(layers, MXH_DATABASE_LOGIN).blob->data;
    }
    else {
        mxh_span_t tagged = mxh_text(layers->admin, MXH_DATABASE);

        database->is_sqlite = mxh_span_starts(tagged, mxh_span(SQLITE_TAG));
        base = tagged.data + strlen(database->is_sqlite ? SQLITE_TAG : MYSQL_TAG);
    }
    database->server = database->is_sqlite ? database->digest : server_digest(base);
    apr_snprintf(database->parameters, sizeof(database->parameters), "%s%s%s", base,
                 *login ? ";" : "", login);
    apr_cpystrn(database->table_prefix, mxh_layers_value(layers, MXH_TABLE_PREFIX).blob->data,
                sizeof(database->table_prefix));
    return true;
}

mxh_span_t mxh_database_parameter(const mxh_database_t *database, const char *name)
{
    return mxh_parameters_find(database->parameters, name);
}

void mxh_database_label(const mxh_database_t *database, char *label, apr_size_t capacity)
{
    mxh_text_clean(label, capacity,
                   database->is_sqlite ? mxh_span(database->parameters)
                                       : mxh_parameters_find(database->parameters, "dbname"));
}
