/* Follows MODX's manager log. A row's events and the position past it are written in one
 * transaction, so each row counts exactly once, whoever else follows the same log. */
#ifndef MXH_MANAGER_H
#define MXH_MANAGER_H

#include "webhook/events/position.h"

/* Zeroed to begin with. */
typedef struct {
    bool has_position;
    mxh_position_t position; /* as last seen: another host may be further on */
    apr_int64_t settling_id; /* the rows up to this one may be read at `settled_at` */
    apr_time_t settled_at;   /* on the steady clock; 0 while nothing is new */
} mxh_manager_t;

/* Looks for new rows. Afterwards manager->settled_at says when to call mxh_manager_advance. */
bool mxh_manager_peek(mxh_manager_t *manager, mxh_db_t *db, apr_pool_t *pool);

/* Turns one batch of settled rows into events, each due again after `repeat_seconds` unless that is
 * 0. After a failure, disconnect. */
bool mxh_manager_advance(mxh_manager_t *manager, mxh_db_t *db, apr_int64_t repeat_seconds,
                         apr_pool_t *pool);

#endif
