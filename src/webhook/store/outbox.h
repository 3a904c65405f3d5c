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
#define MXH_IS_DUE "(next_attempt_on IS NULL OR next_attempt_on <= " MXH_ID ")"

#define MXH_INDEX_HINT_SIZE 96

typedef struct {
    mxh_db_t *db;
    /* The optimiser would often walk the primary key, through every delivered row. */
    apr_time_t hints_read_at; /* set it to 0 after a failure: an index may have been replaced */
    char by_id[MXH_INDEX_HINT_SIZE], by_status[MXH_INDEX_HINT_SIZE];
    char by_subscription[MXH_INDEX_HINT_SIZE], by_time[MXH_INDEX_HINT_SIZE];
    apr_interval_time_t clock_lead; /* of the database's clock over the steady one */
    apr_interval_time_t claim_took; /* the last claim's transaction, if it was slow */
    bool fears_locks;               /* the last outcomes were not all written */
} mxh_outbox_t;

/* Learns the table's indexes and the database's clock, unless it has lately. */
bool mxh_outbox_open(mxh_outbox_t *outbox, apr_pool_t *pool);

/* Rows go by the database's clock, in seconds, so that hosts agree on whose claim has lapsed. These
 * convert from and to the steady clock. The last keeps 0, for never. */
apr_int64_t mxh_outbox_time(const mxh_outbox_t *outbox, apr_time_t moment);
apr_int64_t mxh_outbox_now(const mxh_outbox_t *outbox);
apr_time_t mxh_outbox_moment(const mxh_outbox_t *outbox, apr_int64_t time);

const char *mxh_outbox_table(const mxh_outbox_t *outbox, apr_pool_t *pool);

/* Any columns of the row with this id, if there is one. */
const mxh_rows_t *mxh_outbox_row(mxh_db_t *db, apr_int64_t id, const char *columns,
                                 apr_pool_t *pool);

/* An expression that names a row, as its id does not: a table that is emptied or restored gives out
 * its ids again. */
const char *mxh_outbox_row_mark(const mxh_outbox_t *outbox);

/* Those of the rows that no other transaction has locked, which it locks until this one ends. */
apr_array_header_t *mxh_outbox_lock(const mxh_outbox_t *outbox, const apr_array_header_t *ids,
                                    apr_pool_t *pool);

/* Whether the session has the right to claim rows. It changes none. */
bool mxh_outbox_may_update(const mxh_outbox_t *outbox, apr_pool_t *pool);

#endif
