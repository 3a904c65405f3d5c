/* What the console shows of a site's database: its subscriptions and a page of its deliveries. */
#ifndef MXH_RECORDS_H
#define MXH_RECORDS_H

#include <jansson.h>

#include "actions/subscribers.h"
#include "site/site.h"

/* A new reference, or NULL. `choice` may have a "status", a "subscription" and an id to list
 * "before". */
json_t *mxh_records_read(mxh_action_t *action, mxh_site_t *site, const json_t *choice);

/* The name, URL and events as the form for an edit has them to begin with. A new reference. */
json_t *mxh_records_fields(const mxh_subscriber_t *subscriber, apr_pool_t *pool);

#endif
