#include "httpd/config/profiles.h"

#include <http_core.h>
#include <unixd.h>

#include <apr_strings.h>

#include "base/digest.h"
#include "base/owner.h"
#include "base/util.h"
#include "settings/packing.h"

/* What the service needs of a .htaccess. */
#define SERVICE_NUMBERS                                                                            \
    (MXH_BIT(MXH_MODE) | MXH_BIT(MXH_WEBHOOKS) | MXH_BIT(MXH_WEBHOOK_MAX_ATTEMPTS)                 \
     | MXH_BIT(MXH_WEBHOOK_CATCH_UP) | MXH_BIT(MXH_MANAGER_EVENTS) | MXH_BIT(MXH_CACHE))
#define SERVICE_SETTINGS (SERVICE_NUMBERS | MXH_BIT(MXH_TABLE_PREFIX) | MXH_BIT(MXH_DATABASE_LOGIN))

static const char *home_of(const mxh_place_t *place)
{
    const mxh_config_t *config = place->config;
    const char *directory = config->database ? config->database_directory
                            : mxh_layers_given(&config->layers) & MXH_BIT(MXH_PREFIX)
                                ? NULL
                                : config->mode_directory;

    return directory && !mxh_directory_holds(directory, place->root) ? directory : place->root;
}

static apr_uint64_t home_digest(const mxh_place_t *place)
{
    const char *home = home_of(place);

    return home == place->root ? place->root_digest : mxh_directory_digest(home);
}

mxh_place_t mxh_place_of(request_rec *r)
{
    return (mxh_place_t){r->server, mxh_config_of(r), ap_document_root(r), mxh_root_digest(r),
                         ap_context_document_root(r)};
}

apr_uint64_t mxh_place_database(const mxh_place_t *place)
{
    const mxh_config_t *config = place->config;

    return config->is_database_at_home ? mxh_digest_pair(config->database, home_digest(place))
                                       : config->database;
}

apr_uint64_t mxh_place_site_id(const mxh_place_t *place)
{
    const mxh_layers_t *layers = &place->config->layers;

    if (mxh_settings_has(layers->admin, MXH_SITE_NAME)) {
        return layers->admin->values[MXH_SITE_NAME].blob->digest;
    }
    return mxh_digest_pair(home_digest(place), mxh_layers_value(layers, MXH_PREFIX).blob->digest);
}

/* A tenant's login may change, but its file stays. */
apr_uint64_t mxh_place_second_id(const mxh_place_t *place)
{
    const mxh_config_t *config = place->config;

    return mxh_digest_join(mxh_place_site_id(place), config->login_file
                                                         ? mxh_digest_text(config->login_file->path)
                                                         : mxh_place_database(place));
}

apr_uint64_t mxh_place_htaccess_digest(const mxh_place_t *place)
{
    const mxh_settings_t *tenant = place->config->layers.tenant;
    apr_uint64_t parts[MXH_SETTING_COUNT + 2] = {mxh_digest_text(place->config->htaccess),
                                                 tenant ? tenant->given & SERVICE_SETTINGS : 0};
    apr_size_t count = 2;

    for (apr_uint64_t bits = parts[1]; tenant && bits; count++) {
        mxh_setting_id_t id = mxh_settings_take_lowest(&bits);

        parts[count] = mxh_setting_is_blob(id) ? tenant->values[id].blob->digest
                                               : (apr_uint64_t)tenant->values[id].number;
    }
    return mxh_digest(parts, count * sizeof(parts[0]));
}

static mxh_span_t directory_of_file(const char *path)
{
    const char *slash = strrchr(path, '/');

    return (mxh_span_t){path, slash ? (apr_size_t)(slash - path) : 0};
}

apr_uint32_t mxh_place_distance(const mxh_place_t *place)
{
    mxh_span_t file = directory_of_file(place->config->htaccess),
               home = mxh_span_chop(mxh_span(home_of(place)), '/');
    bool covers =
        mxh_span_starts(home, file) && (home.size == file.size || home.data[file.size] == '/');

    return (apr_uint32_t)(covers ? MXH_MIN(home.size - file.size, MXH_DISTANCE_OF_SERVER - 1)
                                 : MXH_DISTANCE_OF_SERVER + 1 + file.size);
}

bool mxh_account_of(const char *root, apr_uint64_t *account, apr_pool_t *pool)
{
    uid_t owner = 0;
    bool exists = mxh_path_owner(root, &owner, pool) != MXH_PATH_MISSING;
    bool is_a_persons =
        owner != 0 && owner != ap_unixd_config.user_id && owner != mxh_needs.starting_user;

    *account = is_a_persons ? mxh_digest_join(owner, 0) : mxh_directory_digest(root);
    return exists;
}

/* Left empty where it does not fit. */
static void copy_path(char out[MXH_PATH_SIZE], mxh_span_t path)
{
    if (path.size < MXH_PATH_SIZE) {
        memcpy(out, path.data, path.size);
    }
}

static void describe_htaccess(mxh_profile_t *profile, const mxh_place_t *place)
{
    const mxh_config_t *config = place->config;
    mxh_settings_t own = config->layers.tenant ? *config->layers.tenant : (mxh_settings_t){0};
    mxh_htaccess_t *htaccess = &profile->htaccess;

    own.given &= SERVICE_SETTINGS;
    mxh_settings_pack(&own, htaccess->settings, sizeof(htaccess->settings));
    htaccess->digest = mxh_place_htaccess_digest(place);
    copy_path(htaccess->path, mxh_span(config->htaccess));
    copy_path(htaccess->login_path, mxh_span(config->login_file ? config->login_file->path : ""));
    profile->distance = mxh_place_distance(place);
}

void mxh_profile_describe(mxh_profile_t *profile, const mxh_place_t *place, apr_pool_t *pool)
{
    const mxh_config_t *config = place->config;
    const mxh_layers_t *layers = &config->layers;
    const mxh_host_t *host = mxh_host_of(place->server);
    const char *home = home_of(place);

    memset(profile, 0, sizeof(*profile));
    profile->id = mxh_place_site_id(place);
    profile->root = place->root_digest;
    profile->host = host->digest;
    profile->is_tenants = place->root_digest != host->root_digest
                          || mxh_settings_has(layers->tenant, MXH_PREFIX)
                          || (home != place->root
                              && (config->database ? config->login_file != NULL
                                                   : mxh_settings_has(layers->tenant, MXH_MODE)));
    profile->is_named = mxh_settings_has(layers->admin, MXH_SITE_NAME);
    mxh_text_clean(profile->name, sizeof(profile->name),
                   profile->is_named
                       ? mxh_text(layers->admin, MXH_SITE_NAME)
                       : mxh_span_chop(mxh_span(config->database ? place->root : home), '/'));
    profile->has_prefix = mxh_layers_given(layers) & MXH_BIT(MXH_PREFIX);
    apr_cpystrn(profile->prefix, mxh_layers_value(layers, MXH_PREFIX).blob->data,
                sizeof(profile->prefix));
    profile->distance = MXH_DISTANCE_OF_NOBODY;
    if (mxh_database_from_layers(layers, &profile->database) && config->htaccess) {
        describe_htaccess(profile, place);
    }
    mxh_database_locate(
        &profile->database,
        mxh_directory_holds(place->context_root, home) ? place->context_root : place->root, home);
    bool is_in_folder = profile->htaccess.digest && profile->distance > MXH_DISTANCE_OF_SERVER;
    copy_path(profile->home, mxh_span_chop(mxh_span(home), '/'));
    copy_path(profile->directory,
              mxh_span(is_in_folder ? ap_make_dirstr_parent(pool, config->htaccess) : home));
}

bool mxh_profile_layers(const mxh_profile_t *profile, mxh_layers_t *layers, apr_pool_t *pool)
{
    const server_rec *s = apr_hash_get(mxh_needs.hosts, &profile->host, sizeof(profile->host));
    const mxh_htaccess_t *htaccess = &profile->htaccess;

    if (!s || !*profile->directory) {
        return false;
    }
    *layers = mxh_config_for_directory(s, profile->directory, pool)->layers;
    if (!htaccess->digest) {
        return true;
    }
    mxh_settings_t *own = apr_palloc(pool, sizeof(*own));
    mxh_settings_unpack(apr_pmemdup(pool, htaccess->settings, sizeof(htaccess->settings)), own);
    layers->tenant = own;
    return *htaccess->path
           && mxh_config_allows_htaccess(s, ap_make_dirstr_parent(pool, htaccess->path), pool);
}

void mxh_profile_database(const mxh_profile_t *profile, const mxh_layers_t *layers,
                          mxh_database_t *database)
{
    const char *root = profile->database.place.root;

    mxh_database_from_layers(layers, database);
    mxh_database_locate(database, *root ? root : profile->home, profile->home);
}
