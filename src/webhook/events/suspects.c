#include "webhook/events/suspects.h"

#include <stdlib.h>

#include "base/clock.h"

#define SETTLING_TIME MXH_MSEC(400)

/* For an item that never keeps still. */
#define LONGEST_WAIT MXH_SEC(2)

void mxh_suspects_clear(mxh_suspects_t *suspects)
{
    free(suspects->items);
    *suspects = (mxh_suspects_t){0};
}

void mxh_suspect_disturb(mxh_suspect_t *suspect, apr_time_t now)
{
    suspect->settled_at = MXH_MIN(now + SETTLING_TIME, suspect->found_at + LONGEST_WAIT);
}

mxh_suspect_t *mxh_suspects_note(mxh_suspects_t *suspects, mxh_kind_t kind,
                                 const mxh_change_t *change, apr_time_t now)
{
    apr_int64_t outcome = mxh_change_outcome(change);

    for (int i = 0; i < suspects->count; i++) {
        mxh_suspect_t *suspect = &suspects->items[i];

        if (suspect->id == change->id && suspect->kind == kind) {
            if (suspect->outcome != outcome) {
                suspect->outcome = outcome;
                suspect->notice = (mxh_notice_t){0};
                mxh_suspect_disturb(suspect, now);
            }
            return suspect;
        }
    }
    if (!mxh_suspects_room(suspects)) {
        return NULL;
    }
    if (!suspects->items) {
        suspects->items = mxh_alloc(MXH_MAX_SUSPECTS * sizeof(mxh_suspect_t));
    }
    suspects->items[suspects->count] = (mxh_suspect_t){.kind = kind,
                                                       .id = change->id,
                                                       .outcome = outcome,
                                                       .found_at = now,
                                                       .settled_at = now + SETTLING_TIME};
    return &suspects->items[suspects->count++];
}

apr_time_t mxh_suspects_next_at(const mxh_suspects_t *suspects)
{
    apr_time_t first = suspects->count ? APR_INT64_MAX : 0;

    for (int i = 0; i < suspects->count; i++) {
        first = MXH_MIN(first, suspects->items[i].settled_at);
    }
    return first;
}

mxh_slice_t mxh_suspects_take(mxh_suspects_t *suspects, int limit, apr_time_t now, apr_pool_t *pool)
{
    apr_array_header_t *ids = apr_array_make(pool, limit, sizeof(apr_int64_t));
    mxh_slice_t slice = {.ids = ids, .with_details = true};

    for (int i = 0; i < suspects->count; i++) {
        mxh_suspect_t *suspect = &suspects->items[i];

        suspect->is_taken = suspect->settled_at <= now && ids->nelts < limit
                            && (!ids->nelts || suspect->kind == slice.kind);
        if (suspect->is_taken) {
            slice.kind = suspect->kind;
            APR_ARRAY_PUSH(ids, apr_int64_t) = suspect->id;
        }
    }
    return slice;
}

void mxh_suspects_drop_taken(mxh_suspects_t *suspects)
{
    int kept = 0;

    for (int i = 0; i < suspects->count; i++) {
        if (!suspects->items[i].is_taken) {
            suspects->items[kept++] = suspects->items[i];
        }
    }
    suspects->count = kept;
    if (!kept) {
        mxh_suspects_clear(suspects);
    }
}

apr_int64_t mxh_suspects_dealt_with(const mxh_suspects_t *suspects, apr_int64_t outbox_id)
{
    for (int i = 0; i < suspects->count; i++) {
        const mxh_suspect_t *suspect = &suspects->items[i];

        if (!suspect->is_taken && suspect->notice.outbox_id > 0) {
            outbox_id = MXH_MIN(outbox_id, suspect->notice.outbox_id - 1);
        }
    }
    return outbox_id;
}
