/* Settings to and from the text that people type. */
#ifndef MXH_VALUES_H
#define MXH_VALUES_H

#include <apr_pools.h>

#include "settings/settings.h"

/* Every value is usable and none is given. Valid after mxh_settings_init. */
extern mxh_settings_t mxh_settings_defaults;

void mxh_settings_init(apr_pool_t *pool);

const mxh_blob_t *mxh_blob_make(apr_pool_t *pool, const void *data, apr_size_t size);

/* Sets one value from what a user typed. Returns NULL, or what the setting accepts, which
 * never quotes the text and so may be shown to anyone. */
const char *mxh_settings_parse(mxh_settings_t *settings, mxh_setting_id_t id, const char *text,
                               apr_pool_t *pool);

/* A value as a directive would take it. */
const char *mxh_settings_format(const mxh_settings_t *settings, mxh_setting_id_t id,
                                apr_pool_t *pool);

#endif
