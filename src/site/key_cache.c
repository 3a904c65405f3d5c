#include "site/key_cache.h"

#include <apr_md5.h>

#include "base/digest.h"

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
    mxh_credential_row_t row;
} known_key_t;

const apr_size_t mxh_key_cache_value_size = sizeof(known_key_t);

apr_uint64_t mxh_key_cache_place(apr_uint64_t database, const mxh_row_name_t *name)
{
    unsigned char parts[sizeof(database) + sizeof(*name)];

    memcpy(parts, &database, sizeof(database));
    memcpy(parts + sizeof(database), name, sizeof(*name));
    return mxh_digest(parts, sizeof(parts));
}

static bool needs_bcrypt(const known_key_t *known, apr_uint64_t secret)
{
    return known->row.hash[0] && !known->right_secret && known->wrong_secret != secret;
}

/* Pending where a run that matters to the caller is under way, or has just ended. */
static mxh_key_answer_t reserve_bcrypt(mxh_table_t *cache, apr_uint64_t place, apr_uint64_t secret,
                                       apr_time_t now)
{
    mxh_key_answer_t answer = MXH_IS_PENDING;
    mxh_slot_t slot;

    if (!mxh_table_find(cache, place, mxh_clock_unix(), &slot)) {
        return 0;
    }
    known_key_t *known = slot.value;
    bool is_running = now < known->bcrypt_until;
    bool has_budget = known->bcrypt_paid_at - now <= (BCRYPT_BURST - 1) * BCRYPT_INTERVAL;

    if (needs_bcrypt(known, secret) && has_budget && !is_running) {
        known->bcrypt_until = now + BCRYPT_LEASE;
        known->bcrypt_paid_at = MXH_MAX(known->bcrypt_paid_at, now) + BCRYPT_INTERVAL;
        known->running_secret = secret;
        answer |= MXH_WANTS_BCRYPT;
    }
    else if (needs_bcrypt(known, secret) && !has_budget
             && !(is_running && known->running_secret == secret)) {
        answer = 0;
    }
    mxh_table_release(&slot);
    return answer;
}

mxh_key_answer_t mxh_key_cache_check(mxh_table_t *cache, apr_uint64_t place, mxh_span_t secret,
                                     apr_time_t now, mxh_identity_t *identity)
{
    apr_uint64_t secret_digest = mxh_digest(secret.data, secret.size);
    apr_uint32_t unix_now = mxh_clock_unix();
    known_key_t known;

    if (!mxh_table_read(cache, place, unix_now, &known, sizeof(known))) {
        return MXH_WANTS_ROW | MXH_IS_STALE;
    }
    apr_interval_time_t age = now - known.read_at;
    mxh_key_answer_t answer = 0;

    if (age > (known.row.exists ? MXH_REFRESH_AGE : MISSING_ROW_AGE)) {
        answer = MXH_WANTS_ROW | (!known.row.exists || age > MXH_STALE_AGE ? MXH_IS_STALE : 0);
    }
    if (known.row.revoked || (known.row.expires_on && known.row.expires_on < unix_now)) {
        return answer;
    }
    if (known.right_secret == secret_digest) {
        *identity = known.row.identity;
        return answer | MXH_IS_VERIFIED;
    }
    return needs_bcrypt(&known, secret_digest) && secret.size <= MXH_MAX_SECRET_BYTES
               ? answer | reserve_bcrypt(cache, place, secret_digest, now)
               : answer;
}

void mxh_key_cache_verify(mxh_table_t *cache, apr_uint64_t place, const char *secret)
{
    known_key_t before;
    mxh_slot_t slot;

    /* A run may wait for its turn for longer than its lease, and so be asked for twice. */
    if (!mxh_table_read(cache, place, mxh_clock_unix(), &before, sizeof(before))
        || !needs_bcrypt(&before, mxh_digest_text(secret))) {
        return;
    }
    bool matches = apr_password_validate(secret, before.row.hash) == APR_SUCCESS;
    if (mxh_table_find(cache, place, mxh_clock_unix(), &slot)) {
        known_key_t *known = slot.value;

        if (strcmp(known->row.hash, before.row.hash) == 0) {
            *(matches ? &known->right_secret : &known->wrong_secret) = mxh_digest_text(secret);
            slot.entry->weight = matches ? mxh_clock_unix() : slot.entry->weight;
        }
        known->bcrypt_until = 0;
        mxh_table_release(&slot);
    }
}

void mxh_key_cache_store(mxh_table_t *cache, apr_uint64_t place, mxh_holder_t holder,
                         const mxh_credential_row_t *row)
{
    apr_uint32_t now = mxh_clock_unix();
    mxh_slot_t slot;

    if (!mxh_table_claim(cache, place, holder, now, &slot)) {
        return;
    }
    known_key_t *known = slot.value;
    if (row) {
        if (strcmp(known->row.hash, row->hash) != 0) {
            known->right_secret = known->wrong_secret = 0;
        }
        known->row = *row;
    }
    known->read_at = mxh_clock_steady();
    /* Invented ids are the lightest, so that a flood of them evicts only its own. */
    slot.entry->weight = known->right_secret ? now : known->row.exists;
    slot.entry->expires = known->row.exists ? MXH_NEVER : now + MISSING_ROW_SECONDS;
    mxh_table_release(&slot);
}
