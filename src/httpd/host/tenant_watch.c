#include "httpd/host/tenant_watch.h"

#include <errno.h>
#include <sys/stat.h>

#include <httpd.h>

#include <apr_strings.h>

#include "base/calls.h"
#include "base/digest.h"
#include "base/log.h"
#include "httpd/gate/site_match.h"
#include "httpd/host/own_request.h"
#include "httpd/host/remembered_sites.h"
#include "httpd/host/state_directory.h"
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

    for (int i = 0; i < KNOCK_TRIES && !mxh_service_is_stopped()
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

static void remember(mxh_site_t *site, const mxh_profile_t *profile, unsigned revision,
                     apr_pool_t *pool)
{
    static atomic_llong logged_at;
    mxh_file_watch_t *watch = &site->file_watch;
    apr_uint32_t seen_on = *mxh_registry_seen_on(mxh_sites, site);

    if (!mxh_state_sites_directory || !profile->htaccess.digest || !*profile->entrance.url
        || (watch->saved_revision == revision
            && seen_on < watch->saved_on + SAVE_INTERVAL_SECONDS)) {
        return;
    }
    apr_status_t status =
        mxh_remembered_sites_save(mxh_state_sites_directory, profile, seen_on, pool);
    watch->saved_revision = revision;
    watch->saved_on = seen_on;
    if (status != APR_SUCCESS && mxh_log_is_due(&logged_at)) {
        mxh_log(MXH_LOG_WARNING, "cannot write to %s: %pm", mxh_state_sites_directory, &status);
    }
}

static void check_sites(apr_pool_t *pool)
{
    mxh_profile_t profile;

    for (int index = 0; index < mxh_sites->capacity; index++) {
        mxh_site_t *site = mxh_registry_at(mxh_sites, index);
        unsigned revision = site ? site->revision : 0;

        if (site && site->htaccess_path && mxh_site_read_profile(site, &profile)) {
            check_files(site, &profile);
            remember(site, &profile, revision, pool);
            apr_pool_clear(pool);
        }
    }
}

static apr_array_header_t *list_remembered(apr_pool_t *pool)
{
    return mxh_state_sites_directory ? mxh_remembered_sites_list(
               mxh_state_sites_directory, mxh_clock_unix() - MXH_SITE_LIFETIME_SECONDS, pool)
                                     : apr_array_make(pool, 0, sizeof(mxh_remembered_site_t));
}

/* Knocks for as many as can wait their turn, and leaves the rest in the list. */
static void recall(apr_array_header_t *remembered)
{
    mxh_remembered_site_t *sites = (mxh_remembered_site_t *)remembered->elts;

    for (int i = remembered->nelts - 1; i >= 0; i--) {
        knock_t knock = {.seen_on = sites[i].seen_on, .entrance = sites[i].entrance};

        if (mxh_calls_start(knocks,
                            &(mxh_call_t){send_knock, &knock, sizeof(knock), sites[i].account})) {
            recalls_under_way++;
            sites[i] = sites[--remembered->nelts];
        }
    }
}

static void *watch(void *data)
{
    atomic_bool *has_recalled = data;
    apr_pool_t *pool = mxh_pool_create("mxh_tenant_watch"), *scratch;
    apr_array_header_t *remembered = *has_recalled ? NULL : list_remembered(pool);
    atomic_llong tidied_at = mxh_clock_steady();

    apr_pool_create(&scratch, pool);
    for (; !mxh_service_is_stopped(); apr_sleep(INTERVAL)) {
        if (remembered && !*has_recalled) {
            recall(remembered);
            *has_recalled = !remembered->nelts && !recalls_under_way && !mxh_service_is_stopped();
        }
        check_sites(scratch);
        mxh_sites_expire();
        if (mxh_clock_is_due(&tidied_at, MXH_SEC(SAVE_INTERVAL_SECONDS))) {
            list_remembered(scratch);
        }
        apr_pool_clear(scratch);
    }
    apr_pool_destroy(pool);
    return NULL;
}

bool mxh_tenant_watch_start(atomic_bool *has_recalled)
{
    knocks = mxh_calls_create(KNOCKS_AT_ONCE, KNOCKS_FOR_AN_ACCOUNT);
    return mxh_thread_start(watch, has_recalled);
}
