/* What the command and the console both do to a site's subscriptions and deliveries. Nothing here
 * prints, and the calls block as a database session's do.
 *
 * A function that takes an action and returns false, NULL or -1 has put the reason into it. */
#ifndef MXH_ACTION_H
#define MXH_ACTION_H

#include <apr_strings.h>

#include "db/session.h"

typedef void mxh_progress_t(const char *what, apr_int64_t count);

typedef struct {
    mxh_db_t *db;
    apr_pool_t *pool;
    mxh_progress_t *progress; /* or NULL */
    apr_time_t deadline;      /* on the steady clock, for a change of many rows; or 0 */

    const char *fault;
    bool is_bad_input; /* the fault lies in what was typed */
} mxh_action_t;

/* These return false. */
bool mxh_action_fail(mxh_action_t *action, const char *format, ...) MXH_PRINTF(2, 3);
bool mxh_action_reject(mxh_action_t *action, const char *format, ...) MXH_PRINTF(2, 3);
bool mxh_action_fail_db(mxh_action_t *action);

#endif
