#include "webhook/store/claims.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "db/dialect.h"
#include "webhook/store/extras.h"

#define LEASE_MARGIN_SECONDS 5
/* Of that margin, one second goes to rounding and one to recording. */
#define START_WITHIN MXH_SEC(3)
#define SLOW_CLAIM MXH_SEC(1)

/* A small row is never kept waiting for memory. */
#define ALWAYS_AFFORDABLE_BYTES 16384
/* One claim is one result, which must stay well within what db.h allows. */
#define MAX_CLAIM_BYTES ((apr_int64_t)17 * 1024 * 1024)

#define MEMORY_RETRY MXH_MSEC(100)
#define RELEASE_RETRY MXH_MSEC(20)

/* The package's cache and MODX's settings are PHP files, which OPcache checks every 2 s. They have
 * been seen stale for 3 s, and created_on is rounded down. */
#define STALE_SECONDS 4
/* A row from further in the future says nothing about when it was written. */
#define MAX_SKEW_SECONDS 60

typedef struct {
    const mxh_claim_terms_t *terms;
    apr_array_header_t *ids, *lost_ids;
    apr_int64_t bytes;
} picked_t;

/* SQLite measures text in characters. */
static const char *payload_bytes(const mxh_outbox_t *outbox)
{
    return mxh_db_is_sqlite(outbox->db) ? "LENGTH(CAST(payload AS BLOB))" : "LENGTH(payload)";
}

static apr_interval_time_t time_until_fresh(apr_int64_t created_on)
{
    apr_time_t now = apr_time_now();

    return created_on > 0 && created_on <= apr_time_sec(now) + MAX_SKEW_SECONDS
               ? MXH_MAX(apr_time_from_sec(created_on + STALE_SECONDS) - now, 0)
               : 0;
}

static apr_interval_time_t time_until_released(const mxh_claim_terms_t *terms, apr_int64_t id)
{
    return id > terms->released_id ? MXH_MAX(terms->release_at - mxh_clock_steady(), RELEASE_RETRY)
                                   : 0;
}

/* What a row with this payload takes in memory; or -1 where there is no room for that. */
static apr_int64_t cost_of(const picked_t *picked, apr_int64_t payload_size)
{
    apr_int64_t room = MXH_MAX(picked->terms->room - picked->bytes, ALWAYS_AFFORDABLE_BYTES);
    apr_int64_t size = (payload_size > MXH_MAX_PAYLOAD_BYTES ? 0 : payload_size)
                       + (apr_int64_t)sizeof(mxh_delivery_t);

    return size > room || picked->bytes + size > MAX_CLAIM_BYTES ? -1 : size;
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
        mxh_outbox_now(outbox), want->rows);

    if (!rows) {
        return false;
    }
    for (int i = 0; i < rows->count; i++) {
        apr_int64_t id = mxh_db_number(rows->items[i][0]);
        apr_int64_t size = cost_of(picked, mxh_db_number(rows->items[i][1]));

        want->pause = MXH_MAX(time_until_fresh(mxh_db_number(rows->items[i][2])),
                              time_until_released(picked->terms, id));
        if (want->pause) {
            return true;
        }
        if (size < 0 || (i && size > want->bytes)) {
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

static apr_int64_t lease_seconds(const mxh_claim_terms_t *terms)
{
    return (terms->timeout_ms + 999) / 1000 + LEASE_MARGIN_SECONDS;
}

/* One that finds no room, or whose row is too new, keeps its turn, and the next poll asks again. */
static bool pick_probe(const mxh_outbox_t *outbox, mxh_want_t *want, picked_t *picked,
                       apr_pool_t *pool)
{
    const mxh_pauses_t *pauses = picked->terms->pauses;
    bool is_lost;
    apr_int64_t id = mxh_pauses_pick(pauses, &want->range, &is_lost);

    want->range.last = want->range.first - 1;
    if (id <= 0 || time_until_released(picked->terms, id)) {
        return id >= 0;
    }
    const mxh_rows_t *rows = mxh_outbox_row(outbox->db, id, payload_bytes(outbox), pool);
    apr_int64_t size = rows && rows->count ? cost_of(picked, mxh_db_number(rows->items[0][0])) : -1;
    if (size < 0) {
        return rows != NULL;
    }
    int taken =
        mxh_pauses_take_turn(pauses, want->range.subscription, lease_seconds(picked->terms));
    if (taken > 0) {
        picked->bytes += size;
        APR_ARRAY_PUSH(is_lost ? picked->lost_ids : picked->ids, apr_int64_t) = id;
    }
    return taken >= 0;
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

/* Fills `deliveries` with those of `ids` that meet `condition`. */
static bool read_rows(const mxh_outbox_t *outbox, const apr_array_header_t *ids,
                      const char *condition, const char *lock, mxh_deliveries_t *deliveries,
                      apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        outbox->db, pool,
        "SELECT id, subscription_id, attempts, created_on, next_attempt_on, event, url, secret,"
        " %s, CASE WHEN %s <= %d THEN payload END FROM %s%s"
        " WHERE id IN (%s) AND %s ORDER BY id LIMIT %d%s",
        mxh_outbox_row_mark(outbox), payload_bytes(outbox), MXH_MAX_PAYLOAD_BYTES,
        mxh_outbox_table(outbox, pool), outbox->by_id, mxh_db_id_list(pool, ids), condition,
        ids->nelts, lock);

    for (int i = 0; rows && i < rows->count; i++) {
        mxh_deliveries_push(deliveries, make_delivery(rows->items[i]));
    }
    return rows && mxh_extras_attach(outbox->db, deliveries, pool);
}

/* Locks those of `ids` that are still due, and moves their time past the attempt. */
static bool lease_rows(mxh_outbox_t *outbox, apr_array_header_t *ids,
                       const mxh_claim_terms_t *terms, mxh_deliveries_t *leased, apr_pool_t *pool)
{
    mxh_db_t *db = outbox->db;
    const char *table = mxh_outbox_table(outbox, pool);

    if (!mxh_db_begin(db, pool)
        || !read_rows(
            outbox, ids,
            apr_psprintf(pool, "status = 'pending' AND " MXH_IS_DUE, mxh_outbox_now(outbox)),
            mxh_db_for_update_of_free(db), leased, pool)) {
        return false;
    }
    /* A slow database gets time for the rest of this claim, and for the outcome. */
    apr_interval_time_t slack = 2 * outbox->claim_took;
    apr_time_t start_by = mxh_clock_steady() + START_WITHIN + slack;
    apr_int64_t lease = mxh_outbox_now(outbox) + lease_seconds(terms) + apr_time_sec(2 * slack);

    apr_array_clear(ids);
    for (mxh_delivery_t *delivery = leased->first; delivery; delivery = delivery->next) {
        delivery->role =
            mxh_pauses_hold(terms->pauses, delivery->subscription) ? MXH_PROBE : MXH_ORDINARY;
        delivery->lease = lease;
        delivery->start_by = start_by;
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

/* A lost row stays failed while it is tried. Its subscription's turn keeps other hosts from it. */
static bool borrow_rows(const mxh_outbox_t *outbox, const apr_array_header_t *ids,
                        mxh_deliveries_t *leased, apr_pool_t *pool)
{
    mxh_deliveries_t lost = {0};
    bool has_read = read_rows(outbox, ids, "status = 'failed'", "", &lost, pool);

    for (mxh_delivery_t *delivery = lost.first; delivery; delivery = delivery->next) {
        delivery->role = MXH_LOST_PROBE;
        delivery->start_by = mxh_clock_steady() + START_WITHIN;
    }
    mxh_deliveries_move(leased, &lost);
    return has_read;
}

bool mxh_outbox_claim(mxh_outbox_t *outbox, mxh_want_t *wants, int count,
                      const mxh_claim_terms_t *terms, mxh_deliveries_t *claimed, apr_pool_t *pool)
{
    picked_t picked = {terms, apr_array_make(pool, 256, sizeof(apr_int64_t)),
                       apr_array_make(pool, 0, sizeof(apr_int64_t)), 0};
    mxh_deliveries_t leased = {0};

    for (mxh_want_t *want = wants; want < wants + count; want++) {
        if (mxh_pauses_hold(terms->pauses, want->range.subscription)
                ? !pick_probe(outbox, want, &picked, pool)
                : !pick_rows(outbox, want, &picked, pool)) {
            return false;
        }
    }
    if (!picked.ids->nelts && !picked.lost_ids->nelts) {
        return true;
    }
    apr_time_t began = mxh_clock_steady();
    if ((picked.ids->nelts && !lease_rows(outbox, picked.ids, terms, &leased, pool))
        || (picked.lost_ids->nelts && !borrow_rows(outbox, picked.lost_ids, &leased, pool))) {
        mxh_deliveries_destroy(&leased);
        return false;
    }
    apr_interval_time_t took = mxh_clock_steady() - began;
    outbox->claim_took = took > SLOW_CLAIM ? took : 0;
    mxh_deliveries_move(claimed, &leased);
    return true;
}
