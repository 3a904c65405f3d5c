#include "service/lookups.h"

#include "base/log.h"
#include "modx/login.h"
#include "modx/system_settings.h"
#include "settings/packing.h"
#include "site/key_cache.h"

void mxh_asked_rows_add(mxh_asked_rows_t *asked, const mxh_row_name_t *name)
{
    for (int i = 0; i < asked->count; i++) {
        if (memcmp(&asked->names[i], name, sizeof(*name)) == 0) {
            return;
        }
    }
    if (asked->count < MXH_MAX_ASKED_ROWS) {
        asked->names[asked->count++] = *name;
    }
}

/* Leaves out the longest values until the rest fit. */
static apr_size_t pack_settings(mxh_modx_t *modx, void *packed)
{
    apr_size_t size;

    while (!(size = mxh_settings_pack(&modx->settings, packed, MXH_SETTINGS_BYTES))) {
        mxh_setting_id_t longest = 0;
        apr_size_t most = 0;

        for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
            if (mxh_settings_has(&modx->settings, id) && mxh_setting_is_blob(id)
                && mxh_text(&modx->settings, id).size >= most) {
                most = mxh_text(&modx->settings, id).size;
                longest = id;
            }
        }
        modx->settings.given &= ~MXH_BIT(longest);
        modx->accepts[longest] = "a shorter list: a site's settings must fit in 8 KB";
    }
    return size;
}

static void log_unusable(const mxh_modx_t *modx, apr_uint64_t which, const mxh_database_t *database)
{
    char label[128];

    mxh_database_label(database, label, sizeof(label));
    while (which) {
        mxh_setting_id_t id = mxh_settings_take_lowest(&which);

        mxh_log(MXH_LOG_WARNING, "database %s: the setting %s%s is ignored: it takes %s", label,
                mxh_modx_key_prefix(id), mxh_setting_table[id].modx_key, modx->accepts[id]);
    }
}

bool mxh_lookups_read_settings(mxh_site_t *site, mxh_db_t *db, const mxh_database_t *database,
                               const mxh_site_login_t *login, apr_pool_t *pool)
{
    mxh_known_settings_t *known = &site->settings;
    void *packed = apr_palloc(pool, MXH_SETTINGS_BYTES);
    apr_uint64_t unusable = 0, unreported = 0;
    mxh_modx_t modx;

    bool has_read = mxh_modx_read(db, &modx, pool);
    mxh_site_login_add_options(login, &modx.settings, pool);

    apr_size_t size = pack_settings(&modx, packed);
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        unusable |= modx.accepts[id] ? MXH_BIT(id) : 0;
    }
    if (site->database != database->digest || !mxh_site_lock(site)) {
        return has_read;
    }
    if (known->database != database->digest) {
        known->size = known->unusable = 0;
        known->database = database->digest;
    }
    known->tried_at = mxh_clock_steady();
    if (has_read) {
        memcpy(known->packed, packed, size);
        known->size = size;
        unreported = unusable & ~known->unusable;
        known->unusable = unusable;
    }
    mxh_site_unlock(site);
    log_unusable(&modx, unreported, database);
    return has_read;
}

bool mxh_lookups_read_rows(mxh_table_t *key_cache, mxh_site_t *site, mxh_db_t *db,
                           apr_uint64_t database, const mxh_asked_rows_t *asked, apr_pool_t *pool)
{
    const mxh_credential_row_t *rows[MXH_MAX_ASKED_ROWS];
    mxh_settings_t modx;
    apr_time_t tried_at;

    mxh_site_read_settings(site, database, &modx, &tried_at, pool);

    bool has_read = mxh_credential_rows_read(db, asked->names, asked->count,
                                             mxh_login_context(&modx), rows, pool);
    for (int i = 0; i < asked->count; i++) {
        mxh_key_cache_store(key_cache, mxh_key_cache_place(database, &asked->names[i]),
                            mxh_site_holder(site), asked->names[i].kind, rows[i]);
    }
    return has_read;
}
