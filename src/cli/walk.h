/* Goes through the deliveries that match a filter, a batch at a time and in order of id.
 *
 * Rows are found by plain reads and then changed by primary key, so that only one batch is ever
 * locked, and never a range into which PHP inserts. */
#ifndef MXH_WALK_H
#define MXH_WALK_H

#include "cli/cli.h"
#include "webhook/store/outbox.h"

/* NULL and 0 match every row. */
typedef struct {
    const char *status; /* one of the three that there are, never a user's text */
    apr_int64_t subscription;
    apr_int64_t since;
    const char *condition; /* any more SQL */
} mxh_filter_t;

typedef struct {
    mxh_cli_t *cli;
    apr_pool_t *pool; /* cleared for each batch */
    const char *table;
    const char *source; /* the table, with the index that suits the filter */
    const char *target; /* the table, for a change by id */
    const char *where;
    apr_int64_t low, high; /* the ids yet to be visited */
    apr_int64_t changed;
    bool has_failed;
} mxh_walk_t;

/* From --status, --subscription and --since. */
bool mxh_filter_from_flags(mxh_cli_t *cli, mxh_filter_t *filter);

/* Rows that are queued after this call are not visited. */
bool mxh_walk_begin(mxh_walk_t *walk, mxh_cli_t *cli, const mxh_filter_t *filter);

/* Up to `limit` rows, whose first column must be the id. NULL at the end, or after a failure. */
const mxh_rows_t *mxh_walk_newest(mxh_walk_t *walk, const char *columns, apr_int64_t limit);

/* The next batch of ids, oldest first, for mxh_walk_change. NULL as above. */
const char *mxh_walk_ids(mxh_walk_t *walk);

/* Runs an UPDATE or DELETE, given without its WHERE, on those of `ids` that still match. */
void mxh_walk_change(mxh_walk_t *walk, const char *statement, const char *ids);

/* The rows that match, or -1. */
apr_int64_t mxh_walk_count(mxh_cli_t *cli, const mxh_filter_t *filter);

#endif
