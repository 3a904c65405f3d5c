#include "webhook/events/owed.h"

#include <apr_strings.h>

#include "webhook/events/announced.h"

#define LOG_ROWS 20
#define MAX_FAMILY 100000

/* A descendant that was deleted this shortly before its ancestor is taken to have gone with it. */
#define SAME_DELETION "deleted <> 0 AND deletedon + 2 >= ancestor_deleted_on"

typedef struct {
    const char *action;
    bool creates;
    const char *descendants; /* the condition for those that it took along, or NULL */
} edit_t;

static const edit_t edits[] = {
    {"resource_create", true, NULL},           {"duplicate_resource", true, "1"},
    {"resource_update", false, NULL},          {"resource_sort", false, NULL},
    {"publish_resource", false, NULL},         {"unpublish_resource", false, NULL},
    {"delete_resource", false, SAME_DELETION}, {"undelete_resource", false, "deleted = 0"},
};

/* Adds to `family`, which holds the ancestor. A tree that loops can only loop through that. */
static bool find_descendants(mxh_db_t *db, const char *condition, apr_array_header_t *family,
                             apr_pool_t *pool)
{
    const char *table = mxh_db_table(db, pool, MXH_RESOURCES_TABLE);
    apr_int64_t ancestor = APR_ARRAY_IDX(family, 0, apr_int64_t);

    for (int done = 0; done < family->nelts && family->nelts < MAX_FAMILY;) {
        apr_array_header_t parents = *family;

        parents.elts = (char *)&APR_ARRAY_IDX(family, done, apr_int64_t);
        parents.nelts -= done;
        done = family->nelts;
        const mxh_rows_t *rows = mxh_db_select(
            db, pool,
            "SELECT id FROM %s, (SELECT deletedon AS ancestor_deleted_on FROM %s WHERE id = " MXH_ID
            ") AS ancestor WHERE parent IN (%s) AND id <> " MXH_ID " AND %s LIMIT %d",
            table, table, ancestor, mxh_db_id_list(pool, &parents), ancestor, condition,
            MAX_FAMILY - done);
        if (!rows) {
            return false;
        }
        for (int i = 0; i < rows->count; i++) {
            APR_ARRAY_PUSH(family, apr_int64_t) = mxh_db_number(rows->items[i][0]);
        }
    }
    return true;
}

/* Where the trash has been emptied since, the id alone tells a front end what to drop. */
static bool mark_if_gone(mxh_db_t *db, const apr_array_header_t *ids, apr_pool_t *pool)
{
    apr_int64_t id = APR_ARRAY_IDX(ids, 0, apr_int64_t);
    const mxh_rows_t *rows = mxh_db_select(db, pool, "SELECT 1 FROM %s WHERE id = " MXH_ID,
                                           mxh_db_table(db, pool, MXH_RESOURCES_TABLE), id);

    if (!rows || rows->count) {
        return rows != NULL;
    }
    const apr_array_header_t *recorded =
        mxh_announced_read(db, &(mxh_slice_t){.kind = MXH_KIND_RESOURCE, .ids = ids}, pool);
    apr_array_header_t *blank = apr_array_make(pool, 1, sizeof(mxh_item_t));

    APR_ARRAY_PUSH(blank, mxh_item_t) = (mxh_item_t){.id = id, .place = {"", "", 0}};
    return recorded && (recorded->nelts || mxh_announced_save(db, MXH_KIND_RESOURCE, blank, pool));
}

static bool mark_edit(mxh_db_t *db, const edit_t *edit, const char *item, apr_pool_t *pool)
{
    apr_array_header_t *family = apr_array_make(pool, 1, sizeof(apr_int64_t));
    apr_int64_t id;

    /* A drag does not say what it moved, so the whole site is refreshed. */
    if (!mxh_text_integer(item, &id) || id < 1) {
        APR_ARRAY_PUSH(family, apr_int64_t) = 0;
        return mxh_announced_outdate(db, MXH_KIND_SITE, family, pool);
    }
    APR_ARRAY_PUSH(family, apr_int64_t) = id;
    if (!mark_if_gone(db, family, pool)
        || (edit->descendants && !find_descendants(db, edit->descendants, family, pool))) {
        return false;
    }
    return edit->creates ? mxh_announced_forget(db, MXH_KIND_RESOURCE, family, pool)
                         : mxh_announced_outdate(db, MXH_KIND_RESOURCE, family, pool);
}

static bool mark_rows(mxh_db_t *db, apr_int64_t *log_id, apr_int64_t last, apr_pool_t *pool)
{
    const mxh_rows_t *rows =
        mxh_db_select(db, pool,
                      "SELECT id, `action`, item FROM %s WHERE id > " MXH_ID " AND id <= " MXH_ID
                      " ORDER BY id LIMIT %d",
                      mxh_db_table(db, pool, MXH_MANAGER_LOG_TABLE), *log_id, last, LOG_ROWS);
    bool succeeded = rows != NULL;
    apr_pool_t *scratch;

    apr_pool_create(&scratch, pool);
    for (int i = 0; succeeded && i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];

        *log_id = mxh_db_number(row[0]);
        for (const edit_t *edit = edits; edit < edits + MXH_COUNT(edits); edit++) {
            if (strcmp(edit->action, mxh_db_text(row[1])) == 0) {
                succeeded = mark_edit(db, edit, mxh_db_text(row[2]), scratch);
            }
        }
        apr_pool_clear(scratch);
    }
    apr_pool_destroy(scratch);
    return succeeded;
}

bool mxh_owed_mark_next(mxh_db_t *db, apr_int64_t *log_id, apr_pool_t *pool)
{
    return mark_rows(db, log_id, APR_INT64_MAX, pool);
}

bool mxh_owed_mark_range(mxh_db_t *db, apr_int64_t first, apr_int64_t last, apr_pool_t *pool)
{
    apr_int64_t before = MXH_MAX(first, 1) - 1;

    return mark_rows(db, &before, last, pool);
}
