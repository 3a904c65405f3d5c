#include "modx/columns.h"

#include <apr_siphash.h>
#include <apr_strings.h>

/* Bounds the SQL that a tenant's table can make. MODX's widest has 43. */
#define MAX_COLUMNS 200

enum {
    COLUMN_NAME,
    COLUMN_IS_NUMBER
};

bool mxh_columns_read(mxh_db_t *db, const char *table, mxh_columns_t *columns, apr_pool_t *pool)
{
    const char *quoted = mxh_db_table(db, pool, table);
    const char *name = mxh_db_quote(db, pool, apr_pstrmemdup(pool, quoted + 1, strlen(quoted) - 2));

    *columns = (mxh_columns_t){.table = quoted, .is_sqlite = mxh_db_is_sqlite(db)};
    columns->rows = mxh_db_select(
        db, pool,
        columns->is_sqlite
            ? "SELECT name, 0 FROM pragma_table_info(%s) ORDER BY cid LIMIT %d"
            : "SELECT column_name, numeric_precision IS NOT NULL FROM information_schema.columns"
              " WHERE table_schema = DATABASE() AND table_name = %s"
              " ORDER BY ordinal_position LIMIT %d",
        name, MAX_COLUMNS);
    return columns->rows != NULL;
}

bool mxh_columns_have(const mxh_columns_t *columns, const char *name)
{
    for (int i = 0; i < columns->rows->count; i++) {
        if (mxh_span_spells(columns->rows->items[i][COLUMN_NAME], name)) {
            return true;
        }
    }
    return false;
}

static const char *quote_name(const char *name, apr_pool_t *pool)
{
    char *quoted = apr_pcalloc(pool, 2 * strlen(name) + sizeof("``")), *end = quoted;

    *end++ = '`';
    for (; *name; name++) {
        if (*name == '`') {
            *end++ = '`';
        }
        *end++ = *name;
    }
    *end = '`';
    return quoted;
}

/* Texts are digested one by one: joined, they could clash in their character sets, or pass
 * max_allowed_packet and turn into NULL. */
static const char *column_digest(bool is_sqlite, const mxh_span_t *column, apr_pool_t *pool)
{
    const char *name = quote_name(mxh_db_text(column[COLUMN_NAME]), pool);

    if (is_sqlite) {
        return apr_psprintf(pool, "quote(%s)", name);
    }
    return apr_psprintf(
        pool, mxh_db_number(column[COLUMN_IS_NUMBER]) ? "IFNULL(%s,-1)" : "IFNULL(CRC32(%s),-1)",
        name);
}

const char *mxh_columns_join_digests(bool is_sqlite, const apr_array_header_t *digests,
                                     apr_pool_t *pool)
{
    apr_array_header_t *words = apr_array_make(pool, 2 * digests->nelts + 2, sizeof(const char *));

    APR_ARRAY_PUSH(words, const char *) = is_sqlite ? "(''" : "CONCAT_WS(',',''";
    for (int i = 0; i < digests->nelts; i++) {
        APR_ARRAY_PUSH(words, const char *) = is_sqlite ? "||','||" : ",";
        APR_ARRAY_PUSH(words, const char *) = APR_ARRAY_IDX(digests, i, const char *);
    }
    APR_ARRAY_PUSH(words, const char *) = ")";
    return apr_array_pstrcat(pool, words, '\0');
}

const char *mxh_columns_row_digest(const mxh_columns_t *columns, const char *skipped,
                                   apr_pool_t *pool)
{
    apr_array_header_t *digests = apr_array_make(pool, columns->rows->count, sizeof(const char *));

    for (int i = 0; i < columns->rows->count; i++) {
        const mxh_span_t *column = columns->rows->items[i];

        if (!mxh_list_has(mxh_span(skipped), mxh_span(mxh_db_text(column[COLUMN_NAME])))) {
            APR_ARRAY_PUSH(digests, const char *) = column_digest(columns->is_sqlite, column, pool);
        }
    }
    const char *joined = mxh_columns_join_digests(columns->is_sqlite, digests, pool);
    return columns->is_sqlite ? joined : apr_psprintf(pool, "CRC32(%s)", joined);
}

/* CRC32 is linear, so two rows that swap values could keep their sum. A second CRC32, over the
 * first one's decimal digits, is not. */
const char *mxh_columns_set_digest(const mxh_columns_t *columns, const char *skipped,
                                   const char *condition, apr_pool_t *pool)
{
    return apr_psprintf(
        pool,
        columns->is_sqlite
            ? "(SELECT quote(group_concat(d)) FROM (SELECT %s AS d FROM %s WHERE %s ORDER BY 1))"
            : "(SELECT IFNULL(SUM(CRC32(%s)),0) FROM %s WHERE %s)",
        mxh_columns_row_digest(columns, skipped, pool), columns->table, condition);
}

apr_int64_t mxh_columns_digest_value(mxh_span_t result)
{
    static const unsigned char key[APR_SIPHASH_KSIZE];

    return (apr_int64_t)(apr_siphash24(mxh_db_text(result), result.size, key) >> 1 | 1);
}
