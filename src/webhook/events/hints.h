/* What says when and where to look: the manager log, the outbox and the publishing schedule. */
#ifndef MXH_HINTS_H
#define MXH_HINTS_H

#include "webhook/events/suspects.h"

typedef struct {
    apr_int64_t log_id, outbox_id; /* the last of each */
    apr_int64_t publication_on;    /* the earliest that MODX has yet to carry out, or 0 */
} mxh_signs_t;

/* One cheap query. */
bool mxh_signs_read(const mxh_content_t *content, mxh_db_t *db, mxh_signs_t *signs,
                    apr_pool_t *pool);

/* Notes the changed resources that the newest log rows beyond `after` may name. */
bool mxh_hints_from_log(const mxh_content_t *content, mxh_db_t *db, apr_int64_t after,
                        mxh_suspects_t *suspects, apr_pool_t *pool);

/* The same for the package's events in one batch of the outbox, given room for
 * MXH_OUTBOX_HINTS suspects. It moves `*after` past the batch. */
#define MXH_OUTBOX_HINTS 256
bool mxh_hints_from_outbox(const mxh_content_t *content, mxh_db_t *db, apr_int64_t *after,
                           mxh_suspects_t *suspects, apr_pool_t *pool);

#endif
