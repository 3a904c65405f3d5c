/* The first start: the content is recorded as announced, apart from the edits that are owed. */
#ifndef MXH_BASELINE_H
#define MXH_BASELINE_H

#include "webhook/events/announced.h"

/* Does one transaction's worth, and gives the progress after it. Any host may do any part. */
bool mxh_baseline_advance(const mxh_content_t *content, mxh_db_t *db, apr_time_t deadline,
                          mxh_progress_t *progress, apr_pool_t *pool);

#endif
