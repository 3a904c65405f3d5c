#include "webhook/events/baseline.h"

#include "base/clock.h"
#include "webhook/events/hints.h"
#include "webhook/events/owed.h"
#include "webhook/events/upgrade.h"

#define BATCH_ROWS 200

static bool begin_recording(const mxh_content_t *content, mxh_db_t *db, mxh_progress_t *progress,
                            apr_pool_t *pool)
{
    mxh_signs_t signs;

    if (!mxh_signs_read(content, db, &signs, pool)) {
        return false;
    }
    *progress = (mxh_progress_t){.stage = MXH_STAGE_RECORDING,
                                 .item_id = MXH_BEFORE_ALL_IDS,
                                 .log_id = signs.log_id,
                                 .outbox_id = signs.outbox_id};
    return true;
}

static bool record_batch(const mxh_content_t *content, mxh_db_t *db, mxh_progress_t *progress,
                         apr_pool_t *pool)
{
    const mxh_slice_t slice = {.kind = (mxh_kind_t)progress->kind,
                               .after = progress->item_id,
                               .limit = BATCH_ROWS,
                               .with_details = true};
    const apr_array_header_t *items = mxh_content_read(content, db, &slice, pool);

    if (!items || !mxh_announced_save(db, slice.kind, items, pool)) {
        return false;
    }
    progress->item_id = items->nelts == BATCH_ROWS
                            ? APR_ARRAY_IDX(items, BATCH_ROWS - 1, mxh_item_t).id
                            : MXH_BEFORE_ALL_IDS;
    if (progress->item_id <= slice.after) {
        progress->kind++;
        progress->item_id = MXH_BEFORE_ALL_IDS;
    }
    return true;
}

/* An edit made while the recording ran may have gone into it unannounced. */
static bool catch_up(mxh_db_t *db, mxh_progress_t *progress, apr_pool_t *pool)
{
    apr_int64_t before = progress->log_id;

    if (!mxh_owed_mark_next(db, &progress->log_id, pool)) {
        return false;
    }
    progress->stage = progress->log_id > before ? MXH_STAGE_CATCHING_UP : MXH_STAGE_WATCHING;
    return true;
}

static bool advance(const mxh_content_t *content, mxh_db_t *db, mxh_progress_t *progress,
                    apr_pool_t *pool)
{
    if (progress->stage == MXH_STAGE_NEW) {
        return begin_recording(content, db, progress, pool);
    }
    if (progress->kind < MXH_KIND_COUNT) {
        return record_batch(content, db, progress, pool);
    }
    if (!mxh_content_has(content, MXH_KIND_CLEARING)) {
        progress->stage = MXH_STAGE_WATCHING;
        return true;
    }
    if (progress->stage == MXH_STAGE_RECORDING) {
        progress->stage = MXH_STAGE_CATCHING_UP;
        return mxh_upgrade_take_over(db, &progress->log_id, pool);
    }
    return catch_up(db, progress, pool);
}

bool mxh_baseline_advance(const mxh_content_t *content, mxh_db_t *db, apr_time_t deadline,
                          mxh_progress_t *progress, apr_pool_t *pool)
{
    bool succeeded = mxh_progress_lock(db, progress, pool);
    apr_pool_t *scratch;

    apr_pool_create(&scratch, pool);
    while (succeeded && progress->stage != MXH_STAGE_WATCHING) {
        succeeded = advance(content, db, progress, scratch);
        apr_pool_clear(scratch);
        if (mxh_clock_steady() >= deadline) {
            break;
        }
    }
    return succeeded && mxh_progress_commit(db, progress, pool);
}
