/* Queues the events for changes of one kind, and records the items as announced. It works inside
 * the transaction of mxh_progress_lock. */
#ifndef MXH_ANNOUNCER_H
#define MXH_ANNOUNCER_H

#include "webhook/events/emitter.h"
#include "webhook/events/suspects.h"

typedef struct {
    /* Given. */
    const mxh_content_t *content;
    mxh_db_t *db;
    mxh_kind_t kind;
    const apr_array_header_t *changes; /* mxh_change_t, with details: all that may be added */
    apr_int64_t repeat_on;             /* when the package's cache has run out, or 0 */
    apr_pool_t *pool;

    /* Results. */
    bool has_queued;
    bool may_have_spread; /* the package did something that can change other resources too */

    /* Its own. */
    mxh_emitter_t *emitter;
    apr_array_header_t *present, *gone, *reordered;
} mxh_announcer_t;

bool mxh_announcer_begin(mxh_announcer_t *announcer);
bool mxh_announcer_add(mxh_announcer_t *announcer, const mxh_change_t *change,
                       const mxh_notice_t *notice);
bool mxh_announcer_end(mxh_announcer_t *announcer);

#endif
