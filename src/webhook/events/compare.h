/* Finds the items that are not as they were last announced. */
#ifndef MXH_COMPARE_H
#define MXH_COMPARE_H

#include "modx/content.h"

typedef struct {
    apr_int64_t id;
    const mxh_item_t *was, *is; /* one of them is NULL where the item is new, or gone */
} mxh_change_t;

typedef struct {
    apr_array_header_t *changes; /* mxh_change_t, by rising id */
    apr_int64_t last_id;         /* where a range ended; APR_INT64_MAX at the end of its kind */
    apr_uint64_t sum; /* over the items up to there. Those of all ranges add up to one digest. */
} mxh_comparison_t;

bool mxh_compare(const mxh_content_t *content, mxh_db_t *db, const mxh_slice_t *slice,
                 mxh_comparison_t *comparison, apr_pool_t *pool);

/* The same for a site of which nothing is announced: it finds no changes. */
bool mxh_sum_up(const mxh_content_t *content, mxh_db_t *db, const mxh_slice_t *slice,
                mxh_comparison_t *comparison, apr_pool_t *pool);

static inline bool mxh_change_is_only_order(const mxh_change_t *change)
{
    return change->was && change->is && change->was->digest == change->is->digest;
}

/* Differs between any two states that an item may have come to. */
static inline apr_int64_t mxh_change_outcome(const mxh_change_t *change)
{
    return change->is ? change->is->digest ^ change->is->menuindex : 0;
}

#endif
