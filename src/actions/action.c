#include "actions/action.h"

bool mxh_action_fail(mxh_action_t *action, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    action->fault = apr_pvsprintf(action->pool, format, arguments);
    va_end(arguments);
    action->is_bad_input = false;
    return false;
}

bool mxh_action_reject(mxh_action_t *action, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    action->fault = apr_pvsprintf(action->pool, format, arguments);
    va_end(arguments);
    action->is_bad_input = true;
    return false;
}

bool mxh_action_fail_db(mxh_action_t *action)
{
    return mxh_action_fail(action, "database: %s", mxh_db_error(action->db));
}
