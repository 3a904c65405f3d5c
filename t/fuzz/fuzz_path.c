/* A raw target, the script that it leads to, and a query. */
#include "fuzz.h"

#include <jansson.h>

#include "limits/problem.h"
#include "limits/route.h"

static void try_prefix(const mxh_target_t *target, const char *prefix, apr_pool_t *pool)
{
    mxh_route_t route;

    if (!mxh_route_find(target, mxh_span(prefix), &route, pool)) {
        return;
    }
    const char *instance = mxh_route_instance(&route, pool);
    json_t *body = json_loads(mxh_problem_body(MXH_URI_TOO_LONG, NULL, instance, pool), 0, NULL);
    apr_int64_t size = (apr_int64_t)strlen(instance);

    REQUIRE(mxh_route_is_possible(target));
    REQUIRE(body && strcmp(json_string_value(json_object_get(body, "instance")), instance) == 0);
    REQUIRE(!mxh_route_is_too_long(&route, size, pool)
            && mxh_route_is_too_long(&route, size - 1, pool));
    REQUIRE(mxh_route_parses_query(&route, "GET") || !mxh_route_parses_query(&route, "PUT"));
    json_decref(body);
}

void fuzz_one(char *const lines[FUZZ_LINES], apr_pool_t *pool)
{
    const char *normalised = strchr(lines[0], '%') ? lines[1] : lines[0];
    mxh_target_t target = {lines[0], normalised, lines[1], "", lines[2]};

    try_prefix(&target, "/api", pool);
    try_prefix(&target, "", pool);
}
