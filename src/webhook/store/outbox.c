#include "webhook/store/outbox.h"

#include <apr_strings.h>

#include "base/clock.h"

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

bool mxh_outbox_open(mxh_outbox_t *outbox, apr_pool_t *pool)
{
    apr_time_t now = mxh_clock_steady();

    if (mxh_db_is_sqlite(outbox->db) || now - outbox->hints_read_at < HINTS_AGE) {
        return true;
    }
    outbox->hints_read_at = learn_indexes(outbox, pool) ? now : 0;
    return outbox->hints_read_at != 0;
}

const mxh_rows_t *mxh_outbox_row(mxh_db_t *db, apr_int64_t id, const char *columns,
                                 apr_pool_t *pool)
{
    return mxh_db_select(db, pool, "SELECT %s FROM %s WHERE id = " MXH_ID, columns,
                         mxh_db_table(db, pool, MXH_DELIVERIES_TABLE), id);
}

bool mxh_outbox_may_update(const mxh_outbox_t *outbox, apr_pool_t *pool)
{
    return mxh_db_run(outbox->db, pool, "UPDATE %s SET attempts = 0 WHERE 1 = 0",
                      mxh_outbox_table(outbox, pool))
           >= 0;
}
