#include "service/voucher.h"

#include <apr_escape.h>
#include <apr_strings.h>
#include <openssl/sha.h>

#include "webhook/store/package_rows.h"

typedef struct {
    char name[MXH_CONTENT_NAME_SIZE];
    apr_int64_t last_id;
    bool has_rival; /* another session holds the lock */
} survey_t;

static void name_content(const mxh_db_t *db, char name[MXH_CONTENT_NAME_SIZE], apr_pool_t *pool)
{
    mxh_span_t text =
        mxh_span(apr_pstrcat(pool, mxh_db_label(db, pool), mxh_db_table(db, pool, ""), NULL));
    unsigned char digest[SHA_DIGEST_LENGTH];

    SHA1((const unsigned char *)text.data, text.size, digest);
    apr_escape_hex(name, digest, sizeof(digest), 0, NULL);
}

/* Takes the lock or gives it up. The expression is true where another has it. */
static const char *rivalry(const mxh_db_t *db, const char *name, bool wants_lock, apr_pool_t *pool)
{
    const char *lock = apr_psprintf(pool, "'mxheadless:%s'", name);

    if (mxh_db_is_sqlite(db)) {
        return "0";
    }
    return wants_lock
               ? apr_psprintf(pool,
                              "NOT (IS_USED_LOCK(%s) <=> CONNECTION_ID() OR GET_LOCK(%s, 0) <=> 1)",
                              lock, lock)
               : apr_psprintf(pool, "RELEASE_LOCK(%s) <=> 0", lock);
}

static bool take_survey(mxh_db_t *db, bool wants_lock, survey_t *survey, apr_pool_t *pool)
{
    name_content(db, survey->name, pool);

    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT %s, %s", mxh_package_rows_last_id(db, pool),
                      rivalry(db, survey->name, wants_lock, pool));
    if (!rows || !rows->count) {
        return false;
    }
    survey->last_id = mxh_db_number(rows->items[0][0]);
    survey->has_rival = mxh_db_number(rows->items[0][1]);
    return true;
}

static void release_due_rows(mxh_voucher_t *voucher, apr_time_t now)
{
    if (voucher->last.at <= now) {
        voucher->next = voucher->last;
    }
    if (voucher->next.at <= now) {
        voucher->released_id = voucher->next.id;
        voucher->next = voucher->last;
    }
}

/* Only the nearest release and the last are kept, so that a stream of rows cannot put all off. */
static void plan_release(mxh_voucher_t *voucher, apr_int64_t last_id, apr_time_t now)
{
    if (last_id < voucher->last.id) {
        /* The outbox has been emptied, and its ids come again. */
        voucher->released_id = 0;
        voucher->next = (mxh_release_t){0};
    }
    if (last_id != voucher->last.id) {
        voucher->last = (mxh_release_t){last_id, voucher->safe_at};
    }
    release_due_rows(voucher, now);
}

/* Returns for how long another host may yet give an answer from before this look. */
static apr_interval_time_t vouch(const mxh_freshness_place_t *place, const survey_t *survey,
                                 const mxh_evidence_t *evidence, apr_time_t began,
                                 bool has_new_rows)
{
    bool has_changed = mxh_freshness_vouch(place, survey->name, evidence, began,
                                           place->cluster || !survey->has_rival);

    if (!place->cluster || !(has_changed || has_new_rows)) {
        return 0;
    }
    return mxh_freshness_confer(place, true) ? MXH_HEARD_FOR : MXH_VOUCHED_FOR;
}

bool mxh_voucher_step(mxh_voucher_t *voucher, const mxh_freshness_place_t *place,
                      mxh_watch_t *watch, mxh_db_t *db, apr_pool_t *pool)
{
    apr_time_t began = mxh_clock_steady();
    mxh_evidence_t evidence;
    survey_t survey;

    /* The evidence comes second, and so covers every row of the survey. */
    if (!take_survey(db, place != NULL, &survey, pool)
        || (place && !mxh_watch_evidence(watch, db, &evidence, pool))) {
        /* Webhooks do not wait for a cache that cannot work. */
        if (place) {
            mxh_freshness_doubt(place);
        }
        *voucher = (mxh_voucher_t){.released_id = APR_INT64_MAX, .last.id = APR_INT64_MAX};
        return false;
    }
    apr_interval_time_t lag =
        place ? vouch(place, &survey, &evidence, began, survey.last_id != voucher->last.id) : 0;

    /* A rival that has just lost the lock still goes by its last look. */
    if ((survey.has_rival || voucher->had_rival) && !(place && place->cluster)) {
        lag = MXH_VOUCHED_FOR;
    }
    apr_time_t now = mxh_clock_steady();
    voucher->had_rival = survey.has_rival;
    voucher->safe_at = MXH_MAX(voucher->safe_at, now + lag);
    plan_release(voucher, survey.last_id, now);
    return true;
}
