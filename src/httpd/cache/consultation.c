#include "httpd/cache/consultation.h"

#include <apr_strings.h>

#include "base/digest.h"
#include "base/util.h"
#include "cache/fetches.h"
#include "httpd/cache/answer.h"
#include "httpd/config/cache_memory.h"
#include "httpd/config/sites.h"
#include "site/asks.h"

/* Where mxheadless_cache_ttl is 0. */
#define DEFAULT_LIFETIME MXH_SEC(300)

/* A little over the interval of the service's own polls. */
#define REFRESH_AGE MXH_MSEC(1200)

#define SERVICE_PATIENCE MXH_MSEC(250)
#define SHORTEST_PAUSE 200
#define LONGEST_PAUSE MXH_MSEC(50)

static bool has_heard(const mxh_freshness_place_t *place, mxh_freshness_t *freshness,
                      apr_time_t now)
{
    if (!place->cluster || !*freshness->name || now - freshness->heard_at < MXH_HEARD_FOR) {
        return true;
    }
    bool has_conferred = mxh_freshness_confer(place, false);

    *freshness = mxh_freshness_read(place);
    return has_conferred;
}

static void look(mxh_consultation_t *consultation)
{
    const mxh_freshness_place_t *place = &consultation->place;
    apr_time_t now = mxh_clock_steady();
    mxh_freshness_t freshness = mxh_freshness_read(place);
    bool is_informed = has_heard(place, &freshness, now);

    if (!consultation->looked_at) {
        consultation->doubted_at = freshness.doubted_at;
    }
    consultation->looked_at = now;

    apr_interval_time_t age = freshness.vouched_at > consultation->doubted_at
                                  ? now - freshness.vouched_at
                                  : MXH_VOUCHED_FOR;
    if (age > REFRESH_AGE && mxh_freshness_is_to_ask(place)) {
        mxh_channel_send(&mxh_sites->asks,
                         &(mxh_ask_t){.kind = MXH_ASK_VOUCH, .database = place->database});
    }
    if (age >= MXH_VOUCHED_FOR || !is_informed) {
        consultation->result = MXH_CACHE_UNCONFIRMED;
        consultation->may_be_confirmed =
            is_informed && now - freshness.given_up_at > MXH_VOUCHED_FOR;
        return;
    }
    const apr_uint64_t parts[] = {consultation->question, freshness.era, place->database,
                                  place->holder.site};
    consultation->label = (mxh_store_label_t){mxh_digest(parts, sizeof(parts)), freshness.era,
                                              place->holder, now + consultation->lifetime};
    consultation->entry =
        mxh_store_get(mxh_cache_memory.store, consultation->label.key, now, consultation->r->pool);
    consultation->result = consultation->entry.data ? MXH_CACHE_HIT : MXH_CACHE_MISS;
}

mxh_consultation_t *mxh_consultation_begin(request_rec *r, const mxh_freshness_place_t *place,
                                           const mxh_route_t *route, const mxh_settings_t *settings)
{
    mxh_consultation_t *consultation = apr_palloc(r->pool, sizeof(*consultation));
    apr_interval_time_t lifetime = MXH_SEC(mxh_number(settings, MXH_CACHE_TTL));

    *consultation = (mxh_consultation_t){.r = r,
                                         .lifetime = lifetime ? lifetime : DEFAULT_LIFETIME,
                                         .result = MXH_CACHE_UNCONFIRMED};
    if (place) {
        consultation->place = *place;
        consultation->result = mxh_question_read(r, route, settings, &consultation->question);
    }
    if (consultation->result == MXH_CACHE_MISS) {
        look(consultation);
    }
    return consultation;
}

/* The news comes from another process, so waiting is polling, less often as time goes by. */
static void look_again(mxh_consultation_t *consultation, apr_time_t since)
{
    apr_sleep(MXH_MIN(SHORTEST_PAUSE + (consultation->looked_at - since) / 8, LONGEST_PAUSE));
    look(consultation);
}

static void await_service(mxh_consultation_t *consultation)
{
    apr_time_t since = consultation->looked_at;

    while (consultation->result == MXH_CACHE_UNCONFIRMED && consultation->may_be_confirmed) {
        if (consultation->looked_at - since > SERVICE_PATIENCE) {
            mxh_freshness_give_up(&consultation->place);
            return;
        }
        look_again(consultation, since);
    }
}

/* Returns whether others now wait for this request. Where the fetch that it has waited for stores
 * nothing, all who waited go on together. */
static bool await_fetch(mxh_consultation_t *consultation)
{
    mxh_table_t *fetches = mxh_cache_memory.fetches;
    apr_time_t since = consultation->looked_at;
    apr_uint64_t awaited = 0;

    while (consultation->result == MXH_CACHE_MISS) {
        apr_uint64_t key = consultation->label.key;
        bool is_over = key == awaited && !mxh_fetches_has(fetches, key);
        mxh_fetch_t fetch =
            is_over ? MXH_FETCH_ALONE : mxh_fetches_begin(fetches, key, consultation->place.holder);

        if (fetch != MXH_FETCH_UNDER_WAY) {
            /* Another's fetch may have ended since the last look. */
            look(consultation);

            bool leads = fetch == MXH_FETCH_BEGUN && consultation->result == MXH_CACHE_MISS
                         && consultation->label.key == key;
            if (fetch == MXH_FETCH_BEGUN && !leads) {
                mxh_fetches_end(fetches, key);
            }
            return leads;
        }
        /* On a site that changes all the time, no fetch may ever be stored. */
        if (awaited && key != awaited) {
            return false;
        }
        awaited = key;
        look_again(consultation, since);
    }
    return false;
}

void mxh_consultation_await(mxh_consultation_t *consultation)
{
    request_rec *r = consultation->r;

    await_service(consultation);

    bool is_awaited = await_fetch(consultation);
    mxh_cache_result_t result = consultation->result;
    if (result == MXH_CACHE_MISS) {
        consultation->fetch = mxh_fetch_begin(r, &consultation->place, &consultation->label,
                                              consultation->looked_at, is_awaited);
    }
    else if (result != MXH_CACHE_HIT) {
        apr_table_setn(r->err_headers_out, MXH_CACHE_STATUS,
                       result == MXH_CACHE_METHOD
                           ? "mxheadless; fwd=method"
                           : apr_pstrcat(r->pool, "mxheadless; fwd=bypass; detail=",
                                         mxh_cache_result_names[result], NULL));
    }
}

void mxh_consultation_answer(const mxh_consultation_t *consultation)
{
    apr_table_setn(consultation->r->err_headers_out, MXH_CACHE_STATUS, "mxheadless; hit");
    mxh_answer_send(consultation->r, consultation->entry);
}

void mxh_consultation_end(const mxh_consultation_t *consultation)
{
    if (consultation && consultation->fetch) {
        mxh_fetch_end(consultation->fetch);
    }
}
