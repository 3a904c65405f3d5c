#include "limits/problem.h"

#include <apr_strings.h>

#define PROBLEMS "https://mxheadless.dev/problems/"
#define HEAD(type, title, status)                                                                  \
    status, "{\"type\":\"" type "\",\"title\":\"" title "\",\"status\":" #status ",\"detail\":\""

static const struct {
    const char *name;
    int status;
    const char *head, *detail, *tail;
} problems[MXH_VERDICT_COUNT] = {
    [MXH_ADMITTED] = {.name = "admitted"},
    [MXH_URI_TOO_LONG] = {"uri_too_long", HEAD("about:blank", "URI Too Long", 414), "URI too long",
                          "\"}"},
    [MXH_BODY_TOO_LARGE] = {"body_too_large", HEAD("about:blank", "Payload Too Large", 413),
                            "Request body too large", "\"}"},
    [MXH_RATE_LIMITED] = {"rate_limited", HEAD(PROBLEMS "rate-limited", "Too Many Requests", 429),
                          "Rate limit exceeded", "\",\"code\":\"rate_limited\"}"},
    [MXH_INVALID_QUERY] = {"invalid_query",
                           HEAD(PROBLEMS "validation", "Unprocessable Entity", 422), NULL,
                           "},\"code\":\"validation_failed\"}"},
    [MXH_OVERLOADED] = {"overloaded", HEAD(PROBLEMS "overloaded", "Service Unavailable", 503),
                        "Too many requests are waiting", "\",\"code\":\"overloaded\"}"},
    [MXH_MISCONFIGURED] = {"misconfigured",
                           HEAD(PROBLEMS "misconfigured", "Internal Server Error", 500), NULL,
                           "\",\"code\":\"misconfigured\"}"},
};

const char *mxh_verdict_name(mxh_verdict_t verdict)
{
    return problems[verdict].name;
}

int mxh_problem_status(mxh_verdict_t verdict)
{
    return problems[verdict].status;
}

const char *mxh_problem_body(mxh_verdict_t verdict, const mxh_fault_t *fault, const char *instance,
                             apr_pool_t *pool)
{
    const char *head = problems[verdict].head, *tail = problems[verdict].tail;

    if (verdict == MXH_INVALID_QUERY) {
        return apr_pstrcat(pool, head, fault->detail, "\",\"instance\":\"", instance,
                           "\",\"errors\":{", fault->errors, tail, NULL);
    }
    return apr_pstrcat(pool, head,
                       problems[verdict].detail ? problems[verdict].detail : fault->detail,
                       "\",\"instance\":\"", instance, tail, NULL);
}
