/* One pass of a request at the cache, from the look-up to the answer or the fetch. */
#ifndef MXH_CONSULTATION_H
#define MXH_CONSULTATION_H

#include "httpd/cache/fetch.h"
#include "httpd/cache/question.h"

typedef struct {
    request_rec *r;
    mxh_freshness_place_t place;
    apr_interval_time_t lifetime;
    apr_uint64_t question;
    apr_time_t doubted_at; /* when it came; later doubts are for later requests */

    /* From the last look. */
    apr_time_t looked_at;
    mxh_cache_result_t result;
    bool may_be_confirmed; /* soon, where the result is MXH_CACHE_UNCONFIRMED */
    mxh_store_label_t label;
    mxh_span_t entry;

    mxh_fetch_filter_t *fetch; /* or NULL */
} mxh_consultation_t;

/* Looks once, and waits for nobody but memcached. `place` is NULL where MODX's settings are not
 * known. */
mxh_consultation_t *mxh_consultation_begin(request_rec *r, const mxh_freshness_place_t *place,
                                           const mxh_route_t *route,
                                           const mxh_settings_t *settings);

/* Waits for the service, or for a request that is fetching the same. Unless the result is then a
 * hit, the request goes on to PHP. */
void mxh_consultation_await(mxh_consultation_t *consultation);

/* Sends the hit. */
void mxh_consultation_answer(const mxh_consultation_t *consultation);

/* It may be NULL, or have ended. */
void mxh_consultation_end(const mxh_consultation_t *consultation);

#endif
