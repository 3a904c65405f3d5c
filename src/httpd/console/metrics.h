/* The figures in Prometheus's text format. */
#ifndef MXH_METRICS_H
#define MXH_METRICS_H

#include "httpd/console/report.h"

void mxh_metrics_write(request_rec *r, const mxh_report_t *report);

#endif
