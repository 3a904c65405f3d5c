/* Turns changes to a site's content into events. */
#ifndef MXH_WATCH_H
#define MXH_WATCH_H

#include "db/session.h"

typedef struct mxh_watch_t mxh_watch_t;

/* The times are on the steady clock, or 0 for none. */
typedef struct {
    bool has_queued;     /* rows may have been added to the outbox */
    apr_time_t next_at;  /* when unfinished work needs the next step */
    apr_time_t sweep_at; /* when work that can wait would like one */
} mxh_watch_result_t;

mxh_watch_t *mxh_watch_create(void);
void mxh_watch_destroy(mxh_watch_t *watch);

/* Blocks. After a failure, roll back. */
bool mxh_watch_step(mxh_watch_t *watch, mxh_db_t *db, const mxh_settings_t *settings,
                    mxh_watch_result_t *result, apr_pool_t *pool);

#endif
