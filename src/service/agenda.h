/* What the service has to do for one site and database, and when. Only the service's thread uses
 * it. */
#ifndef MXH_AGENDA_H
#define MXH_AGENDA_H

#include "service/connections.h"
#include "service/journal.h"
#include "service/publisher.h"
#include "service/visit.h"
#include "site/registry.h"

typedef struct mxh_agenda_t {
    APR_RING_ENTRY(mxh_agenda_t) in_all, in_active;
    bool is_active; /* it is among those with something to do */
    mxh_link_t link;
    mxh_connection_t connection;
    mxh_sender_t sender;
    mxh_journal_t journal;
    mxh_layers_copy_t layers;

    /* For the roster. */
    apr_uint64_t key;
    unsigned revision;
    apr_int64_t precedence;
    bool offers, overrides, is_listed;
    apr_time_t retired_at; /* or 0 */

    bool is_served, watches;
    bool caches, was_asked_to_vouch;
    bool hangs_up; /* once it has nothing more to do */
    bool is_prompt;

    mxh_asked_rows_t *asked; /* NULL while no request waits */
    apr_time_t answer_at;
    apr_time_t jobs_at, jobs_not_before; /* the first is 0 while none waits */

    mxh_look_t look; /* what the next visit should do, not before `look_at` */
    apr_time_t look_at;
    apr_time_t fruitless_at; /* the last look that found nothing */
    apr_time_t poll_at;
    apr_interval_time_t poll_interval;
    apr_time_t next_due_at; /* of the rows known, or 0 */

    apr_time_t vouch_at, vouch_not_before; /* the first is 0 while no request waits */
    apr_time_t watch_at, sweep_at;         /* or 0 */
    apr_time_t watch_not_before;
    mxh_publication_t publication;

    int failures, timeouts;
    bool is_slow, has_timed_out; /* on the last visit, or this one */
    apr_time_t retry_at;

    mxh_visit_t *visit; /* the one that a helper has, or NULL */
    atomic_bool visit_has_ended;
} mxh_agenda_t;

mxh_agenda_t *mxh_agenda_create(const mxh_registry_t *registry, mxh_site_t *site,
                                const mxh_profile_t *profile, mxh_slots_t *slots);
void mxh_agenda_destroy(mxh_agenda_t *agenda);

/* Begins or ends the sending and watching that its layers ask for. Attempts in flight go on. */
void mxh_agenda_serve(mxh_agenda_t *agenda, bool is_served);

/* A request wants the settings, and the row `name` unless that is NULL. */
void mxh_agenda_ask(mxh_agenda_t *agenda, const mxh_row_name_t *name, apr_time_t now);
void mxh_agenda_wake(mxh_agenda_t *agenda, apr_time_t now);

/* A request wants to know that the stored answers are still good. False where it will not be told.
 */
bool mxh_agenda_ask_to_vouch(mxh_agenda_t *agenda, apr_time_t now);

/* A job waits. False where it is a stranger's, and would cost a connection that the site lacks. */
bool mxh_agenda_expect_job(mxh_agenda_t *agenda, bool is_trusted, apr_time_t now);

/* Notes the work that the clock has brought, and brings `next_at` forward to the next. */
void mxh_agenda_poll(mxh_agenda_t *agenda, apr_time_t now, apr_time_t *next_at);

bool mxh_agenda_has_work(mxh_agenda_t *agenda, apr_time_t now);

/* The visit that is due, if the scheduler allows it; else NULL. */
mxh_visit_t *mxh_agenda_plan(mxh_agenda_t *agenda, const mxh_connections_t *connections,
                             apr_time_t now, apr_time_t *next_at);

/* Reports a step of the visit that is slow, and ends one that is past its deadline. */
void mxh_agenda_supervise(mxh_agenda_t *agenda, apr_time_t now);

/* Takes in what the visit has brought. It does not free the visit. */
void mxh_agenda_conclude(mxh_agenda_t *agenda, const mxh_publisher_t *publisher, apr_time_t now);

#endif
