/* The events that one row of MODX's manager log stands for. */
#ifndef MXH_EDITS_H
#define MXH_EDITS_H

#include "webhook/events/emitter.h"

typedef struct {
    mxh_db_t *db;
    mxh_emitter_t *emitter;
    apr_int64_t repeat_on; /* when each event is due a second time, or 0 */
} mxh_edits_t;

/* A row that is no change to a resource gives none. */
bool mxh_edits_emit(const mxh_edits_t *edits, const char *log_action, const char *item,
                    apr_pool_t *pool);

#endif
