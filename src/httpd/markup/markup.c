#include "httpd/markup/markup.h"

#include <http_protocol.h>

static void write_to_client(void *r, mxh_span_t text)
{
    ap_rwrite(text.data, (int)text.size, r);
}

void mxh_markup_send(request_rec *r, const char *name, const json_t *data)
{
    ap_set_content_type(r, "text/html; charset=utf-8");
    apr_table_addn(r->headers_out, "Content-Security-Policy",
                   "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
                   "frame-ancestors 'none'; base-uri 'none'");
    apr_table_setn(r->headers_out, "X-Frame-Options", "DENY");
    apr_table_setn(r->headers_out, "X-Content-Type-Options", "nosniff");
    apr_table_setn(r->headers_out, "Cache-Control", "no-store");
    r->no_cache = 1;
    mxh_template_fill(mxh_markup_files, name, data, write_to_client, r);
}
