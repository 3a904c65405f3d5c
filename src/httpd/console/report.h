/* One snapshot of the server's figures. */
#ifndef MXH_REPORT_H
#define MXH_REPORT_H

#include "httpd/gate/counters.h"
#include "site/site.h"

typedef struct {
    apr_uint64_t id;
    const char *name;                         /* no other site of the report has it */
    int order;                                /* among sites that would have one name */
    const mxh_request_statistics_t *requests; /* or NULL before its first */
    const mxh_outbox_statistics_t *outbox;    /* or NULL if httpd does not send for it */
    bool knows_backlog;                       /* the outbox's count is recent */
    mxh_database_state_t database;
    const char *login_failure; /* or NULL */
    apr_uint32_t blocked_count;
    apr_array_header_t *blocked; /* some of them, as mxh_blocked_client_t */
} mxh_site_report_t;

typedef struct {
    apr_uint32_t now;
    apr_size_t counters_used, counters_capacity;
    apr_size_t cache_used, cache_capacity;
    int in_flight, places;
    bool wants_service, is_served;
    bool is_cut; /* a site has found no room within the last hour */
    int site_count;
    mxh_site_report_t **sites; /* by name */
} mxh_report_t;

const mxh_report_t *mxh_report_gather(apr_pool_t *pool);

/* 0 for an empty outbox. */
apr_int64_t mxh_report_oldest_age(const mxh_report_t *report,
                                  const mxh_outbox_statistics_t *outbox);

#endif
