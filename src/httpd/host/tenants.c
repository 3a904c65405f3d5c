#include "httpd/host/tenants.h"

#include <http_core.h>

#include <apr_strings.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/util.h"
#include "httpd/host/memory.h"
#include "httpd/host/thread.h"
#include "service/source.h"
#include "settings/packing.h"

#define PATH_SIZE 512
#define SETTINGS_BYTES 1024

/* File times lag the clock by a tick. */
#define FILE_TIME_LAG MXH_MSEC(20)
#define UNCONFIRMED_SECONDS 120

#define SENDER_SETTINGS                                                                            \
    (MXH_BIT(MXH_MODE) | MXH_BIT(MXH_PREFIX) | MXH_BIT(MXH_TABLE_PREFIX)                           \
     | MXH_BIT(MXH_DATABASE_LOGIN) | MXH_BIT(MXH_WEBHOOKS) | MXH_BIT(MXH_WEBHOOK_MAX_ATTEMPTS)     \
     | MXH_BIT(MXH_MANAGER_EVENTS))

typedef struct {
    apr_uint64_t stamp; /* of the files, when they were read */
    apr_uint64_t host;
    apr_size_t settings_size;
    apr_uint64_t settings[SETTINGS_BYTES / sizeof(apr_uint64_t)];
    char root[PATH_SIZE], htaccess[PATH_SIZE], login_htaccess[PATH_SIZE];
} record_t;

const apr_size_t mxh_tenant_record_size = sizeof(record_t);

static mxh_table_t *tenants(void)
{
    return mxh_shared->tables[MXH_TABLE_TENANTS];
}

static void announce_change(void)
{
    mxh_shared->tenants_version++;
    mxh_thread_wake(0);
}

static apr_uint64_t stamp_file(const char *path, apr_time_t *changed_at, apr_pool_t *pool)
{
    apr_finfo_t file;

    if (apr_stat(&file, path, APR_FINFO_MIN | APR_FINFO_INODE, pool) != APR_SUCCESS) {
        return 0;
    }
    *changed_at = MXH_MAX(*changed_at, file.ctime);
    return mxh_digest_join(mxh_digest_join((apr_uint64_t)file.ctime, file.inode),
                           (apr_uint64_t)file.size);
}

static apr_uint64_t stamp_files(const char *htaccess, const char *login_htaccess,
                                apr_time_t *changed_at, apr_pool_t *pool)
{
    apr_uint64_t stamp = stamp_file(htaccess, changed_at, pool);

    return *login_htaccess ? mxh_digest_join(stamp, stamp_file(login_htaccess, changed_at, pool))
                           : stamp;
}

static void forget(const mxh_slot_t *slot)
{
    memset(slot->value, 0, sizeof(record_t));
    slot->entry->expires = 0;
    mxh_table_release(slot);
    announce_change();
}

static bool has_settings(const record_t *record, const void *packed, apr_size_t size)
{
    return record->settings_size == size && memcmp(record->settings, packed, size) == 0;
}

static void join(request_rec *r, const mxh_config_t *config, apr_uint64_t key)
{
    const char *root = ap_document_root(r),
               *login = config->login_file ? config->login_file->path : NULL;
    apr_uint64_t packed[SETTINGS_BYTES / sizeof(apr_uint64_t)] = {0};
    mxh_settings_t own = config->layers.tenant ? *config->layers.tenant : (mxh_settings_t){0};
    apr_uint32_t now = (apr_uint32_t)apr_time_sec(r->request_time);
    apr_time_t changed_at = 0;
    mxh_slot_t slot;

    login = login && login != config->htaccess ? login : "";
    own.given &= SENDER_SETTINGS;

    apr_size_t size = mxh_settings_pack(&own, packed, sizeof(packed));
    apr_uint64_t stamp = stamp_files(config->htaccess, login, &changed_at, r->pool);
    if (MXH_MAX(strlen(root), strlen(config->htaccess)) >= PATH_SIZE
        || !mxh_table_claim(tenants(), key, now, &slot)) {
        return;
    }
    record_t *record = slot.value;
    bool is_new = record->stamp != stamp || !has_settings(record, packed, size);
    if (is_new) {
        *record = (record_t){
            .stamp = stamp, .host = mxh_host_of(r->server)->digest, .settings_size = size};
        memcpy(record->settings, packed, size);
        apr_cpystrn(record->root, root, PATH_SIZE);
        apr_cpystrn(record->htaccess, config->htaccess, PATH_SIZE);
        apr_cpystrn(record->login_htaccess, login, PATH_SIZE);
    }
    /* A file this fresh may have changed again between httpd's reading and our stamp. */
    if (changed_at + FILE_TIME_LAG < r->request_time) {
        slot.entry->expires = MXH_NEVER;
    }
    else if (is_new) {
        slot.entry->expires = now + UNCONFIRMED_SECONDS;
    }
    /* A tenant's many subdirectories displace each other, and never a document root. */
    slot.entry->weight = strlen(config->htaccess) <= strlen(root) + sizeof("/.htaccess") ? now : 0;
    mxh_table_release(&slot);
    if (is_new) {
        announce_change();
    }
}

void mxh_tenants_note(request_rec *r, const mxh_config_t *config)
{
    apr_uint64_t key =
        mxh_digest_join(mxh_root_digest(r), mxh_digest(config->htaccess, strlen(config->htaccess)));
    mxh_slot_t slot;

    if (config->database) {
        join(r, config, key);
    }
    else if (mxh_table_find(tenants(), key, 0, &slot)) {
        forget(&slot);
    }
}

/* Copies the next record out, so that no lock is held over a system call. */
static bool next_record(apr_size_t *cursor, apr_uint64_t *key, record_t *record)
{
    mxh_slot_t slot;

    while (mxh_table_next(tenants(), cursor, 0, &slot)) {
        if (slot.entry->expires <= mxh_clock_unix()) {
            forget(&slot);
            continue;
        }
        *key = slot.entry->key;
        *record = *(const record_t *)slot.value;
        mxh_table_release(&slot);
        return true;
    }
    return false;
}

static void forget_unless_renewed(apr_uint64_t key, const record_t *old)
{
    mxh_slot_t slot;

    if (!mxh_table_find(tenants(), key, 0, &slot)) {
        return;
    }
    if (((const record_t *)slot.value)->stamp == old->stamp) {
        forget(&slot);
    }
    else {
        mxh_table_release(&slot);
    }
}

void mxh_tenants_check_files(apr_pool_t *pool)
{
    apr_size_t cursor = 0;
    apr_time_t unused = 0;
    apr_uint64_t key;
    record_t record;

    while (next_record(&cursor, &key, &record)) {
        if (stamp_files(record.htaccess, record.login_htaccess, &unused, pool) != record.stamp) {
            forget_unless_renewed(key, &record);
        }
    }
}

static mxh_tenant_t make_tenant(const server_rec *s, const record_t *record, apr_pool_t *pool)
{
    const char *directory = ap_make_dirstr_parent(pool, record->htaccess);
    bool covers_root = mxh_directory_holds(directory, record->root);
    mxh_settings_t *own = apr_palloc(pool, sizeof(*own));

    mxh_settings_unpack(apr_pmemdup(pool, record->settings, record->settings_size), own);

    mxh_layers_t layers =
        mxh_config_for_directory(s, covers_root ? record->root : directory, pool)->layers;
    layers.tenant = own;

    const mxh_blob_t *prefix = mxh_layers_value(&layers, MXH_PREFIX).blob;
    return (mxh_tenant_t){layers, mxh_site_name(&layers, record->root, mxh_blob_text(prefix), pool),
                          covers_root};
}

apr_array_header_t *mxh_tenants_list(const server_rec *main_server, apr_pool_t *pool)
{
    apr_array_header_t *list = apr_array_make(pool, 16, sizeof(mxh_tenant_t));
    apr_size_t cursor = 0;
    apr_uint64_t key;
    record_t record;

    while (next_record(&cursor, &key, &record)) {
        const server_rec *s = main_server;

        while (s && mxh_host_of(s)->digest != record.host) {
            s = s->next;
        }
        /* A restart may have removed the host, or its tenant's right to .htaccess. */
        if (s
            && mxh_config_allows_htaccess(s, ap_make_dirstr_parent(pool, record.htaccess), pool)) {
            APR_ARRAY_PUSH(list, mxh_tenant_t) = make_tenant(s, &record, pool);
        }
        else {
            forget_unless_renewed(key, &record);
        }
    }
    return list;
}
