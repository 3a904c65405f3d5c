#include "settings/layers.h"

#include <apr_strings.h>

#include "base/util.h"

/* A site has one database, named in either way. */
#define DATABASE_BITS (MXH_BIT(MXH_DATABASE) | MXH_BIT(MXH_DATABASE_LOGIN))
#define QUOTA_BITS (MXH_BIT(MXH_RATE_MAX) | MXH_BIT(MXH_RATE_WINDOW))
#define UNLIMITED_AT_ZERO (MXH_BIT(MXH_RATE_MAX) | MXH_BIT(MXH_MAX_CONCURRENT))
#define NETWORK_BITS (MXH_BIT(MXH_RATE_EXEMPT) | MXH_BIT(MXH_TRUSTED_PROXIES))

static void overlay(mxh_settings_t *under, const mxh_settings_t *over)
{
    if (over) {
        under->given |= over->given;
        for (apr_uint64_t bits = over->given; bits;) {
            mxh_setting_id_t id = mxh_settings_take_lowest(&bits);

            under->values[id] = over->values[id];
        }
    }
}

static const mxh_settings_t *merge_layer(const mxh_settings_t *outer, const mxh_settings_t *inner,
                                         apr_uint64_t hidden, apr_pool_t *pool)
{
    if (!outer || !(outer->given & ~hidden)) {
        return inner;
    }
    if (!inner && !(outer->given & hidden)) {
        return outer;
    }
    mxh_settings_t *merged = apr_pmemdup(pool, outer, sizeof(*outer));
    merged->given &= ~hidden;
    overlay(merged, inner);
    return merged;
}

mxh_layers_t mxh_layers_merge(const mxh_layers_t *outer, const mxh_layers_t *inner,
                              apr_pool_t *pool)
{
    apr_uint64_t by_admin = inner->admin ? inner->admin->given : 0;
    apr_uint64_t database = by_admin & DATABASE_BITS ? DATABASE_BITS : 0;
    /* A tenant's table prefix belongs to the tenant's login, and goes with it. */
    apr_uint64_t login = database ? database | MXH_BIT(MXH_TABLE_PREFIX) : 0;

    return (mxh_layers_t){
        .admin = merge_layer(outer->admin, inner->admin, database, pool),
        .tenant = merge_layer(outer->tenant, inner->tenant, by_admin | login, pool),
        .ceiling = merge_layer(outer->ceiling, inner->ceiling, 0, pool),
    };
}

void mxh_layers_copy(const mxh_layers_t *layers, mxh_layers_copy_t *copy)
{
    *copy = (mxh_layers_copy_t){0};
    overlay(&copy->admin, layers->admin);
    overlay(&copy->tenant, layers->tenant);
    overlay(&copy->ceiling, layers->ceiling);
    overlay(&copy->config_file, layers->config_file);
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        copy->tenant.given &= mxh_setting_is_blob(id) ? ~MXH_BIT(id) : APR_UINT64_MAX;
    }
}

mxh_value_t mxh_layers_admin_value(const mxh_layers_t *layers, mxh_setting_id_t id)
{
    return mxh_layers_value(&(mxh_layers_t){.admin = layers->admin}, id);
}

mxh_mode_t mxh_layers_mode(const mxh_layers_t *layers)
{
    if (mxh_layers_have_rate_ceiling(layers)
        && mxh_layers_admin_value(layers, MXH_MODE).number == MXH_ON) {
        return (mxh_mode_t)mxh_layers_bound_switch(layers, MXH_MODE, MXH_ON);
    }
    return (mxh_mode_t)mxh_layers_value(layers, MXH_MODE).number;
}

bool mxh_layers_want_service(const mxh_layers_t *layers)
{
    return mxh_layers_mode(layers) == MXH_ON
           && (mxh_layers_value(layers, MXH_WEBHOOKS).number
               || mxh_layers_value(layers, MXH_MANAGER_EVENTS).number
               || mxh_layers_value(layers, MXH_CACHE).number);
}

bool mxh_setting_takes_ceiling(mxh_setting_id_t id)
{
    const mxh_setting_t *setting = &mxh_setting_table[id];

    return setting->scope == MXH_SCOPE_TENANT
           && (!mxh_setting_is_blob(id) || setting->type == MXH_TYPE_NETWORKS);
}

/* A ceiling on a number binds tenants, not the administrator's own directive. */
static bool is_admins_own(const mxh_layers_t *layers, mxh_setting_id_t id, apr_int64_t number)
{
    return mxh_settings_has(layers->admin, id) && mxh_number(layers->admin, id) == number;
}

static apr_int64_t bound_number(const mxh_layers_t *layers, mxh_setting_id_t id, apr_int64_t number)
{
    if (!mxh_settings_has(layers->ceiling, id) || is_admins_own(layers, id, number)) {
        return number;
    }
    apr_int64_t most = mxh_number(layers->ceiling, id);

    if (MXH_BIT(id) & UNLIMITED_AT_ZERO && (number <= 0 || most <= 0)) {
        return MXH_MAX(number, most);
    }
    return MXH_MIN(number, most);
}

mxh_quota_t mxh_layers_bound_quota(const mxh_layers_t *layers, mxh_quota_t quota)
{
    quota.window = bound_number(layers, MXH_RATE_WINDOW, quota.window);
    if (!mxh_layers_have_rate_ceiling(layers)) {
        return quota;
    }
    apr_int64_t most = mxh_number(layers->ceiling, MXH_RATE_MAX);
    quota.max = bound_number(layers, MXH_RATE_MAX, quota.max);

    /* The ceiling is a rate: so many in the administrator's window. A shorter window stands only
     * while its repeats stay within that. */
    apr_int64_t span = mxh_layers_admin_value(layers, MXH_RATE_WINDOW).number;
    if (quota.window < span
        && (quota.window < 1 || quota.max * ((span + quota.window - 1) / quota.window) > most)) {
        quota.window = span;
    }
    return quota;
}

/* The administrator's networks, and those of the tenant's that lie inside the ceiling. */
static const mxh_blob_t *bound_networks(const mxh_layers_t *layers, const mxh_settings_t *out,
                                        mxh_setting_id_t id, apr_pool_t *pool)
{
    const mxh_blob_t *own = mxh_layers_admin_value(layers, id).blob;

    if (out->values[id].blob == own || !mxh_settings_has(layers->ceiling, id)) {
        return own;
    }
    mxh_networks_t asked = mxh_networks(out, id);
    char *kept = apr_palloc(pool, own->size + out->values[id].blob->size);
    apr_size_t size = own->size;

    memcpy(kept, own->data, size);
    for (apr_size_t i = 0; i < asked.count; i++) {
        if (mxh_networks_cover(mxh_networks(layers->ceiling, id), &asked.items[i])) {
            memcpy(kept + size, &asked.items[i], sizeof(mxh_network_t));
            size += sizeof(mxh_network_t);
        }
    }
    return mxh_blob_make(pool, kept, size);
}

static void close_ways_round_rate(const mxh_layers_t *layers, mxh_settings_t *out)
{
    out->values[MXH_MODE].number = mxh_layers_mode(layers);
    out->values[MXH_RATE_LIMIT].number |= mxh_layers_admin_value(layers, MXH_RATE_LIMIT).number;
    if (!mxh_settings_has(layers->ceiling, MXH_IPV6_PREFIX)) {
        out->values[MXH_IPV6_PREFIX].number =
            MXH_MIN(mxh_number(out, MXH_IPV6_PREFIX),
                    mxh_layers_admin_value(layers, MXH_IPV6_PREFIX).number);
    }
}

static void apply_ceilings(const mxh_layers_t *layers, mxh_settings_t *out, apr_pool_t *pool)
{
    apr_uint64_t bits = layers->ceiling->given & ~QUOTA_BITS;

    if (mxh_layers_have_rate_ceiling(layers)) {
        close_ways_round_rate(layers, out);
        bits |= NETWORK_BITS;
    }
    while (bits) {
        mxh_setting_id_t id = mxh_settings_take_lowest(&bits);

        if (mxh_setting_is_blob(id)) {
            out->values[id].blob = bound_networks(layers, out, id, pool);
        }
        else if (mxh_setting_is_switch(id)) {
            out->values[id].number = mxh_layers_bound_switch(layers, id, mxh_number(out, id));
        }
        else if (MXH_BIT(id) & MXH_QUERY_LIMITS & ~out->given) {
            /* It would be left to PHP, where the tenant can set it freely. */
            mxh_settings_put(out, id, layers->ceiling->values[id]);
        }
        else {
            out->values[id].number = bound_number(layers, id, mxh_number(out, id));
        }
    }
    mxh_quota_t quota = mxh_layers_bound_quota(
        layers, (mxh_quota_t){mxh_number(out, MXH_RATE_MAX), mxh_number(out, MXH_RATE_WINDOW)});
    out->values[MXH_RATE_MAX].number = quota.max;
    out->values[MXH_RATE_WINDOW].number = quota.window;
}

void mxh_layers_apply(const mxh_layers_t *layers, mxh_settings_t *out, apr_pool_t *pool)
{
    /* MODX's origins count only while its CORS is enabled. A directive's always do. */
    if (!mxh_number(out, MXH_CORS_ENABLED)) {
        out->given &= ~MXH_BIT(MXH_CORS_ORIGINS);
        out->values[MXH_CORS_ORIGINS] = mxh_settings_defaults.values[MXH_CORS_ORIGINS];
    }
    overlay(out, layers->admin);
    overlay(out, layers->tenant);
    if (!(out->given & DATABASE_BITS)) {
        out->given |= MXH_QUERY_LIMITS;
    }
    if (layers->ceiling) {
        apply_ceilings(layers, out, pool);
    }
}

void mxh_layers_resolve(const mxh_layers_t *layers, const mxh_settings_t *modx, mxh_settings_t *out,
                        apr_pool_t *pool)
{
    *out = mxh_settings_defaults;
    overlay(out, layers->config_file);
    overlay(out, modx);
    mxh_layers_apply(layers, out, pool);
}
