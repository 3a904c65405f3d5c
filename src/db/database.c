#include "db/database.h"

#include <apr_cstr.h>
#include <apr_strings.h>

#include "base/digest.h"
#include "base/util.h"
#include "db/parameters.h"

#define SQLITE_TAG "sqlite3:"
#define MYSQL_TAG "mysql:"
#define FILES_TAG "modx:"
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

const char *mxh_database_set_files(mxh_settings_t *settings, bool is_tenants, const char *directory,
                                   apr_pool_t *pool)
{
    if (strlen(directory) >= MXH_PATH_SIZE) {
        return "the directory's path must be under 512 bytes";
    }
    settings->given &= ~(MXH_BIT(MXH_DATABASE) | MXH_BIT(MXH_DATABASE_LOGIN));
    return mxh_settings_parse(settings, is_tenants ? MXH_DATABASE_LOGIN : MXH_DATABASE,
                              apr_pstrcat(pool, FILES_TAG, directory, NULL), pool);
}

static bool uses_login(const mxh_layers_t *layers)
{
    return mxh_layers_given(layers) & MXH_BIT(MXH_DATABASE_LOGIN);
}

static bool uses_tenants_login(const mxh_layers_t *layers)
{
    return mxh_settings_has(layers->tenant, MXH_DATABASE_LOGIN);
}

/* Empty where there is none. */
static const mxh_blob_t *source_of(const mxh_layers_t *layers)
{
    return mxh_layers_value(layers, uses_login(layers) ? MXH_DATABASE_LOGIN : MXH_DATABASE).blob;
}

/* In the administrator's database, a tenant's prefix could pick another site's tables. */
static const mxh_blob_t *prefix_of(const mxh_layers_t *layers)
{
    return (uses_tenants_login(layers) ? mxh_layers_value(layers, MXH_TABLE_PREFIX)
                                       : mxh_layers_admin_value(layers, MXH_TABLE_PREFIX))
        .blob;
}

static bool has_tag(const mxh_blob_t *source, const char *tag)
{
    return mxh_span_starts(mxh_blob_text(source), mxh_span(tag));
}

bool mxh_database_is_at_home(const mxh_layers_t *layers)
{
    return mxh_span_equals(mxh_blob_text(source_of(layers)), mxh_span(FILES_TAG));
}

apr_uint64_t mxh_database_digest(const mxh_layers_t *layers)
{
    const mxh_blob_t *source = source_of(layers);

    if (!source->size
        || (uses_login(layers) && !mxh_settings_has(layers->admin, MXH_TENANT_SERVER))) {
        return 0;
    }
    bool is_from_files = has_tag(source, FILES_TAG);
    apr_uint64_t digest = source->digest + uses_tenants_login(layers);

    if (is_from_files || uses_login(layers)) {
        digest =
            mxh_digest_join(mxh_layers_admin_value(layers, MXH_TENANT_SERVER).blob->digest, digest);
    }
    return is_from_files ? digest : mxh_digest_join(digest, prefix_of(layers)->digest);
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
    const mxh_blob_t *source = source_of(layers);
    const char *base = mxh_layers_admin_value(layers, MXH_TENANT_SERVER).blob->data, *login = "";

    memset(database, 0, sizeof(*database));
    database->digest = mxh_database_digest(layers);
    database->is_tenants = uses_tenants_login(layers);
    if (!database->digest) {
        return false;
    }
    database->is_sqlite = has_tag(source, SQLITE_TAG);
    database->is_from_files = has_tag(source, FILES_TAG);
    if (database->is_from_files) {
        apr_cpystrn(database->place.directory, source->data + strlen(FILES_TAG), MXH_PATH_SIZE);
    }
    else if (uses_login(layers)) {
        login = source->data;
    }
    else {
        base = source->data + strlen(database->is_sqlite ? SQLITE_TAG : MYSQL_TAG);
    }
    /* Which server the files name is not known here. */
    database->server = database->is_sqlite || !*base ? database->digest : server_digest(base);
    apr_snprintf(database->parameters, sizeof(database->parameters), "%s%s%s", base,
                 *login ? ";" : "", login);
    apr_cpystrn(database->table_prefix, prefix_of(layers)->data, sizeof(database->table_prefix));
    return true;
}

static void copy_path(char out[MXH_PATH_SIZE], const char *path)
{
    apr_cpystrn(out, strlen(path) < MXH_PATH_SIZE ? path : "", MXH_PATH_SIZE);
}

void mxh_database_locate(mxh_database_t *database, const char *root, const char *home)
{
    if (!database->is_from_files) {
        return;
    }
    copy_path(database->place.root, root);
    if (!*database->place.directory) {
        mxh_span_t directory = mxh_span_chop(mxh_span(home), '/');

        copy_path(database->place.directory, home);
        database->digest =
            mxh_digest_pair(database->digest, mxh_digest(directory.data, directory.size));
        database->server = *database->parameters ? database->server : database->digest;
    }
}

mxh_span_t mxh_database_parameter(const mxh_database_t *database, const char *name)
{
    return mxh_parameters_find(database->parameters, name);
}

void mxh_database_label(const mxh_database_t *database, char *label, apr_size_t capacity)
{
    mxh_span_t name = mxh_parameters_find(database->parameters, "dbname");

    mxh_text_clean(label, capacity,
                   database->is_sqlite ? mxh_span(database->parameters)
                   : name.size         ? name
                                       : mxh_span(database->place.directory));
}
