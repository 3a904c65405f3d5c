/* Whether a request is for the API, and which path the PHP package would see. */
#ifndef MXH_ROUTE_H
#define MXH_ROUTE_H

#include <apr_pools.h>

#include "base/text.h"

typedef struct {
    const char *raw;        /* the request target as the client sent it */
    const char *normalised; /* its path, decoded and with dot segments resolved */
    /* The file that will run, after any alias or rewrite. The path info may be part of its name. */
    const char *script, *path_info;
    const char *query; /* after them too; may be NULL */
} mxh_target_t;

typedef struct {
    mxh_span_t path;
    mxh_span_t endpoint; /* what follows "{prefix}/v1"; no data where PHP would route nothing */
} mxh_route_t;

/* For a file name without path info. */
bool mxh_route_is_entry(const char *script);

/* False if it is not the API under any prefix. */
bool mxh_route_is_possible(const mxh_target_t *target);

bool mxh_route_find(const mxh_target_t *target, mxh_span_t prefix, mxh_route_t *route,
                    apr_pool_t *pool);

/* The path with illegal bytes percent-encoded, which is what PHP measures and shows. */
const char *mxh_route_instance(const mxh_route_t *route, apr_pool_t *pool);
bool mxh_route_is_too_long(const mxh_route_t *route, apr_int64_t max_bytes, apr_pool_t *pool);

/* Whether PHP runs its query parser for this route and method. */
bool mxh_route_parses_query(const mxh_route_t *route, const char *method);

/* Whether it is one that anybody may read: /resources or /pages, or under them. */
bool mxh_route_is_public(const mxh_route_t *route);

/* Whether it is the endpoint that issues OAuth tokens, and so changes no content. */
bool mxh_route_issues_tokens(const mxh_route_t *route);

#endif
