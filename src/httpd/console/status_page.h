/* The figures as one self-contained page. Its markup is in httpd/markup/. */
#ifndef MXH_STATUS_PAGE_H
#define MXH_STATUS_PAGE_H

#include "httpd/console/report.h"

void mxh_status_page_write(request_rec *r, const mxh_report_t *report);

#endif
