#include "httpd/config/sites.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "httpd/config/entrances.h"
#include "httpd/config/profiles.h"
#include "httpd/config/retained.h"

#define CAPACITY 8192

typedef struct {
    atomic_uint generation; /* of the newest configuration */
    atomic_llong expired_at;
} shared_t;

/* The work of one restart. */
typedef struct {
    const server_rec *main_server;
    apr_hash_t *inherited; /* the main server's <Directory> sections */
    bool *is_entered;      /* by index */
    int entered;
    apr_pool_t *scratch;
} census_t;

mxh_registry_t *mxh_sites;

static shared_t *shared;
static unsigned generation;

static void update_if_changed(mxh_site_t *site, const mxh_profile_t *before,
                              const mxh_profile_t *after)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding can only cost an update */
    if (memcmp(before, after, sizeof(*before)) != 0) {
        mxh_registry_update(mxh_sites, site, after);
    }
}

/* What a .htaccess above the site has said of it stands. False where the record is another's. */
static bool enter_as(census_t *census, mxh_profile_t *profile)
{
    mxh_site_t *site = mxh_registry_add(mxh_sites, profile, mxh_clock_unix());
    mxh_profile_t known;

    if (!site || !mxh_site_read_profile(site, &known)) {
        mxh_sites->turned_away_on = mxh_clock_unix();
        mxh_log(MXH_LOG_WARNING, "%s: there is no room for this site, so its webhooks are not sent",
                profile->name);
        return true;
    }
    if (census->is_entered[site->index] || known.database.is_tenants) {
        return known.database.digest == profile->database.digest;
    }
    census->is_entered[site->index] = true;
    if (known.distance < MXH_DISTANCE_OF_SERVER) {
        profile->htaccess = known.htaccess;
        profile->distance = known.distance;
        profile->entrance = known.entrance;
    }
    update_if_changed(site, &known, profile);
    return true;
}

static void enter_directory(census_t *census, const server_rec *s, const char *directory,
                            const char *root)
{
    mxh_place_t place = {s, mxh_config_for_directory(s, directory, census->scratch), root,
                         mxh_directory_digest(root), root};
    mxh_profile_t profile;

    if (!place.config->database || !mxh_layers_want_service(&place.config->layers)) {
        return;
    }
    mxh_profile_describe(&profile, &place, census->scratch);
    mxh_account_of(root, &profile.account, census->scratch);
    apr_cpystrn(profile.directory, directory, sizeof(profile.directory));
    mxh_entrance_of_host(s, root, directory, &profile.entrance, census->scratch);
    profile.is_tenants = false;
    profile.rank = ++census->entered;
    profile.distance = MXH_DISTANCE_OF_SERVER;
    if (!enter_as(census, &profile)) {
        profile.id = mxh_place_second_id(&place);
        enter_as(census, &profile);
    }
}

static bool touches_a_root(const server_rec *main_server, const char *directory)
{
    for (const server_rec *s = main_server; s; s = s->next) {
        const char *root = mxh_host_of(s)->root;

        if (mxh_directory_holds(root, directory) || mxh_directory_holds(directory, root)) {
            return true;
        }
    }
    return false;
}

/* Every host inherits the main server's sections, so one of those counts for a host only inside its
 * document root. A section that no root explains is reached by an Alias or mod_vhost_alias, and
 * counts for the host that wrote it. */
static void enter_host(census_t *census, const server_rec *s)
{
    const apr_array_header_t *directories = mxh_config_directories(s, census->scratch);
    const char *root = mxh_host_of(s)->root;

    enter_directory(census, s, root, root);
    for (int i = 0; i < directories->nelts; i++) {
        const char *directory = APR_ARRAY_IDX(directories, i, const char *);

        if (mxh_directory_holds(root, directory)) {
            enter_directory(census, s, directory, root);
        }
        else if (!(s->is_virtual && apr_hash_get(census->inherited, directory, APR_HASH_KEY_STRING))
                 && !touches_a_root(census->main_server, directory)) {
            enter_directory(census, s, directory, directory);
        }
    }
    apr_pool_clear(census->scratch);
}

/* A restart may have removed a site's host, its tenant's right to .htaccess, or changed the server
 * that its login is for. */
static void review(const census_t *census, mxh_site_t *site)
{
    mxh_profile_t known, profile;
    mxh_layers_t layers;

    if (!mxh_site_read_profile(site, &known)) {
        return;
    }
    if (!apr_hash_get(mxh_needs.hosts, &known.host, sizeof(known.host))) {
        mxh_registry_forget(mxh_sites, site);
        return;
    }
    /* The new configuration may have dealt with it. If not, its next request says so. */
    site->requests.has_untrusted_proxy = false;
    memcpy(&profile, &known, sizeof(profile));
    if (profile.rank && !census->is_entered[site->index]) {
        *mxh_registry_seen_on(mxh_sites, site) = mxh_clock_unix();
        profile.rank = 0;
    }
    bool stands = mxh_profile_layers(&profile, &layers, census->scratch);
    if (stands && profile.database.digest) {
        mxh_profile_database(&known, &layers, &profile.database);
    }
    update_if_changed(site, &known, &profile);
    if (!stands) {
        mxh_registry_withdraw(mxh_sites, site);
    }
}

static void take_census(const server_rec *main_server, apr_pool_t *pool)
{
    const apr_array_header_t *common = mxh_config_directories(main_server, pool);
    census_t census = {.main_server = main_server,
                       .inherited = apr_hash_make(pool),
                       .is_entered = apr_pcalloc(pool, CAPACITY * sizeof(bool))};

    apr_pool_create(&census.scratch, pool);
    for (int i = 0; i < common->nelts; i++) {
        apr_hash_set(census.inherited, APR_ARRAY_IDX(common, i, const char *), APR_HASH_KEY_STRING,
                     "");
    }
    /* The first that is entered for a database gives its policy. This list runs backwards. */
    for (const server_rec *s = main_server->next; s; s = s->next) {
        enter_host(&census, s);
    }
    enter_host(&census, main_server);
    for (int index = 0; index < CAPACITY; index++) {
        if (mxh_registry_at(mxh_sites, index)) {
            review(&census, mxh_registry_at(mxh_sites, index));
            apr_pool_clear(census.scratch);
        }
    }
}

static apr_status_t lay_out(void *memory, apr_pool_t *pool)
{
    return mxh_registry_init(memory, CAPACITY, pool);
}

bool mxh_sites_attach(server_rec *main_server, apr_pool_t *scratch)
{
    shared = mxh_retain_memory(main_server, "generations", sizeof(*shared), NULL);
    mxh_sites = mxh_retain_memory(main_server, "sites", mxh_registry_size(CAPACITY), lay_out);
    if (!shared || !mxh_sites) {
        return false;
    }
    generation = ++shared->generation;
    take_census(main_server, scratch);
    return true;
}

bool mxh_sites_are_ahead(void)
{
    return shared->generation != generation;
}

void mxh_sites_expire(void)
{
    if (mxh_clock_is_due(&shared->expired_at, MXH_SEC(60))) {
        mxh_registry_expire(mxh_sites, mxh_clock_unix());
    }
}
