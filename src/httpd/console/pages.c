#include "httpd/console/pages.h"

#include <http_log.h>
#include <http_protocol.h>
#include <http_request.h>

#include "httpd/console/report.h"

APLOG_USE_MODULE(mxheadless);

char mxh_page_filename[] = "mxheadless:page";

static int translate_page(request_rec *r)
{
    const mxh_page_t *page = mxh_config_of(r)->page;

    if (!page || page->kind == MXH_PAGE_NONE) {
        return DECLINED;
    }
    r->filename = mxh_page_filename;
    return OK;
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
    ap_allow_standard_methods(r, REPLACE_ALLOW, M_GET, -1);
    if (r->method_number != M_GET) {
        return HTTP_METHOD_NOT_ALLOWED;
    }
    apr_table_setn(r->headers_out, "Cache-Control", "no-store");
    apr_table_setn(r->headers_out, "X-Content-Type-Options", "nosniff");

    const mxh_report_t *report = mxh_report_gather(r->pool);
    /* Prometheus can only send "?metrics=". */
    if (r->args && ap_cstr_casecmpn(r->args, "metrics", 7) == 0) {
        mxh_report_write_metrics(r, report);
    }
    else {
        mxh_report_write_html(r, report);
    }
    return OK;
}

static int handle_page(request_rec *r)
{
    const mxh_page_t *page = mxh_config_of(r)->page;

    if (!page || page->kind == MXH_PAGE_NONE) {
        return HTTP_NOT_FOUND;
    }
    return page->kind == MXH_PAGE_STATUS ? handle_status(r, page) : mxh_catcher_handle(r, page);
}

static int handle_if_page(request_rec *r)
{
    return mxh_is_page(r) ? handle_page(r) : DECLINED;
}

void mxh_pages_register(void)
{
    ap_hook_translate_name(translate_page, NULL, NULL, APR_HOOK_REALLY_FIRST);
    ap_hook_handler(handle_if_page, NULL, NULL, APR_HOOK_REALLY_FIRST);
}
