/* One site's deliveries, from the finding of due rows until their outcomes are to be written. It
 * only keeps the books: the service does the SQL and the HTTP. */
#ifndef MXH_SENDER_H
#define MXH_SENDER_H

#include "webhook/http/policy.h"
#include "webhook/send/slots.h"

#define MXH_MAX_WANTS 64

typedef struct mxh_sender_t {
    mxh_slots_t *slots;
    mxh_account_load_t *account;
    mxh_load_t load;

    /* The owner sets these three. */
    mxh_policy_t policy;
    int concurrency;
    bool is_open; /* or it claims and starts nothing more */

    struct mxh_queue_ring_t queues;
    int queue_count;
    mxh_deliveries_t ended; /* not yet recorded */
    apr_time_t record_at;
    bool is_deferring; /* all that has ended waits for a lock */
} mxh_sender_t;

/* The rows to claim on one visit to the database. */
typedef struct {
    int count;
    mxh_want_t wants[MXH_MAX_WANTS];
    mxh_range_t asked[MXH_MAX_WANTS]; /* the wants' ranges before the claim */
    apr_int64_t room;
} mxh_claim_plan_t;

void mxh_sender_init(mxh_sender_t *sender, mxh_slots_t *slots, apr_uint64_t account);

/* It must have no queue left. */
void mxh_sender_destroy(mxh_sender_t *sender);

void mxh_sender_add_range(mxh_sender_t *sender, const mxh_range_t *range);

/* Drops the queues that have nothing more to do. Not while a claim is under way. */
void mxh_sender_tidy(mxh_sender_t *sender);

/* These two say whether the time has come, and otherwise may bring `next_at` forward. */
bool mxh_sender_should_claim(mxh_sender_t *sender, apr_time_t now, apr_time_t *next_at);
bool mxh_sender_should_record(const mxh_sender_t *sender, apr_time_t now, apr_time_t *next_at);

void mxh_sender_plan_claim(mxh_sender_t *sender, mxh_claim_plan_t *plan, apr_time_t now);

/* Takes over the claimed rows; `claimed` is NULL where the claim failed. */
void mxh_sender_finish_claim(mxh_sender_t *sender, const mxh_claim_plan_t *plan,
                             mxh_deliveries_t *claimed, apr_time_t now);

/* Takes back outcomes that are to be written a little later. */
void mxh_sender_defer(mxh_sender_t *sender, mxh_deliveries_t *deferred, apr_time_t now);

/* Gives up the rows that a subscription has claimed and not begun. */
void mxh_sender_release(mxh_sender_t *sender, apr_int64_t subscription, apr_time_t now);

/* The first has each queue start nothing until the attempts that it has in flight have ended. The
 * second says whether any still waits for that. */
void mxh_sender_drain(mxh_sender_t *sender);
bool mxh_sender_is_draining(const mxh_sender_t *sender);

/* Frees deliveries whose outcomes have been written. */
void mxh_sender_forget(mxh_sender_t *sender, mxh_deliveries_t *recorded);

/* The next row of any site whose attempt may start, under `*policy`; or NULL. Give it back with
 * mxh_senders_end_attempt. */
mxh_delivery_t *mxh_senders_start_attempt(mxh_slots_t *slots, const mxh_policy_t **policy,
                                          apr_time_t now);
void mxh_senders_end_attempt(mxh_delivery_t *delivery, apr_time_t now);

#endif
