#include "httpd/console/status_page.h"

#include <apr_strings.h>

#include "control/wire.h"
#include "httpd/config/memcached.h"
#include "httpd/markup/markup.h"

#define MAX_BLOCKED_SHOWN 20

static json_t *known(apr_int64_t number)
{
    return number < 0 ? json_string("unknown") : json_integer(number);
}

static json_t *describe_memcached(void)
{
    json_t *list = json_array();

    for (int i = 0; i < mxh_memcached_servers->nelts; i++) {
        const mxh_memcached_t *server = APR_ARRAY_IDX(mxh_memcached_servers, i, mxh_memcached_t *);

        json_array_append_new(list, json_pack("{so sb sI}", "name", mxh_json_line(server->name),
                                              "is_down", (int)server->health->is_down, "errors",
                                              (json_int_t)server->health->errors));
    }
    return list;
}

static json_t *describe_requests(const mxh_request_statistics_t *figures)
{
    json_t *verdicts = json_array(), *shadowed = json_array();
    bool has_shadowed = figures->is_shadow;

    for (mxh_verdict_t verdict = 0; verdict < MXH_VERDICT_COUNT; verdict++) {
        json_array_append_new(verdicts, json_integer((json_int_t)figures->requests[verdict]));
        if (verdict != MXH_ADMITTED) {
            json_array_append_new(shadowed, json_integer((json_int_t)figures->shadowed[verdict]));
            has_shadowed |= figures->shadowed[verdict] != 0;
        }
    }
    return json_pack("{so so sb}", "verdicts", verdicts, "shadowed", shadowed, "has_shadowed",
                     has_shadowed);
}

static json_t *describe_cache(const mxh_request_statistics_t *figures, apr_pool_t *pool)
{
    const char *passed = "";

    for (mxh_cache_result_t result = MXH_CACHE_MISS + 1; result < MXH_CACHE_RESULT_COUNT;
         result++) {
        if (figures->cache[result]) {
            passed =
                apr_psprintf(pool, "%s%s%s: %" APR_UINT64_T_FMT, passed, *passed ? ", " : "",
                             mxh_cache_result_names[result], (apr_uint64_t)figures->cache[result]);
        }
    }
    return json_pack("{sI sI ss}", "hits", (json_int_t)figures->cache[MXH_CACHE_HIT], "misses",
                     (json_int_t)figures->cache[MXH_CACHE_MISS], "passed", passed);
}

static json_t *describe_blocked(const mxh_report_t *report, const apr_array_header_t *all)
{
    json_t *list = json_array();

    for (int i = 0; i < MXH_MIN(all->nelts, MAX_BLOCKED_SHOWN); i++) {
        const mxh_blocked_client_t *blocked = &APR_ARRAY_IDX(all, i, mxh_blocked_client_t);
        char address[MXH_ADDRESS_TEXT_SIZE];

        json_array_append_new(list, json_pack("{ss so sI sI}", "address",
                                              mxh_address_format(&blocked->client, address),
                                              "identity", mxh_json_line(blocked->identity), "limit",
                                              (json_int_t)blocked->limit, "wait",
                                              (json_int_t)blocked->reset - report->now));
    }
    return list;
}

static json_t *describe_errors(const mxh_report_t *report, const mxh_recent_error_t *errors)
{
    json_t *list = json_array();

    for (int i = 0; i < MXH_RECENT_ERRORS && errors[i].time; i++) {
        json_array_append_new(list, json_pack("{sI so}", "age",
                                              (json_int_t)MXH_MAX(report->now - errors[i].time, 0),
                                              "text", mxh_json_line(errors[i].text)));
    }
    return list;
}

static json_t *describe_subscriptions(const mxh_outbox_statistics_t *outbox)
{
    json_t *list = json_array();

    for (int i = 0; i < outbox->subscription_count; i++) {
        const mxh_subscription_statistics_t *subscription = &outbox->subscriptions[i];

        json_array_append_new(
            list, json_pack("{sI ss sb so so}", "id", (json_int_t)subscription->id, "state",
                            mxh_subscription_state_names[subscription->state], "is_troubled",
                            subscription->state != MXH_SUBSCRIPTION_HEALTHY, "overdue",
                            known(subscription->overdue), "failed", known(subscription->failed)));
    }
    return list;
}

static json_t *describe_outbox(const mxh_report_t *report, const mxh_site_report_t *site,
                               apr_pool_t *pool)
{
    const mxh_outbox_statistics_t *outbox = site->outbox;
    const char *oldest = site->knows_backlog ? apr_psprintf(pool, "%" APR_INT64_T_FMT " s",
                                                            mxh_report_oldest_age(report, outbox))
                                             : "unknown";
    const char *delay =
        outbox->delivered ? apr_psprintf(pool, "%.1f s",
                                         (double)outbox->delay_seconds / (double)outbox->delivered)
                          : "unknown";

    return json_pack("{so ss sI ss sI sI sb so sb so}", "overdue",
                     known(site->knows_backlog ? outbox->overdue : -1), "oldest", oldest,
                     "delivered", (json_int_t)outbox->delivered, "delay", delay, "retried",
                     (json_int_t)outbox->retried, "failed", (json_int_t)outbox->failed,
                     "has_subscriptions", site->knows_backlog && outbox->subscription_count,
                     "subscriptions", describe_subscriptions(outbox), "has_errors",
                     outbox->errors[0].time != 0, "errors",
                     describe_errors(report, outbox->errors));
}

static json_t *describe_site(const mxh_report_t *report, const mxh_site_report_t *site,
                             apr_pool_t *pool)
{
    const mxh_request_statistics_t *requests = site->requests;
    char proxy[MXH_ADDRESS_TEXT_SIZE] = "";

    if (requests && requests->has_untrusted_proxy) {
        mxh_address_format(&requests->untrusted_proxy, proxy);
    }
    return json_pack(
        "{so ss sb sb sb so ss so so sI so so}", "name", mxh_json_line(site->name), "id",
        apr_psprintf(pool, "%" APR_UINT64_T_FMT, site->id), "is_shadow",
        requests && requests->is_shadow, "is_away", site->database == MXH_DATABASE_AWAY, "is_slow",
        site->database == MXH_DATABASE_SLOW, "login_failure",
        mxh_json_line(site->login_failure ? site->login_failure : ""), "untrusted_proxy", proxy,
        "requests", requests ? describe_requests(requests) : json_null(), "cache",
        requests && mxh_statistics_has_cache(requests) ? describe_cache(requests, pool)
                                                       : json_null(),
        "blocked_count", (json_int_t)site->blocked_count, "blocked",
        describe_blocked(report, site->blocked), "outbox",
        site->outbox ? describe_outbox(report, site, pool) : json_null());
}

void mxh_status_page_write(request_rec *r, const mxh_report_t *report)
{
    json_t *sites = json_array();

    for (int i = 0; i < report->site_count; i++) {
        json_array_append_new(sites, describe_site(report, report->sites[i], r->pool));
    }
    /* httpd's headers empty PACKAGE_VERSION. */
    json_t *page = json_pack(
        "{ss ss sb sb sI sI si si sI sI so so}", "heading", "mod_mxheadless status", "version",
        VERSION, "lacks_service", report->wants_service && !report->is_served, "is_cut",
        report->is_cut, "counters_used", (json_int_t)report->counters_used, "counters_capacity",
        (json_int_t)report->counters_capacity, "in_flight", report->in_flight, "places",
        report->places, "cache_used", (json_int_t)report->cache_used / 1024, "cache_capacity",
        (json_int_t)report->cache_capacity / 1024, "memcached", describe_memcached(), "sites",
        sites);

    mxh_markup_send(r, "status.html", mxh_json_keep(page, r->pool));
}
