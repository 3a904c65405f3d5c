/* The package's API keys and OAuth clients, as their site's owner lists them and sets their quotas.
 */
#ifndef MXH_KEYS_H
#define MXH_KEYS_H

#include "db/session.h"

/* A row's columns. None holds a secret. A limit or a window that is the site's is NULL. */
enum {
    MXH_KEY_ID,   /* an API key's lookup id, or a client's id */
    MXH_KEY_KIND, /* api_key or oauth_client */
    MXH_KEY_NAME,
    MXH_KEY_STATE, /* active, expired or revoked */
    MXH_KEY_MAX,
    MXH_KEY_WINDOW,
    MXH_KEY_LAST_USED_ON,
    MXH_KEY_EXPIRES_ON
};

#define MXH_QUOTA_OF_SITE 0
#define MXH_QUOTA_UNCHANGED (-1)

/* NULL on failure. */
const mxh_rows_t *mxh_keys_list(mxh_db_t *db, apr_pool_t *pool);

/* The rows (const mxh_span_t *) that a person may mean: by id, by a whole API key, by the identity
 * in a log, or else by the name of an active one. */
apr_array_header_t *mxh_keys_find(const mxh_rows_t *keys, const char *typed, apr_pool_t *pool);

/* `key` is a row of the list. Each figure may be one of the two constants. */
bool mxh_keys_set_quota(mxh_db_t *db, const mxh_span_t *key, mxh_quota_t quota, apr_pool_t *pool);

#endif
