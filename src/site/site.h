/* A site's one record, in shared memory. The gate, the service and the status page all go by it. */
#ifndef MXH_SITE_H
#define MXH_SITE_H

#include "base/table.h"
#include "site/profile.h"
#include "site/statistics.h"

#define MXH_SETTINGS_BYTES 8192
#define MXH_FULL_NAME_SIZE (MXH_SITE_NAME_SIZE + MXH_MAX_PREFIX_BYTES + 1)

/* The site's MODX settings, as the service last read them. */
typedef struct {
    apr_uint64_t database; /* that they are of */
    apr_time_t tried_at;
    apr_uint64_t unusable; /* those whose bad value has been logged */
    apr_size_t size;       /* 0 while none are known */
    apr_uint64_t packed[MXH_SETTINGS_BYTES / sizeof(apr_uint64_t)];
} mxh_known_settings_t;

typedef enum {
    MXH_DATABASE_UNTRIED,
    MXH_DATABASE_WELL,
    MXH_DATABASE_SLOW, /* no request waits for it in this state, or in the next */
    MXH_DATABASE_AWAY
} mxh_database_state_t;

typedef struct {
    _Atomic mxh_database_state_t state;
    atomic_bool is_connected;
    atomic_llong connections_paid_at; /* when past connects stop counting against the allowance */
    atomic_ullong passed_at_connect;  /* the requests that had gone on to PHP by the last */
    atomic_llong asks_paid_at;
    atomic_llong outage_logged_at, configuration_logged_at;
    atomic_bool is_outage_logged;
    atomic_bool has_mistake; /* its last request met one */
} mxh_health_t;

/* A line of a .htaccess that could not be used. */
typedef struct {
    apr_time_t seen_at;
    int line;
    char path[MXH_PATH_SIZE], message[MXH_RECENT_ERROR_SIZE];
} mxh_seen_mistake_t;

/* How far the watch on the site's .htaccess has come. */
typedef struct {
    atomic_ullong stamp; /* of the files, as last confirmed; or 0 */
    atomic_llong asking_until;
    atomic_uint saved_revision, saved_on;
} mxh_file_watch_t;

typedef struct {
    pthread_mutex_t mutex;
    atomic_uint version; /* odd while the mutex's holder may be writing */
    int index;           /* in the registry */

    /* From the profile, for requests, which take no lock. */
    atomic_uint revision;
    atomic_ullong id, account, database, htaccess_digest, htaccess_path;
    atomic_uint distance;

    mxh_health_t health;
    mxh_file_watch_t file_watch;
    mxh_request_statistics_t requests;

    /* Under the lock. */
    mxh_recent_error_t login_failure; /* why the last connect failed; its time is 0 if it did not */
    mxh_seen_mistake_t mistake;
    mxh_outbox_statistics_t outbox;
    mxh_profile_t profile;
    mxh_known_settings_t settings;
} mxh_site_t;

bool mxh_site_lock(mxh_site_t *site);
void mxh_site_unlock(mxh_site_t *site);

bool mxh_site_read_profile(mxh_site_t *site, mxh_profile_t *profile);

/* Puts the last known settings of that database into `settings`, over the defaults. Returns whether
 * any are, and in `tried_at` when reading them was last tried, or 0. */
bool mxh_site_read_settings(mxh_site_t *site, apr_uint64_t database, mxh_settings_t *settings,
                            apr_time_t *tried_at, apr_pool_t *pool);

/* For people: MxHeadlessSiteName, else the document root and the prefix in force. */
const char *mxh_site_name(mxh_site_t *site, char name[MXH_FULL_NAME_SIZE]);

static inline mxh_holder_t mxh_site_holder(const mxh_site_t *site)
{
    return (mxh_holder_t){(apr_uint32_t)site->account, (apr_uint32_t)site->index};
}

#endif
