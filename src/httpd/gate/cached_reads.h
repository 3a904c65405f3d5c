/* Where the gate meets the cache. */
#ifndef MXH_CACHED_READS_H
#define MXH_CACHED_READS_H

#include "httpd/gate/decision.h"

/* Consults the cache for this pass, if the site has one. Returns whether the answer is at hand. */
bool mxh_cached_reads_find(request_rec *r, mxh_decision_t *decision);

/* For an admitted request. Returns whether it has sent the response. */
bool mxh_cached_reads_answer(request_rec *r, mxh_decision_t *decision);

/* Once the request has had its response, or will have none. */
void mxh_cached_reads_end(mxh_decision_t *decision);

/* insert_filter and insert_error_filter, for any request. */
void mxh_cached_reads_watch_writes(request_rec *r);

#endif
