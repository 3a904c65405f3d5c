#include "service/site_login.h"

#include <apr_strings.h>
#include <openssl/crypto.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/files.h"
#include "db/parameters.h"
#include "db/pdo.h"
#include "modx/reader.h"
#include "modx/system_settings.h"
#include "settings/packing.h"

/* Less than the age at which MODX's settings are read again, which these join. */
#define READ_INTERVAL MXH_SEC(2)

static void take_options(mxh_site_login_t *login, const mxh_site_files_t *files, apr_pool_t *pool)
{
    const char *end = files->options + sizeof(files->options) - 1;
    mxh_modx_t modx = {.settings = mxh_settings_defaults};

    /* A query limit that is nowhere to be seen has its default. One that is computed is PHP's. */
    modx.settings.given = files->has_all_options ? MXH_QUERY_LIMITS : 0;
    for (const char *key = files->options; key + strlen(key) < end && *key;) {
        const char *value = key + strlen(key) + 1;

        mxh_modx_take(&modx, key, value, pool);
        if (strcmp(value, MXH_COMPUTED_OPTION) == 0 && mxh_modx_find(key) < MXH_SETTING_COUNT) {
            modx.settings.given &= ~MXH_BIT(mxh_modx_find(key));
        }
        key = MXH_MIN(value + strlen(value) + 1, end);
    }
    if (!mxh_settings_pack(&modx.settings, login->options, sizeof(login->options))) {
        login->options[0] = 0;
    }
}

void mxh_site_login_add_options(const mxh_site_login_t *login, mxh_settings_t *settings,
                                apr_pool_t *pool)
{
    mxh_settings_t options;

    mxh_settings_unpack(apr_pmemdup(pool, login->options, sizeof(login->options)), &options);
    for (apr_uint64_t bits = options.given & ~settings->given; bits;) {
        mxh_setting_id_t id = mxh_settings_take_lowest(&bits);

        mxh_settings_put(settings, id, options.values[id]);
    }
}

/* No path of the site's choosing is opened here: only the reader's copies are. */
static mxh_pdo_t pdo_of(const mxh_site_files_t *files, const mxh_descriptors_t *copies,
                        apr_pool_t *pool)
{
    mxh_pdo_t pdo = {.dsn = files->texts[MXH_SITE_DSN],
                     .user = files->texts[MXH_SITE_USER],
                     .password = files->texts[MXH_SITE_PASSWORD],
                     .init_command = files->texts[MXH_SITE_INIT_COMMAND],
                     .ssl_cipher = files->texts[MXH_SITE_SSL_CIPHER],
                     .skips_verification = strcmp(files->texts[MXH_SITE_SSL_VERIFY], "0") == 0};
    const char **paths[] = {&pdo.ssl_ca, &pdo.ssl_cert, &pdo.ssl_key};

    for (int i = 0, used = 0; i < (int)MXH_COUNT(paths) && used < copies->count; i++) {
        if (*files->texts[MXH_SITE_SSL_CA + i]) {
            *paths[i] = mxh_file_path(copies->items[used++], pool);
        }
    }
    return pdo;
}

/* Returns NULL, or what is wrong. */
static const char *describe(mxh_database_t *found, const mxh_database_t *configured,
                            const mxh_site_files_t *files, const mxh_descriptors_t *copies,
                            apr_pool_t *pool)
{
    mxh_pdo_t pdo = pdo_of(files, copies, pool);
    mxh_settings_t checked = {0};
    const char *parameters, *fault;

    if (*files->texts[MXH_SITE_FAULT]) {
        return files->texts[MXH_SITE_FAULT];
    }
    if ((fault = mxh_pdo_parameters(&pdo, *configured->parameters ? configured->parameters : NULL,
                                    &parameters, pool))) {
        return apr_pstrcat(pool, "$database_dsn ", fault, NULL);
    }
    if ((fault = mxh_settings_parse(&checked, MXH_TABLE_PREFIX, files->texts[MXH_SITE_TABLE_PREFIX],
                                    pool))) {
        return apr_pstrcat(pool, "$table_prefix must be ", fault, NULL);
    }
    if (strlen(parameters) >= sizeof(found->parameters)) {
        return "the login is too long";
    }
    *found = *configured;
    apr_cpystrn(found->parameters, parameters, sizeof(found->parameters));
    apr_cpystrn(found->table_prefix, mxh_text(&checked, MXH_TABLE_PREFIX).data,
                sizeof(found->table_prefix));
    return NULL;
}

static mxh_login_result_t follow(mxh_site_login_t *login, const mxh_database_t *database,
                                 const mxh_site_files_t *files, const mxh_descriptors_t *copies,
                                 mxh_db_t *db, apr_pool_t *pool)
{
    apr_uint64_t digest = mxh_digest(files->texts, sizeof(files->texts));
    mxh_database_t found;
    const char *fault = describe(&found, database, files, copies, pool);

    if (fault) {
        login->can_be_repeated = false;
        mxh_db_disconnect(db);
        mxh_db_fail(db, "%s", fault);
        return MXH_LOGIN_FAILED;
    }
    take_options(login, files, pool);
    if (digest == login->login && mxh_db_is_open(db)) {
        return MXH_LOGIN_KEPT;
    }
    login->login = digest;
    login->can_be_repeated = !copies->count;
    mxh_db_change(db, &found);
    if (!mxh_db_connect(db)) {
        return MXH_LOGIN_FAILED;
    }
    apr_uint64_t before = login->tables;
    login->tables = mxh_digest_join(mxh_digest_text(files->texts[MXH_SITE_DSN]),
                                    mxh_digest_text(found.table_prefix));
    return before && before != login->tables ? MXH_LOGIN_MOVED : MXH_LOGIN_CONNECTED;
}

mxh_login_result_t mxh_site_login_reach(mxh_site_login_t *login, const mxh_database_t *database,
                                        mxh_db_t *db, apr_pool_t *pool)
{
    bool is_open = mxh_db_is_open(db);
    mxh_login_result_t result = is_open ? MXH_LOGIN_KEPT : MXH_LOGIN_FAILED;
    mxh_descriptors_t copies;
    mxh_site_files_t files;

    if (!database->is_from_files) {
        return is_open || !mxh_db_connect(db) ? result : MXH_LOGIN_CONNECTED;
    }
    if (is_open && mxh_clock_steady() - login->read_at < READ_INTERVAL) {
        return result;
    }
    /* A restart ends the reader while this service still has outcomes to write. */
    if (mxh_reader_ask(&database->place, &files, &copies)) {
        result = follow(login, database, &files, &copies, db, pool);
    }
    else if (!is_open && login->can_be_repeated) {
        result = mxh_db_connect(db) ? MXH_LOGIN_CONNECTED : result;
    }
    else if (!is_open) {
        mxh_db_fail(db, "reading the files in %s did not finish", database->place.directory);
    }
    login->read_at = mxh_clock_steady();
    mxh_parcel_close(&copies);
    OPENSSL_cleanse(&files, sizeof(files));
    return result;
}
