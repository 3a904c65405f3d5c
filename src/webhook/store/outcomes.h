/* Writes what came of attempts to their rows. */
#ifndef MXH_OUTCOMES_H
#define MXH_OUTCOMES_H

#include "webhook/delivery.h"
#include "webhook/store/outbox.h"

/* Writes each outcome only to the row that was claimed. Writing one twice changes nothing, so a
 * failed call can be repeated. Those whose rows another transaction has locked may be moved to
 * `deferred`. */
bool mxh_outbox_record(mxh_outbox_t *outbox, mxh_deliveries_t *ended, apr_int64_t max_attempts,
                       mxh_deliveries_t *deferred, apr_pool_t *pool);

#endif
