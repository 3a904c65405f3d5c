#include "modx/adoption.h"

#include <apr_strings.h>

#include "db/dialect.h"
#include "modx/system_settings.h"

/* Ours: the keys of the settings that were on. */
#define NOTES_TABLE "mxheadless_adopted"

static const mxh_setting_id_t part_ids[] = {MXH_PHP_RATE_LIMIT, MXH_CACHE_ENABLED};

static const char *quoted_key(mxh_db_t *db, mxh_setting_id_t id, apr_pool_t *pool)
{
    return mxh_db_quote(db, pool,
                        apr_pstrcat(pool, "mxheadless_", mxh_setting_table[id].modx_key, NULL));
}

/* Under each spelling that the site has, dotted or not. With no row, the setting gets one. */
static bool write_setting(mxh_db_t *db, mxh_setting_id_t id, bool is_on, apr_pool_t *pool)
{
    const char *table = mxh_db_table(db, pool, "system_settings"), *key = quoted_key(db, id, pool);
    const char *where = apr_pstrcat(pool, "WHERE REPLACE(`key`, '.', '_') = ", key, NULL);
    const mxh_rows_t *rows = mxh_db_select(db, pool, "SELECT 1 FROM %s %s", table, where);

    return rows
           && (rows->count
                   ? mxh_db_run(db, pool, "UPDATE %s SET `value` = '%d' %s", table, is_on, where)
                   : mxh_db_run(db, pool, "INSERT INTO %s (`key`, `value`) VALUES (%s, '%d')",
                                table, key, is_on))
                  >= 0;
}

bool mxh_adoption_switch_off(mxh_db_t *db, apr_uint64_t parts, apr_pool_t *pool)
{
    const char *notes = mxh_db_table(db, pool, NOTES_TABLE);
    bool is_done =
        !parts
        || mxh_db_run(db, pool,
                      "CREATE TABLE IF NOT EXISTS %s (setting VARCHAR(50) NOT NULL PRIMARY KEY)",
                      notes)
               >= 0;

    /* The note comes first, so that a run that is cut short can still be undone. */
    for (apr_size_t i = 0; is_done && i < MXH_COUNT(part_ids); i++) {
        is_done = !(parts & MXH_BIT(part_ids[i]))
                  || (mxh_db_run(db, pool, "%s INTO %s (setting) VALUES (%s)",
                                 mxh_db_insert_new(db), notes, quoted_key(db, part_ids[i], pool))
                          >= 0
                      && write_setting(db, part_ids[i], false, pool));
    }
    return is_done;
}

static bool read_notes(mxh_db_t *db, apr_uint64_t *parts, apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(db, pool, "SELECT setting FROM %s LIMIT 100",
                                           mxh_db_table(db, pool, NOTES_TABLE));

    *parts = 0;
    for (int i = 0; rows && i < rows->count; i++) {
        mxh_setting_id_t id = mxh_modx_find(mxh_db_text(rows->items[i][0]));

        *parts |= id < MXH_SETTING_COUNT ? MXH_BIT(id) & MXH_PACKAGE_PARTS : 0;
    }
    return rows || mxh_db_lacks_table(db, NOTES_TABLE, pool);
}

bool mxh_adoption_switch_on(mxh_db_t *db, apr_uint64_t parts, apr_pool_t *pool)
{
    const char *notes = mxh_db_table(db, pool, NOTES_TABLE);
    apr_uint64_t noted;
    bool is_done = read_notes(db, &noted, pool);

    for (apr_size_t i = 0; is_done && i < MXH_COUNT(part_ids); i++) {
        is_done = !(parts & MXH_BIT(part_ids[i]))
                  || (write_setting(db, part_ids[i], true, pool)
                      && (!(noted & MXH_BIT(part_ids[i]))
                          || mxh_db_run(db, pool, "DELETE FROM %s WHERE setting = %s", notes,
                                        quoted_key(db, part_ids[i], pool))
                                 >= 0));
    }
    return is_done;
}

bool mxh_adoption_parts_to_restore(mxh_db_t *db, apr_uint64_t *parts, apr_pool_t *pool)
{
    bool has_read = read_notes(db, parts, pool);

    *parts |= MXH_BIT(MXH_PHP_RATE_LIMIT);
    return has_read;
}
