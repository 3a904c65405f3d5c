/* One snapshot of the figures, and its two forms. */
#ifndef MXH_REPORT_H
#define MXH_REPORT_H

#include "httpd/console/figures.h"

typedef struct {
    const char *name;
    const mxh_site_figures_t *requests; /* or NULL before its first */
    const mxh_outbox_figures_t *outbox; /* or NULL if httpd does not send for it */
    apr_array_header_t *blocked;        /* mxh_blocked_t */
} mxh_site_report_t;

typedef struct {
    apr_uint32_t now;
    apr_size_t counters_used, counters_capacity;
    int site_count;
    mxh_site_report_t **sites; /* by name */
} mxh_report_t;

const mxh_report_t *mxh_report_gather(apr_pool_t *pool);

/* 0 for an empty outbox. */
apr_int64_t mxh_report_oldest_age(const mxh_report_t *report, const mxh_outbox_figures_t *outbox);

void mxh_report_write_html(request_rec *r, const mxh_report_t *report);
void mxh_report_write_metrics(request_rec *r, const mxh_report_t *report);

#endif
