/* Switches off the package's limiter and cache, whose work the module takes over, and on again.
 * MODX goes by a copy of its settings, which the caller has to drop afterwards. */
#ifndef MXH_ADOPTION_H
#define MXH_ADOPTION_H

#include "db/session.h"

#define MXH_PACKAGE_PARTS (MXH_BIT(MXH_PHP_RATE_LIMIT) | MXH_BIT(MXH_CACHE_ENABLED))

/* `parts` has bits of MXH_PACKAGE_PARTS. What is switched off is noted, until it is on again. */
bool mxh_adoption_switch_off(mxh_db_t *db, apr_uint64_t parts, apr_pool_t *pool);
bool mxh_adoption_switch_on(mxh_db_t *db, apr_uint64_t parts, apr_pool_t *pool);

/* What going back switches on: the limiter, and the cache unless its owner had it off. */
bool mxh_adoption_parts_to_restore(mxh_db_t *db, apr_uint64_t *parts, apr_pool_t *pool);

#endif
