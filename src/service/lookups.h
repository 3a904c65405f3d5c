/* Reads what requests need from a site's database, and publishes it in shared memory. These block.
 * Where one fails, what was known stands, and requests stop waiting for better. */
#ifndef MXH_LOOKUPS_H
#define MXH_LOOKUPS_H

#include "db/session.h"
#include "modx/credential.h"
#include "service/site_login.h"
#include "site/site.h"

#define MXH_MAX_ASKED_ROWS 128

/* The keys, tokens and sessions that requests wait for. */
typedef struct {
    int count;
    mxh_row_name_t names[MXH_MAX_ASKED_ROWS];
} mxh_asked_rows_t;

/* Adds it, unless it is there or there is no room. */
void mxh_asked_rows_add(mxh_asked_rows_t *asked, const mxh_row_name_t *name);

bool mxh_lookups_read_settings(mxh_site_t *site, mxh_db_t *db, const mxh_database_t *database,
                               const mxh_site_login_t *login, apr_pool_t *pool);
bool mxh_lookups_read_rows(mxh_table_t *key_cache, mxh_site_t *site, mxh_db_t *db,
                           apr_uint64_t database, const mxh_asked_rows_t *asked, apr_pool_t *pool);

#endif
