#include "site/site.h"

#include <apr_strings.h>

#include "base/mutex.h"
#include "base/util.h"
#include "settings/packing.h"

bool mxh_site_lock(mxh_site_t *site)
{
    bool was_abandoned;

    if (!mxh_mutex_lock(&site->mutex, &was_abandoned)) {
        return false;
    }
    site->version |= 1;
    atomic_thread_fence(memory_order_release);
    /* Either may be half written. The next request, and the service, put them back. */
    if (was_abandoned) {
        site->settings.database = 0;
        if (site->revision % 2) {
            site->database = site->profile.database.digest = 0;
            site->htaccess_digest = site->profile.htaccess.digest = 0;
            site->revision++;
        }
    }
    return true;
}

void mxh_site_unlock(mxh_site_t *site)
{
    site->version++;
    pthread_mutex_unlock(&site->mutex);
}

bool mxh_site_read_profile(mxh_site_t *site, mxh_profile_t *profile)
{
    if (!mxh_site_lock(site)) {
        return false;
    }
    *profile = site->profile;
    mxh_site_unlock(site);
    return true;
}

/* NULL where none are known. Without the lock the copy may be torn, but is within bounds. */
static const void *copy_settings(const mxh_known_settings_t *known, apr_uint64_t database,
                                 apr_time_t *tried_at, apr_pool_t *pool)
{
    apr_size_t size = __atomic_load_n(&known->size, __ATOMIC_RELAXED);
    bool is_its = known->database == database;

    *tried_at = is_its ? known->tried_at : 0;
    return is_its && size ? apr_pmemdup(pool, known->packed, size) : NULL;
}

bool mxh_site_read_settings(mxh_site_t *site, apr_uint64_t database, mxh_settings_t *settings,
                            apr_time_t *tried_at, apr_pool_t *pool)
{
    unsigned version = site->version;
    const void *packed = copy_settings(&site->settings, database, tried_at, pool);

    atomic_thread_fence(memory_order_acquire);
    if (version % 2 || version != site->version) {
        packed = NULL;
        if (mxh_site_lock(site)) {
            packed = copy_settings(&site->settings, database, tried_at, pool);
            mxh_site_unlock(site);
        }
    }
    *settings = mxh_settings_defaults;
    if (packed) {
        mxh_settings_unpack(packed, settings);
    }
    return packed != NULL;
}

static const char *prefix_in_force(const mxh_site_t *site)
{
    mxh_settings_t modx = {0};

    if (site->profile.has_prefix) {
        return site->profile.prefix;
    }
    if (site->settings.size && site->settings.database == site->profile.database.digest) {
        mxh_settings_unpack(site->settings.packed, &modx);
    }
    return mxh_text(mxh_settings_has(&modx, MXH_PREFIX) ? &modx : &mxh_settings_defaults,
                    MXH_PREFIX)
        .data;
}

const char *mxh_site_name(mxh_site_t *site, char name[MXH_FULL_NAME_SIZE])
{
    *name = '\0';
    if (mxh_site_lock(site)) {
        const char *prefix = prefix_in_force(site);

        apr_snprintf(name, MXH_FULL_NAME_SIZE, site->profile.is_named ? "%s" : "%s:%s",
                     site->profile.name, *prefix ? prefix : "/");
        mxh_site_unlock(site);
    }
    return name;
}
