/* What a front end can see of a MODX site, as items that each have a digest. */
#ifndef MXH_CONTENT_H
#define MXH_CONTENT_H

#include "db/session.h"

#define MXH_RESOURCES_TABLE "site_content"
#define MXH_MANAGER_LOG_TABLE "manager_log"

/* The small kinds come first. The module's table holds these numbers. */
typedef enum {
    MXH_KIND_CLEARING, /* one item, with id 0: the latest Clear Cache in the manager log */
    MXH_KIND_SITE,     /* likewise: the settings, contexts and access rules */
    MXH_KIND_CHUNK,
    MXH_KIND_SNIPPET,
    MXH_KIND_TEMPLATE,
    MXH_KIND_TV,
    MXH_KIND_CATEGORY,
    MXH_KIND_CONTENT_TYPE,
    MXH_KIND_RESOURCE,
    MXH_KIND_COUNT
} mxh_kind_t;

/* Where a resource stands. The texts are valid UTF-8, and empty where there is none. */
typedef struct {
    const char *context, *uri;
    apr_int64_t parent;
} mxh_place_t;

typedef struct {
    apr_int64_t id;
    apr_int64_t digest; /* of all but the id and the menuindex */
    apr_int64_t menuindex;

    /* A resource's details. */
    mxh_place_t place;
    bool is_published, is_deleted;
    apr_int64_t saved_on; /* the latest of createdon, editedon and deletedon */
} mxh_item_t;

/* Which items to read: those of `ids`, or else the first `limit` beyond `after`. */
typedef struct {
    mxh_kind_t kind;
    const apr_array_header_t *ids; /* apr_int64_t; not empty */
    apr_int64_t after;
    int limit;
    bool with_details;
} mxh_slice_t;

#define MXH_BEFORE_ALL_IDS (-1)

/* The statements that fit the tables which a site had when it was inspected. */
typedef struct mxh_content_t mxh_content_t;

/* Only the resources' table must be there. The result lives in `home`. */
const mxh_content_t *mxh_content_inspect(mxh_db_t *db, apr_pool_t *home, apr_pool_t *pool);

/* Whether the site has the table of a kind. */
bool mxh_content_has(const mxh_content_t *content, mxh_kind_t kind);

/* The items (mxh_item_t) by rising id, or NULL. */
const apr_array_header_t *mxh_content_read(const mxh_content_t *content, mxh_db_t *db,
                                           const mxh_slice_t *slice, apr_pool_t *pool);

/* For another table of items: what follows WHERE, and the items in what that query gave. Its
 * columns are the members of mxh_item_t, as many as it has. */
const char *mxh_slice_clauses(const mxh_slice_t *slice, apr_pool_t *pool);
apr_array_header_t *mxh_items_from_rows(const mxh_rows_t *rows, int width, apr_pool_t *pool);

/* Expressions that each cost one look in an index: the manager log's last id, and the earliest
 * pub_date and unpub_date that MODX has yet to carry out. */
const char *mxh_content_signs(const mxh_content_t *content);

/* The `item` (apr_int64_t) of the newest log rows beyond an id, where it is a number. */
const apr_array_header_t *mxh_content_logged_ids(mxh_db_t *db, apr_int64_t after, int limit,
                                                 apr_pool_t *pool);

#endif
