/* The module's own table: each item as it was last announced, and how far the watch has come. */
#ifndef MXH_ANNOUNCED_H
#define MXH_ANNOUNCED_H

#include "modx/content.h"

#define MXH_ANNOUNCED_TABLE "mxheadless_announced"

/* The table holds these numbers. */
typedef enum {
    MXH_STAGE_NEW,
    MXH_STAGE_RECORDING,   /* the content is taken as it is, with no event */
    MXH_STAGE_CATCHING_UP, /* items that the manager log names are marked as unannounced */
    MXH_STAGE_WATCHING
} mxh_stage_t;

typedef struct {
    apr_int64_t stage;
    apr_int64_t kind, item_id; /* the last item recorded */
    apr_int64_t log_id;        /* the last log row caught up with */
    apr_int64_t outbox_id;     /* the last outbox row whose change has been dealt with */
} mxh_progress_t;

/* Makes the table unless it is there. */
bool mxh_announced_prepare(mxh_db_t *db, apr_pool_t *pool);

/* Locking begins a transaction that keeps other hosts out, and committing ends it. Every write
 * below belongs between the two. */
bool mxh_progress_read(mxh_db_t *db, mxh_progress_t *progress, apr_pool_t *pool);
bool mxh_progress_lock(mxh_db_t *db, mxh_progress_t *progress, apr_pool_t *pool);
bool mxh_progress_commit(mxh_db_t *db, const mxh_progress_t *progress, apr_pool_t *pool);

/* Gives items (mxh_item_t) by rising id, or NULL. Their only detail is the place. */
const apr_array_header_t *mxh_announced_read(mxh_db_t *db, const mxh_slice_t *slice,
                                             apr_pool_t *pool);

/* Records the menuindex of up to `limit` resources that have the parent of `place`. */
bool mxh_announced_save_order(mxh_db_t *db, const mxh_place_t *place, int limit, apr_pool_t *pool);

bool mxh_announced_save(mxh_db_t *db, mxh_kind_t kind, const apr_array_header_t *items,
                        apr_pool_t *pool);

/* For a list of ids (apr_int64_t). A forgotten item will seem new, and an outdated one changed. */
bool mxh_announced_forget(mxh_db_t *db, mxh_kind_t kind, const apr_array_header_t *ids,
                          apr_pool_t *pool);
bool mxh_announced_outdate(mxh_db_t *db, mxh_kind_t kind, const apr_array_header_t *ids,
                           apr_pool_t *pool);

#endif
