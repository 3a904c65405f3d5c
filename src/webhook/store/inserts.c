#include "webhook/store/inserts.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "webhook/store/outbox.h"

/* Well under the smallest usual max_allowed_packet, and SQLite's 500 rows in a statement. */
#define BATCH_BYTES ((apr_size_t)256 * 1024)
#define BATCH_ROWS 400

struct mxh_inserts_t {
    mxh_db_t *db;
    apr_pool_t *pool; /* the batch's */
    apr_array_header_t *rows;
    apr_size_t bytes;
};

static void start_batch(mxh_inserts_t *inserts)
{
    apr_pool_clear(inserts->pool);
    inserts->rows = apr_array_make(inserts->pool, BATCH_ROWS, sizeof(const char *));
    inserts->bytes = 0;
}

mxh_inserts_t *mxh_inserts_create(mxh_db_t *db, apr_pool_t *pool)
{
    mxh_inserts_t *inserts = apr_pcalloc(pool, sizeof(*inserts));

    inserts->db = db;
    apr_pool_create(&inserts->pool, pool);
    start_batch(inserts);
    return inserts;
}

bool mxh_inserts_add(mxh_inserts_t *inserts, const mxh_subscription_t *subscription,
                     const char *event, const char *payload, apr_int64_t due_on)
{
    mxh_db_t *db = inserts->db;
    apr_pool_t *pool = inserts->pool;
    const char *row = apr_psprintf(
        pool, "(" MXH_ID ", %s, %s, %s, %s, 'pending', 0, " MXH_ID ", %s)", subscription->id,
        mxh_db_quote(db, pool, subscription->url), mxh_db_quote(db, pool, subscription->secret),
        mxh_db_quote(db, pool, event), mxh_db_quote(db, pool, payload),
        due_on ? due_on : mxh_clock_unix(), due_on ? apr_psprintf(pool, MXH_ID, due_on) : "NULL");

    APR_ARRAY_PUSH(inserts->rows, const char *) = row;
    inserts->bytes += strlen(row);
    return (inserts->rows->nelts < BATCH_ROWS && inserts->bytes < BATCH_BYTES)
           || mxh_inserts_flush(inserts);
}

bool mxh_inserts_flush(mxh_inserts_t *inserts)
{
    apr_pool_t *pool = inserts->pool;
    bool written =
        !inserts->rows->nelts
        || mxh_db_run(inserts->db, pool,
                      "INSERT INTO %s (subscription_id, url, secret, event, payload, status,"
                      " attempts, created_on, next_attempt_on) VALUES %s",
                      mxh_db_table(inserts->db, pool, MXH_DELIVERIES_TABLE),
                      apr_array_pstrcat(pool, inserts->rows, ','))
               >= 0;

    start_batch(inserts);
    return written;
}
