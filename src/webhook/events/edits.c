#include "webhook/events/edits.h"

#include <apr_strings.h>

#define RESOURCE_COLUMNS "id, context_key, uri, parent, deletedon"
#define PAGE_ROWS 500

/* A descendant that was deleted this shortly before its ancestor is taken to have gone with it. */
#define SAME_DELETION_SECONDS 2

enum {
    COLUMN_ID,
    COLUMN_CONTEXT,
    COLUMN_URI,
    COLUMN_PARENT,
    COLUMN_DELETED_ON
};

typedef struct {
    const char *log_action;
    const char *action;
    enum {
        ALONE,
        WITH_DELETED,
        WITH_RESTORED
    } company;
} edit_kind_t;

static const edit_kind_t edit_kinds[] = {
    {"resource_create", "created", ALONE},        {"duplicate_resource", "created", ALONE},
    {"resource_update", "updated", ALONE},        {"publish_resource", "updated", ALONE},
    {"unpublish_resource", "updated", ALONE},     {"resource_sort", "updated", ALONE},
    {"delete_resource", "deleted", WITH_DELETED}, {"undelete_resource", "updated", WITH_RESTORED},
};

static bool emit(const mxh_edits_t *edits, const mxh_event_t *event)
{
    return mxh_emitter_add(edits->emitter, event, 0) >= 0
           && (!edits->repeat_on || mxh_emitter_add(edits->emitter, event, edits->repeat_on) >= 0);
}

static bool emit_resource(const mxh_edits_t *edits, const char *action, const mxh_span_t *row,
                          apr_pool_t *pool)
{
    mxh_event_t event = {"resources",          action,
                         row[COLUMN_ID].data,  row[COLUMN_CONTEXT].data,
                         row[COLUMN_URI].data, mxh_db_number(row[COLUMN_PARENT])};

    /* Bytes that JSON cannot carry must not hold up the log for ever. */
    if (!mxh_event_payload(&event, "", 0, pool)) {
        event.context = event.uri = NULL;
    }
    return emit(edits, &event);
}

/* Emits the children of `parents` that meet `condition`, and adds their ids to `found`. A tree that
 * loops can only loop through `root`. */
static bool emit_children(const mxh_edits_t *edits, const char *action, const char *parents,
                          const char *condition, apr_array_header_t *found, apr_pool_t *pool)
{
    apr_int64_t root = APR_ARRAY_IDX(found, 0, apr_int64_t), after = 0;
    const char *table = mxh_db_table(edits->db, pool, "site_content");
    apr_pool_t *page;
    bool more = true, succeeded = true;

    apr_pool_create(&page, pool);
    while (more && succeeded) {
        apr_pool_clear(page);
        const mxh_rows_t *rows =
            mxh_db_select(edits->db, page,
                          "SELECT " RESOURCE_COLUMNS " FROM %s WHERE parent IN (%s) AND %s"
                          " AND id <> " MXH_ID " AND id > " MXH_ID " ORDER BY id LIMIT %d",
                          table, parents, condition, root, after, PAGE_ROWS);

        succeeded = rows != NULL;
        more = rows && rows->count == PAGE_ROWS;
        for (int i = 0; succeeded && i < rows->count; i++) {
            after = APR_ARRAY_PUSH(found, apr_int64_t) = mxh_db_number(rows->items[i][COLUMN_ID]);
            succeeded = emit_resource(edits, action, rows->items[i], page);
        }
    }
    apr_pool_destroy(page);
    return succeeded;
}

static bool emit_descendants(const mxh_edits_t *edits, const edit_kind_t *kind,
                             const mxh_span_t *ancestor, apr_pool_t *pool)
{
    const int most = 1000000;
    apr_array_header_t *found = apr_array_make(pool, PAGE_ROWS, sizeof(apr_int64_t));
    apr_int64_t deleted_on = mxh_db_number(ancestor[COLUMN_DELETED_ON]);
    const char *condition =
        kind->company == WITH_RESTORED
            ? "deleted = 0"
            : apr_psprintf(pool, "deleted <> 0 AND deletedon >= " MXH_ID,
                           MXH_MAX(deleted_on, SAME_DELETION_SECONDS) - SAME_DELETION_SECONDS);

    APR_ARRAY_PUSH(found, apr_int64_t) = mxh_db_number(ancestor[COLUMN_ID]);
    for (int done = 0; done < found->nelts && found->nelts < most;) {
        apr_array_header_t parents = *found;

        parents.elts = (char *)&APR_ARRAY_IDX(found, done, apr_int64_t);
        parents.nelts = MXH_MIN(found->nelts - done, PAGE_ROWS);
        done += parents.nelts;
        if (!emit_children(edits, kind->action, mxh_db_id_list(pool, &parents), condition, found,
                           pool)) {
            return false;
        }
    }
    return true;
}

bool mxh_edits_emit(const mxh_edits_t *edits, const char *log_action, const char *item,
                    apr_pool_t *pool)
{
    const edit_kind_t *kind = edit_kinds;
    apr_int64_t id;

    while (kind < edit_kinds + MXH_COUNT(edit_kinds) && strcmp(kind->log_action, log_action) != 0) {
        kind++;
    }
    if (kind == edit_kinds + MXH_COUNT(edit_kinds) || !mxh_text_integer(item, &id) || id < 1) {
        return true;
    }
    const mxh_rows_t *rows =
        mxh_db_select(edits->db, pool, "SELECT " RESOURCE_COLUMNS " FROM %s WHERE id = " MXH_ID,
                      mxh_db_table(edits->db, pool, "site_content"), id);
    if (!rows) {
        return false;
    }
    /* The trash was emptied meanwhile. The id still tells the front end what to drop. */
    if (!rows->count) {
        return emit(edits, &(mxh_event_t){.object = "resources",
                                          .action = kind->action,
                                          .id = apr_psprintf(pool, MXH_ID, id)});
    }
    return emit_resource(edits, kind->action, rows->items[0], pool)
           && (kind->company == ALONE || emit_descendants(edits, kind, rows->items[0], pool));
}
