/* Figures and times as the console shows them. Each gives a new reference. */
#ifndef MXH_WORDING_H
#define MXH_WORDING_H

#include "control/wire.h"

/* 12,345 */
json_t *mxh_wording_count(apr_uint64_t count);

/* In its largest unit: 40 s, 12 min, 3 h, 9 d. */
json_t *mxh_wording_duration(apr_int64_t seconds);

/* Unix seconds as a date and time in UTC. */
json_t *mxh_wording_moment(apr_int64_t moment);

/* One line, with the secrets of its URLs hidden. */
json_t *mxh_wording_masked(const char *text, apr_pool_t *pool);

#endif
