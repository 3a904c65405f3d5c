#include "db/database.h"

#include <apr_cstr.h>
#include <apr_lib.h>
#include <apr_strings.h>

#include "base/digest.h"
#include "base/util.h"

/* apr_dbd's mysql driver ends a value at any of these, and has no quoting. */
#define DELIMITERS " \r\n\t\v\f;|,"
#define SQLITE_TAG "sqlite3:"
#define MYSQL_TAG "mysql:"
#define MAX_LOGIN_PART 150

/* Takes the next "name=value", spaced as the driver allows. A word without "=" has no name. */
static bool next_parameter(const char **text, mxh_span_t *name, mxh_span_t *value)
{
    const char *at = *text + strspn(*text, DELIMITERS);

    *name = (mxh_span_t){at, strcspn(at, DELIMITERS "=")};
    *value = (mxh_span_t){at, 0};
    if (!*at) {
        return false;
    }
    at += name->size;
    at += strspn(at, " \t");
    if (*at == '=') {
        at += 1 + strspn(at + 1, " \t");
        *value = (mxh_span_t){at, strcspn(at, DELIMITERS)};
    }
    else {
        name->size = 0;
    }
    *text = at + value->size;
    return true;
}

static mxh_span_t find_parameter(const char *parameters, const char *wanted)
{
    mxh_span_t found = {"", 0}, name, value;

    while (next_parameter(&parameters, &name, &value)) {
        found = mxh_span_spells(name, wanted) ? value : found;
    }
    return found;
}

static bool is_known(mxh_span_t name)
{
    static const char *const known[] = {"host", "port",  "sock",  "dbname", "user",
                                        "pass", "group", "flags", "fldsz",  "reconnect"};

    for (apr_size_t i = 0; i < MXH_COUNT(known); i++) {
        if (mxh_span_spells(name, known[i])) {
            return true;
        }
    }
    return false;
}

static bool starts_like_parameter(mxh_span_t value)
{
    const char *equals = memchr(value.data, '=', value.size);

    return equals && is_known((mxh_span_t){value.data, (apr_size_t)(equals - value.data)});
}

const char *mxh_database_check_parameters(const char *parameters, apr_pool_t *pool)
{
    mxh_span_t name, value;
    apr_int64_t port;

    if (!*parameters || strlen(parameters) > MXH_MAX_PARAMETER_BYTES - sizeof(SQLITE_TAG)) {
        return "the parameters must be 1 to 500 bytes, such as \"host=localhost\"";
    }
    for (int place = 1; next_parameter(&parameters, &name, &value); place++) {
        if (!is_known(name)) {
            return apr_psprintf(
                pool,
                "parameter %d is none of host=, port=, sock=, dbname=, user=, pass= and group=. "
                "A value ends at a space, ';', '|' or ',': put a password that holds one in a "
                "MySQL option file, and name its section with group=",
                place);
        }
        if (value.size && apr_isspace(value.data[-1]) && starts_like_parameter(value)) {
            return apr_psprintf(pool, "parameter %d has no value: leave it out", place);
        }
        if (mxh_span_spells(name, "port")
            && (!mxh_text_integer(apr_pstrmemdup(pool, value.data, value.size), &port) || port < 0
                || port > 65535)) {
            return "port= takes a number up to 65535";
        }
    }
    return NULL;
}

const char *mxh_database_set(mxh_settings_t *settings, const char *driver, const char *parameters,
                             apr_pool_t *pool)
{
    bool is_sqlite = apr_cstr_casecmp(driver, "sqlite3") == 0;

    if (!is_sqlite) {
        if (apr_cstr_casecmp(driver, "mysql") != 0) {
            return "the driver must be mysql (for MariaDB too) or sqlite3";
        }
        const char *fault = mxh_database_check_parameters(parameters, pool);
        if (fault) {
            return fault;
        }
    }
    const char *tagged = apr_pstrcat(pool, is_sqlite ? SQLITE_TAG : MYSQL_TAG, parameters, NULL);
    if (!*parameters || mxh_settings_parse(settings, MXH_DATABASE, tagged, pool)) {
        return "the file's name must be 1 to 500 bytes";
    }
    settings->given &= ~MXH_BIT(MXH_DATABASE_LOGIN);
    return NULL;
}

bool mxh_database_value_is_plain(const char *value)
{
    return !strpbrk(value, DELIMITERS);
}

const char *mxh_database_set_login(mxh_settings_t *settings, const char *name, const char *user,
                                   const char *password, apr_pool_t *pool)
{
    const char *const parts[] = {name, user, password};

    for (apr_size_t i = 0; i < MXH_COUNT(parts); i++) {
        if (!mxh_database_value_is_plain(parts[i]) || strlen(parts[i]) > MAX_LOGIN_PART) {
            return "the database, user and password take up to 150 bytes each, and no space, ';', "
                   "'|' or ',', which the MySQL driver cannot carry";
        }
    }
    if (!*name || !*user) {
        return "the database and the user must not be empty";
    }
    settings->given &= ~MXH_BIT(MXH_DATABASE);
    return mxh_settings_parse(
        settings, MXH_DATABASE_LOGIN,
        apr_pstrcat(pool, ";dbname=", name, ";user=", user, ";pass=", password, NULL), pool);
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
        mxh_span_t value = find_parameter(parameters, names[i]);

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
    apr_snprintf(database->parameters, sizeof(database->parameters), "%s%s", base, login);
    apr_cpystrn(database->table_prefix, mxh_layers_value(layers, MXH_TABLE_PREFIX).blob->data,
                sizeof(database->table_prefix));
    return true;
}

mxh_span_t mxh_database_parameter(const mxh_database_t *database, const char *name)
{
    return find_parameter(database->parameters, name);
}

void mxh_database_label(const mxh_database_t *database, char *label, apr_size_t capacity)
{
    mxh_text_clean(label, capacity,
                   database->is_sqlite ? mxh_span(database->parameters)
                                       : find_parameter(database->parameters, "dbname"));
}
