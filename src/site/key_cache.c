#include "site/key_cache.h"

#include <apr_lib.h>
#include <apr_md5.h>
#include <apr_strings.h>
#include <openssl/crypto.h>

#include "base/digest.h"

#define BCRYPT_SIZE 60
#define MAX_BCRYPT_COST 14
#define BCRYPT_LEASE MXH_SEC(3)

/* An id gets a burst of bcrypt runs, and then one for each interval. */
#define BCRYPT_BURST 5
#define BCRYPT_INTERVAL MXH_SEC(2)

#define MISSING_ROW_AGE MXH_SEC(1)
#define MISSING_ROW_SECONDS 3

typedef struct {
    apr_time_t read_at;
    apr_time_t bcrypt_until;   /* a run is under way */
    apr_time_t bcrypt_paid_at; /* when past runs stop counting against the burst */
    apr_uint64_t right_secret, wrong_secret, running_secret; /* digests, or 0 */
    apr_uint32_t expires_on;
    bool exists, revoked;
    char hash[BCRYPT_SIZE + 1]; /* empty if it is not one that can be checked */
    mxh_identity_t identity;
} verdict_t;

typedef struct {
    mxh_table_t *table;
    apr_uint64_t key, secret_digest;
    char hash[BCRYPT_SIZE + 1];
    char secret[MXH_MAX_SECRET_BYTES + 1];
} bcrypt_call_t;

enum {
    COLUMN_ID,
    COLUMN_HASH,
    COLUMN_REVOKED,
    COLUMN_EXPIRES_ON,
    COLUMN_MAX,
    COLUMN_WINDOW,
    COLUMN_CLIENT,
    COLUMN_USER
};

const apr_size_t mxh_verdict_size = sizeof(verdict_t);

static inline apr_uint64_t key_of(apr_uint64_t database, const mxh_row_name_t *name)
{
    return mxh_digest_join(mxh_digest(name, sizeof(*name)), database);
}

static apr_uint64_t digest_of(mxh_span_t secret)
{
    return mxh_digest(secret.data, secret.size);
}

/* A run may wait in the queue for longer than its lease, and so be started twice. */
static bool is_decided(const bcrypt_call_t *call)
{
    mxh_slot_t slot;
    bool decided = true;

    if (mxh_table_find(call->table, call->key, mxh_clock_unix(), &slot)) {
        decided = ((const verdict_t *)slot.value)->right_secret != 0;
        mxh_table_release(&slot);
    }
    return decided;
}

static void run_bcrypt(void *data, mxh_helper_t *helper)
{
    const bcrypt_call_t *call = data;
    mxh_slot_t slot;

    (void)helper;
    if (is_decided(call)) {
        return;
    }
    bool matches = apr_password_validate(call->secret, call->hash) == APR_SUCCESS;
    if (mxh_table_find(call->table, call->key, mxh_clock_unix(), &slot)) {
        verdict_t *verdict = slot.value;

        if (strcmp(verdict->hash, call->hash) == 0) {
            *(matches ? &verdict->right_secret : &verdict->wrong_secret) = call->secret_digest;
            slot.entry->weight = matches ? mxh_clock_unix() : slot.entry->weight;
        }
        verdict->bcrypt_until = 0;
        mxh_table_release(&slot);
    }
}

static bool needs_bcrypt(const verdict_t *verdict, apr_uint64_t secret_digest)
{
    return verdict->hash[0] && !verdict->right_secret && verdict->wrong_secret != secret_digest;
}

/* True if the caller should ask again: a run that matters to it is under way, or has just ended. */
static bool start_bcrypt(const mxh_verdicts_t *verdicts, apr_uint64_t database, apr_uint64_t key,
                         mxh_span_t secret, apr_time_t now)
{
    bcrypt_call_t call = {verdicts->table, key, digest_of(secret), "", ""};
    mxh_slot_t slot;

    if (secret.size > MXH_MAX_SECRET_BYTES
        || !mxh_table_find(verdicts->table, key, mxh_clock_unix(), &slot)) {
        return false;
    }
    verdict_t *verdict = slot.value;
    bool is_running = now < verdict->bcrypt_until;
    bool has_budget = verdict->bcrypt_paid_at - now <= (BCRYPT_BURST - 1) * BCRYPT_INTERVAL;

    if (is_running || !has_budget || !needs_bcrypt(verdict, call.secret_digest)) {
        bool matters =
            !needs_bcrypt(verdict, call.secret_digest)
            || (is_running && (has_budget || verdict->running_secret == call.secret_digest));

        mxh_table_release(&slot);
        return matters;
    }
    verdict->bcrypt_until = now + BCRYPT_LEASE;
    verdict->bcrypt_paid_at = MXH_MAX(verdict->bcrypt_paid_at, now) + BCRYPT_INTERVAL;
    verdict->running_secret = call.secret_digest;
    memcpy(call.hash, verdict->hash, sizeof(call.hash));
    mxh_table_release(&slot);

    memcpy(call.secret, secret.data, secret.size);
    bool started =
        mxh_calls_start(verdicts->bcrypt, &(mxh_call_t){run_bcrypt, &call, sizeof(call), database});
    OPENSSL_cleanse(call.secret, sizeof(call.secret));
    return started;
}

mxh_answer_t mxh_verdicts_check(const mxh_verdicts_t *verdicts, apr_uint64_t database,
                                const mxh_row_name_t *name, mxh_span_t secret, apr_time_t now,
                                mxh_identity_t *identity)
{
    apr_uint64_t key = key_of(database, name), secret_digest = digest_of(secret);
    apr_uint32_t unix_now = mxh_clock_unix();
    verdict_t verdict;

    if (!mxh_table_read(verdicts->table, key, unix_now, &verdict, sizeof(verdict))) {
        return MXH_WANTS_ROW | MXH_IS_STALE;
    }
    apr_interval_time_t age = now - verdict.read_at;
    mxh_answer_t answer = 0;

    if (age > (verdict.exists ? MXH_REFRESH_AGE : MISSING_ROW_AGE)) {
        answer = MXH_WANTS_ROW | (!verdict.exists || age > MXH_STALE_AGE ? MXH_IS_STALE : 0);
    }
    if (verdict.revoked || (verdict.expires_on && verdict.expires_on < unix_now)) {
        return answer;
    }
    if (verdict.right_secret == secret_digest) {
        *identity = verdict.identity;
        return answer | MXH_IS_VERIFIED;
    }
    if (needs_bcrypt(&verdict, secret_digest)
        && start_bcrypt(verdicts, database, key, secret, now)) {
        return answer | MXH_IS_PENDING;
    }
    return answer;
}

/* The cost is capped, since a tenant writes it and every step doubles the work. */
static bool is_checkable(mxh_span_t hash)
{
    return hash.size == BCRYPT_SIZE && mxh_span_starts(hash, mxh_span("$2")) && hash.data[3] == '$'
           && apr_isdigit(hash.data[4]) && apr_isdigit(hash.data[5])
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

/* `row` is NULL where there is none. */
static void store_row(const mxh_slot_t *slot, mxh_credential_kind_t kind, const mxh_span_t *row)
{
    verdict_t *verdict = slot->value;
    const char *hash = row && is_checkable(row[COLUMN_HASH]) ? row[COLUMN_HASH].data : "";

    if (strcmp(verdict->hash, hash) != 0) {
        verdict->right_secret = verdict->wrong_secret = 0;
        apr_cpystrn(verdict->hash, hash, sizeof(verdict->hash));
    }
    verdict->exists = row != NULL;
    if (row) {
        verdict->revoked = mxh_db_number(row[COLUMN_REVOKED]) != 0;
        verdict->expires_on = bounded(row[COLUMN_EXPIRES_ON], APR_UINT32_MAX);
        describe_identity(kind, row, &verdict->identity);
    }
}

static const mxh_span_t *find_row(const mxh_rows_t *rows, const mxh_row_name_t *wanted)
{
    for (int i = 0; i < rows->count; i++) {
        mxh_row_name_t name;

        if (mxh_row_name_make(wanted->kind, rows->items[i][COLUMN_ID], &name)
            && strcmp(name.id, wanted->id) == 0) {
            return rows->items[i];
        }
    }
    return NULL;
}

/* `rows` is NULL where the query failed. */
static void store_verdict(mxh_table_t *table, apr_uint64_t database, const mxh_row_name_t *name,
                          const mxh_rows_t *rows)
{
    const mxh_span_t *row = rows ? find_row(rows, name) : NULL;
    apr_uint32_t now = mxh_clock_unix();
    mxh_slot_t slot;

    if (!mxh_table_claim(table, key_of(database, name), now, &slot)) {
        return;
    }
    verdict_t *verdict = slot.value;
    if (rows) {
        store_row(&slot, name->kind, row);
    }
    verdict->read_at = mxh_clock_steady();
    /* Invented ids are the lightest, so that a flood of them evicts only its own. */
    slot.entry->weight = verdict->right_secret ? now : verdict->exists;
    slot.entry->expires = verdict->exists ? MXH_NEVER : now + MISSING_ROW_SECONDS;
    mxh_table_release(&slot);
}

static const mxh_rows_t *select_rows(mxh_db_t *db, mxh_credential_kind_t kind,
                                     const apr_array_header_t *ids, apr_pool_t *pool)
{
    const char *list = apr_array_pstrcat(pool, ids, ',');
    const char *any_case = mxh_db_is_sqlite(db) ? " COLLATE NOCASE" : "";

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

bool mxh_verdicts_read(const mxh_verdicts_t *verdicts, mxh_db_t *db, apr_uint64_t database,
                       const mxh_row_name_t *names, int count, apr_pool_t *pool)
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
        const mxh_rows_t *rows = select_rows(db, kind, ids, pool);
        complete = complete && rows;
        for (int i = 0; i < count; i++) {
            if (names[i].kind == kind) {
                store_verdict(verdicts->table, database, &names[i], rows);
            }
        }
    }
    return complete;
}
