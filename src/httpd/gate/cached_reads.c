#include "httpd/gate/cached_reads.h"

#include "httpd/cache/writes.h"
#include "httpd/config/cache_memory.h"
#include "httpd/config/memcached.h"
#include "httpd/gate/response.h"
#include "httpd/gate/traffic.h"

static mxh_freshness_place_t place_of(const mxh_decision_t *decision)
{
    const mxh_blob_t *servers = decision->settings.values[MXH_MEMCACHED].blob;

    return (mxh_freshness_place_t){
        mxh_cache_memory.freshness, decision->match.database, mxh_decision_holder(decision),
        servers->size ? mxh_memcached_cluster(servers) : NULL,
        MXH_MSEC(mxh_number(&decision->settings, MXH_MEMCACHED_TIMEOUT))};
}

bool mxh_cached_reads_find(request_rec *r, mxh_decision_t *decision)
{
    if (!mxh_number(&decision->settings, MXH_CACHE) || decision->state->is_shadow) {
        return false;
    }
    mxh_freshness_place_t place = place_of(decision);

    /* Under mod_actions, PHP is called on a later pass than it first seemed. */
    mxh_consultation_end(decision->consultation);
    decision->consultation = mxh_consultation_begin(r, decision->knows_modx ? &place : NULL,
                                                    &decision->route, &decision->settings);
    return decision->consultation->result == MXH_CACHE_HIT;
}

bool mxh_cached_reads_answer(request_rec *r, mxh_decision_t *decision)
{
    decision->may_change_content =
        mxh_request_may_write(decision->r) && !mxh_route_issues_tokens(&decision->route);
    if (!decision->consultation) {
        return false;
    }
    mxh_consultation_await(decision->consultation);
    if (decision->consultation->result != MXH_CACHE_HIT) {
        return false;
    }
    mxh_response_set_request_id(r, decision->headers.request_id);
    mxh_consultation_answer(decision->consultation);
    return true;
}

void mxh_cached_reads_end(mxh_decision_t *decision)
{
    const mxh_consultation_t *consultation = decision->consultation;

    mxh_consultation_end(consultation);
    decision->consultation = NULL;
    if (consultation && decision->match.site && decision->state->verdict == MXH_ADMITTED) {
        decision->match.site->requests.cache[consultation->result]++;
        if (consultation->result == MXH_CACHE_HIT) {
            mxh_traffic_count_cached(decision->r, decision->match.site);
        }
    }
}

void mxh_cached_reads_watch_writes(request_rec *r)
{
    static const bool never = false;

    if (!mxh_request_may_write(r) || r->main) {
        return;
    }
    const mxh_request_t *state = mxh_request_of(r);
    const mxh_decision_t *decision = state ? state->decision : NULL;
    mxh_freshness_place_t place =
        decision ? place_of(decision)
                 : (mxh_freshness_place_t){.table = mxh_cache_memory.freshness,
                                           .database = mxh_site_match_database(r)};

    if (place.database) {
        mxh_writes_add_filter(r, &place, decision ? &decision->may_change_content : &never);
    }
}
