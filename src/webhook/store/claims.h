/* Takes rows of the outbox for an attempt. */
#ifndef MXH_CLAIMS_H
#define MXH_CLAIMS_H

#include "webhook/store/pauses.h"

typedef struct {
    mxh_range_t range; /* the claim moves `first` past what it has dealt with */
    int rows;
    apr_int64_t bytes;         /* which the first row may exceed */
    apr_interval_time_t pause; /* set by the claim: how long the next row has to wait */
} mxh_want_t;

typedef struct {
    const mxh_pauses_t *pauses;
    apr_int64_t room; /* in bytes, for the large rows */
    apr_int64_t timeout_ms;
    bool is_api_cached;      /* so any first attempt waits for it, and not only a site.refreshed */
    apr_int64_t released_id; /* a later row waits, and may be asked for again at `release_at` */
    apr_time_t release_at;
} mxh_claim_terms_t;

/* Claims due rows, in order of id. On failure it claims none, and the wants are not to be trusted.
 */
bool mxh_outbox_claim(mxh_outbox_t *outbox, mxh_want_t *wants, int count,
                      const mxh_claim_terms_t *terms, mxh_deliveries_t *claimed, apr_pool_t *pool);

#endif
