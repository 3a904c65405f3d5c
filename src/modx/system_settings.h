/* The system settings of the PHP package, and MODX's for sessions, as a site's owner left them. */
#ifndef MXH_SYSTEM_SETTINGS_H
#define MXH_SYSTEM_SETTINGS_H

#include "db/session.h"

typedef struct {
    mxh_settings_t settings;
    /* For a value that cannot be used: what the setting accepts. Else NULL. */
    const char *accepts[MXH_SETTING_COUNT];
    apr_uint64_t undotted; /* the settings that came under their present name */
} mxh_modx_t;

/* What goes before a setting's `modx_key`: "mxheadless_", or nothing for one of MODX's own. */
const char *mxh_modx_key_prefix(mxh_setting_id_t id);

/* The setting for a MODX key, dotted or not. MXH_SETTING_COUNT if the module has none. */
mxh_setting_id_t mxh_modx_find(const char *key);

/* As mxh_settings_parse, but reads empty and out-of-range values as PHP does. */
const char *mxh_modx_parse(mxh_settings_t *settings, mxh_setting_id_t id, const char *text,
                           apr_pool_t *pool);

/* Reads one key and value into `modx`, which starts zeroed. An upgrade may leave a dotted key
 * beside the one that PHP now reads, so that one wins, in whichever order they come. */
void mxh_modx_take(mxh_modx_t *modx, const char *key, const char *text, apr_pool_t *pool);

bool mxh_modx_read(mxh_db_t *db, mxh_modx_t *modx, apr_pool_t *pool);

#endif
