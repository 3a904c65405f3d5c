#include "settings/settings.h"

#include <apr_cstr.h>

#define TENANT MXH_SCOPE_TENANT
#define ADMIN MXH_SCOPE_ADMIN
#define LARGEST APR_INT32_MAX

/* clang-format off */
const mxh_setting_t mxh_setting_table[MXH_SETTING_COUNT] = {
    [MXH_MODE] =
        {"MxHeadless", NULL, MXH_TYPE_MODE, TENANT, "Off", 0, 0,
         "On, Off, or Shadow to count without refusing"},
    [MXH_PREFIX] =
        {"MxHeadlessPrefix", "api_prefix", MXH_TYPE_PREFIX, TENANT, "/api", 0, MXH_MAX_PREFIX_BYTES,
         "The path before /v1"},
    [MXH_RATE_LIMIT] =
        {"MxHeadlessRateLimit", NULL, MXH_TYPE_FLAG, TENANT, "On", 0, 0,
         "Whether requests are counted"},
    [MXH_RATE_MAX] =
        {"MxHeadlessRateLimitMax", "rate_limit_max_requests", MXH_TYPE_NUMBER, TENANT, "120",
         -LARGEST, LARGEST, "Requests that a client may make in a window; 0 is unlimited"},
    [MXH_RATE_WINDOW] =
        {"MxHeadlessRateLimitWindow", "rate_limit_window_seconds", MXH_TYPE_SECONDS, TENANT, "60",
         1, MXH_MAX_WINDOW_SECONDS, "The length of a window"},
    [MXH_RATE_EXEMPT] =
        {"MxHeadlessRateLimitExempt", NULL, MXH_TYPE_NETWORKS, TENANT, NULL, 0, 0,
         "Clients that are not counted"},
    [MXH_IPV6_PREFIX] =
        {"MxHeadlessIPv6Prefix", NULL, MXH_TYPE_NUMBER, TENANT, "64", 1, 128,
         "The bits of an IPv6 address that name one client"},
    [MXH_TRUSTED_PROXIES] =
        {"MxHeadlessTrustedProxies", "trusted_proxies", MXH_TYPE_NETWORKS, TENANT, NULL, 0, 0,
         "Proxies whose X-Forwarded-For is believed"},
    [MXH_MAX_CONCURRENT] =
        {"MxHeadlessMaxConcurrent", NULL, MXH_TYPE_NUMBER, TENANT, "0", 0, LARGEST,
         "The site's requests that may wait for PHP at once; 0 is the server's bound alone"},
    [MXH_MAX_BODY_BYTES] =
        {"MxHeadlessMaxBodyBytes", "max_body_bytes", MXH_TYPE_SIZE, TENANT, "1048576",
         0, APR_INT64_MAX, "The largest request body"},
    [MXH_MAX_URI_BYTES] =
        {"MxHeadlessMaxUriBytes", "max_uri_bytes", MXH_TYPE_SIZE, TENANT, "2048", 0, LARGEST,
         "The longest path"},
    [MXH_MAX_LIMIT] =
        {"MxHeadlessMaxLimit", "max_limit", MXH_TYPE_NUMBER, TENANT, "100", 1, LARGEST,
         "The largest limit parameter"},
    [MXH_MAX_OFFSET] =
        {"MxHeadlessMaxOffset", "max_offset", MXH_TYPE_NUMBER, TENANT, "100000", 0, LARGEST,
         "The largest offset parameter"},
    [MXH_MAX_FIELDS] =
        {"MxHeadlessMaxFields", "max_fields", MXH_TYPE_NUMBER, TENANT, "50", 0, LARGEST,
         "The most items in the fields parameter"},
    [MXH_MAX_INCLUDE_RELATIONS] =
        {"MxHeadlessMaxIncludeRelations", "max_include_relations", MXH_TYPE_NUMBER, TENANT, "10",
         0, LARGEST, "The most items in the include parameter"},
    [MXH_MAX_INCLUDE_DEPTH] =
        {"MxHeadlessMaxIncludeDepth", "max_include_depth", MXH_TYPE_NUMBER, TENANT, "2", 0, LARGEST,
         "The deepest relation in the include parameter"},
    [MXH_ALLOWED_CONTEXTS] =
        {"MxHeadlessAllowedContexts", "allowed_contexts", MXH_TYPE_WORDS, TENANT, "web,mgr", 0, 0,
         "The contexts that a request may name"},
    [MXH_CORS_ORIGINS] =
        {"MxHeadlessCorsOrigins", "cors_allowed_origins", MXH_TYPE_ORIGINS, TENANT, NULL, 0, 0,
         "The origins that may read a refusal"},
    [MXH_CORS_CREDENTIALS] =
        {"MxHeadlessCorsCredentials", "cors_allow_credentials", MXH_TYPE_FLAG, TENANT, "Off", 0, 0,
         "Whether refusals allow credentials"},
    [MXH_TABLE_PREFIX] =
        {"MxHeadlessTablePrefix", NULL, MXH_TYPE_TABLE_PREFIX, TENANT, "modx_",
         0, MXH_MAX_TABLE_PREFIX_BYTES, "MODX's table prefix"},
    [MXH_DATABASE_LOGIN] =
        {"MxHeadlessDatabaseLogin", NULL, MXH_TYPE_TEXT, TENANT, NULL, 0, MXH_MAX_LOGIN_BYTES,
         "A database, a user and a password on the administrator's server"},
    [MXH_WEBHOOKS] =
        {"MxHeadlessWebhooks", NULL, MXH_TYPE_FLAG, TENANT, "On", 0, 0,
         "Whether httpd delivers the outbox"},
    [MXH_WEBHOOK_MAX_ATTEMPTS] =
        {"MxHeadlessWebhookMaxAttempts", "webhook_max_attempts", MXH_TYPE_NUMBER, TENANT, "5",
         1, LARGEST, "Attempts before a delivery fails"},
    [MXH_WEBHOOK_CATCH_UP] =
        {"MxHeadlessWebhookCatchUp", NULL, MXH_TYPE_SECONDS, TENANT, "3d", 0, 2592000,
         "How long a row that was lost to an outage can still be brought back"},
    [MXH_MANAGER_EVENTS] =
        {"MxHeadlessManagerEvents", NULL, MXH_TYPE_FLAG, TENANT, "Off", 0, 0,
         "Whether every change to the content becomes an event"},
    [MXH_CACHE] =
        {"MxHeadlessCache", NULL, MXH_TYPE_FLAG, TENANT, "Off", 0, 0,
         "Whether repeated reads are answered from shared memory"},
    [MXH_CONSOLE] =
        {"MxHeadlessConsole", NULL, MXH_TYPE_FLAG, TENANT, "Off", 0, 0,
         "Whether the site's sudo users get a console at {prefix}/console"},

    [MXH_DATABASE] =
        {"MxHeadlessDatabase", NULL, MXH_TYPE_TEXT, TENANT, NULL, 0, MXH_MAX_PARAMETER_BYTES,
         "modx, for the login in the site's own files; or mysql or sqlite3, and parameters"},
    [MXH_TENANT_SERVER] =
        {"MxHeadlessTenantDatabaseServer", NULL, MXH_TYPE_TEXT, ADMIN, NULL,
         1, MXH_MAX_PARAMETER_BYTES, "The MySQL server on which tenants log in"},
    [MXH_SITE_NAME] =
        {"MxHeadlessSiteName", NULL, MXH_TYPE_TEXT, ADMIN, NULL, 1, 200,
         "Names the site's counters and metrics"},
    [MXH_COUNTERS] =
        {"MxHeadlessCounters", NULL, MXH_TYPE_NUMBER, MXH_SCOPE_SERVER, "262144", 16, 67108864,
         "The size of the table of counters"},
    [MXH_CACHE_SIZE] =
        {"MxHeadlessCacheSize", NULL, MXH_TYPE_SIZE, MXH_SCOPE_SERVER, "64M", 65536, 68719476736,
         "The shared memory for stored answers"},
    [MXH_STATE_DIRECTORY] =
        {"MxHeadlessStateDirectory", NULL, MXH_TYPE_TEXT, MXH_SCOPE_SERVER, NULL, 1, 1024,
         "Where to keep what must outlast a stop"},
    [MXH_MEMCACHED] =
        {"MxHeadlessMemcached", NULL, MXH_TYPE_SERVERS, ADMIN, NULL, 0, 0,
         "The memcached servers that count across hosts"},
    [MXH_MEMCACHED_TIMEOUT] =
        {"MxHeadlessMemcachedTimeout", NULL, MXH_TYPE_SHORT_TIMEOUT, ADMIN, "50ms", 1, 10000,
         "How long a request waits for memcached"},
    [MXH_WEBHOOK_ALLOW_PRIVATE] =
        {"MxHeadlessWebhookAllowPrivate", NULL, MXH_TYPE_FLAG, ADMIN, "Off", 0, 0,
         "For development: any private receiver, with no certificate check"},
    [MXH_WEBHOOK_ALLOW_NETWORKS] =
        {"MxHeadlessWebhookAllowNetworks", NULL, MXH_TYPE_NETWORKS, ADMIN, NULL, 0, 0,
         "The private receivers that may be reached"},
    [MXH_WEBHOOK_CA_FILE] =
        {"MxHeadlessWebhookCAFile", NULL, MXH_TYPE_TEXT, ADMIN, NULL, 1, 4096,
         "The authorities that sign receivers' certificates"},
    [MXH_WEBHOOK_TIMEOUT] =
        {"MxHeadlessWebhookTimeout", NULL, MXH_TYPE_TIMEOUT, ADMIN, "15s", 10, 600000,
         "The time for a whole attempt"},
    [MXH_WEBHOOK_CONCURRENCY] =
        {"MxHeadlessWebhookConcurrency", NULL, MXH_TYPE_NUMBER, ADMIN, "8", 1, 256,
         "Attempts at once for a subscription, and optionally in all"},
    [MXH_WEBHOOK_TOTAL] =       {NULL, NULL, MXH_TYPE_NUMBER, ADMIN, "256", 1, 4096, NULL},

    [MXH_CORS_ENABLED] =        {NULL, "cors_enabled", MXH_TYPE_FLAG, TENANT, "Off", 0, 0, NULL},
    [MXH_CACHE_ENABLED] =       {NULL, "cache_enabled", MXH_TYPE_FLAG, TENANT, "On", 0, 0, NULL},
    [MXH_CACHE_TTL] =
        {NULL, "cache_ttl", MXH_TYPE_SECONDS, TENANT, "300", 0, 31536000, NULL},
    [MXH_PHP_RATE_LIMIT] =
        {NULL, "rate_limit_enabled", MXH_TYPE_FLAG, TENANT, "On", 0, 0, NULL},
    [MXH_PHP_WORKER_LIMIT] =
        {NULL, "webhook_worker_limit", MXH_TYPE_NUMBER, TENANT, "50", 1, LARGEST, NULL},
    [MXH_PHP_ALLOW_PRIVATE] =
        {NULL, "webhook_allow_private_urls", MXH_TYPE_FLAG, TENANT, "Off", 0, 0, NULL},
    [MXH_CONTEXT] =             {NULL, "context", MXH_TYPE_TEXT, TENANT, "web", 0, 100, NULL},
    [MXH_API_ENABLED] =         {NULL, "enabled", MXH_TYPE_FLAG, TENANT, "On", 0, 0, NULL},
    [MXH_AUDIT_ENABLED] =       {NULL, "audit_enabled", MXH_TYPE_FLAG, TENANT, "Off", 0, 0, NULL},
    [MXH_AUDIT_READS] =         {NULL, "audit_log_get", MXH_TYPE_FLAG, TENANT, "Off", 0, 0, NULL},

    [MXH_SESSION_NAME] =        {NULL, "session_name", MXH_TYPE_TEXT, TENANT, NULL, 0, 100, NULL},
    [MXH_SESSION_HANDLER] =
        {NULL, "session_handler_class", MXH_TYPE_TEXT, TENANT, NULL, 0, 200, NULL},
};
/* clang-format on */

mxh_setting_id_t mxh_setting_find(const char *directive)
{
    mxh_setting_id_t id = 0;

    while (id < MXH_SETTING_COUNT
           && (!mxh_setting_table[id].directive
               || apr_cstr_casecmp(mxh_setting_table[id].directive, directive) != 0)) {
        id++;
    }
    return id;
}
