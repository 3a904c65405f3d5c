/* Takes an answer from PHP on its way to the client, and stores it.
 *
 * It is held back until it is whole, so a slow client cannot keep those waiting who want the same.
 */
#ifndef MXH_FETCH_H
#define MXH_FETCH_H

#include <httpd.h>

#include "cache/freshness.h"
#include "cache/store.h"

#define MXH_CACHE_STATUS "Cache-Status"
#define MXH_CACHE_MISSED "mxheadless; fwd=uri-miss"

typedef struct mxh_fetch_filter_t mxh_fetch_filter_t;

void mxh_fetch_register(void);

/* From the handler hook. If `is_awaited`, the fetch is among the fetches, and ends itself there. */
mxh_fetch_filter_t *mxh_fetch_begin(request_rec *r, const mxh_freshness_place_t *place,
                                    const mxh_store_label_t *label, apr_time_t began,
                                    bool is_awaited);

/* For where no answer came by. It may be called again. */
void mxh_fetch_end(mxh_fetch_filter_t *fetch);

#endif
