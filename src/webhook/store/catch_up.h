/* The rows that fail for good while their receiver is in trouble, and their return. */
#ifndef MXH_CATCH_UP_H
#define MXH_CATCH_UP_H

#include "webhook/delivery.h"
#include "webhook/store/trouble.h"

typedef struct {
    const mxh_outbox_t *outbox;
    apr_int64_t subscription;
    apr_int64_t queued_since; /* an older row is not brought back */
    apr_pool_t *pool;
} mxh_catch_up_t;

/* For a row that has just failed for good, or whose lost probe the receiver has rejected. */
bool mxh_catch_up_note(const mxh_catch_up_t *catch_up, const mxh_delivery_t *delivery);

/* The oldest lost row that the receiver never took, with its subscription's present URL and secret.
 * Returns its id, or 0 for none, or -1. */
apr_int64_t mxh_catch_up_pick(const mxh_catch_up_t *catch_up);

/* In a transaction: makes the lost rows pending, and those in backoff due, but for the row `probe`.
 * Returns how many had been lost, or -1. */
apr_int64_t mxh_catch_up_requeue(const mxh_catch_up_t *catch_up, apr_int64_t probe);

/* After a success. */
bool mxh_catch_up_forget(const mxh_catch_up_t *catch_up);

#endif
