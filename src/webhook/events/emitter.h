/* Queues events for the subscriptions that match them, as the PHP package does. */
#ifndef MXH_EMITTER_H
#define MXH_EMITTER_H

#include "db/session.h"
#include "webhook/events/event.h"

typedef struct mxh_emitter_t mxh_emitter_t;

/* Reads the active subscriptions. On failure these leave the reason in mxh_db_error. */
mxh_emitter_t *mxh_emitter_create(mxh_db_t *db, apr_pool_t *pool);

/* Leaves out every other subscription. */
void mxh_emitter_limit(mxh_emitter_t *emitter, apr_int64_t subscription);

/* Returns the rows that the event makes, or -1. They are due at `due_on`, or at once for 0, and
 * are written in batches: flush at the end. */
int mxh_emitter_add(mxh_emitter_t *emitter, const mxh_event_t *event, apr_int64_t due_on);
bool mxh_emitter_flush(mxh_emitter_t *emitter);

#endif
