/* The development receiver: checks a webhook's signature and keeps the last one in latest.json. */
#ifndef MXH_CATCHER_H
#define MXH_CATCHER_H

#include "httpd/config/config.h"

int mxh_catcher_handle(request_rec *r, const mxh_page_t *page);

#endif
