#include "site/identity.h"

#include <openssl/crypto.h>

/* The work on one of a request's credentials. */
typedef struct {
    const mxh_lookup_t *lookup;
    const mxh_caller_t *caller;
    mxh_identity_t *identity;
    const mxh_row_name_t *name;
    mxh_span_t secret;
    apr_uint64_t place;
    mxh_source_t source; /* its key is 0 until it is needed */

    apr_interval_time_t stake; /* the strike if the id has no row; 0 where another asked first */
    bool is_pledged;           /* it has been given in advance */
} inquiry_t;

static mxh_key_answer_t check(const inquiry_t *inquiry, apr_time_t now)
{
    return mxh_key_cache_check(inquiry->lookup->registry->key_cache, inquiry->place,
                               inquiry->secret, now, inquiry->identity);
}

static bool is_allowed(inquiry_t *inquiry, apr_time_t now)
{
    const mxh_lookup_t *lookup = inquiry->lookup;

    if (!inquiry->source.key) {
        inquiry->source = (mxh_source_t){mxh_source_key(inquiry->caller->address, lookup->database,
                                                        inquiry->name->kind == MXH_SESSION),
                                         mxh_site_holder(lookup->site)};
    }
    return mxh_strikes_allow(lookup->registry->strikes, inquiry->source, now);
}

/* Until they are answered, hundreds of real ids look like hundreds of invented ones. An address in
 * good standing may have any number under way. One that is blocked gets its strike first. */
static bool stake_on_new_id(inquiry_t *inquiry)
{
    const mxh_registry_t *registry = inquiry->lookup->registry;
    mxh_credential_kind_t kind = inquiry->name->kind;
    bool is_blocked = inquiry->caller->is_blocked(inquiry->caller->baton);
    apr_interval_time_t strike =
        kind == MXH_SESSION && !is_blocked ? MXH_STRIKE_FOR_ADMITTED_COOKIE : MXH_STRIKE_FOR_ID;

    if (is_blocked && !mxh_strikes_pledge(registry->strikes, inquiry->source, strike)) {
        return false;
    }
    if (mxh_key_cache_expect(registry->key_cache, inquiry->place, inquiry->source.holder, kind)) {
        inquiry->stake = strike;
        inquiry->is_pledged = is_blocked;
    }
    else if (is_blocked) {
        mxh_strikes_add(registry->strikes, inquiry->source, -strike);
    }
    return true;
}

static void settle_stake(const inquiry_t *inquiry, bool has_row)
{
    if (inquiry->stake && has_row == inquiry->is_pledged) {
        mxh_strikes_add(inquiry->lookup->registry->strikes, inquiry->source,
                        has_row ? -inquiry->stake : inquiry->stake);
    }
}

static bool may_ask(inquiry_t *inquiry, mxh_key_answer_t answer, apr_time_t now)
{
    return answer & MXH_IS_VERIFIED || inquiry->stake
           || (is_allowed(inquiry, now) && (!(answer & MXH_IS_NEW) || stake_on_new_id(inquiry)));
}

static mxh_key_answer_t await_row(inquiry_t *inquiry)
{
    mxh_wait_t wait = {0};

    for (apr_time_t now = inquiry->lookup->started;; now = mxh_clock_steady()) {
        mxh_key_answer_t answer = check(inquiry, now);

        if (!(answer & MXH_WANTS_ROW) || !may_ask(inquiry, answer, now)
            || !mxh_lookup_await(inquiry->lookup, inquiry->name, answer & MXH_IS_STALE, &wait)) {
            settle_stake(inquiry, answer & MXH_HAS_ROW);
            return answer;
        }
    }
}

/* An ask that is lost is made again when its turn lapses. */
static void ask_for_bcrypt(const inquiry_t *inquiry)
{
    const mxh_lookup_t *lookup = inquiry->lookup;
    mxh_ask_t ask = {.kind = MXH_ASK_BCRYPT,
                     .site = lookup->site->index,
                     .database = lookup->database,
                     .name = *inquiry->name,
                     .source = inquiry->source};

    memcpy(ask.secret, inquiry->secret.data, inquiry->secret.size);
    mxh_channel_send(&lookup->registry->asks, &ask);
    OPENSSL_cleanse(ask.secret, sizeof(ask.secret));
}

/* Whoever has guessed wrong at this id stands in no queue for it, and gets no benefit of doubt. */
static mxh_proof_t await_bcrypt(inquiry_t *inquiry)
{
    const mxh_registry_t *registry = inquiry->lookup->registry;

    for (;;) {
        apr_time_t now = mxh_clock_steady();
        mxh_key_answer_t answer = check(inquiry, now);

        if (!(answer & MXH_IS_UNCHECKED) || !is_allowed(inquiry, now)) {
            return answer & MXH_IS_VERIFIED ? MXH_PROOF_GIVEN : MXH_PROOF_NONE;
        }
        mxh_bcrypt_turn_t turn = mxh_key_cache_take_turn(registry->key_cache, inquiry->place,
                                                         inquiry->secret, inquiry->source.key, now);
        if (turn.is_callers) {
            ask_for_bcrypt(inquiry);
        }
        if (turn.has_guessed && turn.is_for_other_secret) {
            return MXH_PROOF_NONE;
        }
        if (!mxh_lookup_pause(inquiry->lookup)) {
            return !turn.has_guessed && mxh_registry_is_served(registry) ? MXH_PROOF_PENDING
                                                                         : MXH_PROOF_NONE;
        }
    }
}

static mxh_proof_t inquire(const mxh_lookup_t *lookup, const mxh_caller_t *caller,
                           const mxh_credential_t *credential, mxh_identity_t *identity)
{
    mxh_row_name_t name;

    if (!mxh_row_name_make(credential->kind, credential->id, &name)) {
        return MXH_PROOF_NONE;
    }
    inquiry_t inquiry = {.lookup = lookup,
                         .caller = caller,
                         .identity = identity,
                         .name = &name,
                         .secret = credential->secret,
                         .place = mxh_key_cache_place(lookup->database, &name)};

    mxh_key_answer_t answer = await_row(&inquiry);
    if (answer & MXH_IS_UNCHECKED) {
        return await_bcrypt(&inquiry);
    }
    return answer & MXH_IS_VERIFIED ? MXH_PROOF_GIVEN : MXH_PROOF_NONE;
}

mxh_proof_t mxh_identity_find(const mxh_lookup_t *lookup, const mxh_caller_t *caller,
                              mxh_identity_t *identity)
{
    mxh_proof_t proof = MXH_PROOF_NONE;

    for (mxh_credential_kind_t kind = 0; kind < MXH_CREDENTIAL_KINDS && !proof; kind++) {
        mxh_credential_t credential;

        if (kind == MXH_SESSION
                ? mxh_credential_find_cookie(caller->cookies, caller->cookie_name, &credential)
                : mxh_credential_find(kind, caller->x_api_key, caller->authorization,
                                      &credential)) {
            proof = inquire(lookup, caller, &credential, identity);
        }
    }
    return proof;
}

void mxh_identity_run_bcrypt(const mxh_registry_t *registry, const mxh_ask_t *ask)
{
    apr_uint64_t place = mxh_key_cache_place(ask->database, &ask->name);

    /* The source's earlier runs may have failed while this one was queued. */
    if (mxh_strikes_allow(registry->strikes, ask->source, mxh_clock_steady())
        && mxh_key_cache_verify(registry->key_cache, place, ask->secret, ask->source.key)) {
        mxh_strikes_add(registry->strikes, ask->source, MXH_STRIKE_FOR_SECRET);
    }
    mxh_key_cache_end_turn(registry->key_cache, place);
}
