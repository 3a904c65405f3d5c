#include "modx/system_settings.h"

#include <apr_cstr.h>

#define KEY_PREFIX "mxheadless"

static bool key_matches(const char *typed, const char *key)
{
    while (*key && (*typed == *key || (*typed == '.' && *key == '_'))) {
        typed++;
        key++;
    }
    return !*typed && !*key;
}

static bool is_modxs_own(mxh_setting_id_t id)
{
    return id == MXH_SESSION_NAME || id == MXH_SESSION_HANDLER;
}

const char *mxh_modx_key_prefix(mxh_setting_id_t id)
{
    return is_modxs_own(id) ? "" : KEY_PREFIX "_";
}

mxh_setting_id_t mxh_modx_find(const char *key)
{
    const char *name = apr_cstr_skip_prefix(key, KEY_PREFIX);
    bool has_prefix = name && (*name == '_' || *name == '.');

    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        const char *known = mxh_setting_table[id].modx_key;

        if (is_modxs_own(id) ? strcmp(key, known) == 0
                             : known && has_prefix && key_matches(name + 1, known)) {
            return id;
        }
    }
    return MXH_SETTING_COUNT;
}

const char *mxh_modx_parse(mxh_settings_t *settings, mxh_setting_id_t id, const char *text,
                           apr_pool_t *pool)
{
    apr_int64_t number;

    /* PHP reads an empty value as 0. It never applies the body limit under httpd, so an owner who
     * emptied that one does not expect every body to be refused. */
    if (!mxh_span_trim(mxh_span(text)).size && !mxh_setting_is_blob(id)
        && id != MXH_MAX_BODY_BYTES) {
        text = "0";
    }
    if (mxh_text_integer(text, &number) && number < 1) {
        if (id == MXH_RATE_WINDOW) {
            mxh_settings_put(settings, id, (mxh_value_t){.number = 0});
            return NULL;
        }
        if (id == MXH_WEBHOOK_MAX_ATTEMPTS || id == MXH_PHP_WORKER_LIMIT) {
            text = "1";
        }
    }
    return mxh_settings_parse(settings, id, text, pool);
}

void mxh_modx_take(mxh_modx_t *modx, const char *key, const char *text, apr_pool_t *pool)
{
    mxh_setting_id_t id = mxh_modx_find(key);

    if (id < MXH_SETTING_COUNT && !(modx->undotted & MXH_BIT(id))) {
        modx->undotted |= strchr(key, '.') ? 0 : MXH_BIT(id);
        modx->settings.given &= ~MXH_BIT(id);
        modx->accepts[id] = mxh_modx_parse(&modx->settings, id, text, pool);
    }
}

bool mxh_modx_read(mxh_db_t *db, mxh_modx_t *modx, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT `key`, `value` FROM %s WHERE `key` LIKE '" KEY_PREFIX "%%'"
        " OR `key` IN ('%s', '%s') LIMIT 500",
        mxh_db_table(db, pool, "system_settings"), mxh_setting_table[MXH_SESSION_NAME].modx_key,
        mxh_setting_table[MXH_SESSION_HANDLER].modx_key);

    *modx = (mxh_modx_t){0};
    if (!rows) {
        return false;
    }
    for (int i = 0; i < rows->count; i++) {
        mxh_modx_take(modx, mxh_db_text(rows->items[i][0]), mxh_db_text(rows->items[i][1]), pool);
    }
    return true;
}
