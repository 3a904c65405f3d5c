/* An answer of the package's, as it is stored and as it is given again. */
#ifndef MXH_ANSWER_H
#define MXH_ANSWER_H

#include "cache/store.h"
#include "httpd/cache/kept_headers.h"

#define MXH_MAX_ANSWER_BYTES 1048576

/* Stores what PHP has made of `r`, which it began at `began`. Returns NULL, or in a word why not.
 */
const char *mxh_answer_store(request_rec *r, const mxh_header_snapshot_t *before, mxh_span_t body,
                             const mxh_store_label_t *label, apr_time_t began);

/* Sends an entry of the store as the response. */
void mxh_answer_send(request_rec *r, mxh_span_t entry);

/* Lets a client keep a stored answer for as long as it asks each time. */
void mxh_answer_allow_revalidation(request_rec *r);

/* Makes a 200 a 304 or a 412, if the request's conditions say so. */
void mxh_answer_meet_conditions(request_rec *r);

#endif
