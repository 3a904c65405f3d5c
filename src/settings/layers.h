/* How the sources of a site's settings combine, and what a tenant may not reach. */
#ifndef MXH_LAYERS_H
#define MXH_LAYERS_H

#include "settings/values.h"

/* Directives, by who wrote them. A layer is NULL where nobody did, and is never changed once
 * merged. A tenant's value is dropped when an inner section of the administrator gives one. */
typedef struct {
    const mxh_settings_t *admin;
    const mxh_settings_t *tenant;
    const mxh_settings_t *ceiling;
    const mxh_settings_t *config_file; /* MODX's $config_options, which only the command reads */
} mxh_layers_t;

/* Layers by value, for whoever outlasts the pool that they were merged in. Of the tenant's only the
 * numbers are kept; the others' texts are the configuration's, and last. */
typedef struct {
    mxh_settings_t admin, tenant, ceiling, config_file;
} mxh_layers_copy_t;

typedef struct {
    apr_int64_t max;    /* 0 or less is unlimited */
    apr_int64_t window; /* seconds; 0 never limits */
} mxh_quota_t;

mxh_layers_t mxh_layers_merge(const mxh_layers_t *outer, const mxh_layers_t *inner,
                              apr_pool_t *pool);

void mxh_layers_copy(const mxh_layers_t *layers, mxh_layers_copy_t *copy);

static inline mxh_layers_t mxh_layers_of_copy(const mxh_layers_copy_t *copy)
{
    return (mxh_layers_t){&copy->admin, &copy->tenant, &copy->ceiling, &copy->config_file};
}

/* A switch goes no further than its ceiling, whoever has set it. Shadow lies between Off and On. */
static inline apr_int64_t mxh_layers_bound_switch(const mxh_layers_t *layers, mxh_setting_id_t id,
                                                  apr_int64_t position)
{
    apr_int64_t most =
        mxh_settings_has(layers->ceiling, id) ? mxh_number(layers->ceiling, id) : MXH_ON;

    return most == MXH_ON || position == MXH_OFF ? position : most;
}

/* The innermost directive's value, or the default, with no regard to MODX, or to any ceiling but a
 * switch's. */
static inline mxh_value_t mxh_layers_value(const mxh_layers_t *layers, mxh_setting_id_t id)
{
    const mxh_settings_t *source =
        layers->tenant && layers->tenant->given & MXH_BIT(id) ? layers->tenant
        : layers->admin && layers->admin->given & MXH_BIT(id) ? layers->admin
                                                              : &mxh_settings_defaults;
    mxh_value_t value = source->values[id];

    if (mxh_settings_has(layers->ceiling, id) && mxh_setting_is_switch(id)) {
        value.number = mxh_layers_bound_switch(layers, id, value.number);
    }
    return value;
}

static inline apr_uint64_t mxh_layers_given(const mxh_layers_t *layers)
{
    return (layers->admin ? layers->admin->given : 0)
           | (layers->tenant ? layers->tenant->given : 0);
}

static inline bool mxh_layers_have_rate_ceiling(const mxh_layers_t *layers)
{
    return mxh_settings_has(layers->ceiling, MXH_RATE_MAX);
}

/* What the administrator chose, or the default. */
mxh_value_t mxh_layers_admin_value(const mxh_layers_t *layers, mxh_setting_id_t id);

mxh_mode_t mxh_layers_mode(const mxh_layers_t *layers);

/* Whether the service is to send the site's webhooks, or to watch its content. */
bool mxh_layers_want_service(const mxh_layers_t *layers);

/* Directives over `modx` (or NULL) over the config file over defaults, under the ceilings. Every
 * value of `out` is usable; a query limit that is not in out->given is left to PHP. */
void mxh_layers_resolve(const mxh_layers_t *layers, const mxh_settings_t *modx, mxh_settings_t *out,
                        apr_pool_t *pool);

/* The same for settings that already hold the defaults, and MODX's values over them. */
void mxh_layers_apply(const mxh_layers_t *layers, mxh_settings_t *out, apr_pool_t *pool);

/* Brings a quota, such as a key's own, under the rate ceilings. */
mxh_quota_t mxh_layers_bound_quota(const mxh_layers_t *layers, mxh_quota_t quota);

bool mxh_setting_takes_ceiling(mxh_setting_id_t id);

#endif
