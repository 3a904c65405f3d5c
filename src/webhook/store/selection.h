/* The deliveries that match a filter, a batch at a time and in order of id.
 *
 * Rows are found by plain reads and then changed by primary key, so that only one batch is ever
 * locked, and never a range into which PHP inserts. */
#ifndef MXH_SELECTION_H
#define MXH_SELECTION_H

#include "webhook/store/outbox.h"

/* NULL and 0 match every row. */
typedef struct {
    const char *status; /* one of the three that there are, never a user's text */
    apr_int64_t subscription;
    apr_int64_t queued_since, due_before, delivered_before;
    /* Of apr_int64_t. */
    const apr_array_header_t *ids, *subscriptions, *other_than_subscriptions;
} mxh_filter_t;

typedef struct {
    mxh_db_t *db;
    mxh_outbox_t outbox;
    apr_pool_t *pool; /* cleared for each batch */
    const char *table;
    const char *source;    /* the table, with the index that suits the filter */
    const char *target;    /* the table, for a change by id */
    const char *by_status; /* the table, for a search by status */
    const char *where;
    apr_int64_t low, high; /* the ids yet to be visited */
    apr_int64_t changed;
    bool has_failed;
} mxh_selection_t;

typedef struct {
    enum {
        MXH_REPLAY,   /* with the subscription's present URL and secret */
        MXH_RETARGET, /* takes those two, and keeps its schedule */
        MXH_GIVE_UP,
        MXH_DELETE
    } kind;
    const char *reason; /* for giving up */
} mxh_row_change_t;

/* Rows that are queued after this call are not visited. */
bool mxh_selection_open(mxh_selection_t *selection, mxh_db_t *db, const mxh_filter_t *filter,
                        apr_pool_t *pool);

/* Up to `limit` more rows, whose first column must be the id. NULL at the end, or after a failure.
 */
const mxh_rows_t *mxh_selection_newest(mxh_selection_t *selection, const char *columns,
                                       apr_int64_t limit);

/* Changes the next batch, oldest first. False at the end, or after a failure. */
bool mxh_selection_change(mxh_selection_t *selection, const mxh_row_change_t *change);

/* The rows that match, or -1. */
apr_int64_t mxh_selection_count(const mxh_selection_t *selection);

#endif
