/* Turns every change to a site's content into events, by comparing it with what was last announced.
 *
 * Events and the new state are written in one transaction, so each change is announced once,
 * whoever else watches the same database. A watch holds nothing that a new one could not find
 * again, and nothing that belongs to a connection.
 */
#ifndef MXH_WATCH_H
#define MXH_WATCH_H

#include "cache/freshness.h"
#include "db/session.h"

typedef struct mxh_watch_t mxh_watch_t;

/* The times are on the steady clock. */
typedef struct {
    bool has_queued;         /* rows were added to the outbox */
    bool publication_is_due; /* a pub_date or unpub_date has passed and MODX has not carried it out
                              */
    /* When unfinished work, a settling edit or a scheduled publication needs the next step; 0 for
     * none. A publication may be years away. */
    apr_time_t next_at;
    apr_time_t sweep_at; /* when the idle sweep would like its next step */
} mxh_watch_result_t;

mxh_watch_t *mxh_watch_create(void);
void mxh_watch_destroy(mxh_watch_t *watch);

/* Blocks for some tens of milliseconds, and costs one query while there is nothing to do. It goes
 * by MXH_CACHE_ENABLED and MXH_CACHE_TTL in `settings`. Without MXH_MANAGER_EVENTS it writes
 * nothing, and only keeps its evidence up to date. After a failure, roll back. */
bool mxh_watch_step(mxh_watch_t *watch, mxh_db_t *db, const mxh_settings_t *settings,
                    mxh_watch_result_t *result, apr_pool_t *pool);

/* One query, and what the steps have gathered. It differs after any change that has a row in the
 * manager log or the outbox, and after any other once the sweep has come by. */
bool mxh_watch_evidence(mxh_watch_t *watch, mxh_db_t *db, mxh_evidence_t *evidence,
                        apr_pool_t *pool);

#endif
