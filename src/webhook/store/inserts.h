/* Writes new rows to the outbox, many in a statement. On failure the reason is in mxh_db_error. */
#ifndef MXH_INSERTS_H
#define MXH_INSERTS_H

#include "webhook/store/subscriptions.h"

typedef struct mxh_inserts_t mxh_inserts_t;

mxh_inserts_t *mxh_inserts_create(mxh_db_t *db, apr_pool_t *pool);

/* The row is due at `due_on`, or at once for 0. Flush at the end. */
bool mxh_inserts_add(mxh_inserts_t *inserts, const mxh_subscription_t *subscription,
                     const char *event, const char *payload, apr_int64_t due_on);
bool mxh_inserts_flush(mxh_inserts_t *inserts);

#endif
