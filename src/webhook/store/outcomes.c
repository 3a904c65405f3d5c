#include "webhook/store/outcomes.h"

#include <apr_hash.h>
#include <apr_strings.h>

/* Rows with one outcome. */
typedef struct {
    apr_array_header_t *ids, *marks;
} batch_t;

/* An UPDATE's tail, up to its list of ids. A success stands unless the row has been queued afresh.
 * Any other outcome is written only while the claim is still this one. */
static const char *describe_outcome(const mxh_outbox_t *outbox, const mxh_delivery_t *delivery,
                                    apr_int64_t max_attempts, apr_pool_t *pool)
{
    apr_int64_t ended_on = mxh_outbox_time(outbox, delivery->ended_at), next = delivery->due_on;
    const char *changes = "";

    if (delivery->outcome == MXH_DELIVERED) {
        return apr_psprintf(
            pool,
            "status = 'delivered', attempts = attempts + 1, delivered_on = " MXH_ID
            ", next_attempt_on = NULL, last_error = NULL"
            " WHERE (status = 'failed' OR status = 'pending' AND next_attempt_on >= " MXH_ID ")",
            ended_on, delivery->lease);
    }
    if (delivery->outcome != MXH_UNSENT) {
        bool given_up = mxh_delivery_is_given_up(delivery, max_attempts);

        next = given_up ? 0 : mxh_outbox_time(outbox, mxh_delivery_retry_at(delivery));
        changes = apr_psprintf(pool, ", status = '%s', attempts = attempts + 1, last_error = %s",
                               given_up ? "failed" : "pending",
                               mxh_db_quote(outbox->db, pool, delivery->error));
    }
    return apr_psprintf(
        pool,
        "next_attempt_on = %s%s WHERE status = 'pending' AND next_attempt_on = " MXH_ID
        " AND attempts = " MXH_ID,
        next ? apr_psprintf(pool, MXH_ID, next) : "NULL", changes, delivery->lease,
        delivery->attempts);
}

static void add_to_batch(apr_hash_t *batches, mxh_db_t *db, const mxh_delivery_t *delivery,
                         const char *outcome, apr_pool_t *pool)
{
    batch_t *batch = apr_hash_get(batches, outcome, APR_HASH_KEY_STRING);

    if (!batch) {
        batch = apr_palloc(pool, sizeof(*batch));
        batch->ids = apr_array_make(pool, 8, sizeof(apr_int64_t));
        batch->marks = apr_array_make(pool, 8, sizeof(const char *));
        apr_hash_set(batches, outcome, APR_HASH_KEY_STRING, batch);
    }
    APR_ARRAY_PUSH(batch->ids, apr_int64_t) = delivery->id;
    APR_ARRAY_PUSH(batch->marks, const char *) = mxh_db_quote(db, pool, delivery->mark);
}

static void set_all(apr_hash_t *set, const apr_array_header_t *ids, const void *value)
{
    for (int i = 0; i < ids->nelts; i++) {
        apr_hash_set(set, &APR_ARRAY_IDX(ids, i, apr_int64_t), sizeof(apr_int64_t), value);
    }
}

/* A row is locked if a plain read finds it and a locking one does not. */
static bool defer_locked(const mxh_outbox_t *outbox, mxh_deliveries_t *ended,
                         mxh_deliveries_t *deferred, apr_pool_t *pool)
{
    apr_array_header_t *ids = apr_array_make(pool, ended->count, sizeof(apr_int64_t));
    apr_hash_t *locked = apr_hash_make(pool);
    mxh_deliveries_t all = {0};

    for (const mxh_delivery_t *delivery = ended->first; delivery; delivery = delivery->next) {
        APR_ARRAY_PUSH(ids, apr_int64_t) = delivery->id;
    }
    const apr_array_header_t *present = mxh_db_ids(
        mxh_db_select(outbox->db, pool, "SELECT id FROM %s%s WHERE id IN (%s)",
                      mxh_outbox_table(outbox, pool), outbox->by_id, mxh_db_id_list(pool, ids)),
        pool);
    const apr_array_header_t *ours = present ? mxh_outbox_lock(outbox, present, pool) : NULL;
    if (!ours) {
        return false;
    }
    set_all(locked, present, "");
    set_all(locked, ours, NULL);
    mxh_deliveries_move(&all, ended);
    for (mxh_delivery_t *delivery; (delivery = mxh_deliveries_pop(&all));) {
        mxh_deliveries_push(
            apr_hash_get(locked, &delivery->id, sizeof(delivery->id)) ? deferred : ended, delivery);
    }
    return true;
}

static bool write_outcomes(const mxh_outbox_t *outbox, const mxh_deliveries_t *ended,
                           apr_int64_t max_attempts, apr_pool_t *pool)
{
    apr_hash_t *batches = apr_hash_make(pool);
    mxh_db_t *db = outbox->db;

    for (const mxh_delivery_t *delivery = ended->first; delivery; delivery = delivery->next) {
        if (delivery->role != MXH_LOST_PROBE || delivery->outcome == MXH_DELIVERED) {
            add_to_batch(batches, db, delivery,
                         describe_outcome(outbox, delivery, max_attempts, pool), pool);
        }
    }
    bool several = apr_hash_count(batches) > 1;
    if (several && !mxh_db_begin(db, pool)) {
        return false;
    }
    for (apr_hash_index_t *i = apr_hash_first(pool, batches); i; i = apr_hash_next(i)) {
        const batch_t *batch = apr_hash_this_val(i);

        if (mxh_db_run(db, pool, "UPDATE %s%s SET %s AND id IN (%s) AND %s IN (%s)",
                       mxh_outbox_table(outbox, pool), outbox->by_id,
                       (const char *)apr_hash_this_key(i), mxh_db_id_list(pool, batch->ids),
                       mxh_outbox_row_mark(outbox), apr_array_pstrcat(pool, batch->marks, ','))
            < 0) {
            return false;
        }
    }
    return !several || mxh_db_commit(db, pool);
}

/* Looking for locks costs two statements, so it waits until a write has failed. */
bool mxh_outbox_record(mxh_outbox_t *outbox, mxh_deliveries_t *ended, apr_int64_t max_attempts,
                       mxh_deliveries_t *deferred, apr_pool_t *pool)
{
    if (!ended->count) {
        return true;
    }
    bool has_written = (!outbox->fears_locks || defer_locked(outbox, ended, deferred, pool))
                       && write_outcomes(outbox, ended, max_attempts, pool);

    outbox->fears_locks = !has_written || deferred->count;
    return has_written;
}
