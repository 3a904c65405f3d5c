#include "httpd/console/metrics.h"

#include <http_protocol.h>

#include <apr_strings.h>

#include "httpd/config/memcached.h"

typedef struct {
    request_rec *r;
    const mxh_report_t *report;
    const char *family;
    const char *label; /* of the site or server in hand, escaped */
} writer_t;

typedef void site_fn(const writer_t *writer, const mxh_site_report_t *site);

/* The texts hold no line break. */
static const char *make_label(const char *name, const char *value, apr_pool_t *pool)
{
    char *escaped = apr_palloc(pool, 2 * strlen(value) + 1), *out = escaped;

    for (; *value; *out++ = *value++) {
        if (*value == '"' || *value == '\\') {
            *out++ = '\\';
        }
    }
    *out = '\0';
    return apr_pstrcat(pool, name, "=\"", escaped, "\"", NULL);
}

static void begin_family(writer_t *writer, const char *name, const char *type, const char *help)
{
    writer->family = name;
    ap_rprintf(writer->r, "# HELP mxheadless_%s %s\n# TYPE mxheadless_%s %s\n", name, help, name,
               type);
}

static void write_sample(const writer_t *writer, const char *suffix, apr_int64_t value)
{
    ap_rprintf(writer->r, "mxheadless_%s%s{%s} %" APR_INT64_T_FMT "\n", writer->family, suffix,
               writer->label, value);
}

static void write_labelled(const writer_t *writer, const char *name, const char *label,
                           apr_int64_t value)
{
    ap_rprintf(writer->r, "mxheadless_%s{%s,%s=\"%s\"} %" APR_INT64_T_FMT "\n", writer->family,
               writer->label, name, label, value);
}

static void write_requests(const writer_t *writer, const mxh_site_report_t *site)
{
    for (mxh_verdict_t verdict = 0; verdict < MXH_VERDICT_COUNT; verdict++) {
        write_labelled(writer, "verdict", mxh_verdict_name(verdict),
                       (apr_int64_t)site->requests->requests[verdict]);
    }
}

static void write_shadowed(const writer_t *writer, const mxh_site_report_t *site)
{
    for (mxh_verdict_t verdict = MXH_ADMITTED + 1; verdict < MXH_VERDICT_COUNT; verdict++) {
        write_labelled(writer, "verdict", mxh_verdict_name(verdict),
                       (apr_int64_t)site->requests->shadowed[verdict]);
    }
}

static void write_cache(const writer_t *writer, const mxh_site_report_t *site)
{
    for (mxh_cache_result_t result = 0; result < MXH_CACHE_RESULT_COUNT; result++) {
        write_labelled(writer, "result", mxh_cache_result_names[result],
                       (apr_int64_t)site->requests->cache[result]);
    }
}

static void write_blocked(const writer_t *writer, const mxh_site_report_t *site)
{
    write_sample(writer, "", site->blocked_count);
}

static void write_proxy(const writer_t *writer, const mxh_site_report_t *site)
{
    write_sample(writer, "", site->requests->has_untrusted_proxy);
}

static void write_pending(const writer_t *writer, const mxh_site_report_t *site)
{
    write_sample(writer, "", site->outbox->overdue);
}

static void write_oldest(const writer_t *writer, const mxh_site_report_t *site)
{
    write_sample(writer, "", mxh_report_oldest_age(writer->report, site->outbox));
}

static void write_subscription_states(const writer_t *writer, const mxh_site_report_t *site)
{
    for (int i = 0; i < site->outbox->subscription_count; i++) {
        const mxh_subscription_statistics_t *subscription = &site->outbox->subscriptions[i];

        for (unsigned state = 0; state < MXH_SUBSCRIPTION_STATE_COUNT; state++) {
            ap_rprintf(writer->r,
                       "mxheadless_%s{%s,subscription=\"%" APR_INT64_T_FMT "\",state=\"%s\"} %d\n",
                       writer->family, writer->label, subscription->id,
                       mxh_subscription_state_names[state], subscription->state == state);
        }
    }
}

static void write_subscription_rows(const writer_t *writer, const mxh_site_report_t *site,
                                    bool failed)
{
    for (int i = 0; i < site->outbox->subscription_count; i++) {
        const mxh_subscription_statistics_t *subscription = &site->outbox->subscriptions[i];
        apr_int64_t rows = failed ? subscription->failed : subscription->overdue;

        if (rows >= 0) {
            write_labelled(writer, "subscription",
                           apr_psprintf(writer->r->pool, "%" APR_INT64_T_FMT, subscription->id),
                           rows);
        }
    }
}

static void write_subscription_overdue(const writer_t *writer, const mxh_site_report_t *site)
{
    write_subscription_rows(writer, site, false);
}

static void write_subscription_failed(const writer_t *writer, const mxh_site_report_t *site)
{
    write_subscription_rows(writer, site, true);
}

static void write_attempts(const writer_t *writer, const mxh_site_report_t *site)
{
    write_labelled(writer, "outcome", "delivered", site->outbox->delivered);
    write_labelled(writer, "outcome", "retried", site->outbox->retried);
    write_labelled(writer, "outcome", "failed", site->outbox->failed);
}

static void write_delay(const writer_t *writer, const mxh_site_report_t *site)
{
    write_sample(writer, "_sum", site->outbox->delay_seconds);
    write_sample(writer, "_count", site->outbox->delivered);
}

static void write_database_errors(const writer_t *writer, const mxh_site_report_t *site)
{
    write_sample(writer, "", site->outbox->database_errors);
}

static void write_database_up(const writer_t *writer, const mxh_site_report_t *site)
{
    write_sample(writer, "", site->database == MXH_DATABASE_WELL);
}

/* What a site must have for a family's figure to be known. */
typedef enum {
    REQUESTS,
    CACHE,
    DATABASE,
    OUTBOX,
    BACKLOG
} source_t;

static bool has_source(const mxh_site_report_t *site, source_t source)
{
    const bool has[] = {[REQUESTS] = site->requests,
                        [CACHE] = site->requests && mxh_statistics_has_cache(site->requests),
                        [DATABASE] = site->database != MXH_DATABASE_UNTRIED,
                        [OUTBOX] = site->outbox,
                        [BACKLOG] = site->knows_backlog};

    return has[source];
}

static const struct {
    const char *name, *type;
    source_t source;
    site_fn *write;
    const char *help;
} site_families[] = {
    {"requests_total", "counter", REQUESTS, write_requests, "API requests, by verdict."},
    {"shadow_refusals_total", "counter", REQUESTS, write_shadowed,
     "API requests that Shadow would have refused."},
    {"cache_requests_total", "counter", CACHE, write_cache,
     "Admitted requests, by what the cache did or why it passed."},
    {"blocked_clients", "gauge", REQUESTS, write_blocked,
     "Clients refused in their current window."},
    {"untrusted_proxy", "gauge", REQUESTS, write_proxy,
     "1 if a local peer that is not trusted has sent X-Forwarded-For."},
    {"database_up", "gauge", DATABASE, write_database_up,
     "0 while the database is slow or cannot be reached."},
    {"outbox_pending", "gauge", BACKLOG, write_pending,
     "Pending rows that are due, or have had an attempt."},
    {"outbox_oldest_age_seconds", "gauge", BACKLOG, write_oldest, "Age of the oldest such row."},
    {"subscription_state", "gauge", BACKLOG, write_subscription_states,
     "1 for the state that a subscription is in."},
    {"subscription_overdue", "gauge", BACKLOG, write_subscription_overdue,
     "A subscription's pending rows that are due, or have had an attempt."},
    {"subscription_failed", "gauge", BACKLOG, write_subscription_failed,
     "A subscription's rows that have failed for good."},
    {"delivery_attempts_total", "counter", OUTBOX, write_attempts, "Webhook attempts, by outcome."},
    {"delivery_delay_seconds", "summary", OUTBOX, write_delay,
     "From the queueing of a row to its delivery."},
    {"outbox_database_errors_total", "counter", OUTBOX, write_database_errors,
     "Failed visits of the service to the outbox."},
};

static void write_servers(writer_t *writer, bool errors)
{
    for (int i = 0; i < mxh_memcached_servers->nelts; i++) {
        const mxh_memcached_t *server = APR_ARRAY_IDX(mxh_memcached_servers, i, mxh_memcached_t *);

        writer->label = make_label("server", server->name, writer->r->pool);
        write_sample(writer, "",
                     errors ? (apr_int64_t)server->health->errors : !server->health->is_down);
    }
}

static void write_gauge(writer_t *writer, const char *name, apr_size_t value, const char *help)
{
    begin_family(writer, name, "gauge", help);
    ap_rprintf(writer->r, "mxheadless_%s %" APR_SIZE_T_FMT "\n", name, value);
}

static void write_server_wide(writer_t *writer)
{
    const mxh_report_t *report = writer->report;

    write_gauge(writer, "counters_used", report->counters_used, "Open windows in shared memory.");
    write_gauge(writer, "counters_capacity", report->counters_capacity,
                "Room for windows in shared memory.");
    write_gauge(writer, "cache_used_bytes", report->cache_used,
                "Shared memory that holds answers.");
    write_gauge(writer, "cache_capacity_bytes", report->cache_capacity,
                "Shared memory for answers.");
    write_gauge(writer, "requests_in_flight", (apr_size_t)report->in_flight,
                "API requests that wait for PHP.");
    write_gauge(writer, "requests_in_flight_limit", (apr_size_t)report->places,
                "How many may wait at once.");
    write_gauge(writer, "sites_cut", report->is_cut,
                "1 if a site has found no room within the last hour.");
    write_gauge(writer, "service_stalled", report->wants_service && !report->is_served,
                "1 while a database is configured and the service shows no life.");
    begin_family(writer, "memcached_up", "gauge", "0 while this host counts without the server.");
    write_servers(writer, false);
    begin_family(writer, "memcached_errors_total", "counter", "Calls that failed or timed out.");
    write_servers(writer, true);
}

void mxh_metrics_write(request_rec *r, const mxh_report_t *report)
{
    writer_t writer = {.r = r, .report = report};
    const char **labels = apr_palloc(r->pool, (apr_size_t)report->site_count * sizeof(*labels));

    ap_set_content_type(r, "text/plain; version=0.0.4; charset=utf-8");
    write_server_wide(&writer);
    for (int i = 0; i < report->site_count; i++) {
        labels[i] = make_label("site", report->sites[i]->name, r->pool);
    }
    for (apr_size_t f = 0; f < MXH_COUNT(site_families); f++) {
        begin_family(&writer, site_families[f].name, site_families[f].type, site_families[f].help);
        for (int i = 0; i < report->site_count; i++) {
            const mxh_site_report_t *site = report->sites[i];

            if (has_source(site, site_families[f].source)) {
                writer.label = labels[i];
                site_families[f].write(&writer, site);
            }
        }
    }
}
