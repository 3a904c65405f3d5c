#include "modx/keys.h"

#include <apr_cstr.h>
#include <apr_strings.h>

#include "base/clock.h"
#include "modx/credential.h"

#define API_KEY "api_key"
#define KEYS_TABLE "mxheadless_api_keys"
#define CLIENTS_TABLE "mxheadless_oauth_clients"
#define QUOTA_COLUMNS "NULLIF(rate_limit_max, 0), NULLIF(rate_limit_window, 0)"

const mxh_rows_t *mxh_keys_list(mxh_db_t *db, apr_pool_t *pool)
{
    return mxh_db_select(
        db, pool,
        "SELECT lookup_id, '" API_KEY "', name, CASE WHEN revoked THEN 'revoked'"
        " WHEN expires_on > 0 AND expires_on < %u THEN 'expired' ELSE 'active' END, " QUOTA_COLUMNS
        ", last_used_on, NULLIF(expires_on, 0) FROM %s"
        " UNION ALL SELECT client_id, 'oauth_client', name,"
        " CASE WHEN revoked THEN 'revoked' ELSE 'active' END, " QUOTA_COLUMNS
        ", (SELECT MAX(t.last_used_on) FROM %s t WHERE t.client_id = c.id), NULL FROM %s c"
        " ORDER BY 2, 3, 1",
        (unsigned)mxh_clock_unix(), mxh_db_table(db, pool, KEYS_TABLE),
        mxh_db_table(db, pool, "mxheadless_oauth_tokens"), mxh_db_table(db, pool, CLIENTS_TABLE));
}

static bool has_value(const mxh_span_t *key, int column, const char *value)
{
    return apr_cstr_casecmp(mxh_db_text(key[column]), value) == 0;
}

apr_array_header_t *mxh_keys_find(const mxh_rows_t *keys, const char *typed, apr_pool_t *pool)
{
    apr_array_header_t *by_id = apr_array_make(pool, 1, sizeof(const mxh_span_t *));
    apr_array_header_t *by_name = apr_array_copy(pool, by_id);
    mxh_span_t trimmed = mxh_span_trim(mxh_span(typed));
    const char *word = apr_pstrmemdup(pool, trimmed.data, trimmed.size);
    const char *key_id = apr_cstr_skip_prefix(word, API_KEY ":");
    mxh_credential_t whole;

    if (mxh_credential_find(MXH_API_KEY, word, NULL, &whole)) {
        key_id = apr_pstrmemdup(pool, whole.id.data, whole.id.size);
    }
    for (int i = 0; *word && i < keys->count; i++) {
        const mxh_span_t *key = keys->items[i];

        if (has_value(key, MXH_KEY_ID, word) || (key_id && has_value(key, MXH_KEY_ID, key_id))) {
            APR_ARRAY_PUSH(by_id, const mxh_span_t *) = key;
        }
        else if (has_value(key, MXH_KEY_NAME, word) && has_value(key, MXH_KEY_STATE, "active")) {
            APR_ARRAY_PUSH(by_name, const mxh_span_t *) = key;
        }
    }
    return by_id->nelts ? by_id : by_name;
}

static const char *assign(const char *column, apr_int64_t figure, apr_pool_t *pool)
{
    return apr_psprintf(pool, "%s = %s", column,
                        figure == MXH_QUOTA_UNCHANGED ? column
                        : figure == MXH_QUOTA_OF_SITE ? "NULL"
                                                      : apr_psprintf(pool, MXH_ID, figure));
}

bool mxh_keys_set_quota(mxh_db_t *db, const mxh_span_t *key, mxh_quota_t quota, apr_pool_t *pool)
{
    bool is_api_key = has_value(key, MXH_KEY_KIND, API_KEY);

    return mxh_db_run(db, pool, "UPDATE %s SET %s, %s WHERE %s = %s",
                      mxh_db_table(db, pool, is_api_key ? KEYS_TABLE : CLIENTS_TABLE),
                      assign("rate_limit_max", quota.max, pool),
                      assign("rate_limit_window", quota.window, pool),
                      is_api_key ? "lookup_id" : "client_id",
                      mxh_db_quote(db, pool, mxh_db_text(key[MXH_KEY_ID])))
           >= 0;
}
