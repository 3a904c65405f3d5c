#include "modx/content.h"

#include <apr_strings.h>
#include <jansson.h>

#include "modx/columns.h"

/* The log has no index on `action`, so a Clear Cache is looked for only this far back. */
#define CLEARING_LOG_ROWS 5000

/* Twice what the API takes by default. */
#define MAX_URI_CHARACTERS 4096

/* MODX removes and adds again the rows that link things, and dates every saved setting. */
#define PART_NOISE "id editedon"

enum {
    COLUMN_ID,
    COLUMN_DIGEST,
    COLUMN_MENUINDEX,
    COLUMN_CONTEXT,
    COLUMN_URI,
    COLUMN_PARENT,
    COLUMN_PUBLISHED,
    COLUMN_DELETED,
    COLUMN_CREATED_ON,
    COLUMN_EDITED_ON,
    COLUMN_DELETED_ON,
    COLUMN_COUNT
};

static const char *const kind_tables[MXH_KIND_COUNT] = {
    [MXH_KIND_CLEARING] = MXH_MANAGER_LOG_TABLE,
    [MXH_KIND_CHUNK] = "site_htmlsnippets",
    [MXH_KIND_SNIPPET] = "site_snippets",
    [MXH_KIND_TEMPLATE] = "site_templates",
    [MXH_KIND_TV] = "site_tmplvars",
    [MXH_KIND_CATEGORY] = "categories",
    [MXH_KIND_CONTENT_TYPE] = "content_type",
    [MXH_KIND_RESOURCE] = MXH_RESOURCES_TABLE,
};

/* Rows of other tables that count as part of an item. */
static const struct {
    mxh_kind_t kind;
    const char *table, *condition;
} parts[] = {
    {MXH_KIND_SITE, "system_settings", "1"},
    {MXH_KIND_SITE, "context", "1"},
    {MXH_KIND_SITE, "context_setting", "1"},
    {MXH_KIND_SITE, "access_context", "1"},
    {MXH_KIND_SITE, "access_resource_groups", "1"},
    {MXH_KIND_SITE, "access_resources", "1"},
    {MXH_KIND_SITE, "access_category", "1"},
    {MXH_KIND_SITE, "access_elements", "1"},
    {MXH_KIND_SITE, "access_policies", "1"},
    {MXH_KIND_TV, "site_tmplvar_templates", "tmplvarid = item.id"},
    {MXH_KIND_TV, "site_tmplvar_access", "tmplvarid = item.id"},
    {MXH_KIND_RESOURCE, "site_tmplvar_contentvalues", "contentid = item.id"},
    {MXH_KIND_RESOURCE, "document_groups", "document = item.id"},
};

struct mxh_content_t {
    struct {
        const char *summary; /* the columns up to the menuindex; NULL for a missing table */
        const char *source;
    } kinds[MXH_KIND_COUNT];
    const char *details, *signs;
};

static const char *column_or_zero(const mxh_columns_t *columns, const char *name)
{
    return mxh_columns_have(columns, name) ? name : "0";
}

static const char *item_digest(mxh_db_t *db, mxh_kind_t kind, const mxh_columns_t *own,
                               apr_pool_t *pool)
{
    apr_array_header_t *digests = apr_array_make(pool, 4, sizeof(const char *));

    if (own) {
        APR_ARRAY_PUSH(digests, const char *) = mxh_columns_row_digest(own, "id menuindex", pool);
    }
    for (apr_size_t i = 0; i < MXH_COUNT(parts); i++) {
        mxh_columns_t columns;

        if (parts[i].kind != kind) {
            continue;
        }
        if (!mxh_columns_read(db, parts[i].table, &columns, pool)) {
            return NULL;
        }
        if (mxh_columns_exist(&columns)) {
            APR_ARRAY_PUSH(digests, const char *) =
                mxh_columns_set_digest(&columns, PART_NOISE, parts[i].condition, pool);
        }
    }
    return mxh_columns_join_digests(mxh_db_is_sqlite(db), digests, pool);
}

static const char *latest_clearing(const mxh_columns_t *log, apr_pool_t *pool)
{
    return apr_psprintf(
        pool,
        "(SELECT 0 AS id, %s AS digest FROM %s AS log WHERE `action` = 'clear_cache'"
        " AND log.id > (SELECT CAST(MAX(id) AS SIGNED) - %d FROM %s)"
        " ORDER BY log.id DESC LIMIT 1)",
        mxh_columns_row_digest(log, "", pool), log->table, CLEARING_LOG_ROWS, log->table);
}

/* MODX's own conditions. The "+ 0" keeps the optimizer to the date's index. */
static const char *earliest_date(const mxh_columns_t *resources, const char *name, int published,
                                 apr_pool_t *pool)
{
    if (!mxh_columns_have(resources, name)) {
        return "NULL";
    }
    return apr_psprintf(
        pool, "(SELECT %s FROM %s WHERE %s > 0 AND published + 0 = %d ORDER BY 1 LIMIT 1)", name,
        resources->table, name, published);
}

static void describe_resources(mxh_content_t *content, const mxh_columns_t *resources,
                               const char *log, apr_pool_t *home, apr_pool_t *pool)
{
    content->details = apr_psprintf(
        home,
        ", SUBSTR(context_key, 1, 255), SUBSTR(uri, 1, %d), parent, published, deleted, %s, %s, %s",
        MAX_URI_CHARACTERS, column_or_zero(resources, "createdon"),
        column_or_zero(resources, "editedon"), column_or_zero(resources, "deletedon"));
    content->signs = apr_psprintf(home, "%s, %s, %s",
                                  mxh_content_has(content, MXH_KIND_CLEARING)
                                      ? apr_psprintf(pool, "(SELECT MAX(id) FROM %s)", log)
                                      : "NULL",
                                  earliest_date(resources, "pub_date", 0, pool),
                                  earliest_date(resources, "unpub_date", 1, pool));
}

/* `own` is NULL for a kind that is made of parts alone. */
static bool describe_kind(mxh_content_t *content, mxh_db_t *db, mxh_kind_t kind,
                          const mxh_columns_t *own, apr_pool_t *home, apr_pool_t *pool)
{
    const char *digest = item_digest(db, kind, own, pool);

    if (!digest) {
        return false;
    }
    content->kinds[kind].summary =
        apr_psprintf(home, "id, %s, %s", digest,
                     own && kind == MXH_KIND_RESOURCE ? column_or_zero(own, "menuindex") : "0");
    content->kinds[kind].source = own ? apr_pstrdup(home, own->table) : "(SELECT 0 AS id)";
    return true;
}

static bool inspect_kind(mxh_content_t *content, mxh_db_t *db, mxh_kind_t kind, apr_pool_t *home,
                         apr_pool_t *pool)
{
    mxh_columns_t own;

    if (!kind_tables[kind]) {
        return describe_kind(content, db, kind, NULL, home, pool);
    }
    if (!mxh_columns_read(db, kind_tables[kind], &own, pool)) {
        return false;
    }
    if (!mxh_columns_exist(&own)) {
        return kind != MXH_KIND_RESOURCE
               || mxh_db_fail(db, "%s is missing, or may not be read", own.table);
    }
    if (kind == MXH_KIND_CLEARING) {
        content->kinds[kind].summary = "id, digest, 0";
        content->kinds[kind].source = apr_pstrdup(home, latest_clearing(&own, pool));
        return true;
    }
    if (kind == MXH_KIND_RESOURCE) {
        describe_resources(content, &own, mxh_db_table(db, pool, MXH_MANAGER_LOG_TABLE), home,
                           pool);
    }
    return describe_kind(content, db, kind, &own, home, pool);
}

const mxh_content_t *mxh_content_inspect(mxh_db_t *db, apr_pool_t *home, apr_pool_t *pool)
{
    mxh_content_t *content = apr_pcalloc(home, sizeof(*content));

    for (mxh_kind_t kind = 0; kind < MXH_KIND_COUNT; kind++) {
        if (!inspect_kind(content, db, kind, home, pool)) {
            return NULL;
        }
    }
    return content;
}

bool mxh_content_has(const mxh_content_t *content, mxh_kind_t kind)
{
    return content->kinds[kind].summary != NULL;
}

const char *mxh_slice_clauses(const mxh_slice_t *slice, apr_pool_t *pool)
{
    if (slice->ids) {
        return apr_psprintf(pool, "id IN (%s) ORDER BY id LIMIT %d",
                            mxh_db_id_list(pool, slice->ids), slice->ids->nelts);
    }
    return apr_psprintf(pool, "id > " MXH_ID " ORDER BY id LIMIT %d", slice->after, slice->limit);
}

/* Bytes that JSON cannot carry must not hold up every later event. */
static const char *valid_text(mxh_span_t column)
{
    json_t *text = json_string(mxh_db_text(column));
    bool is_valid = text != NULL;

    json_decref(text);
    return is_valid ? mxh_db_text(column) : "";
}

apr_array_header_t *mxh_items_from_rows(const mxh_rows_t *rows, int width, apr_pool_t *pool)
{
    apr_array_header_t *items = apr_array_make(pool, rows->count, sizeof(mxh_item_t));

    for (int i = 0; i < rows->count; i++) {
        const mxh_span_t *row = rows->items[i];
        mxh_item_t item = {.id = mxh_db_number(row[COLUMN_ID]),
                           .digest = mxh_db_number(row[COLUMN_DIGEST]),
                           .menuindex = mxh_db_number(row[COLUMN_MENUINDEX]),
                           .place = {"", "", 0}};

        if (width > COLUMN_PARENT) {
            item.place = (mxh_place_t){valid_text(row[COLUMN_CONTEXT]), valid_text(row[COLUMN_URI]),
                                       mxh_db_number(row[COLUMN_PARENT])};
        }
        if (width == COLUMN_COUNT) {
            item.is_deleted = mxh_db_number(row[COLUMN_DELETED]);
            item.is_published = mxh_db_number(row[COLUMN_PUBLISHED]) && !item.is_deleted;
            for (int time = COLUMN_CREATED_ON; time <= COLUMN_DELETED_ON; time++) {
                item.saved_on = MXH_MAX(item.saved_on, mxh_db_number(row[time]));
            }
        }
        APR_ARRAY_PUSH(items, mxh_item_t) = item;
    }
    return items;
}

const apr_array_header_t *mxh_content_read(const mxh_content_t *content, mxh_db_t *db,
                                           const mxh_slice_t *slice, apr_pool_t *pool)
{
    bool with_details = slice->with_details && slice->kind == MXH_KIND_RESOURCE;

    if (!mxh_content_has(content, slice->kind)) {
        return apr_array_make(pool, 0, sizeof(mxh_item_t));
    }
    const mxh_rows_t *rows =
        mxh_db_select(db, pool, "SELECT %s%s FROM %s AS item WHERE %s",
                      content->kinds[slice->kind].summary, with_details ? content->details : "",
                      content->kinds[slice->kind].source, mxh_slice_clauses(slice, pool));
    if (!rows) {
        return NULL;
    }
    apr_array_header_t *items =
        mxh_items_from_rows(rows, with_details ? COLUMN_COUNT : COLUMN_MENUINDEX + 1, pool);
    for (int i = 0; i < rows->count; i++) {
        mxh_item_t *item = &APR_ARRAY_IDX(items, i, mxh_item_t);

        item->digest = mxh_columns_digest_value(rows->items[i][COLUMN_DIGEST]);
        if (i && item->id <= item[-1].id) {
            mxh_db_fail(db, "the ids in %s are not unique integers",
                        content->kinds[slice->kind].source);
            return NULL;
        }
    }
    return items;
}

const char *mxh_content_signs(const mxh_content_t *content)
{
    return content->signs;
}

const apr_array_header_t *mxh_content_logged_ids(mxh_db_t *db, apr_int64_t after, int limit,
                                                 apr_pool_t *pool)
{
    const mxh_rows_t *rows = mxh_db_select(
        db, pool,
        "SELECT SUBSTR(item, 1, 32) FROM %s WHERE id > " MXH_ID " ORDER BY id DESC LIMIT %d",
        mxh_db_table(db, pool, MXH_MANAGER_LOG_TABLE), after, limit);
    apr_array_header_t *ids = apr_array_make(pool, limit, sizeof(apr_int64_t));

    for (int i = rows ? rows->count - 1 : -1; i >= 0; i--) {
        apr_int64_t id;

        if (mxh_text_integer(mxh_db_text(rows->items[i][0]), &id) && id > 0) {
            APR_ARRAY_PUSH(ids, apr_int64_t) = id;
        }
    }
    return rows ? ids : NULL;
}
