/* A response's headers in one piece of memory, to be repeated on another response. Each goes back
 * to the table that it came from, since mod_headers treats the two differently. */
#ifndef MXH_KEPT_HEADERS_H
#define MXH_KEPT_HEADERS_H

#include <httpd.h>

#include "base/text.h"

/* Copies of headers_out and err_headers_out. */
typedef struct {
    const apr_table_t *tables[2];
} mxh_header_snapshot_t;

mxh_header_snapshot_t mxh_kept_headers_snapshot(const request_rec *r);

/* What has been added since `before`, which may be NULL, but for the headers of one response. */
mxh_span_t mxh_kept_headers_pack(const request_rec *r, const mxh_header_snapshot_t *before);

/* The value of one that was packed, or NULL. */
const char *mxh_kept_headers_find(mxh_span_t packed, const char *name);

/* `packed` must last as long as the request. */
void mxh_kept_headers_unpack(request_rec *r, mxh_span_t packed);

#endif
