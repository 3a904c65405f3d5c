#include "webhook/store/package_rows.h"

#include <apr_strings.h>

#include "webhook/store/outbox.h"

#define MAX_PAYLOAD_CHARACTERS 8192

const char *mxh_package_rows_last_id(const mxh_db_t *db, apr_pool_t *pool)
{
    return apr_psprintf(pool, "(SELECT MAX(id) FROM %s)",
                        mxh_db_table(db, pool, MXH_DELIVERIES_TABLE));
}

const apr_array_header_t *mxh_package_rows_read(mxh_db_t *db, apr_int64_t after, int limit,
                                                apr_pool_t *pool)
{
    /* Only the module's own events say `published`. */
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT id, created_on, CASE WHEN event LIKE 'resources.%%' AND payload NOT LIKE"
        " '%%\"published\":%%' THEN SUBSTR(payload, 1, %d) END FROM %s WHERE id > " MXH_ID
        " ORDER BY id LIMIT %d",
        MAX_PAYLOAD_CHARACTERS, mxh_db_table(db, pool, MXH_DELIVERIES_TABLE), after, limit);

    if (!rows) {
        return NULL;
    }
    apr_array_header_t *found = apr_array_make(pool, rows->count, sizeof(mxh_package_row_t));
    for (int i = 0; i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];

        APR_ARRAY_PUSH(found, mxh_package_row_t) =
            (mxh_package_row_t){mxh_db_number(row[0]), mxh_db_number(row[1]), row[2].data};
    }
    return found;
}
