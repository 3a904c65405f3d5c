#include "db/dialect.h"

const char *mxh_db_for_update(const mxh_db_t *db)
{
    return mxh_db_is_sqlite(db) ? "" : " FOR UPDATE";
}

const char *mxh_db_for_update_of_free(const mxh_db_t *db)
{
    return mxh_db_is_sqlite(db) ? ""
                                : " FOR UPDATE /*!80001 SKIP LOCKED */ /*M!100600 SKIP LOCKED */";
}

const char *mxh_db_insert_new(const mxh_db_t *db)
{
    return mxh_db_is_sqlite(db) ? "INSERT OR IGNORE" : "INSERT IGNORE";
}

apr_int64_t mxh_db_last_id(mxh_db_t *db, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        db, pool, mxh_db_is_sqlite(db) ? "SELECT last_insert_rowid()" : "SELECT LAST_INSERT_ID()");

    return rows && rows->count ? mxh_db_number(rows->items[0][0]) : 0;
}
