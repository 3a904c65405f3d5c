/* A request's rate limit: its client, its identity, its bucket and the count. */
#ifndef MXH_RATE_H
#define MXH_RATE_H

#include "httpd/gate/decision.h"

/* False where this request is not to be counted. */
bool mxh_rate_find_bucket(mxh_decision_t *decision);

/* Spends the quota, unless that is done or not to be. False, with the verdict set, for a request
 * over the limit. */
bool mxh_rate_count(mxh_decision_t *decision);

/* Gives that verdict to a client that this host knows to be blocked, and says whether it has. */
bool mxh_rate_refuse_blocked(mxh_decision_t *decision);

/* Enters a settled request in its site's traffic. */
void mxh_rate_record(mxh_decision_t *decision);

#endif
