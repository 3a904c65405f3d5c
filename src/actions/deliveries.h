/* Rows of the outbox. Listings go through webhook/store/selection.h, a batch at a time. */
#ifndef MXH_ACTIONS_DELIVERIES_H
#define MXH_ACTIONS_DELIVERIES_H

#include "actions/action.h"
#include "webhook/store/selection.h"

/* "1 delivery" or "2 deliveries". */
const char *mxh_deliveries_in_words(apr_int64_t count, apr_pool_t *pool);

/* The status that was typed, for a filter, or NULL if there is none such. */
const char *mxh_deliveries_status(const char *typed);

/* Any columns of one row. */
const mxh_span_t *mxh_deliveries_row(mxh_action_t *action, apr_int64_t id, const char *columns);

/* These return the rows counted or changed. */
apr_int64_t mxh_deliveries_count(mxh_action_t *action, const mxh_filter_t *filter);
apr_int64_t mxh_deliveries_change(mxh_action_t *action, const mxh_filter_t *filter,
                                  const mxh_row_change_t *change);

/* Queues all of `ids` (apr_int64_t) again, or none, so that a mistyped list can simply be mended.
 */
apr_int64_t mxh_deliveries_replay(mxh_action_t *action, const apr_array_header_t *ids);

/* Queues again those that match and whose subscription is active. `others` becomes a filter for the
 * rest. */
apr_int64_t mxh_deliveries_replay_all(mxh_action_t *action, const mxh_filter_t *filter,
                                      mxh_filter_t *others);

#endif
