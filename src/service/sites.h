/* The sender's state, shared by its three parts: sender.c (the loop and the list of sites),
 * slots.c (which claimed row is sent next) and scheduler.c (which database is visited next). */
#ifndef MXH_SITES_H
#define MXH_SITES_H

#include <stdatomic.h>

#include <apr_hash.h>

#include "base/calls.h"
#include "service/round.h"
#include "service/sender.h"
#include "webhook/send/queue.h"

#define MXH_MAX_CONNECTIONS 12

/* The body may unlink or free `item`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared */
#define MXH_RING_EACH(item, ring, type, link)                                                      \
    for (struct type *item = APR_RING_FIRST(ring), *item##_next;                                   \
         item != APR_RING_SENTINEL(ring, type, link)                                               \
         && (item##_next = APR_RING_NEXT(item, link), true);                                       \
         item = item##_next)

/* NOLINTEND(bugprone-macro-parentheses) */

APR_RING_HEAD(mxh_queue_ring_t, mxh_queue_t);

typedef struct mxh_site_t {
    APR_RING_ENTRY(mxh_site_t) in_all, in_active;
    mxh_sender_t *sender;
    mxh_source_t source;
    bool is_active;   /* it has work, and is in the sender's ring of such sites */
    bool is_listed;   /* while sources are being replaced */
    bool is_retiring; /* it claims and starts nothing more */
    apr_time_t retired_at;

    struct mxh_queue_ring_t queues;
    int queue_count, in_flight;
    mxh_deliveries_t ended; /* not yet recorded */
    apr_time_t record_at;

    mxh_look_t look; /* what the next round should do, not before `look_at` */
    apr_time_t look_at;
    apr_time_t poll_at;
    apr_interval_time_t poll_interval;
    apr_time_t fruitless_at; /* the last look that found nothing */

    int failures;
    apr_time_t retry_at;
    apr_time_t trouble_logged_at, loss_logged_at;
    bool trouble_logged;

    bool is_busy; /* a helper has the round */
    atomic_bool round_ended;
    apr_time_t round_began_at;
    mxh_range_t asked[MXH_MAX_WANTS];
    mxh_round_t round;
} mxh_site_t;

APR_RING_HEAD(mxh_site_ring_t, mxh_site_t);

struct mxh_sender_t {
    mxh_sender_options_t options;
    apr_pool_t *pool;
    mxh_transport_t *transport;
    mxh_calls_t *calls;
    atomic_int helpers; /* that may still touch the sender */

    apr_hash_t *by_database;
    struct mxh_site_ring_t all, active;
    apr_time_t next_poll_at;
    apr_time_t next_step_at; /* the earliest moment at which a waiting site can go on */

    struct mxh_queue_ring_t line; /* the queues with ready rows, longest waiting first */
    int in_flight;
    apr_int64_t rows_left;

    mxh_site_t *connected[MXH_MAX_CONNECTIONS]; /* NULL where a place is free */
};

/* sender.c */
void mxh_site_activate(mxh_site_t *site);
void mxh_site_want_look(mxh_site_t *site, mxh_look_t look, apr_time_t at);

/* slots.c */
mxh_queue_t *mxh_site_queue(mxh_site_t *site, apr_int64_t subscription);
void mxh_site_drop_empty_queues(mxh_site_t *site);
bool mxh_slots_have_room(const mxh_queue_t *queue);
void mxh_slots_accept(mxh_site_t *site, mxh_delivery_t *claimed);
void mxh_slots_fill(mxh_sender_t *sender, apr_time_t now);
void mxh_slots_collect(mxh_sender_t *sender, apr_time_t now);

/* scheduler.c */
void mxh_scheduler_collect(mxh_sender_t *sender, apr_time_t now);
void mxh_scheduler_plan(mxh_site_t *site, apr_time_t now);
void mxh_scheduler_forget(mxh_site_t *site);

#endif
