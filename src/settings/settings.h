/* The settings table: each setting's directive, MODX key, type, range and default, once. */
#ifndef MXH_SETTINGS_H
#define MXH_SETTINGS_H

#include "base/address.h"
#include "base/text.h"

typedef enum {
    MXH_MODE,
    MXH_PREFIX,
    MXH_RATE_LIMIT,
    MXH_RATE_MAX,
    MXH_RATE_WINDOW,
    MXH_RATE_EXEMPT,
    MXH_IPV6_PREFIX,
    MXH_TRUSTED_PROXIES,
    MXH_MAX_CONCURRENT,
    MXH_MAX_BODY_BYTES,
    MXH_MAX_URI_BYTES,
    MXH_MAX_LIMIT,
    MXH_MAX_OFFSET,
    MXH_MAX_FIELDS,
    MXH_MAX_INCLUDE_RELATIONS,
    MXH_MAX_INCLUDE_DEPTH,
    MXH_ALLOWED_CONTEXTS,
    MXH_CORS_ORIGINS,
    MXH_CORS_CREDENTIALS,
    MXH_TABLE_PREFIX,
    MXH_DATABASE_LOGIN,
    MXH_WEBHOOKS,
    MXH_WEBHOOK_MAX_ATTEMPTS,
    MXH_WEBHOOK_CATCH_UP,
    MXH_MANAGER_EVENTS,
    MXH_CACHE,
    MXH_CONSOLE,

    MXH_DATABASE,
    MXH_TENANT_SERVER,
    MXH_SITE_NAME,
    MXH_COUNTERS,
    MXH_CACHE_SIZE,
    MXH_STATE_DIRECTORY,
    MXH_MEMCACHED,
    MXH_MEMCACHED_TIMEOUT,
    MXH_WEBHOOK_ALLOW_PRIVATE,
    MXH_WEBHOOK_ALLOW_NETWORKS,
    MXH_WEBHOOK_CA_FILE,
    MXH_WEBHOOK_TIMEOUT,
    MXH_WEBHOOK_CONCURRENCY,
    MXH_WEBHOOK_TOTAL,

    /* Only MODX holds these. */
    MXH_CORS_ENABLED,
    MXH_CACHE_ENABLED,
    MXH_CACHE_TTL,
    MXH_PHP_RATE_LIMIT,
    MXH_PHP_WORKER_LIMIT,
    MXH_PHP_ALLOW_PRIVATE,
    MXH_CONTEXT,
    MXH_API_ENABLED,
    MXH_AUDIT_ENABLED,
    MXH_AUDIT_READS,

    /* MODX's own, whose keys have no prefix. */
    MXH_SESSION_NAME,
    MXH_SESSION_HANDLER,

    MXH_SETTING_COUNT
} mxh_setting_id_t;

#define MXH_BIT(id) (APR_UINT64_C(1) << (id))
#define MXH_QUERY_LIMITS (MXH_BIT(MXH_ALLOWED_CONTEXTS + 1) - MXH_BIT(MXH_MAX_LIMIT))

#define MXH_MAX_PREFIX_BYTES 128
#define MXH_MAX_TABLE_PREFIX_BYTES 32
#define MXH_MAX_PARAMETER_BYTES 2048
#define MXH_MAX_LOGIN_BYTES 800
#define MXH_MAX_WINDOW_SECONDS 2592000

typedef enum {
    MXH_OFF,
    MXH_ON,
    MXH_SHADOW
} mxh_mode_t;

typedef enum {
    /* Held as a number. */
    MXH_TYPE_MODE,
    MXH_TYPE_FLAG,
    MXH_TYPE_NUMBER,
    MXH_TYPE_SIZE, /* bytes */
    MXH_TYPE_SECONDS,
    MXH_TYPE_TIMEOUT,       /* milliseconds; a bare number is seconds */
    MXH_TYPE_SHORT_TIMEOUT, /* milliseconds, bare too */
    /* Held as a blob. */
    MXH_TYPE_TEXT,
    MXH_TYPE_PREFIX,
    MXH_TYPE_TABLE_PREFIX,
    MXH_TYPE_WORDS,
    MXH_TYPE_ORIGINS,
    MXH_TYPE_NETWORKS,
    MXH_TYPE_SERVERS
} mxh_setting_type_t;

typedef enum {
    MXH_SCOPE_TENANT, /* .htaccess too */
    MXH_SCOPE_ADMIN,  /* the server, a host or a <Directory> */
    MXH_SCOPE_SERVER
} mxh_setting_scope_t;

typedef struct {
    const char *directive; /* or NULL */
    const char *modx_key;  /* after "mxheadless_", or NULL */
    mxh_setting_type_t type;
    mxh_setting_scope_t scope;
    const char *fallback; /* the default as a user would type it, or NULL for none */
    apr_int64_t min, max; /* of a number, or of a text's length */
    const char *help;
} mxh_setting_t;

extern const mxh_setting_t mxh_setting_table[MXH_SETTING_COUNT];

/* A value without pointers, so that it can be copied through shared memory. Lists of words are
 * joined by commas, and networks are an array. A NUL follows the data. */
typedef struct {
    apr_uint64_t digest;
    apr_size_t size;
    char data[];
} mxh_blob_t;

typedef union {
    apr_int64_t number;
    const mxh_blob_t *blob;
} mxh_value_t;

/* One source's settings. A value counts only if its bit is in `given`. */
typedef struct {
    apr_uint64_t given;
    mxh_value_t values[MXH_SETTING_COUNT];
} mxh_settings_t;

/* By directive, in any case. MXH_SETTING_COUNT if there is none. */
mxh_setting_id_t mxh_setting_find(const char *directive);

/* For going through a set of MXH_BITs. */
static inline mxh_setting_id_t mxh_settings_take_lowest(apr_uint64_t *bits)
{
    mxh_setting_id_t id = (mxh_setting_id_t)__builtin_ctzll(*bits);

    *bits &= *bits - 1;
    return id;
}

static inline bool mxh_setting_is_blob(mxh_setting_id_t id)
{
    return mxh_setting_table[id].type >= MXH_TYPE_TEXT;
}

static inline bool mxh_setting_is_switch(mxh_setting_id_t id)
{
    return mxh_setting_table[id].type == MXH_TYPE_MODE
           || mxh_setting_table[id].type == MXH_TYPE_FLAG;
}

static inline bool mxh_settings_has(const mxh_settings_t *settings, mxh_setting_id_t id)
{
    return settings && settings->given & MXH_BIT(id);
}

static inline void mxh_settings_put(mxh_settings_t *settings, mxh_setting_id_t id,
                                    mxh_value_t value)
{
    settings->given |= MXH_BIT(id);
    settings->values[id] = value;
}

static inline apr_int64_t mxh_number(const mxh_settings_t *settings, mxh_setting_id_t id)
{
    return settings->values[id].number;
}

static inline mxh_span_t mxh_blob_text(const mxh_blob_t *blob)
{
    return (mxh_span_t){blob->data, blob->size};
}

static inline mxh_span_t mxh_text(const mxh_settings_t *settings, mxh_setting_id_t id)
{
    return mxh_blob_text(settings->values[id].blob);
}

static inline mxh_networks_t mxh_networks(const mxh_settings_t *settings, mxh_setting_id_t id)
{
    const mxh_blob_t *blob = settings->values[id].blob;

    return (mxh_networks_t){(const mxh_network_t *)blob->data, blob->size / sizeof(mxh_network_t)};
}

#endif
