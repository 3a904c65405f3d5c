#include "webhook/store/outbox.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "db/dialect.h"

#define HINTS_AGE MXH_SEC(60)

const char *mxh_outbox_table(const mxh_outbox_t *outbox, apr_pool_t *pool)
{
    return mxh_db_table(outbox->db, pool, MXH_DELIVERIES_TABLE);
}

static bool learn_indexes(mxh_outbox_t *outbox, apr_pool_t *pool)
{
    enum {
        NAME = 2,
        POSITION,
        COLUMN
    };
    const struct {
        const char *column;
        char *hint;
    } wanted[] = {{"id", outbox->by_id},
                  {"status", outbox->by_status},
                  {"subscription_id", outbox->by_subscription},
                  {"next_attempt_on", outbox->by_time}};
    const mxh_rows_t *rows =
        mxh_db_select(outbox->db, pool, "SHOW INDEX FROM %s", mxh_outbox_table(outbox, pool));

    for (apr_size_t w = 0; rows && w < MXH_COUNT(wanted); w++) {
        *wanted[w].hint = '\0';
        for (int i = rows->count - 1; i >= 0; i--) {
            const mxh_span_t *row = rows->items[i];

            if (mxh_db_number(row[POSITION]) == 1 && row[NAME].size <= 64
                && strcmp(mxh_db_text(row[COLUMN]), wanted[w].column) == 0
                && !strchr(mxh_db_text(row[NAME]), '`')) {
                apr_snprintf(wanted[w].hint, MXH_INDEX_HINT_SIZE, " FORCE INDEX (`%s`)",
                             mxh_db_text(row[NAME]));
            }
        }
    }
    return rows != NULL;
}

/* NOW() alone would be ambiguous in the hour after summer time. */
static bool learn_clock(mxh_outbox_t *outbox, apr_pool_t *pool)
{
    const mxh_rows_t *rows =
        mxh_db_select(outbox->db, pool, "SELECT UNIX_TIMESTAMP() * 1000000 + MICROSECOND(NOW(6))");

    if (rows && rows->count) {
        outbox->clock_lead = mxh_db_number(rows->items[0][0]) - mxh_clock_steady();
    }
    return rows != NULL;
}

bool mxh_outbox_open(mxh_outbox_t *outbox, apr_pool_t *pool)
{
    apr_time_t now = mxh_clock_steady();

    if (mxh_db_is_sqlite(outbox->db)) {
        outbox->clock_lead = apr_time_now() - now;
        return true;
    }
    if (now - outbox->hints_read_at < HINTS_AGE) {
        return true;
    }
    outbox->hints_read_at = learn_indexes(outbox, pool) && learn_clock(outbox, pool) ? now : 0;
    return outbox->hints_read_at != 0;
}

apr_int64_t mxh_outbox_time(const mxh_outbox_t *outbox, apr_time_t moment)
{
    return apr_time_sec(moment + outbox->clock_lead);
}

apr_int64_t mxh_outbox_now(const mxh_outbox_t *outbox)
{
    return mxh_outbox_time(outbox, mxh_clock_steady());
}

apr_time_t mxh_outbox_moment(const mxh_outbox_t *outbox, apr_int64_t time)
{
    return time > 0 ? apr_time_from_sec(MXH_MIN(time, APR_UINT32_MAX)) - outbox->clock_lead : 0;
}

apr_array_header_t *mxh_outbox_lock(const mxh_outbox_t *outbox, const apr_array_header_t *ids,
                                    apr_pool_t *pool)
{
    if (!ids->nelts) {
        return apr_array_copy(pool, ids);
    }
    return mxh_db_ids(mxh_db_select(outbox->db, pool, "SELECT id FROM %s%s WHERE id IN (%s)%s",
                                    mxh_outbox_table(outbox, pool), outbox->by_id,
                                    mxh_db_id_list(pool, ids),
                                    mxh_db_for_update_of_free(outbox->db)),
                      pool);
}

const mxh_rows_t *mxh_outbox_row(mxh_db_t *db, apr_int64_t id, const char *columns,
                                 apr_pool_t *pool)
{
    return mxh_db_select(db, pool, "SELECT %s FROM %s WHERE id = " MXH_ID, columns,
                         mxh_db_table(db, pool, MXH_DELIVERIES_TABLE), id);
}

/* The start of a payload holds its event's random id. */
const char *mxh_outbox_row_mark(const mxh_outbox_t *outbox)
{
    return mxh_db_is_sqlite(outbox->db)
               ? "(id || '-' || subscription_id || '-' || LENGTH(url) || '-'"
                 " || HEX(SUBSTR(CAST(payload AS BLOB), 1, 48)))"
               : "CONCAT_WS('-', id, subscription_id, CRC32(url), CRC32(payload))";
}

bool mxh_outbox_may_update(const mxh_outbox_t *outbox, apr_pool_t *pool)
{
    return mxh_db_run(outbox->db, pool, "UPDATE %s SET attempts = 0 WHERE 1 = 0",
                      mxh_outbox_table(outbox, pool))
           >= 0;
}
