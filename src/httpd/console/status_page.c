#include "httpd/console/status_page.h"

#include <http_protocol.h>

#include "httpd/config/memcached.h"

#define MAX_BLOCKED_SHOWN 20
#define UNKNOWN_CELL "<td>unknown</td>"
#define NUMBER "%" APR_INT64_T_FMT

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
    "<title>mod_mxheadless status</title><style>"
    ":root{color-scheme:light dark}"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:62rem;margin:1.5rem auto;padding:0 1rem}"
    "h1{font-size:1.4rem;margin:0}h2{font-size:1.1rem;margin:0;overflow-wrap:anywhere}"
    "section{border:1px solid #8885;border-radius:8px;padding:.8rem 1rem;margin:1rem 0}"
    "table{border-collapse:collapse;margin:.7rem 0 0;width:100%;table-layout:fixed}"
    "th,td{text-align:left;padding:.15rem .6rem .15rem 0;overflow-wrap:anywhere}"
    "th,small{font-size:.85rem;font-weight:400;opacity:.75}"
    "td{font-variant-numeric:tabular-nums}tr:first-child{border-bottom:1px solid #8884}"
    ".bad{color:#d93025;font-weight:600}"
    ".note{background:#f9ab0026;border-radius:4px;padding:.4rem .6rem}"
    "</style></head><body><h1>mod_mxheadless</h1>"
    /* httpd's headers empty PACKAGE_VERSION. */
    "<small>Version " VERSION ". Totals run from the server's start. "
    "<a href=\"?metrics\">Metrics</a></small>\n";

static void write_text(request_rec *r, const char *before, const char *text, const char *after)
{
    ap_rvputs(r, before, ap_escape_html(r->pool, text), after, NULL);
}

static void write_cell(request_rec *r, apr_int64_t number, const char *unit)
{
    ap_rprintf(r, "<td>" NUMBER "%s</td>", number, unit);
}

static void write_counters(request_rec *r, const mxh_report_t *report)
{
    ap_rprintf(r,
               "<section><h2>Counters</h2><table><tr><th>Store</th><th>State</th><th>Errors</th>"
               "</tr><tr><td>Shared memory</td><td>%" APR_SIZE_T_FMT " of %" APR_SIZE_T_FMT
               " in use</td><td></td></tr>",
               report->counters_used, report->counters_capacity);
    ap_rprintf(r, "<tr><td>Requests in flight</td><td>%d of %d</td><td></td></tr>",
               report->in_flight, report->places);
    ap_rprintf(r,
               "<tr><td>Stored answers</td><td>%" APR_SIZE_T_FMT " of %" APR_SIZE_T_FMT
               " KB</td><td></td></tr>",
               report->cache_used / 1024, report->cache_capacity / 1024);
    for (int i = 0; i < mxh_memcached_servers->nelts; i++) {
        const mxh_memcached_t *server = APR_ARRAY_IDX(mxh_memcached_servers, i, mxh_memcached_t *);

        write_text(r, "<tr><td>memcached ", server->name, "</td>");
        ap_rputs(server->health->is_down ? "<td class=\"bad\">down: this host counts alone</td>"
                                         : "<td>up</td>",
                 r);
        write_cell(r, (apr_int64_t)server->health->errors, "");
        ap_rputs("</tr>", r);
    }
    ap_rputs("</table></section>\n", r);
}

static void write_requests(request_rec *r, const mxh_request_statistics_t *figures)
{
    apr_uint64_t shadowed = 0;

    if (figures->has_untrusted_proxy) {
        char address[MXH_ADDRESS_TEXT_SIZE];

        write_text(r, "<p class=\"note\">", mxh_address_format(&figures->untrusted_proxy, address),
                   " has sent X-Forwarded-For while it was not a trusted proxy, so all visitors "
                   "behind it shared one rate limit. If it is your proxy, name it in "
                   "MxHeadlessTrustedProxies.</p>");
    }
    ap_rputs("<table><tr><th></th><th>Admitted</th><th>URI too long (414)</th><th>Body too large "
             "(413)</th><th>Rate limited (429)</th><th>Invalid query (422)</th><th>Overloaded "
             "(503)</th><th>Misconfigured (500)</th></tr>"
             "<tr><th>Requests</th>",
             r);
    for (mxh_verdict_t verdict = 0; verdict < MXH_VERDICT_COUNT; verdict++) {
        write_cell(r, (apr_int64_t)figures->requests[verdict], "");
        shadowed += figures->shadowed[verdict];
    }
    if (shadowed || figures->is_shadow) {
        ap_rputs("</tr><tr><th>Shadow would refuse</th><td></td>", r);
        for (mxh_verdict_t verdict = MXH_ADMITTED + 1; verdict < MXH_VERDICT_COUNT; verdict++) {
            write_cell(r, (apr_int64_t)figures->shadowed[verdict], "");
        }
    }
    ap_rputs("</tr></table>", r);
}

static void write_cache(request_rec *r, const mxh_request_statistics_t *figures)
{
    const char *separator = "";

    ap_rputs("<table><tr><th>Cache hits</th><th>Misses</th><th colspan=\"4\">Passed to "
             "PHP</th></tr><tr>",
             r);
    write_cell(r, (apr_int64_t)figures->cache[MXH_CACHE_HIT], "");
    write_cell(r, (apr_int64_t)figures->cache[MXH_CACHE_MISS], "");
    ap_rputs("<td colspan=\"4\">", r);
    for (mxh_cache_result_t result = MXH_CACHE_MISS + 1; result < MXH_CACHE_RESULT_COUNT;
         result++) {
        if (figures->cache[result]) {
            ap_rprintf(r, "%s%s: " NUMBER, separator, mxh_cache_result_names[result],
                       (apr_int64_t)figures->cache[result]);
            separator = ", ";
        }
    }
    ap_rputs("</td></tr></table>", r);
}

static void write_blocked(request_rec *r, const mxh_report_t *report, const mxh_site_report_t *site)
{
    const apr_array_header_t *all = site->blocked;

    ap_rprintf(r,
               "<table><tr><th colspan=\"2\">Clients over their limit now: %u</th>"
               "<th colspan=\"2\">Identity</th><th>Limit</th><th>Free again in</th></tr>",
               site->blocked_count);
    for (int i = 0; i < MXH_MIN(all->nelts, MAX_BLOCKED_SHOWN); i++) {
        const mxh_blocked_client_t *blocked = &APR_ARRAY_IDX(all, i, mxh_blocked_client_t);
        char address[MXH_ADDRESS_TEXT_SIZE];

        write_text(r, "<tr><td colspan=\"2\">", mxh_address_format(&blocked->client, address),
                   "</td>");
        write_text(r, "<td colspan=\"2\">", blocked->identity, "</td>");
        write_cell(r, blocked->limit, "");
        write_cell(r, blocked->reset - report->now, " s");
        ap_rputs("</tr>", r);
    }
    ap_rputs("</table>", r);
}

static void write_errors(request_rec *r, const mxh_report_t *report,
                         const mxh_recent_error_t *errors)
{
    ap_rputs("<table><tr><th>When</th><th colspan=\"5\">Recent errors</th></tr>", r);
    for (int i = 0; i < MXH_RECENT_ERRORS && errors[i].time; i++) {
        ap_rputs("<tr>", r);
        write_cell(r, MXH_MAX(report->now - errors[i].time, 0), " s ago");
        write_text(r, "<td colspan=\"5\">", errors[i].text, "</td></tr>");
    }
    ap_rputs("</table>", r);
}

static void write_known(request_rec *r, apr_int64_t number)
{
    if (number < 0) {
        ap_rputs(UNKNOWN_CELL, r);
    }
    else {
        write_cell(r, number, "");
    }
}

static void write_subscriptions(request_rec *r, const mxh_outbox_statistics_t *outbox)
{
    ap_rputs("<table><tr><th>Subscription</th><th>State</th><th>Overdue</th><th "
             "colspan=\"3\">Failed rows</th></tr>",
             r);
    for (int i = 0; i < outbox->subscription_count; i++) {
        const mxh_subscription_statistics_t *subscription = &outbox->subscriptions[i];

        ap_rputs("<tr>", r);
        write_cell(r, subscription->id, "");
        write_text(r, subscription->state ? "<td class=\"bad\">" : "<td>",
                   mxh_subscription_state_names[subscription->state], "</td>");
        write_known(r, subscription->overdue);
        write_known(r, subscription->failed);
        ap_rputs("</tr>", r);
    }
    ap_rputs("</table>", r);
}

static void write_outbox(request_rec *r, const mxh_report_t *report, const mxh_site_report_t *site)
{
    const mxh_outbox_statistics_t *outbox = site->outbox;

    ap_rputs("<table><tr><th>Webhooks pending</th><th>Oldest pending</th><th>Delivered</th>"
             "<th>Mean delay</th><th>Retries</th><th>Failed for good</th></tr><tr>",
             r);
    if (site->knows_backlog) {
        write_cell(r, outbox->overdue, "");
        write_cell(r, mxh_report_oldest_age(report, outbox), " s");
    }
    else {
        ap_rputs(UNKNOWN_CELL UNKNOWN_CELL, r);
    }
    write_cell(r, outbox->delivered, "");
    if (outbox->delivered) {
        ap_rprintf(r, "<td>%.1f s</td>", (double)outbox->delay_seconds / (double)outbox->delivered);
    }
    else {
        ap_rputs(UNKNOWN_CELL, r);
    }
    write_cell(r, outbox->retried, "");
    write_cell(r, outbox->failed, "");
    ap_rputs("</tr></table>", r);
    if (site->knows_backlog && outbox->subscription_count) {
        write_subscriptions(r, outbox);
    }
    if (outbox->errors[0].time) {
        write_errors(r, report, outbox->errors);
    }
}

static void write_site(request_rec *r, const mxh_report_t *report, const mxh_site_report_t *site)
{
    write_text(r, "<section><h2>", site->name,
               site->requests && site->requests->is_shadow ? " <small>Shadow</small></h2>"
                                                           : "</h2>");
    if (site->database == MXH_DATABASE_AWAY && site->login_failure) {
        write_text(r, "<p class=\"note\">The database cannot be reached: ", site->login_failure,
                   "</p>");
    }
    else if (site->database >= MXH_DATABASE_SLOW) {
        ap_rprintf(r, "<p class=\"note\">The database %s.</p>",
                   site->database == MXH_DATABASE_SLOW ? "is slow" : "cannot be reached");
    }
    if (site->requests) {
        write_requests(r, site->requests);
    }
    if (site->requests && mxh_statistics_has_cache(site->requests)) {
        write_cache(r, site->requests);
    }
    if (site->blocked_count) {
        write_blocked(r, report, site);
    }
    if (site->outbox) {
        write_outbox(r, report, site);
    }
    ap_rputs("</section>\n", r);
}

void mxh_status_page_write(request_rec *r, const mxh_report_t *report)
{
    ap_set_content_type(r, "text/html; charset=utf-8");
    apr_table_setn(r->headers_out, "Content-Security-Policy",
                   "default-src 'none'; style-src 'unsafe-inline'");
    ap_rputs(page_head, r);
    if (report->wants_service && !report->is_served) {
        ap_rputs("<p class=\"note\">The service is not running: no database is read, and no "
                 "webhook is sent.</p>",
                 r);
    }
    if (report->is_cut) {
        ap_rputs("<p class=\"note\">This list is cut: some sites have found no room. The error log "
                 "says which.</p>",
                 r);
    }
    write_counters(r, report);
    for (int i = 0; i < report->site_count; i++) {
        write_site(r, report, report->sites[i]);
    }
    ap_rputs(report->site_count ? "" : "<p>No site has had an API request yet.</p>", r);
    ap_rputs("</body></html>\n", r);
}
