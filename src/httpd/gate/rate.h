/* A request's rate limit: its client, its identity, its bucket and the count. */
#ifndef MXH_RATE_H
#define MXH_RATE_H

#include "httpd/gate/decision.h"

/* False where this request is not to be counted. */
bool mxh_rate_find_bucket(mxh_decision_t *decision);

/* Whether counting would refuse, as far as this host knows. */
bool mxh_rate_is_spent(const mxh_decision_t *decision);

/* False for a request over the limit. */
bool mxh_rate_count(mxh_decision_t *decision);

#endif
