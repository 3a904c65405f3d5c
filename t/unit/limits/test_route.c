#include "../unit.h"

#include "limits/route.h"

#define ENTRY "/assets/components/mxheadless/api.php"

/* For a target that httpd's normalising leaves alone. NULL where it is not the API. */
static const mxh_route_t *route_of(const char *raw, const char *prefix)
{
    const char *query = strchr(raw, '?');
    const char *path = apr_pstrndup(pool, raw, strcspn(raw, "?"));
    mxh_target_t target = {raw, path, path, "", query ? query + 1 : NULL};
    mxh_route_t *route = apr_palloc(pool, sizeof(*route));

    if (!mxh_route_find(&target, mxh_span(prefix), route, pool)) {
        return NULL;
    }
    assert_true(mxh_route_is_possible(&target));
    return route;
}

static const char *instance_of(const char *raw, const char *prefix)
{
    const mxh_route_t *route = route_of(raw, prefix);

    return route ? mxh_route_instance(route, pool) : "the site";
}

TEST(both_entrances_follow_the_prefix)
{
    const char *const cases[][3] = {
        {"/sub/rest/v1/a?b", "/sub/rest", "/sub/rest/v1/a"},
        {"/api/v1", "/sub/rest", "the site"},
        {"/sub/rest/v1x", "/sub/rest", "the site"},
        {"/sub/restv1", "/sub/rest", "the site"},
        {"/v1/a", "", "/v1/a"},
        {"https://host:8443/api/v1?a", "/api", "/api/v1"},
        {"http://host?/api/v1", "/api", "the site"},
        {"*", "/api", "the site"},
        {ENTRY "/health", "/rest", "/rest/v1/health"},
        {ENTRY "?path=v1/health", "/rest", "/rest/v1/health"},
        {ENTRY "?route=/rest/v1/health", "/rest", "/rest/v1/health"},
        {ENTRY "?route=/restaurants", "/rest", "/rest/v1/restaurants"},
        {ENTRY "x", "/api", "the site"},
    };

    for (apr_size_t i = 0; i < MXH_COUNT(cases); i++) {
        assert_string_equal(instance_of(cases[i][0], cases[i][1]), cases[i][2]);
    }
}

TEST(an_instance_holds_nothing_that_json_would_escape)
{
    assert_string_equal(instance_of(ENTRY "?route=%22%5C%00%0A<>%25zz%2541+я", "/api"),
                        "/api/v1/%22%5C%00%0A%3C%3E%25zz%41%20%D1%8F");
    assert_string_equal(instance_of("/api/v1/!$&'()*+,;=:@-._~", "/api"),
                        "/api/v1/!$&'()*+,;=:@-._~");
}

TEST(the_length_is_that_of_the_encoded_path)
{
    assert_false(mxh_route_is_too_long(route_of("/api/v1/я?long=query", "/api"), 14, pool));
    assert_true(mxh_route_is_too_long(route_of("/api/v1/я", "/api"), 13, pool));
}

TEST(the_parser_runs_on_phps_routes_and_methods)
{
    const char *const methods[] = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"};
    const char *const cases[][2] = {
        {"/resources//", "GET HEAD POST"},
        {"/resources/1", "GET HEAD PUT PATCH DELETE"},
        {"/objects/a", "GET HEAD POST"},
        {"/objects/a/1/", "GET HEAD PUT PATCH DELETE"},
        {"/pages", "GET HEAD"},
        {"/pages/a//b", "GET HEAD"},
        {"/pages/a:b", "GET HEAD"},
        {"/tvs", "GET HEAD"},
        {"/content_types/1", "GET HEAD"},
        {"", ""},
        {"/health", ""},
        {"/objects", ""},
        {"/objects//1", ""},
        {"//resources", ""},
        {"/resources/1/x", ""},
        {"/resourcesx", ""},
        {"/contexts/web/settings", ""},
        {"/pages/a:80", ""},
    };

    for (apr_size_t i = 0; i < MXH_COUNT(cases); i++) {
        const mxh_route_t *route =
            route_of(apr_pstrcat(pool, "/api/v1", cases[i][0], NULL), "/api");

        for (apr_size_t m = 0; m < MXH_COUNT(methods); m++) {
            if (mxh_route_parses_query(route, methods[m])
                != (strstr(cases[i][1], methods[m]) != NULL)) {
                fail_msg("%s %s", methods[m], cases[i][0]);
            }
        }
    }
}

RUN_TESTS(cmocka_unit_test(both_entrances_follow_the_prefix),
          cmocka_unit_test(an_instance_holds_nothing_that_json_would_escape),
          cmocka_unit_test(the_length_is_that_of_the_encoded_path),
          cmocka_unit_test(the_parser_runs_on_phps_routes_and_methods))
