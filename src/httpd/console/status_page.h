/* The figures as one self-contained page. Every text that is not ours goes through write_text. */
#ifndef MXH_STATUS_PAGE_H
#define MXH_STATUS_PAGE_H

#include "httpd/console/report.h"

void mxh_status_page_write(request_rec *r, const mxh_report_t *report);

#endif
