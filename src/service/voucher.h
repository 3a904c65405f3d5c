/* Vouches for a site's stored answers, and holds a new row back until no host can give an answer
 * from before it.
 *
 * Hosts that share memcached tell each other of a change, and hear within a moment. Of others only
 * the one that holds a lock in the database answers from memory, and whoever else sends webhooks
 * waits until its last look has lapsed. */
#ifndef MXH_VOUCHER_H
#define MXH_VOUCHER_H

#include "webhook/events/watch.h"

/* What a host lends for its cache. Zeroed where it has none. */
typedef struct {
    mxh_table_t *freshness;
    const mxh_cluster_t *(*find_cluster)(const mxh_blob_t *servers);
} mxh_cache_access_t;

/* The outbox's rows up to an id may leave from a moment on. */
typedef struct {
    apr_int64_t id;
    apr_time_t at;
} mxh_release_t;

/* Zeroed to begin with. */
typedef struct {
    apr_int64_t released_id;
    mxh_release_t next, last;
    apr_time_t safe_at;
    bool had_rival;
} mxh_voucher_t;

/* Blocks. `place` is NULL where this host stores no answers of the site. After a failure, roll
 * back.
 */
bool mxh_voucher_step(mxh_voucher_t *voucher, const mxh_freshness_place_t *place,
                      mxh_watch_t *watch, mxh_db_t *db, apr_pool_t *pool);

#endif
