/* Queues events for the subscriptions that match them, as the PHP package does. */
#ifndef MXH_EMITTER_H
#define MXH_EMITTER_H

#include "db/session.h"
#include "webhook/events/event.h"

#define MXH_SUBSCRIPTIONS_TABLE "mxheadless_webhook_subscriptions"

typedef struct mxh_emitter_t mxh_emitter_t;

/* The names (const char *) in a subscription's `events` column. NULL where PHP finds no list
 * there, and so matches every event. */
apr_array_header_t *mxh_subscription_events(const char *column, apr_pool_t *pool);
bool mxh_subscription_matches(const apr_array_header_t *events, const char *type);

/* Reads the active subscriptions. On failure these three leave the reason in mxh_db_error. */
mxh_emitter_t *mxh_emitter_create(mxh_db_t *db, apr_pool_t *pool);

/* Returns the rows that the event makes, or -1. They are due at `due_on`, or at once for 0, and
 * are written in batches: flush at the end. */
int mxh_emitter_add(mxh_emitter_t *emitter, const mxh_event_t *event, apr_int64_t due_on);
bool mxh_emitter_flush(mxh_emitter_t *emitter);

#endif
