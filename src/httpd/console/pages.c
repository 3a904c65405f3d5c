#include "httpd/console/pages.h"

#include <http_log.h>
#include <http_protocol.h>
#include <http_request.h>

#include "httpd/console/catcher.h"
#include "httpd/console/local_proxy.h"
#include "httpd/console/metrics.h"
#include "httpd/console/site/doors.h"
#include "httpd/console/status_page.h"

APLOG_USE_MODULE(mxheadless);

char mxh_page_filename[] = "mxheadless:page";

int mxh_pages_translate(request_rec *r)
{
    const mxh_page_t *page = mxh_config_of(r)->page;

    if (!page || page->kind == MXH_PAGE_NONE) {
        return DECLINED;
    }
    r->filename = mxh_page_filename;
    return page->kind == MXH_PAGE_STATUS ? mxh_local_proxy_unmask(r) : OK;
}

static int handle_status(request_rec *r, const mxh_page_t *page)
{
    /* A tenant's rewrite or include could arrive with headers of the tenant's making. */
    if (r->prev || r->main) {
        return HTTP_FORBIDDEN;
    }
    if (!page->has_own_require) {
        ap_log_rerror(APLOG_MARK, APLOG_NOTICE, 0, r,
                      "the status page is closed until its <Location> has a Require of its own");
        return HTTP_FORBIDDEN;
    }
    int status = mxh_console_serve_administrator(r);
    if (status != DECLINED) {
        return status;
    }
    ap_allow_standard_methods(r, REPLACE_ALLOW, M_GET, -1);
    if (r->method_number != M_GET) {
        return HTTP_METHOD_NOT_ALLOWED;
    }
    apr_table_setn(r->headers_out, "Cache-Control", "no-store");
    apr_table_setn(r->headers_out, "X-Content-Type-Options", "nosniff");

    const mxh_report_t *report = mxh_report_gather(r->pool);
    /* Prometheus can only send "?metrics=". */
    if (r->args && ap_cstr_casecmpn(r->args, "metrics", 7) == 0) {
        mxh_metrics_write(r, report);
    }
    else {
        mxh_status_page_write(r, report);
    }
    return OK;
}

int mxh_pages_handle(request_rec *r)
{
    const mxh_page_t *page = mxh_config_of(r)->page;

    if (!mxh_is_page(r)) {
        return DECLINED;
    }
    if (!page || page->kind == MXH_PAGE_NONE) {
        return HTTP_NOT_FOUND;
    }
    return page->kind == MXH_PAGE_STATUS ? handle_status(r, page) : mxh_catcher_handle(r, page);
}
