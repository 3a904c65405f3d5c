#include "httpd/console/site/figures.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "httpd/console/site/wording.h"
#include "httpd/gate/traffic.h"
#include "httpd/gate/unblock.h"

#define BARS 48
#define MAX_SERIES 4
#define BUSIEST_SHOWN 5
#define BLOCKED_SHOWN 50

/* In the units of the SVG. */
#define BAR_PITCH 10
#define HEIGHT 120

typedef struct {
    const char *title;
    bool is_counted;
    int count;
    struct {
        mxh_series_t id;
        const char *ink, *label;
    } series[MAX_SERIES];
} chart_t;

static apr_uint64_t sum_of(const chart_t *chart, const mxh_period_t *period)
{
    apr_uint64_t sum = 0;

    for (int i = 0; i < chart->count; i++) {
        sum += period->counts[chart->series[i].id];
    }
    return sum;
}

static const char *in_words(apr_uint64_t count, apr_pool_t *pool)
{
    return json_string_value(mxh_json_keep(mxh_wording_count(count), pool));
}

static json_t *describe_bar(const chart_t *chart, const mxh_period_t *period, int place,
                            apr_uint64_t peak, apr_pool_t *pool)
{
    const char *tip =
        apr_psprintf(pool, "From %02u:%02u UTC", period->from / 3600 % 24, period->from / 60 % 60);
    bool is_known = chart->is_counted && period->is_known;
    json_t *parts = json_array();
    int top = HEIGHT;

    for (int i = 0; is_known && i < chart->count; i++) {
        apr_uint64_t count = period->counts[chart->series[i].id];

        tip = apr_psprintf(pool, "%s\n%s: %s", tip, chart->series[i].label, in_words(count, pool));
        if (count) {
            /* One failure among thousands must still show. */
            int size = MXH_MAX((int)(count * (HEIGHT - MAX_SERIES) / peak), 1);

            top -= size;
            json_array_append_new(parts, json_pack("{ss si si}", "ink", chart->series[i].ink, "y",
                                                   top, "size", size));
        }
    }
    return json_pack("{si sb ss+ so}", "x", place * BAR_PITCH, "is_unknown", !is_known, "tip", tip,
                     is_known ? "" : "\nUnknown", "parts", parts);
}

static json_t *describe_chart(const chart_t *chart, const mxh_period_t *periods, apr_pool_t *pool)
{
    json_t *bars = json_array(), *totals = json_array();
    apr_uint64_t peak = 0;

    for (int i = 0; i < BARS; i++) {
        peak = MXH_MAX(peak, sum_of(chart, &periods[i]));
    }
    for (int i = 0; i < BARS; i++) {
        json_array_append_new(bars, describe_bar(chart, &periods[i], i, MXH_MAX(peak, 1), pool));
    }
    for (int series = 0; series < chart->count; series++) {
        apr_uint64_t total = 0;

        for (int i = 0; i < BARS; i++) {
            total += periods[i].counts[chart->series[series].id];
        }
        json_array_append_new(totals,
                              json_pack("{ss ss ss}", "ink", chart->series[series].ink, "label",
                                        chart->series[series].label, "total",
                                        chart->is_counted ? in_words(total, pool) : "unknown"));
    }
    return json_pack("{ss sb ss si si so so}", "title", chart->title, "is_counted",
                     chart->is_counted, "peak", in_words(peak, pool), "width", BARS * BAR_PITCH,
                     "height", HEIGHT, "bars", bars, "totals", totals);
}

static json_t *describe_charts(mxh_site_t *site, apr_uint32_t now, apr_pool_t *pool)
{
    chart_t requests = {"Requests",
                        true,
                        3,
                        {{MXH_HISTORY_ADMITTED, "admitted", "Admitted to PHP"},
                         {MXH_HISTORY_CACHED, "cached", "Cached"},
                         {MXH_HISTORY_REFUSED, "refused", "Refused"},
                         {MXH_HISTORY_SHADOWED, "shadowed", "Shadow would refuse"}}};
    chart_t deliveries = {"Deliveries",
                          false,
                          3,
                          {{MXH_HISTORY_DELIVERED, "delivered", "Delivered"},
                           {MXH_HISTORY_RETRIED, "retried", "Retried"},
                           {MXH_HISTORY_FAILED, "failed", "Failed"}}};
    mxh_period_t periods[BARS];

    if (mxh_site_lock(site)) {
        deliveries.is_counted = site->outbox.is_served;
        mxh_site_unlock(site);
    }
    mxh_history_read(site, now, periods, BARS);
    for (int i = 0; i < BARS; i++) {
        apr_uint64_t *counts = periods[i].counts;

        counts[MXH_HISTORY_ADMITTED] -=
            MXH_MIN(counts[MXH_HISTORY_CACHED], counts[MXH_HISTORY_ADMITTED]);
        if (counts[MXH_HISTORY_SHADOWED]) {
            requests.count = MAX_SERIES;
        }
    }
    return json_pack("[oo]", describe_chart(&requests, periods, pool),
                     describe_chart(&deliveries, periods, pool));
}

static json_t *describe_ranking(const mxh_site_t *site, mxh_requester_kind_t kind, apr_uint32_t now,
                                apr_pool_t *pool)
{
    mxh_ranking_t ranking = mxh_busiest_rank(mxh_busiest, site, kind, now - MXH_HISTORY_SECONDS,
                                             now, BUSIEST_SHOWN, pool);
    json_t *senders = json_array();

    for (int i = 0; i < ranking.count; i++) {
        const mxh_requester_t *sender = &ranking.senders[i];

        json_array_append_new(senders, json_pack("{so so so}", "name", mxh_json_line(sender->name),
                                                 "admitted", mxh_wording_count(sender->admitted),
                                                 "refused", mxh_wording_count(sender->refused)));
    }
    return json_pack("{sb sb sb so}", "is_of_keys", kind == MXH_BUSIEST_KEYS, "is_lower_bound",
                     ranking.forgotten != 0, "has_senders", ranking.count, "senders", senders);
}

static json_t *describe_blocked(const apr_array_header_t *blocked, apr_uint32_t now)
{
    json_t *list = json_array();

    for (int i = 0; i < MXH_MIN(blocked->nelts, BLOCKED_SHOWN); i++) {
        const mxh_blocked_client_t *client = &APR_ARRAY_IDX(blocked, i, mxh_blocked_client_t);
        char address[MXH_ADDRESS_TEXT_SIZE];

        json_array_append_new(list,
                              json_pack("{ss so so so}", "address",
                                        mxh_address_format(&client->client, address), "identity",
                                        mxh_json_line(client->identity), "limit",
                                        mxh_wording_count(client->limit), "wait",
                                        mxh_wording_duration((apr_int64_t)client->reset - now)));
    }
    return list;
}

void mxh_figures_add(json_t *page, mxh_site_t *site, apr_pool_t *pool)
{
    const apr_array_header_t *blocked = mxh_unblock_list(site, pool);
    apr_uint32_t now = mxh_clock_unix(), started_on = mxh_history_started_on(now);
    json_t *figures =
        json_pack("{so s[oo] so si so}", "charts", describe_charts(site, now, pool), "rankings",
                  describe_ranking(site, MXH_BUSIEST_CLIENTS, now, pool),
                  describe_ranking(site, MXH_BUSIEST_KEYS, now, pool), "blocked",
                  describe_blocked(blocked, now), "more_blocked",
                  MXH_MAX(blocked->nelts - BLOCKED_SHOWN, 0), "uptime",
                  now - started_on < MXH_HISTORY_SECONDS ? mxh_wording_duration(now - started_on)
                                                         : json_null());

    json_object_update(page, mxh_json_keep(figures, pool));
}
