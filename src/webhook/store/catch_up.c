#include "webhook/store/catch_up.h"

#include <apr_strings.h>

#include "webhook/store/subscriptions.h"

/* Below 1000, where MariaDB turns a list of ids into a join. */
#define BATCH_ROWS 900

/* A pause loses a row in 30 s at most, so these are all of a month's. */
#define MAX_ROWS 90000

static const char *table_of(const mxh_catch_up_t *catch_up)
{
    return mxh_trouble_table(catch_up->outbox->db, catch_up->pool);
}

static bool add_note(const mxh_catch_up_t *catch_up, mxh_trouble_kind_t kind,
                     const mxh_delivery_t *delivery)
{
    return mxh_db_run(catch_up->outbox->db, catch_up->pool,
                      "REPLACE INTO %s (kind, subscription_id, delivery_id, number, time)"
                      " VALUES (%d, " MXH_ID ", " MXH_ID ", 0, " MXH_ID ")",
                      table_of(catch_up), kind, catch_up->subscription, delivery->id,
                      delivery->created_on)
           >= 0;
}

static bool drop_notes(const mxh_catch_up_t *catch_up, mxh_trouble_kind_t first,
                       mxh_trouble_kind_t last, const char *condition)
{
    return mxh_db_run(catch_up->outbox->db, catch_up->pool,
                      "DELETE FROM %s WHERE kind BETWEEN %d AND %d AND subscription_id = " MXH_ID
                      " AND %s",
                      table_of(catch_up), first, last, catch_up->subscription, condition)
           >= 0;
}

/* A row gets a second life once. A third takes proof that the row is not at fault, which a 502 is
 * not: the row may be what crashes the receiver. */
bool mxh_catch_up_note(const mxh_catch_up_t *catch_up, const mxh_delivery_t *delivery)
{
    bool is_untaken = mxh_delivery_was_not_taken(delivery);
    const char *row = apr_psprintf(catch_up->pool, "delivery_id = " MXH_ID, delivery->id);
    const mxh_rows_t *requeued =
        mxh_db_select(catch_up->outbox->db, catch_up->pool,
                      "SELECT 1 FROM %s WHERE kind = %d AND subscription_id = " MXH_ID
                      " AND %s AND time = " MXH_ID,
                      table_of(catch_up), MXH_TROUBLE_REQUEUED, catch_up->subscription, row,
                      delivery->created_on);

    if (!requeued
        || !drop_notes(catch_up, MXH_TROUBLE_REJECTED, MXH_TROUBLE_REQUEUED,
                       apr_psprintf(catch_up->pool, "(time < " MXH_ID " OR kind <> %d AND %s)",
                                    catch_up->queued_since, MXH_TROUBLE_REQUEUED, row))) {
        return false;
    }
    if (delivery->created_on < catch_up->queued_since
        || (requeued->count && (!is_untaken || delivery->status == 502))) {
        return true;
    }
    return add_note(catch_up, is_untaken ? MXH_TROUBLE_UNTAKEN : MXH_TROUBLE_REJECTED, delivery);
}

/* Someone may have replayed or pruned a row, or switched its subscription off. Its time tells it
 * from a later one with its id. */
static apr_array_header_t *find_lost(const mxh_catch_up_t *catch_up, mxh_trouble_kind_t first_kind,
                                     int limit)
{
    mxh_db_t *db = catch_up->outbox->db;
    apr_pool_t *pool = catch_up->pool;

    return mxh_db_ids(
        mxh_db_select(
            db, pool,
            "SELECT d.id FROM %s AS lost JOIN %s AS d%s ON d.id = lost.delivery_id"
            " AND d.created_on = lost.time AND d.subscription_id = lost.subscription_id"
            " JOIN %s AS s ON s.id = lost.subscription_id"
            " WHERE lost.kind IN (%d, %d) AND lost.subscription_id = " MXH_ID
            " AND lost.time >= " MXH_ID
            " AND d.status = 'failed' AND s.active <> 0 ORDER BY lost.delivery_id LIMIT %d",
            table_of(catch_up), mxh_outbox_table(catch_up->outbox, pool), catch_up->outbox->by_id,
            mxh_db_table(db, pool, MXH_SUBSCRIPTIONS_TABLE), first_kind, MXH_TROUBLE_UNTAKEN,
            catch_up->subscription, catch_up->queued_since, limit),
        pool);
}

/* Leaves out the row `spared`, and any that are locked. Returns how many it changed, or -1. */
static apr_int64_t change_rows(const mxh_catch_up_t *catch_up, const apr_array_header_t *ids,
                               apr_int64_t spared, const char *status, const char *changes)
{
    const mxh_outbox_t *outbox = catch_up->outbox;
    apr_int64_t total = ids ? 0 : -1;
    apr_pool_t *scratch;

    apr_pool_create(&scratch, catch_up->pool);
    for (int done = 0; total >= 0 && done < ids->nelts; done += BATCH_ROWS) {
        apr_array_header_t batch = *ids;

        batch.elts = (char *)&APR_ARRAY_IDX(ids, done, apr_int64_t);
        batch.nelts = MXH_MIN(ids->nelts - done, BATCH_ROWS);
        const apr_array_header_t *free_ids = mxh_outbox_lock(outbox, &batch, scratch);
        int changed = free_ids ? 0 : -1;
        if (free_ids && free_ids->nelts) {
            changed = mxh_db_run(outbox->db, scratch,
                                 "UPDATE %s%s SET %s WHERE id IN (%s) AND id <> " MXH_ID
                                 " AND status = '%s'",
                                 mxh_outbox_table(outbox, scratch), outbox->by_id, changes,
                                 mxh_db_id_list(scratch, free_ids), spared, status);
        }
        total = changed < 0 ? -1 : total + changed;
        apr_pool_clear(scratch);
    }
    apr_pool_destroy(scratch);
    return total;
}

apr_int64_t mxh_catch_up_pick(const mxh_catch_up_t *catch_up)
{
    const apr_array_header_t *ids = find_lost(catch_up, MXH_TROUBLE_UNTAKEN, 1);

    if (ids && !ids->nelts) {
        return drop_notes(catch_up, MXH_TROUBLE_UNTAKEN, MXH_TROUBLE_UNTAKEN, "1 = 1") ? 0 : -1;
    }
    return ids
                   && change_rows(catch_up, ids, 0, "failed",
                                  mxh_subscriptions_readdress(catch_up->outbox->db, catch_up->pool))
                          >= 0
               ? APR_ARRAY_IDX(ids, 0, apr_int64_t)
               : -1;
}

/* A time, not NULL, so that a host with a long backlog finds the rows by its index of times. */
apr_int64_t mxh_catch_up_requeue(const mxh_catch_up_t *catch_up, apr_int64_t probe)
{
    const mxh_outbox_t *outbox = catch_up->outbox;
    apr_pool_t *pool = catch_up->pool;
    apr_int64_t now = mxh_outbox_now(outbox);
    const char *due = apr_psprintf(pool, "next_attempt_on = " MXH_ID, now);
    const mxh_rows_t *waiting = mxh_db_select(
        outbox->db, pool,
        "SELECT id FROM %s%s WHERE next_attempt_on > " MXH_ID " AND subscription_id = " MXH_ID
        " AND status = 'pending' AND attempts > 0 LIMIT %d",
        mxh_outbox_table(outbox, pool), outbox->by_time, now, catch_up->subscription, MAX_ROWS);

    if (change_rows(catch_up, mxh_db_ids(waiting, pool), probe, "pending", due) < 0
        || mxh_db_run(
               outbox->db, pool,
               "REPLACE INTO %s (kind, subscription_id, delivery_id, number, time)"
               " SELECT %d, subscription_id, delivery_id, 0, time FROM %s WHERE kind IN (%d, %d)"
               " AND subscription_id = " MXH_ID,
               table_of(catch_up), MXH_TROUBLE_REQUEUED, table_of(catch_up), MXH_TROUBLE_REJECTED,
               MXH_TROUBLE_UNTAKEN, catch_up->subscription)
               < 0) {
        return -1;
    }
    return change_rows(catch_up, find_lost(catch_up, MXH_TROUBLE_REJECTED, MAX_ROWS), probe,
                       "failed",
                       apr_psprintf(pool, "status = 'pending', attempts = 0, %s, %s", due,
                                    mxh_subscriptions_readdress(outbox->db, pool)));
}

bool mxh_catch_up_forget(const mxh_catch_up_t *catch_up)
{
    return drop_notes(catch_up, MXH_TROUBLE_REJECTED, MXH_TROUBLE_REQUEUED,
                      apr_psprintf(catch_up->pool, "(kind <> %d OR time < " MXH_ID ")",
                                   MXH_TROUBLE_REQUEUED, catch_up->queued_since));
}
