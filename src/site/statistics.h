/* A site's figures, as they are gathered in its record. */
#ifndef MXH_STATISTICS_H
#define MXH_STATISTICS_H

#include <stdatomic.h>

#include "base/address.h"
#include "limits/problem.h"

#define MXH_RECENT_ERRORS 4
#define MXH_RECENT_ERROR_SIZE 256
#define MXH_MAX_REPORTED_SUBSCRIPTIONS 64

/* What the cache did with an admitted request, or why it left it to PHP. */
typedef enum {
    MXH_CACHE_HIT,
    MXH_CACHE_MISS,
    MXH_CACHE_METHOD,
    MXH_CACHE_ROUTE,
    MXH_CACHE_CREDENTIAL,
    MXH_CACHE_REQUEST,
    MXH_CACHE_PACKAGE_CACHE,
    MXH_CACHE_API_DISABLED,
    MXH_CACHE_AUDIT,
    MXH_CACHE_UNCONFIRMED,
    MXH_CACHE_RESULT_COUNT
} mxh_cache_result_t;

/* Requests write these without a lock. */
typedef struct {
    atomic_ullong requests[MXH_VERDICT_COUNT];
    atomic_ullong shadowed[MXH_VERDICT_COUNT]; /* would have been refused */
    atomic_ullong cache[MXH_CACHE_RESULT_COUNT];
    atomic_bool is_shadow;
    atomic_bool has_untrusted_proxy;
    mxh_address_t untrusted_proxy;
} mxh_request_statistics_t;

typedef struct {
    apr_int64_t time;
    char text[MXH_RECENT_ERROR_SIZE];
} mxh_recent_error_t;

typedef struct {
    apr_int64_t id;
    apr_int64_t overdue, failed; /* -1 where it is not known */
    enum {
        MXH_SUBSCRIPTION_HEALTHY,
        MXH_SUBSCRIPTION_FAILING,
        MXH_SUBSCRIPTION_PAUSED,
        MXH_SUBSCRIPTION_STATE_COUNT
    } state;
} mxh_subscription_statistics_t;

/* The service writes these, under the site's lock. */
typedef struct {
    bool is_served;         /* the service sends for this site, or watches it */
    atomic_bool is_stalled; /* its visits to the outbox keep failing */
    bool knows_backlog;     /* the next four have been counted */
    apr_int64_t overdue, oldest_on;
    int subscription_count;
    mxh_subscription_statistics_t subscriptions[MXH_MAX_REPORTED_SUBSCRIPTIONS];
    apr_int64_t delivered, retried, failed;
    apr_int64_t delay_seconds; /* summed over the delivered */
    apr_int64_t database_errors;
    mxh_recent_error_t errors[MXH_RECENT_ERRORS]; /* newest first */
} mxh_outbox_statistics_t;

extern const char *const mxh_cache_result_names[MXH_CACHE_RESULT_COUNT];
extern const char *const mxh_subscription_state_names[MXH_SUBSCRIPTION_STATE_COUNT];

void mxh_statistics_count(mxh_request_statistics_t *statistics, mxh_verdict_t verdict,
                          bool is_shadow);

/* The requests that have gone on to PHP, and all of them. */
apr_uint64_t mxh_statistics_passed(const mxh_request_statistics_t *statistics);
apr_uint64_t mxh_statistics_total(const mxh_request_statistics_t *statistics);

bool mxh_statistics_has_cache(const mxh_request_statistics_t *statistics);

/* A repeat of the newest only renews its time. */
void mxh_statistics_add_error(mxh_outbox_statistics_t *statistics, const char *subject,
                              const char *error);

#endif
