#include "service/source.h"

bool mxh_source_from_layers(const mxh_layers_t *layers, const char *name, mxh_source_t *source,
                            apr_pool_t *pool)
{
    const mxh_setting_id_t attempts = MXH_WEBHOOK_MAX_ATTEMPTS;
    mxh_settings_t settings;

    mxh_layers_resolve(layers, NULL, &settings, pool);
    *source = (mxh_source_t){
        .policy = mxh_policy_from_settings(&settings),
        .concurrency = (int)mxh_number(&settings, MXH_WEBHOOK_CONCURRENCY),
        .max_attempts = mxh_settings_has(&settings, attempts) ? mxh_number(&settings, attempts) : 0,
        .attempts_ceiling = mxh_settings_has(layers->ceiling, attempts)
                                ? mxh_number(layers->ceiling, attempts)
                                : APR_INT64_MAX,
        .sends = mxh_number(&settings, MXH_WEBHOOKS),
        .follows_manager = mxh_number(&settings, MXH_MANAGER_EVENTS),
        .may_idle = mxh_settings_has(&settings, MXH_DATABASE_LOGIN),
    };
    mxh_text_clean(source->name, sizeof(source->name), mxh_span(name));
    return mxh_database_from_layers(layers, &source->database);
}
