#include "webhook/events/hints.h"

#include <apr_hash.h>
#include <apr_strings.h>

#include "base/clock.h"
#include "webhook/events/event.h"
#include "webhook/store/package_rows.h"

/* The sweep that follows any log row finds the rest. */
#define LOG_HINTS 64

bool mxh_signs_read(const mxh_content_t *content, mxh_db_t *db, mxh_signs_t *signs,
                    apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        db, pool, "SELECT %s, %s", mxh_package_rows_last_id(db, pool), mxh_content_signs(content));

    if (!rows || !rows->count) {
        return false;
    }
    const mxh_span_t *row = rows->items[0];
    apr_int64_t begins_on = mxh_db_number(row[2]), ends_on = mxh_db_number(row[3]);

    signs->outbox_id = mxh_db_number(row[0]);
    signs->log_id = mxh_db_number(row[1]);
    signs->publication_on =
        begins_on > 0 && ends_on > 0 ? MXH_MIN(begins_on, ends_on) : MXH_MAX(begins_on, ends_on);
    return true;
}

/* `notices` holds an mxh_notice_t by id. An editor's work has none, and voids an earlier one. */
static bool check_resources(const mxh_content_t *content, mxh_db_t *db,
                            const apr_array_header_t *ids, apr_hash_t *notices,
                            mxh_suspects_t *suspects, apr_pool_t *pool)
{
    mxh_comparison_t comparison;

    if (!ids->nelts) {
        return true;
    }
    if (!mxh_compare(content, db, &(mxh_slice_t){.kind = MXH_KIND_RESOURCE, .ids = ids},
                     &comparison, pool)) {
        return false;
    }
    apr_time_t now = mxh_clock_steady();
    for (int i = 0; i < comparison.changes->nelts; i++) {
        const mxh_change_t *change = &APR_ARRAY_IDX(comparison.changes, i, mxh_change_t);
        const mxh_notice_t *notice = apr_hash_get(notices, &change->id, sizeof(change->id));
        mxh_suspect_t *suspect = mxh_suspects_note(suspects, MXH_KIND_RESOURCE, change, now);

        if (suspect) {
            suspect->notice = notice ? *notice : (mxh_notice_t){0};
            mxh_suspect_disturb(suspect, now);
        }
    }
    return true;
}

/* Whatever its action, a row's item is tried as a resource's id: a wrong guess finds no change. */
bool mxh_hints_from_log(const mxh_content_t *content, mxh_db_t *db, apr_int64_t after,
                        mxh_suspects_t *suspects, apr_pool_t *pool)
{
    const apr_array_header_t *ids = mxh_content_logged_ids(db, after, LOG_HINTS, pool);

    return ids && check_resources(content, db, ids, apr_hash_make(pool), suspects, pool);
}

bool mxh_hints_from_outbox(const mxh_content_t *content, mxh_db_t *db, apr_int64_t *after,
                           mxh_suspects_t *suspects, apr_pool_t *pool)
{
    const apr_array_header_t *rows = mxh_package_rows_read(db, *after, MXH_OUTBOX_HINTS, pool);

    if (!rows) {
        return false;
    }
    /* It never grows, so its items can be the keys. */
    apr_array_header_t *ids = apr_array_make(pool, rows->nelts, sizeof(apr_int64_t));
    apr_hash_t *notices = apr_hash_make(pool);
    for (int i = 0; i < rows->nelts; i++) {
        const mxh_package_row_t *row = &APR_ARRAY_IDX(rows, i, mxh_package_row_t);
        mxh_notice_t notice = {row->id, row->created_on, 0};
        apr_int64_t id;

        if (row->payload && mxh_event_read(row->payload, &id, &notice.gist)) {
            apr_int64_t *key = apr_array_push(ids);

            *key = id;
            apr_hash_set(notices, key, sizeof(*key), apr_pmemdup(pool, &notice, sizeof(notice)));
        }
        *after = row->id;
    }
    return check_resources(content, db, ids, notices, suspects, pool);
}
