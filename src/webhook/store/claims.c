#include "webhook/store/claims.h"

#include <apr_hash.h>
#include <apr_strings.h>

#include "base/clock.h"

#define LEASE_MARGIN_SECONDS 5
/* Of that margin, one second goes to rounding and one to recording. */
#define START_WITHIN MXH_SEC(3)
#define SLOW_CLAIM MXH_SEC(1)

/* A small row is never kept waiting for memory. */
#define ALWAYS_AFFORDABLE_BYTES 16384
/* One claim is one result, which must stay well within what db.h allows. */
#define MAX_CLAIM_BYTES ((apr_int64_t)17 * 1024 * 1024)

#define MEMORY_RETRY MXH_MSEC(100)

/* The package's cache and MODX's settings are PHP files, which OPcache checks every 2 s. They have
 * been seen stale for 3 s, and created_on is rounded down. */
#define STALE_SECONDS 4
/* A row from further in the future says nothing about when it was written. */
#define MAX_SKEW_SECONDS 60

typedef struct {
    const mxh_claim_terms_t *terms;
    apr_array_header_t *ids;
    apr_int64_t bytes;
} picked_t;

/* Rows with one outcome. */
typedef struct {
    apr_array_header_t *ids, *marks;
} batch_t;

/* SQLite measures text in characters. */
static const char *payload_bytes(const mxh_outbox_t *outbox)
{
    return mxh_db_is_sqlite(outbox->db) ? "LENGTH(CAST(payload AS BLOB))" : "LENGTH(payload)";
}

/* A table that is emptied or restored gives out its ids again, so an id does not name a row. The
 * start of a payload holds its event's random id. */
static const char *row_mark(const mxh_outbox_t *outbox)
{
    return mxh_db_is_sqlite(outbox->db)
               ? "(id || '-' || subscription_id || '-' || LENGTH(url) || '-'"
                 " || HEX(SUBSTR(CAST(payload AS BLOB), 1, 48)))"
               : "CONCAT_WS('-', id, subscription_id, CRC32(url), CRC32(payload))";
}

static apr_interval_time_t time_until_fresh(apr_int64_t created_on)
{
    apr_time_t now = apr_time_now();

    return created_on > 0 && created_on <= apr_time_sec(now) + MAX_SKEW_SECONDS
               ? MXH_MAX(apr_time_from_sec(created_on + STALE_SECONDS) - now, 0)
               : 0;
}

/* Picks the want's candidates, up to one that is too new or too large. It locks nothing: a locking
 * read of an index's range would block PHP's inserts. */
static bool pick_rows(mxh_outbox_t *outbox, mxh_want_t *want, picked_t *picked, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pool,
        "SELECT id, %s, CASE WHEN attempts = 0 AND (%d OR event = '" MXH_SITE_REFRESHED "')"
        " THEN created_on END FROM %s%s"
        " WHERE subscription_id = " MXH_ID " AND id >= " MXH_ID " AND id <= " MXH_ID
        " AND status = 'pending' AND " MXH_IS_DUE " ORDER BY id LIMIT %d",
        payload_bytes(outbox), picked->terms->is_api_cached, mxh_outbox_table(outbox, pool),
        outbox->by_subscription, want->range.subscription, want->range.first, want->range.last,
        mxh_clock_unix(), want->rows);

    if (!rows) {
        return false;
    }
    for (int i = 0; i < rows->count; i++) {
        apr_int64_t id = mxh_db_number(rows->items[i][0]), size = mxh_db_number(rows->items[i][1]);
        apr_int64_t room = MXH_MAX(picked->terms->room - picked->bytes, ALWAYS_AFFORDABLE_BYTES);

        want->pause = time_until_fresh(mxh_db_number(rows->items[i][2]));
        if (want->pause) {
            return true;
        }
        size = (size > MXH_MAX_PAYLOAD_BYTES ? 0 : size) + (apr_int64_t)sizeof(mxh_delivery_t);
        if (size > room || (i && size > want->bytes) || picked->bytes + size > MAX_CLAIM_BYTES) {
            want->pause = i ? 0 : MEMORY_RETRY;
            return true;
        }
        want->bytes -= size;
        want->range.first = id + (id < APR_INT64_MAX);
        picked->bytes += size;
        APR_ARRAY_PUSH(picked->ids, apr_int64_t) = id;
    }
    if (rows->count < want->rows) {
        want->range.last = want->range.first - 1;
    }
    return true;
}

static mxh_delivery_t *make_delivery(const mxh_span_t *row)
{
    enum {
        ROW_ID,
        SUBSCRIPTION,
        ATTEMPTS,
        CREATED_ON,
        DUE_ON,
        EVENT,
        URL,
        SECRET,
        MARK,
        PAYLOAD
    };
    mxh_delivery_t *delivery = mxh_delivery_create(row[EVENT], row[URL], row[SECRET], row[PAYLOAD]);

    delivery->id = mxh_db_number(row[ROW_ID]);
    apr_cpystrn(delivery->mark, mxh_db_text(row[MARK]), sizeof(delivery->mark));
    delivery->subscription = mxh_db_number(row[SUBSCRIPTION]);
    delivery->attempts = mxh_db_number(row[ATTEMPTS]);
    delivery->created_on = mxh_db_number(row[CREATED_ON]);
    delivery->due_on = mxh_db_number(row[DUE_ON]);
    if (!row[PAYLOAD].data || row[PAYLOAD].size > (apr_size_t)MXH_MAX_PAYLOAD_BYTES) {
        mxh_delivery_end(delivery, MXH_UNUSABLE, "The payload is too large: over 16 MiB");
    }
    return delivery;
}

/* Locks those of `ids` that are still due, and moves their time past the attempt. */
static bool lease_rows(mxh_outbox_t *outbox, apr_array_header_t *ids, apr_int64_t timeout_ms,
                       mxh_deliveries_t *leased, apr_pool_t *pool)
{
    mxh_db_t *db = outbox->db;
    const char *table = mxh_outbox_table(outbox, pool);

    if (!mxh_db_begin(db, pool)) {
        return false;
    }
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT id, subscription_id, attempts, created_on, next_attempt_on, event, url, secret,"
        " %s, CASE WHEN %s <= %d THEN payload END FROM %s%s"
        " WHERE id IN (%s) AND status = 'pending' AND " MXH_IS_DUE " ORDER BY id LIMIT %d%s",
        row_mark(outbox), payload_bytes(outbox), MXH_MAX_PAYLOAD_BYTES, table, outbox->by_id,
        mxh_db_id_list(pool, ids), mxh_clock_unix(), ids->nelts, mxh_db_for_update(db));
    if (!rows) {
        return false;
    }
    /* A slow database gets time for the rest of this claim, and for the outcome. */
    apr_interval_time_t slack = 2 * outbox->claim_took;
    apr_time_t start_by = mxh_clock_steady() + START_WITHIN + slack;
    apr_int64_t lease = mxh_clock_unix() + (timeout_ms + 999) / 1000 + LEASE_MARGIN_SECONDS
                        + apr_time_sec(2 * slack);

    apr_array_clear(ids);
    for (int i = 0; i < rows->count; i++) {
        mxh_delivery_t *delivery = make_delivery(rows->items[i]);

        delivery->lease = lease;
        delivery->start_by = start_by;
        mxh_deliveries_push(leased, delivery);
        APR_ARRAY_PUSH(ids, apr_int64_t) = delivery->id;
    }
    if (ids->nelts) {
        int changed =
            mxh_db_run(db, pool, "UPDATE %s%s SET next_attempt_on = " MXH_ID " WHERE id IN (%s)",
                       table, outbox->by_id, lease, mxh_db_id_list(pool, ids));

        /* Rows that cannot be hidden would be sent again and again. */
        if (changed != ids->nelts) {
            return changed >= 0 && mxh_db_fail(db, "a claim did not change its rows");
        }
    }
    return mxh_db_commit(db, pool);
}

bool mxh_outbox_claim(mxh_outbox_t *outbox, mxh_want_t *wants, int count,
                      const mxh_claim_terms_t *terms, mxh_deliveries_t *claimed, apr_pool_t *pool)
{
    picked_t picked = {terms, apr_array_make(pool, 256, sizeof(apr_int64_t)), 0};
    mxh_deliveries_t leased = {0};

    for (int i = 0; i < count; i++) {
        if (!pick_rows(outbox, &wants[i], &picked, pool)) {
            return false;
        }
    }
    if (!picked.ids->nelts) {
        return true;
    }
    apr_time_t began = mxh_clock_steady();
    if (!lease_rows(outbox, picked.ids, terms->timeout_ms, &leased, pool)) {
        mxh_deliveries_destroy(&leased);
        return false;
    }
    apr_interval_time_t took = mxh_clock_steady() - began;
    outbox->claim_took = took > SLOW_CLAIM ? took : 0;
    mxh_deliveries_move(claimed, &leased);
    return true;
}

/* An UPDATE's tail, up to its list of ids. A success stands unless the row has been queued afresh.
 * Any other outcome is written only while the claim is still this one. */
static const char *describe_outcome(mxh_db_t *db, const mxh_delivery_t *delivery,
                                    apr_int64_t max_attempts, apr_pool_t *pool)
{
    apr_int64_t ended_on = apr_time_sec(delivery->ended_at), next = delivery->due_on;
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

        next = given_up ? 0 : mxh_delivery_retry_on(delivery);
        changes =
            apr_psprintf(pool, ", status = '%s', attempts = attempts + 1, last_error = %s",
                         given_up ? "failed" : "pending", mxh_db_quote(db, pool, delivery->error));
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

bool mxh_outbox_record(mxh_outbox_t *outbox, const mxh_deliveries_t *ended,
                       apr_int64_t max_attempts, apr_pool_t *pool)
{
    apr_hash_t *batches = apr_hash_make(pool);
    mxh_db_t *db = outbox->db;

    for (const mxh_delivery_t *delivery = ended->first; delivery; delivery = delivery->next) {
        add_to_batch(batches, db, delivery, describe_outcome(db, delivery, max_attempts, pool),
                     pool);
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
                       row_mark(outbox), apr_array_pstrcat(pool, batch->marks, ','))
            < 0) {
            return false;
        }
    }
    return !several || mxh_db_commit(db, pool);
}
