/* The PHP package's table of deliveries, and its indexes. Where a function of this folder fails,
 * the reason is in mxh_db_error. */
#ifndef MXH_OUTBOX_H
#define MXH_OUTBOX_H

#include "db/session.h"

#define MXH_DELIVERIES_TABLE "mxheadless_webhook_deliveries"
#define MXH_DELIVERY_COLUMNS                                                                       \
    "id, subscription_id, event, payload, url, secret, status, attempts, last_error, created_on,"  \
    " delivered_on, next_attempt_on"

/* A condition, whose argument is the time. */
#define MXH_IS_DUE "(next_attempt_on IS NULL OR next_attempt_on <= %u)"

#define MXH_INDEX_HINT_SIZE 96

typedef struct {
    mxh_db_t *db;
    /* The optimiser would often walk the primary key, through every delivered row. */
    apr_time_t hints_read_at; /* set it to 0 after a failure: an index may have been replaced */
    char by_id[MXH_INDEX_HINT_SIZE], by_status[MXH_INDEX_HINT_SIZE];
    char by_subscription[MXH_INDEX_HINT_SIZE], by_time[MXH_INDEX_HINT_SIZE];
    apr_interval_time_t claim_took; /* the last claim's transaction, if it was slow */
} mxh_outbox_t;

/* Learns the table's indexes, unless it has lately. */
bool mxh_outbox_open(mxh_outbox_t *outbox, apr_pool_t *pool);

const char *mxh_outbox_table(const mxh_outbox_t *outbox, apr_pool_t *pool);

/* Any columns of the row with this id, if there is one. */
const mxh_rows_t *mxh_outbox_row(mxh_db_t *db, apr_int64_t id, const char *columns,
                                 apr_pool_t *pool);

/* Whether the session has the right to claim rows. It changes none. */
bool mxh_outbox_may_update(const mxh_outbox_t *outbox, apr_pool_t *pool);

#endif
