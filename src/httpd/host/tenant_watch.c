#include "httpd/host/tenant_watch.h"

#include <errno.h>
#include <sys/stat.h>

#include <httpd.h>

#include <ap_listen.h>

#include <apr_strings.h>

#include "base/calls.h"
#include "base/digest.h"
#include "base/log.h"
#include "httpd/gate/site_match.h"
#include "httpd/host/state_directory.h"
#include "service/own_request.h"
#include "service/service.h"

#define INTERVAL MXH_MSEC(500)
#define KNOCKS_AT_ONCE 4
#define KNOCKS_FOR_AN_ACCOUNT 1
#define KNOCK_TRIES 3
#define KNOCK_LEASE MXH_SEC(35)

/* No such file exists, so the request stops in the site's directory. */
#define KNOCKED_NAME "mxheadless-check"

/* File times lag the clock by a tick. */
#define FILE_TIME_LAG MXH_MSEC(20)

/* A file that httpd's user cannot look at counts as changed this often. */
#define BLIND_INTERVAL MXH_SEC(60)

#define SAVE_INTERVAL_SECONDS 3600

typedef struct {
    mxh_site_t *site; /* NULL for one that is only remembered */
    apr_uint64_t id, stamp;
    apr_uint32_t seen_on;
    mxh_entrance_t entrance;
} knock_t;

static mxh_calls_t *knocks;
static atomic_int recalls_under_way;

static void send_knock(void *data, mxh_helper_t *helper)
{
    const knock_t *knock = data;
    const char *header = apr_psprintf(helper->pool, MXH_KNOCK_HEADER ": %" APR_UINT64_T_FMT " %u",
                                      knock->id, knock->seen_on);
    apr_time_t began = apr_time_now();
    mxh_profile_t profile;

    for (int i = 0; i < KNOCK_TRIES && *knock->entrance.url && !mxh_service_is_stopped()
                    && !mxh_own_request_knock(&knock->entrance, KNOCKED_NAME, header, helper->pool);
         i++) {
    }
    apr_pool_clear(helper->pool);
    if (!knock->site) {
        recalls_under_way--;
        return;
    }
    /* After a stop it is for the next watch to find out. */
    if (!mxh_service_is_stopped() && mxh_site_read_profile(knock->site, &profile)
        && profile.id == knock->id) {
        if (profile.htaccess.read_at < began) {
            mxh_registry_withdraw(mxh_sites, knock->site);
        }
        knock->site->file_watch.stamp = knock->stamp;
    }
    knock->site->file_watch.asking_until = 0;
}

/* A missing file has changed just now, and keeps its stamp while it is missing. */
static apr_uint64_t stamp_file(const char *path, apr_time_t *changed_at)
{
    struct stat file;

    if (stat(path, &file) != 0) {
        if (errno == EACCES) {
            return (apr_uint64_t)(apr_time_now() / BLIND_INTERVAL);
        }
        *changed_at = APR_INT64_MAX - FILE_TIME_LAG;
        return 1;
    }
    *changed_at =
        MXH_MAX(*changed_at, apr_time_make(file.st_ctim.tv_sec, file.st_ctim.tv_nsec / 1000));
    return mxh_digest_join(
        (apr_uint64_t)apr_time_make(file.st_ctim.tv_sec, file.st_ctim.tv_nsec / 1000), file.st_ino);
}

static void check_files(mxh_site_t *site, const mxh_profile_t *profile)
{
    const mxh_htaccess_t *htaccess = &profile->htaccess;
    mxh_file_watch_t *watch = &site->file_watch;
    apr_time_t changed_at = 0;
    apr_uint64_t stamp = stamp_file(htaccess->path, &changed_at);

    if (*htaccess->login_path && strcmp(htaccess->login_path, htaccess->path) != 0) {
        stamp = mxh_digest_join(stamp, stamp_file(htaccess->login_path, &changed_at));
    }
    if (!watch->stamp && changed_at + FILE_TIME_LAG < htaccess->read_at) {
        watch->stamp = stamp;
    }
    /* A file this fresh could change again without changing its stamp. */
    apr_time_t now = apr_time_now();
    if (stamp == watch->stamp || (changed_at <= now && now < changed_at + FILE_TIME_LAG)
        || mxh_clock_steady() < watch->asking_until) {
        return;
    }
    knock_t knock = {site, profile->id, stamp, *mxh_registry_seen_on(mxh_sites, site),
                     profile->entrance};
    watch->asking_until = mxh_clock_steady() + KNOCK_LEASE;
    if (!mxh_calls_start(knocks,
                         &(mxh_call_t){send_knock, &knock, sizeof(knock), profile->account})) {
        watch->asking_until = 0;
    }
}

static void check_sites(apr_pool_t *pool)
{
    mxh_profile_t profile;

    for (int index = 0; index < mxh_sites->capacity; index++) {
        mxh_site_t *site = mxh_registry_at(mxh_sites, index);

        if (site && site->htaccess_path && mxh_site_read_profile(site, &profile)) {
            check_files(site, &profile);
            apr_pool_clear(pool);
        }
    }
}

static void *watch(void *data)
{
    apr_pool_t *pool = mxh_pool_create("mxh_tenant_watch");

    (void)data;
    for (; !mxh_service_is_stopped(); apr_sleep(INTERVAL)) {
        check_sites(pool);
        mxh_sites_expire();
    }
    apr_pool_destroy(pool);
    return NULL;
}

bool mxh_tenant_watch_start(atomic_bool *has_recalled)
{
    knocks = mxh_calls_create(KNOCKS_AT_ONCE, KNOCKS_FOR_AN_ACCOUNT);
    return mxh_thread_start(watch, has_recalled);
}
