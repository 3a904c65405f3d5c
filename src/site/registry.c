#include "site/registry.h"

#include <stddef.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/share.h"
#include "base/util.h"
#include "site/asks.h"
#include "site/key_cache.h"

/* A site lies within this many places of where its id points. */
#define REACH 128

#define KEYS_FOR_EACH_SITE 4
#define SOURCES_FOR_EACH_SITE 4
#define ACCOUNT_WEIGHT 0.25
#define LONGEST_SILENCE MXH_SEC(5)

static apr_size_t key_cache_size(int capacity)
{
    return mxh_table_size((apr_size_t)capacity * KEYS_FOR_EACH_SITE, mxh_key_cache_value_size);
}

apr_size_t mxh_registry_size(int capacity)
{
    return sizeof(mxh_registry_t) + key_cache_size(capacity)
           + mxh_table_size((apr_size_t)capacity * SOURCES_FOR_EACH_SITE, MXH_STRIKES_VALUE_SIZE)
           + (apr_size_t)capacity * (sizeof(mxh_registry_entry_t) + sizeof(mxh_site_t));
}

apr_status_t mxh_registry_init(void *memory, int capacity, apr_pool_t *pool)
{
    mxh_registry_t *registry = memory;

    mxh_mutex_init(&registry->mutex);
    registry->capacity = capacity;
    registry->entries = (mxh_registry_entry_t *)(registry + 1);
    registry->sites = (mxh_site_t *)(registry->entries + capacity);
    registry->key_cache =
        mxh_table_init(registry->sites + capacity, (apr_size_t)capacity * KEYS_FOR_EACH_SITE,
                       mxh_key_cache_value_size);
    registry->strikes =
        mxh_table_init((char *)registry->key_cache + key_cache_size(capacity),
                       (apr_size_t)capacity * SOURCES_FOR_EACH_SITE, MXH_STRIKES_VALUE_SIZE);
    return mxh_channel_open(&registry->asks, sizeof(mxh_ask_t), pool);
}

/* The first place within reach of `near` that holds `id`, or -1. */
static int search(const mxh_registry_t *registry, apr_uint64_t near, apr_uint64_t id)
{
    int index = (int)((near >> 32) * (apr_uint64_t)registry->capacity >> 32);

    for (int step = 0; step < REACH; step++) {
        if (registry->entries[index].id == id) {
            return index;
        }
        index = index + 1 < registry->capacity ? index + 1 : 0;
    }
    return -1;
}

mxh_site_t *mxh_registry_find(const mxh_registry_t *registry, apr_uint64_t id)
{
    return mxh_registry_at(registry, search(registry, id, id));
}

mxh_site_t *mxh_registry_at(const mxh_registry_t *registry, int index)
{
    return index >= 0 && index < registry->capacity && registry->entries[index].id
               ? &registry->sites[index]
               : NULL;
}

static void announce_change(mxh_registry_t *registry)
{
    registry->version++;
    mxh_channel_send(&registry->asks, &(mxh_ask_t){.kind = MXH_ASK_RESCAN});
}

/* Called with the site locked. The revision is odd meanwhile. */
static void write_profile(mxh_registry_t *registry, mxh_site_t *site, const mxh_profile_t *profile)
{
    site->revision++;
    if (site->database != profile->database.digest) {
        site->health =
            (mxh_health_t){.configuration_logged_at = site->health.configuration_logged_at};
        site->outbox.is_served = site->outbox.knows_backlog = false;
        site->outbox.is_stalled = false;
        site->login_failure.time = 0;
    }
    site->file_watch.stamp = 0;
    site->profile = *profile;
    site->id = profile->id;
    site->account = profile->account;
    site->database = profile->database.digest;
    site->htaccess_digest = profile->htaccess.digest;
    site->htaccess_path = *profile->htaccess.path ? mxh_digest_text(profile->htaccess.path) : 0;
    site->distance = profile->distance;
    registry->entries[site->index].is_permanent = profile->rank != 0;
    site->revision++;
}

void mxh_registry_update(mxh_registry_t *registry, mxh_site_t *site, const mxh_profile_t *profile)
{
    if (mxh_site_lock(site)) {
        write_profile(registry, site, profile);
        mxh_site_unlock(site);
        announce_change(registry);
    }
}

void mxh_registry_withdraw(mxh_registry_t *registry, mxh_site_t *site)
{
    mxh_profile_t profile;

    if (!mxh_site_read_profile(site, &profile) || !profile.htaccess.digest) {
        return;
    }
    profile.htaccess.digest = 0;
    memset(profile.htaccess.settings, 0, sizeof(profile.htaccess.settings));
    profile.distance = profile.rank ? MXH_DISTANCE_OF_SERVER : MXH_DISTANCE_OF_NOBODY;
    if (!profile.rank) {
        memset(&profile.database, 0, sizeof(profile.database));
    }
    mxh_registry_update(registry, site, &profile);
}

static bool has_room_for(const mxh_registry_t *registry, const mxh_profile_t *profile)
{
    int unused = 0, of_account = 0, in_root = 0;

    for (int i = 0; i < registry->capacity; i++) {
        const mxh_registry_entry_t *entry = &registry->entries[i];
        bool counts = entry->id && entry->is_tenants && entry->account == profile->account;

        unused += !entry->id;
        of_account += counts;
        in_root += counts && entry->root == profile->root;
    }
    return in_root < MXH_SITES_IN_A_ROOT && mxh_share_allows(of_account, unused, ACCOUNT_WEIGHT);
}

/* The id goes in last, so that a kill on the way leaves the place free. */
static mxh_site_t *make_site(mxh_registry_t *registry, int index, const mxh_profile_t *profile,
                             apr_uint32_t now)
{
    mxh_registry_entry_t *entry = &registry->entries[index];
    mxh_site_t *site = &registry->sites[index];

    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a registry always has its sites */
    if (!site->revision) {
        mxh_mutex_init(&site->mutex);
    }
    if (!mxh_site_lock(site)) {
        return NULL;
    }
    memset(&site->health, 0, offsetof(mxh_site_t, settings.packed) - offsetof(mxh_site_t, health));
    site->index = index;
    write_profile(registry, site, profile);
    mxh_site_unlock(site);

    entry->account = profile->account;
    entry->root = profile->root;
    entry->is_tenants = profile->is_tenants;
    entry->seen_on = now;
    entry->id = profile->id;
    announce_change(registry);
    return site;
}

mxh_site_t *mxh_registry_add(mxh_registry_t *registry, const mxh_profile_t *profile,
                             apr_uint32_t now)
{
    if (!mxh_mutex_lock(&registry->mutex, NULL)) {
        return NULL;
    }
    mxh_site_t *site = mxh_registry_find(registry, profile->id);
    if (!site && (!profile->is_tenants || has_room_for(registry, profile))) {
        int index = search(registry, profile->id, 0);

        site = index >= 0 ? make_site(registry, index, profile, now) : NULL;
    }
    pthread_mutex_unlock(&registry->mutex);
    return site;
}

void mxh_registry_forget(mxh_registry_t *registry, const mxh_site_t *site)
{
    mxh_site_t *forgotten = &registry->sites[site->index];

    if (mxh_site_lock(forgotten)) {
        write_profile(registry, forgotten, &(mxh_profile_t){0});
        registry->entries[site->index].id = 0;
        mxh_site_unlock(forgotten);
        announce_change(registry);
    }
}

void mxh_registry_expire(mxh_registry_t *registry, apr_uint32_t now)
{
    if (!mxh_mutex_lock(&registry->mutex, NULL)) {
        return;
    }
    for (int i = 0; i < registry->capacity; i++) {
        const mxh_registry_entry_t *entry = &registry->entries[i];

        if (entry->id && !entry->is_permanent && entry->seen_on + MXH_SITE_LIFETIME_SECONDS < now) {
            mxh_registry_forget(registry, &registry->sites[i]);
        }
    }
    pthread_mutex_unlock(&registry->mutex);
}

/* A full channel loses a wake-up, for which the next poll makes up. */
void mxh_registry_wake(const mxh_registry_t *registry, apr_uint64_t database)
{
    mxh_channel_send(&registry->asks, &(mxh_ask_t){.kind = MXH_ASK_WAKE, .database = database});
}

bool mxh_registry_is_served(const mxh_registry_t *registry)
{
    return mxh_clock_steady() - registry->served_at < LONGEST_SILENCE;
}
