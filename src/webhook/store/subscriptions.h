/* The PHP package's table of subscriptions. On failure the reason is in mxh_db_error. */
#ifndef MXH_SUBSCRIPTIONS_H
#define MXH_SUBSCRIPTIONS_H

#include "db/session.h"

#define MXH_SUBSCRIPTIONS_TABLE "mxheadless_webhook_subscriptions"
#define MXH_SUBSCRIPTION_COLUMNS "id, name, url, secret, events, active"

typedef struct {
    apr_int64_t id;
    const char *name, *url, *secret;
    const apr_array_header_t *events; /* names (const char *), or NULL for all */
    bool is_active;
} mxh_subscription_t;

/* These give an array of mxh_subscription_t, in order of id, or NULL. */
apr_array_header_t *mxh_subscriptions_active(mxh_db_t *db, apr_pool_t *pool);
apr_array_header_t *mxh_subscriptions_newest(mxh_db_t *db, int most, apr_pool_t *pool);
apr_array_header_t *mxh_subscriptions_with_id(mxh_db_t *db, apr_int64_t id, apr_pool_t *pool);

/* Begins a transaction in which nobody else changes this subscription. */
bool mxh_subscriptions_lock(mxh_db_t *db, apr_int64_t id, apr_pool_t *pool);

/* Any columns of every row, for a listing. */
const mxh_rows_t *mxh_subscriptions_list(mxh_db_t *db, const char *columns, apr_pool_t *pool);

/* Returns the new id, or 0. */
apr_int64_t mxh_subscriptions_add(mxh_db_t *db, const mxh_subscription_t *subscription,
                                  apr_pool_t *pool);
/* Writes those of the name, URL, secret and events that are not NULL. */
bool mxh_subscriptions_change(mxh_db_t *db, const mxh_subscription_t *change, apr_pool_t *pool);
bool mxh_subscriptions_set_active(mxh_db_t *db, apr_int64_t id, bool is_active, apr_pool_t *pool);
bool mxh_subscriptions_remove(mxh_db_t *db, apr_int64_t id, apr_pool_t *pool);

/* For the SET of an UPDATE of deliveries: each takes its subscription's present URL and secret. */
const char *mxh_subscriptions_readdress(const mxh_db_t *db, apr_pool_t *pool);

/* The names in an `events` column. NULL where PHP finds no list there, and so matches every event.
 */
apr_array_header_t *mxh_subscription_events(const char *column, apr_pool_t *pool);
bool mxh_subscription_matches(const apr_array_header_t *events, const char *type);

#endif
