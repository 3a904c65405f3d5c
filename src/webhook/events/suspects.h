/* Items that seem to have changed, while they wait to settle.
 *
 * MODX saves in several statements, then writes its log row, and only then clears its cache. So an
 * item is announced once it has kept still for a moment. Nothing is lost with this list: the next
 * sweep finds its items again.
 */
#ifndef MXH_SUSPECTS_H
#define MXH_SUSPECTS_H

#include "webhook/events/compare.h"

#define MXH_MAX_SUSPECTS 4096

/* An event that the PHP package queued for a resource. */
typedef struct {
    apr_int64_t outbox_id; /* 0 for none */
    apr_int64_t created_on;
    apr_uint64_t gist;
} mxh_notice_t;

typedef struct {
    mxh_kind_t kind;
    bool is_taken; /* by the announcement under way */
    apr_int64_t id, outcome;
    apr_time_t found_at, settled_at;
    mxh_notice_t notice;
} mxh_suspect_t;

/* Zeroed to begin with. It holds memory only while it is not empty. */
typedef struct {
    mxh_suspect_t *items;
    int count;
} mxh_suspects_t;

void mxh_suspects_clear(mxh_suspects_t *suspects);

static inline int mxh_suspects_room(const mxh_suspects_t *suspects)
{
    return MXH_MAX_SUSPECTS - suspects->count;
}

/* Finds or adds a change's item, or returns NULL for lack of room. One that has moved since it was
 * last noted must settle anew, and loses its notice. */
mxh_suspect_t *mxh_suspects_note(mxh_suspects_t *suspects, mxh_kind_t kind,
                                 const mxh_change_t *change, apr_time_t now);

/* Makes it settle anew, unless it has been kept waiting for long. */
void mxh_suspect_disturb(mxh_suspect_t *suspect, apr_time_t now);

/* When the next one has settled, or 0. */
apr_time_t mxh_suspects_next_at(const mxh_suspects_t *suspects);

/* Marks up to `limit` that have settled and are of one kind as taken, and selects them. */
mxh_slice_t mxh_suspects_take(mxh_suspects_t *suspects, int limit, apr_time_t now,
                              apr_pool_t *pool);
void mxh_suspects_drop_taken(mxh_suspects_t *suspects);

/* `outbox_id`, or the id before the first notice that is held by a suspect not taken. */
apr_int64_t mxh_suspects_dealt_with(const mxh_suspects_t *suspects, apr_int64_t outbox_id);

#endif
