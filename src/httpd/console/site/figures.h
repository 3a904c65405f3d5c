/* What the console shows from shared memory: the charts, the busiest and the blocked. */
#ifndef MXH_FIGURES_H
#define MXH_FIGURES_H

#include <jansson.h>

#include "site/site.h"

void mxh_figures_add(json_t *page, mxh_site_t *site, apr_pool_t *pool);

#endif
