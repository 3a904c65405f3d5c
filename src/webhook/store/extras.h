/* Our own table of what the package's subscriptions have no column for: extra headers, and the
 * secret before the last rotation. A table that is missing, or that the site's user may not read,
 * counts as empty. On failure the reason is in mxh_db_error. */
#ifndef MXH_EXTRAS_H
#define MXH_EXTRAS_H

#include "webhook/delivery.h"
#include "webhook/store/subscriptions.h"

#define MXH_EXTRAS_TABLE "mxheadless_subscription_extras"

typedef struct {
    apr_int64_t subscription;
    mxh_span_t url, secret; /* the subscription's */
    mxh_span_t headers;     /* as stored: see webhook/http/headers.h */
    mxh_span_t former_secret;
    apr_int64_t overlap_until; /* or 0 where the secret was never rotated */
    bool is_stale; /* the URL was changed behind our back, so the last three are withheld */
} mxh_extras_t;

/* Makes the table unless it is there. MySQL would end a transaction for that. */
bool mxh_extras_prepare(mxh_db_t *db, apr_pool_t *pool);

/* Of one subscription. They are empty where it has none. */
bool mxh_extras_read(mxh_db_t *db, apr_int64_t subscription, mxh_extras_t *extras,
                     apr_pool_t *pool);

/* Stores the headers and the rotation for the subscription, at the URL that it has now. */
bool mxh_extras_write(mxh_db_t *db, const mxh_extras_t *extras, apr_pool_t *pool);
bool mxh_extras_remove(mxh_db_t *db, apr_int64_t subscription, apr_pool_t *pool);

/* Gives a delivery its headers and secrets, if it goes to the URL that they are for. */
void mxh_extras_apply(const mxh_extras_t *extras, mxh_delivery_t *delivery);

/* Reads and applies those of any number of deliveries, with one statement. */
bool mxh_extras_attach(mxh_db_t *db, const mxh_deliveries_t *deliveries, apr_pool_t *pool);

#endif
