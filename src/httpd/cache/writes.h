/* Sees to it that no stored answer outlasts the response to a request that may have written. */
#ifndef MXH_WRITES_H
#define MXH_WRITES_H

#include <httpd.h>

#include "cache/freshness.h"

void mxh_writes_register(void);

/* From insert_filter. The service will look before the next hit, and so see what the manager has
 * logged. If `*is_through_api` by the time of the response, the era ends unless PHP has refused. */
void mxh_writes_add_filter(request_rec *r, const mxh_freshness_place_t *place,
                           const bool *is_through_api);

#endif
