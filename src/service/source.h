/* A site, as far as the sender is concerned. */
#ifndef MXH_SOURCE_H
#define MXH_SOURCE_H

#include "db/database.h"
#include "webhook/http/policy.h"

#define MXH_SITE_NAME_SIZE 384

typedef struct {
    mxh_database_t database;
    char name[MXH_SITE_NAME_SIZE];
    mxh_policy_t policy;
    int concurrency;
    apr_int64_t max_attempts; /* 0 leaves it to MODX's setting, up to the ceiling */
    apr_int64_t attempts_ceiling;
    bool sends;
    bool follows_manager;
    bool may_idle; /* a tenant, whose outbox is polled less often while it is empty */
} mxh_source_t;

/* False where the layers name no database. The source points into the administrator's layer. */
bool mxh_source_from_layers(const mxh_layers_t *layers, const char *name, mxh_source_t *source,
                            apr_pool_t *pool);

#endif
