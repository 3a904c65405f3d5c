/* A query and an X-Context. */
#include "fuzz.h"

#include "limits/rules.h"

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    mxh_settings_t settings = mxh_settings_defaults;
    const char *query = lines[0];
    mxh_fault_t fault;

    settings.given = MXH_QUERY_LIMITS;
    if (mxh_rules_check(&settings, &query, lines[1], &fault, pool)) {
        const char *rewritten = query;

        /* What is passed on is within the limits, and needs no second rewriting. */
        REQUIRE(mxh_rules_check(&settings, &query, lines[1], &fault, pool) && query == rewritten);
        REQUIRE(strlen(query) <= strlen(lines[0]) + strlen("&offset=100000"));
    }
    else {
        REQUIRE(*mxh_problem_body(MXH_INVALID_QUERY, &fault, "/", pool) == '{');
    }
}
