/* The six query limits, checked in the order of the PHP package's parser. */
#ifndef MXH_RULES_H
#define MXH_RULES_H

#include "limits/problem.h"
#include "settings/settings.h"

/* False, with the first fault, for a query that PHP would refuse. A limit that is not given in
 * `settings` is not checked. Otherwise `*query` is replaced if its limit or offset is over the
 * maximum. Either of `*query` and `x_context` may be NULL. */
bool mxh_rules_check(const mxh_settings_t *settings, const char **query, const char *x_context,
                     mxh_fault_t *fault, apr_pool_t *pool);

#endif
