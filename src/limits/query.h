/* Splits a query string as PHP fills $_GET, keeping only the parameters that the API's limits and
 * routing read. */
#ifndef MXH_QUERY_H
#define MXH_QUERY_H

#include <apr_pools.h>

#include "base/text.h"

typedef enum {
    MXH_PARAMETER_LIMIT,
    MXH_PARAMETER_OFFSET,
    MXH_PARAMETER_PAGE,
    MXH_PARAMETER_FIELDS,
    MXH_PARAMETER_INCLUDE,
    MXH_PARAMETER_CONTEXT,
    MXH_PARAMETER_ROUTE,
    MXH_PARAMETER_PATH,
    MXH_PARAMETER_COUNT
} mxh_parameter_id_t;

typedef struct {
    enum {
        MXH_ABSENT,
        MXH_SCALAR,
        MXH_ARRAY
    } shape;
    mxh_span_t raw; /* a scalar's value inside the query, still encoded */
} mxh_parameter_t;

typedef struct {
    mxh_parameter_t parameters[MXH_PARAMETER_COUNT];
} mxh_query_t;

extern const char *const mxh_parameter_names[MXH_PARAMETER_COUNT];

void mxh_query_split(const char *text, mxh_query_t *query);

/* As PHP's (string) cast gives it: decoded, and "Array" for an array. It may hold NULs. */
mxh_span_t mxh_parameter_value(const mxh_parameter_t *parameter, apr_pool_t *pool);

#endif
