#include "site/key_cache.h"

#include <apr_md5.h>

#include "base/digest.h"

#define BCRYPT_LEASE MXH_SEC(3)
#define RETRY_AFTER_FAILURE MXH_SEC(1)

/* How long an id without a row is remembered. A login makes a new id, so a cookie that has no
 * session will have no login either. */
#define MISSING_KEY_SECONDS 8
#define MISSING_SESSION_SECONDS 300

typedef struct {
    apr_time_t refresh_at, stale_at;
    apr_time_t bcrypt_until;                                 /* a run is under way */
    apr_uint64_t right_secret, wrong_secret, running_secret; /* digests, or 0 */
    apr_uint64_t wrong_source;
    mxh_credential_row_t row;
} known_key_t;

const apr_size_t mxh_key_cache_value_size = sizeof(known_key_t);

apr_uint64_t mxh_key_cache_place(apr_uint64_t database, const mxh_row_name_t *name)
{
    unsigned char parts[sizeof(database) + sizeof(*name)];

    memcpy(parts, &database, sizeof(database));
    memcpy(parts + sizeof(database), name, mxh_row_name_size(name));
    return mxh_digest(parts, sizeof(database) + mxh_row_name_size(name));
}

static bool needs_bcrypt(const known_key_t *known, apr_uint64_t secret)
{
    return known->row.hash[0] && !known->right_secret && known->wrong_secret != secret;
}

static mxh_key_answer_t judge(const known_key_t *known, mxh_span_t secret, apr_uint32_t unix_now)
{
    if (known->row.is_logged_in) {
        return MXH_IS_VERIFIED;
    }
    if (!known->row.hash[0] || known->row.revoked || secret.size > MXH_MAX_SECRET_BYTES
        || (known->row.expires_on && known->row.expires_on < unix_now)) {
        return 0;
    }
    apr_uint64_t digest = mxh_digest(secret.data, secret.size);
    if (known->right_secret == digest) {
        return MXH_IS_VERIFIED;
    }
    return needs_bcrypt(known, digest) ? MXH_IS_UNCHECKED : 0;
}

mxh_key_answer_t mxh_key_cache_check(mxh_table_t *cache, apr_uint64_t place, mxh_span_t secret,
                                     apr_time_t now, mxh_identity_t *identity)
{
    apr_uint32_t unix_now = mxh_clock_unix();
    known_key_t known;

    if (!mxh_table_read(cache, place, unix_now, &known, sizeof(known))) {
        return MXH_WANTS_ROW | MXH_IS_STALE | MXH_IS_NEW;
    }
    mxh_key_answer_t verdict = judge(&known, secret, unix_now);
    if (verdict) {
        *identity = known.row.identity;
    }
    return verdict | (known.row.exists ? MXH_HAS_ROW : 0)
           | (now > known.refresh_at ? MXH_WANTS_ROW : 0)
           | (now > known.stale_at ? MXH_IS_STALE : 0);
}

static apr_uint32_t missing_seconds(mxh_credential_kind_t kind)
{
    return kind == MXH_SESSION ? MISSING_SESSION_SECONDS : MISSING_KEY_SECONDS;
}

bool mxh_key_cache_expect(mxh_table_t *cache, apr_uint64_t place, mxh_holder_t holder,
                          mxh_credential_kind_t kind)
{
    apr_uint32_t now = mxh_clock_unix();
    mxh_slot_t slot;

    if (!mxh_table_claim(cache, place, holder, now, &slot)) {
        return false;
    }
    bool is_first = !slot.entry->expires;
    if (is_first) {
        slot.entry->expires = now + missing_seconds(kind);
    }
    mxh_table_release(&slot);
    return is_first;
}

void mxh_key_cache_store(mxh_table_t *cache, apr_uint64_t place, mxh_holder_t holder,
                         mxh_credential_kind_t kind, const mxh_credential_row_t *row)
{
    apr_uint32_t unix_now = mxh_clock_unix();
    apr_time_t now = mxh_clock_steady();
    mxh_slot_t slot;

    if (!mxh_table_claim(cache, place, holder, unix_now, &slot)) {
        return;
    }
    known_key_t *known = slot.value;
    if (row) {
        if (strcmp(known->row.hash, row->hash) != 0) {
            known->right_secret = known->wrong_secret = known->wrong_source = 0;
        }
        known->row = *row;
    }
    /* Nobody waits a second time for an id that has no row, or for a session without a login. */
    bool names_someone = kind == MXH_SESSION ? known->row.is_logged_in : known->row.exists;
    known->stale_at = names_someone ? now + MXH_STALE_AGE : APR_INT64_MAX;
    known->refresh_at = now + (row || known->row.exists ? MXH_REFRESH_AGE : RETRY_AFTER_FAILURE);

    /* Those are the lightest too, so that a flood of them evicts only its own. */
    slot.entry->weight = known->right_secret || known->row.is_logged_in ? unix_now : names_someone;
    if (known->row.exists) {
        slot.entry->expires = MXH_NEVER;
    }
    else if (!slot.entry->expires || slot.entry->expires == MXH_NEVER) {
        slot.entry->expires = unix_now + missing_seconds(kind);
    }
    mxh_table_release(&slot);
}

mxh_bcrypt_turn_t mxh_key_cache_take_turn(mxh_table_t *cache, apr_uint64_t place, mxh_span_t secret,
                                          apr_uint64_t source, apr_time_t now)
{
    apr_uint64_t digest = mxh_digest(secret.data, secret.size);
    mxh_bcrypt_turn_t turn = {0};
    mxh_slot_t slot;

    if (!mxh_table_find(cache, place, mxh_clock_unix(), &slot)) {
        return turn;
    }
    known_key_t *known = slot.value;
    if (needs_bcrypt(known, digest) && now >= known->bcrypt_until) {
        known->bcrypt_until = now + BCRYPT_LEASE;
        known->running_secret = digest;
        turn.is_callers = true;
    }
    turn.is_for_other_secret = known->running_secret != digest;
    turn.has_guessed = known->wrong_source == source;
    mxh_table_release(&slot);
    return turn;
}

bool mxh_key_cache_verify(mxh_table_t *cache, apr_uint64_t place, const char *secret,
                          apr_uint64_t source)
{
    known_key_t before;
    mxh_slot_t slot;

    /* A run may wait for a thread for longer than its lease, and so be asked for twice. */
    if (!mxh_table_read(cache, place, mxh_clock_unix(), &before, sizeof(before))
        || !needs_bcrypt(&before, mxh_digest_text(secret))) {
        return false;
    }
    bool matches = apr_password_validate(secret, before.row.hash) == APR_SUCCESS;
    if (mxh_table_find(cache, place, mxh_clock_unix(), &slot)) {
        known_key_t *known = slot.value;
        bool has_same_hash = strcmp(known->row.hash, before.row.hash) == 0;

        if (has_same_hash && matches) {
            known->right_secret = mxh_digest_text(secret);
            slot.entry->weight = mxh_clock_unix();
        }
        else if (has_same_hash) {
            known->wrong_secret = mxh_digest_text(secret);
            known->wrong_source = source;
        }
        mxh_table_release(&slot);
    }
    return !matches;
}

void mxh_key_cache_end_turn(mxh_table_t *cache, apr_uint64_t place)
{
    mxh_slot_t slot;

    if (mxh_table_find(cache, place, mxh_clock_unix(), &slot)) {
        ((known_key_t *)slot.value)->bcrypt_until = 0;
        mxh_table_release(&slot);
    }
}
