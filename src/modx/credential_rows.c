#include "modx/credential_rows.h"

#include <apr_lib.h>
#include <apr_strings.h>

#include "base/digest.h"
#include "modx/session_data.h"

#define MAX_BCRYPT_COST 14

/* MODX puts the logins near the start, and a visitor can make the rest any size. */
#define SESSION_BYTES_READ 65536

enum {
    COLUMN_ID,
    COLUMN_HASH,
    COLUMN_REVOKED,
    COLUMN_EXPIRES_ON,
    COLUMN_MAX,
    COLUMN_WINDOW,
    COLUMN_CLIENT,
    COLUMN_USER,
    COLUMN_SESSION_DATA = COLUMN_HASH
};

/* The cost is capped, since a tenant writes it and every step doubles the work. */
static bool is_checkable(mxh_span_t hash)
{
    return hash.size == MXH_BCRYPT_SIZE && mxh_span_starts(hash, mxh_span("$2"))
           && hash.data[3] == '$' && apr_isdigit(hash.data[4]) && apr_isdigit(hash.data[5])
           && (hash.data[4] - '0') * 10 + hash.data[5] - '0' <= MAX_BCRYPT_COST;
}

static apr_uint32_t bounded(mxh_span_t column, apr_uint32_t most)
{
    apr_int64_t number = mxh_db_number(column);

    return (apr_uint32_t)MXH_MIN(MXH_MAX(number, 0), most);
}

static void describe_identity(mxh_credential_kind_t kind, const mxh_span_t *row,
                              mxh_identity_t *identity)
{
    apr_snprintf(identity->name, sizeof(identity->name), "%s:%s",
                 kind == MXH_API_KEY ? "api_key" : "oauth_token", row[COLUMN_ID].data);
    if (kind == MXH_API_KEY) {
        memcpy(identity->bucket, identity->name, sizeof(identity->bucket));
    }
    else {
        apr_snprintf(identity->bucket, sizeof(identity->bucket), "oauth_client:%u:%u",
                     bounded(row[COLUMN_CLIENT], APR_UINT32_MAX),
                     bounded(row[COLUMN_USER], APR_UINT32_MAX));
    }
    identity->digest = mxh_digest(identity->bucket, strlen(identity->bucket));
    identity->max = bounded(row[COLUMN_MAX], APR_INT32_MAX);
    identity->window = bounded(row[COLUMN_WINDOW], MXH_MAX_WINDOW_SECONDS);
}

static void describe_key(mxh_credential_kind_t kind, const mxh_span_t *row,
                         mxh_credential_row_t *key)
{
    key->revoked = mxh_db_number(row[COLUMN_REVOKED]) != 0;
    key->expires_on = bounded(row[COLUMN_EXPIRES_ON], APR_UINT32_MAX);
    apr_cpystrn(key->hash, is_checkable(row[COLUMN_HASH]) ? row[COLUMN_HASH].data : "",
                sizeof(key->hash));
    describe_identity(kind, row, &key->identity);
}

static void describe_session(mxh_span_t data, mxh_span_t context, mxh_credential_row_t *session)
{
    apr_uint32_t user = data.size ? mxh_session_data_user(data, context) : 0;
    mxh_identity_t *identity = &session->identity;

    if (user) {
        session->is_logged_in = true;
        apr_snprintf(identity->name, sizeof(identity->name), "session:%u", user);
        memcpy(identity->bucket, identity->name, sizeof(identity->bucket));
        identity->digest = mxh_digest_text(identity->bucket);
    }
}

static const mxh_credential_row_t *find_row(const mxh_rows_t *rows, const mxh_row_name_t *wanted,
                                            mxh_span_t context, apr_pool_t *pool)
{
    mxh_credential_row_t *found = apr_pcalloc(pool, sizeof(*found));

    for (int i = 0; i < rows->count && !found->exists; i++) {
        const mxh_span_t *row = rows->items[i];
        mxh_row_name_t name;

        found->exists = row[COLUMN_ID].size
                        && mxh_row_name_make(wanted->kind, row[COLUMN_ID], &name)
                        && strcmp(name.id, wanted->id) == 0;
        if (found->exists && wanted->kind == MXH_SESSION) {
            describe_session(row[COLUMN_SESSION_DATA], context, found);
        }
        else if (found->exists) {
            describe_key(wanted->kind, row, found);
        }
    }
    return found;
}

static const mxh_rows_t *select_rows(mxh_db_t *db, mxh_credential_kind_t kind,
                                     const apr_array_header_t *ids, apr_pool_t *pool)
{
    const char *list = apr_array_pstrcat(pool, ids, ',');
    const char *any_case = mxh_db_is_sqlite(db) ? " COLLATE NOCASE" : "";

    /* As bytes: a conversion from the column's character set would falsify the strings' lengths. */
    if (kind == MXH_SESSION) {
        return mxh_db_select(
            db, pool,
            "SELECT id, SUBSTR(CAST(data AS %s), 1, %d) FROM %s WHERE id IN (%s) LIMIT %d",
            mxh_db_is_sqlite(db) ? "BLOB" : "BINARY", SESSION_BYTES_READ,
            mxh_db_table(db, pool, "session"), list, ids->nelts);
    }
    if (kind == MXH_API_KEY) {
        return mxh_db_select(db, pool,
                             "SELECT lookup_id, secret_hash, revoked, expires_on, rate_limit_max,"
                             " rate_limit_window FROM %s WHERE lookup_id%s IN (%s) LIMIT %d",
                             mxh_db_table(db, pool, "mxheadless_api_keys"), any_case, list,
                             ids->nelts);
    }
    return mxh_db_select(db, pool,
                         "SELECT t.token_id, t.token_hash, t.revoked, t.expires_on,"
                         " c.rate_limit_max, c.rate_limit_window, t.client_id, t.user_id"
                         " FROM %s t LEFT JOIN %s c ON c.id = t.client_id"
                         " WHERE t.token_id%s IN (%s) LIMIT %d",
                         mxh_db_table(db, pool, "mxheadless_oauth_tokens"),
                         mxh_db_table(db, pool, "mxheadless_oauth_clients"), any_case, list,
                         ids->nelts);
}

bool mxh_credential_rows_read(mxh_db_t *db, const mxh_row_name_t *names, int count,
                              mxh_span_t context, const mxh_credential_row_t **rows,
                              apr_pool_t *pool)
{
    bool complete = true;

    for (mxh_credential_kind_t kind = 0; kind < MXH_CREDENTIAL_KINDS; kind++) {
        apr_array_header_t *ids = apr_array_make(pool, count, sizeof(const char *));

        for (int i = 0; i < count; i++) {
            if (names[i].kind == kind) {
                APR_ARRAY_PUSH(ids, const char *) = mxh_db_quote(db, pool, names[i].id);
            }
        }
        if (!ids->nelts) {
            continue;
        }
        const mxh_rows_t *found = select_rows(db, kind, ids, pool);
        complete = complete && found;
        for (int i = 0; i < count; i++) {
            if (names[i].kind == kind) {
                rows[i] = found ? find_row(found, &names[i], context, pool) : NULL;
            }
        }
    }
    return complete;
}
