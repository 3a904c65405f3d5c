#include "httpd/gate/log_variables.h"

#include <apr_strings.h>

#define VERDICT "MXHEADLESS_VERDICT"
#define IDENTITY "MXHEADLESS_IDENTITY"
#define CLIENT "MXHEADLESS_CLIENT"

static const char *verdict_of(const mxh_request_t *state, apr_pool_t *pool)
{
    const char *name = mxh_verdict_name(state->verdict);

    return state->is_shadow && state->verdict != MXH_ADMITTED
               ? apr_pstrcat(pool, "shadow_", name, NULL)
               : name;
}

void mxh_log_variables_set(request_rec *r, const mxh_request_t *state)
{
    /* A log format may ask the first request or the last. */
    for (r = mxh_first_request(r); r; r = r->next) {
        apr_table_t *variables = r->subprocess_env;

        if (!apr_is_empty_table(variables)) {
            apr_table_unset(variables, VERDICT);
            apr_table_unset(variables, IDENTITY);
            apr_table_unset(variables, CLIENT);
        }
        if (state) {
            apr_table_addn(variables, VERDICT, verdict_of(state, r->pool));
            apr_table_addn(variables, IDENTITY, state->identity);
            apr_table_addn(variables, CLIENT,
                           state->forwarded_client ? state->forwarded_client : r->useragent_ip);
        }
    }
}
