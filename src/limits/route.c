#include "limits/route.h"

#include <apr_lib.h>
#include <apr_strings.h>

#include "base/util.h"
#include "limits/query.h"

#define VERSION_PATH "/v1"
#define ENTRY_SCRIPT "/mxheadless/api.php"
#define MAX_PORT_DIGITS 5

/* Takes `start` off a path that equals it or lies under it. */
static inline bool take_segments(mxh_span_t *path, mxh_span_t start)
{
    if (!mxh_span_starts(*path, start)
        || (path->size > start.size && path->data[start.size] != '/')) {
        return false;
    }
    *path = mxh_span_after(*path, start.size);
    return true;
}

static inline bool find_endpoint(mxh_span_t path, mxh_span_t prefix, mxh_span_t *endpoint)
{
    if (!take_segments(&path, prefix) || !take_segments(&path, mxh_span(VERSION_PATH))) {
        return false;
    }
    *endpoint = path;
    return true;
}

/* As PHP's parse_url, to which "//x/..." names a host too. */
static mxh_span_t path_of(const char *target)
{
    if (target[0] != '/' || target[1] == '/') {
        const char *authority = strstr(target, "//");

        target = authority ? authority + 2 + strcspn(authority + 2, "/?") : "";
    }
    const char *end = strchr(target, '?');
    return (mxh_span_t){target, end ? (apr_size_t)(end - target) : strlen(target)};
}

/* What follows the entry script's name, or NULL. */
static const char *find_path_info(const char *script)
{
    while ((script = strstr(script, ENTRY_SCRIPT))) {
        script += sizeof(ENTRY_SCRIPT) - 1;
        if (*script == '\0' || *script == '/') {
            break;
        }
    }
    return script;
}

bool mxh_route_is_entry(const char *script)
{
    const apr_size_t size = strlen(script), tail = sizeof(ENTRY_SCRIPT) - 1;

    return size >= tail && memcmp(script + size - tail, ENTRY_SCRIPT, tail) == 0;
}

bool mxh_route_is_possible(const mxh_target_t *target)
{
    /* Only decoding can make a segment that the raw path lacks. */
    return strstr(target->raw, VERSION_PATH)
           || (strchr(target->raw, '%') && strstr(target->normalised, VERSION_PATH))
           || find_path_info(target->script);
}

static mxh_span_t route_parameter(const char *text, apr_pool_t *pool)
{
    mxh_query_t query;

    mxh_query_split(text, &query);

    const mxh_parameter_t *parameter = &query.parameters[MXH_PARAMETER_ROUTE];
    if (parameter->shape == MXH_ABSENT) {
        parameter = &query.parameters[MXH_PARAMETER_PATH];
    }
    return parameter->shape == MXH_SCALAR ? mxh_parameter_value(parameter, pool) : mxh_span("");
}

static mxh_span_t join(mxh_span_t first, mxh_span_t second, apr_pool_t *pool)
{
    char *joined = apr_palloc(pool, first.size + second.size + 1);

    memcpy(joined, first.data, first.size);
    memcpy(joined + first.size, second.data, second.size);
    return (mxh_span_t){joined, first.size + second.size};
}

static mxh_span_t entry_path(const char *path_info, const char *query, mxh_span_t prefix,
                             apr_pool_t *pool)
{
    mxh_span_t route = *path_info ? mxh_span(path_info) : route_parameter(query, pool), rest;

    for (apr_size_t i = 0; i < route.size; i++) {
        route.size = route.data[i] == '?' || route.data[i] == '#' ? i : route.size;
    }
    if (!route.size || mxh_span_equals(route, mxh_span("/"))) {
        route = mxh_span(VERSION_PATH);
    }
    else if (route.data[0] != '/') {
        route = join(mxh_span("/"), route, pool);
    }
    rest = route;
    if (prefix.size && take_segments(&rest, prefix)) {
        return route;
    }
    if (!take_segments(&rest, mxh_span(VERSION_PATH))) {
        route = join(mxh_span(VERSION_PATH), route, pool);
    }
    return join(prefix, route, pool);
}

bool mxh_route_find(const mxh_target_t *target, mxh_span_t prefix, mxh_route_t *route,
                    apr_pool_t *pool)
{
    mxh_span_t unused;

    *route = (mxh_route_t){.path = path_of(target->raw)};

    bool by_raw = find_endpoint(route->path, prefix, &route->endpoint);
    bool by_normalised = find_endpoint(mxh_span(target->normalised), prefix, &unused);
    const char *path_info = by_raw && by_normalised ? NULL : find_path_info(target->script);
    if (path_info) {
        *route = (mxh_route_t){.path = entry_path(*path_info ? path_info : target->path_info,
                                                  target->query, prefix, pool)};
        find_endpoint(route->path, prefix, &route->endpoint);
    }
    return by_raw || by_normalised || path_info;
}

static bool is_legal(mxh_span_t rest)
{
    char c = *rest.data;

    if (c == '%') {
        return rest.size >= 3 && apr_isxdigit(rest.data[1]) && apr_isxdigit(rest.data[2]);
    }
    return (c >= 'a' && c <= 'z') || (c >= '&' && c <= ';') || (c >= '@' && c <= 'Z') || c == '_'
           || c == '~' || c == '!' || c == '$' || c == '=';
}

const char *mxh_route_instance(const mxh_route_t *route, apr_pool_t *pool)
{
    static const char hex[] = "0123456789ABCDEF";
    char *instance = apr_palloc(pool, 3 * route->path.size + 1), *out = instance;

    for (mxh_span_t rest = route->path; rest.size; rest = mxh_span_after(rest, 1)) {
        unsigned char byte = (unsigned char)*rest.data;

        if (is_legal(rest)) {
            *out++ = (char)byte;
        }
        else {
            *out++ = '%';
            *out++ = hex[byte >> 4];
            *out++ = hex[byte & 15];
        }
    }
    *out = '\0';
    return instance;
}

bool mxh_route_is_too_long(const mxh_route_t *route, apr_int64_t max_bytes, apr_pool_t *pool)
{
    return 3 * (apr_int64_t)route->path.size > max_bytes
           && (apr_int64_t)strlen(mxh_route_instance(route, pool)) > max_bytes;
}

/* parse_url takes ":80" at the end of a segment for a port, and the request then goes astray. */
static bool looks_like_port(mxh_span_t path)
{
    const char *colon = memchr(path.data, ':', path.size), *end = path.data + path.size;

    if (!colon) {
        return false;
    }
    const char *after = colon + 1;
    while (after < end && apr_isdigit(*after)) {
        after++;
    }
    return after > colon + 1 && after <= colon + 1 + MAX_PORT_DIGITS
           && (after == end || *after == '/');
}

/* The segments after a collection's name; -1 if one of them is empty. */
static int count_segments(mxh_span_t rest)
{
    int count = 0;

    for (apr_size_t i = 0; i < rest.size; i++) {
        if (rest.data[i] == '/' && rest.data[i + 1] == '/') {
            return -1;
        }
        count += rest.data[i] == '/';
    }
    return count;
}

bool mxh_route_parses_query(const mxh_route_t *route, const char *method)
{
    static const char *const read_only[] = {
        "/contexts", "/chunks", "/templates", "/snippets", "/tvs", "/categories", "/content_types"};
    bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    mxh_span_t rest = mxh_span_chop(route->endpoint, '/');

    if (!rest.size || looks_like_port(rest)) {
        return false;
    }
    if (take_segments(&rest, mxh_span("/pages"))) {
        return reads;
    }
    bool is_generic = take_segments(&rest, mxh_span("/objects"));
    if (is_generic || take_segments(&rest, mxh_span("/resources"))) {
        int ids = count_segments(rest) - is_generic;

        return (ids == 0 && (reads || strcmp(method, "POST") == 0))
               || (ids == 1
                   && (reads || mxh_list_has(mxh_span("PUT PATCH DELETE"), mxh_span(method))));
    }
    for (apr_size_t i = 0; reads && i < MXH_COUNT(read_only); i++) {
        if (take_segments(&rest, mxh_span(read_only[i]))) {
            return !rest.size || count_segments(rest) == 1;
        }
    }
    return false;
}

bool mxh_route_is_public(const mxh_route_t *route)
{
    mxh_span_t rest = route->endpoint;

    return take_segments(&rest, mxh_span("/resources")) || take_segments(&rest, mxh_span("/pages"));
}

bool mxh_route_issues_tokens(const mxh_route_t *route)
{
    return mxh_span_equals(mxh_span_chop(route->endpoint, '/'), mxh_span("/auth/token"));
}
