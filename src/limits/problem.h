/* Verdicts, and the bodies with which the PHP package refuses. */
#ifndef MXH_PROBLEM_H
#define MXH_PROBLEM_H

#include <apr_pools.h>

#define MXH_PROBLEM_TYPE "application/problem+json; charset=utf-8"

typedef enum {
    MXH_ADMITTED,
    MXH_URI_TOO_LONG,
    MXH_BODY_TOO_LARGE,
    MXH_RATE_LIMITED,
    MXH_INVALID_QUERY,
    MXH_OVERLOADED,
    MXH_MISCONFIGURED,
    MXH_VERDICT_COUNT
} mxh_verdict_t;

/* What is wrong with a query, or a directive. Both texts are the module's own, and so is their
 * JSON. */
typedef struct {
    const char *detail;
    const char *errors; /* the members of the "errors" object */
} mxh_fault_t;

/* For logs and metrics. */
const char *mxh_verdict_name(mxh_verdict_t verdict);

int mxh_problem_status(mxh_verdict_t verdict);

/* `instance` is from mxh_route_instance, which leaves nothing that JSON would escape. `fault` is
 * read for MXH_INVALID_QUERY and MXH_MISCONFIGURED. */
const char *mxh_problem_body(mxh_verdict_t verdict, const mxh_fault_t *fault, const char *instance,
                             apr_pool_t *pool);

#endif
