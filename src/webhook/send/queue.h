/* One subscription's part of a site's sender: where its due rows lie, and the rows claimed for it.
 */
#ifndef MXH_QUEUE_H
#define MXH_QUEUE_H

#include "webhook/store/claims.h"

#define MXH_MAX_RANGES 32

typedef struct mxh_queue_t {
    APR_RING_ENTRY(mxh_queue_t) in_sender, in_line;
    struct mxh_sender_t *sender;
    apr_int64_t subscription;

    int range_count;
    struct {
        apr_int64_t first, last;
    } ranges[MXH_MAX_RANGES + 1]; /* sorted and apart; one spare for inserting */

    mxh_deliveries_t ready;
    int in_flight;
    apr_int64_t bytes; /* of the ready and the flying */
    enum {
        MXH_UNTRIED,
        MXH_HEALTHY,
        MXH_FAILING
    } health; /* by its last attempt */

    int halts; /* unrecorded failures that may pause it: it starts nothing meanwhile */
    bool is_draining;

    int recently_ended[2]; /* in this tick and in the one before */
    apr_int64_t tick;
    apr_time_t claim_after;
} mxh_queue_t;

/* When there are too many ranges the nearest two become one, so no id is ever dropped. */
void mxh_queue_add_range(mxh_queue_t *queue, apr_int64_t first, apr_int64_t last);

/* How many rows to claim now: enough to fill its slots, and what it gets through in a moment. A
 * receiver that is slow or dead thus has no rows claimed ahead. */
int mxh_queue_appetite(mxh_queue_t *queue, int concurrency, apr_time_t now);

/* Takes out the lowest range. What the claim leaves of it is added back. */
mxh_want_t mxh_queue_take_want(mxh_queue_t *queue, int rows);

void mxh_queue_note_end(mxh_queue_t *queue, mxh_delivery_t *delivery, apr_time_t now);

static inline bool mxh_queue_is_empty(const mxh_queue_t *queue)
{
    return !queue->range_count && !queue->ready.count && !queue->in_flight;
}

#endif
