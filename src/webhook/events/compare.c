#include "webhook/events/compare.h"

#include "base/digest.h"
#include "webhook/events/announced.h"

static const mxh_item_t *item_at(const apr_array_header_t *items, int index, apr_int64_t last_id)
{
    const mxh_item_t *item = index < items->nelts ? &APR_ARRAY_IDX(items, index, mxh_item_t) : NULL;

    return item && item->id <= last_id ? item : NULL;
}

/* A list that was cut by its limit says nothing of the ids beyond its last. */
static apr_int64_t reach_of(const apr_array_header_t *items, const mxh_slice_t *slice)
{
    return slice->ids || items->nelts < slice->limit
               ? APR_INT64_MAX
               : APR_ARRAY_IDX(items, items->nelts - 1, mxh_item_t).id;
}

static bool differs(const mxh_change_t *change, mxh_kind_t kind)
{
    if (!change->is) {
        /* A Clear Cache that has left the log has not been undone. */
        return kind != MXH_KIND_CLEARING;
    }
    return !change->was || change->was->digest != change->is->digest
           || change->was->menuindex != change->is->menuindex;
}

static void end_at(mxh_comparison_t *comparison, apr_int64_t last_id,
                   const apr_array_header_t *present)
{
    const mxh_item_t *item;

    comparison->last_id = last_id;
    for (int i = 0; (item = item_at(present, i, last_id)); i++) {
        comparison->sum += mxh_digest(
            (const apr_int64_t[]){item->id, item->digest, item->menuindex}, 3 * sizeof(item->id));
    }
}

bool mxh_sum_up(const mxh_content_t *content, mxh_db_t *db, const mxh_slice_t *slice,
                mxh_comparison_t *comparison, apr_pool_t *pool)
{
    const apr_array_header_t *present = mxh_content_read(content, db, slice, pool);

    *comparison = (mxh_comparison_t){.changes = apr_array_make(pool, 0, sizeof(mxh_change_t))};
    if (present) {
        end_at(comparison, reach_of(present, slice), present);
    }
    return present != NULL;
}

bool mxh_compare(const mxh_content_t *content, mxh_db_t *db, const mxh_slice_t *slice,
                 mxh_comparison_t *comparison, apr_pool_t *pool)
{
    *comparison =
        (mxh_comparison_t){apr_array_make(pool, 4, sizeof(mxh_change_t)), APR_INT64_MAX, 0};
    if (!mxh_content_has(content, slice->kind)) {
        return true;
    }
    const apr_array_header_t *present = mxh_content_read(content, db, slice, pool);
    const apr_array_header_t *former = present ? mxh_announced_read(db, slice, pool) : NULL;
    if (!former) {
        return false;
    }
    end_at(comparison, MXH_MIN(reach_of(present, slice), reach_of(former, slice)), present);

    for (int in_former = 0, in_present = 0;;) {
        const mxh_item_t *was = item_at(former, in_former, comparison->last_id);
        const mxh_item_t *is = item_at(present, in_present, comparison->last_id);

        if (!was && !is) {
            return true;
        }
        apr_int64_t id = !is || (was && was->id < is->id) ? was->id : is->id;
        mxh_change_t change = {id, was && was->id == id ? was : NULL,
                               is && is->id == id ? is : NULL};

        in_former += change.was != NULL;
        in_present += change.is != NULL;
        if (differs(&change, slice->kind)) {
            APR_ARRAY_PUSH(comparison->changes, mxh_change_t) = change;
        }
    }
}
