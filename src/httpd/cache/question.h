/* Whether a request may be answered as another was, and which requests are the same. */
#ifndef MXH_QUESTION_H
#define MXH_QUESTION_H

#include <httpd.h>

#include "limits/route.h"
#include "settings/settings.h"
#include "site/statistics.h"

/* Why `r`, the pass that would call PHP, must do so. Else MXH_CACHE_MISS, with a digest of all that
 * can change its answer, but for the content. */
mxh_cache_result_t mxh_question_read(request_rec *r, const mxh_route_t *route,
                                     const mxh_settings_t *settings, apr_uint64_t *digest);

#endif
