#include "httpd/control/figures.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "httpd/gate/traffic.h"
#include "httpd/gate/unblock.h"

#define MOST_SENDERS 1000

typedef struct {
    mxh_site_t *site;
    const char *name;
} named_t;

typedef struct {
    mxh_site_t *site;
    mxh_requester_t sender;
    bool is_exact;
} entry_t;

static json_t *name_of(mxh_site_t *site)
{
    char name[MXH_FULL_NAME_SIZE];

    return mxh_json_line(mxh_site_name(site, name));
}

static json_t *figure(bool is_known, apr_int64_t value)
{
    return is_known ? json_integer(value) : json_null();
}

static const char *mode_of(const mxh_site_t *site)
{
    if (site->outbox.is_served) {
        return "On";
    }
    return !mxh_statistics_total(&site->requests) ? NULL
           : site->requests.is_shadow             ? "Shadow"
                                                  : "On";
}

static json_t *describe_site(mxh_site_t *site, apr_uint32_t blocked, apr_uint32_t now)
{
    static const char *const states[] = {[MXH_DATABASE_UNTRIED] = NULL,
                                         [MXH_DATABASE_WELL] = "up",
                                         [MXH_DATABASE_SLOW] = "slow",
                                         [MXH_DATABASE_AWAY] = "down"};
    mxh_period_t day = mxh_history_since(site, now - MXH_HISTORY_SECONDS, now);
    mxh_database_state_t state = site->health.state;
    mxh_recent_error_t error = {0};
    apr_int64_t overdue = -1;
    bool sends = false;

    if (mxh_site_lock(site)) {
        const mxh_outbox_statistics_t *outbox = &site->outbox;

        sends = outbox->is_served;
        if (sends && outbox->knows_backlog && !outbox->is_stalled && state == MXH_DATABASE_WELL) {
            overdue = outbox->overdue;
        }
        if (site->database) {
            error = site->login_failure.time ? site->login_failure
                    : outbox->is_stalled     ? outbox->errors[0]
                                             : error;
        }
        mxh_site_unlock(site);
    }
    return json_pack("{so ss? ss? sI sI sI sI sI so so so so?}", "site", name_of(site), "mode",
                     mode_of(site), "database", site->database ? states[state] : "none", "admitted",
                     (json_int_t)day.counts[MXH_HISTORY_ADMITTED], "cached",
                     (json_int_t)day.counts[MXH_HISTORY_CACHED], "refused",
                     (json_int_t)day.counts[MXH_HISTORY_REFUSED], "shadowed",
                     (json_int_t)day.counts[MXH_HISTORY_SHADOWED], "blocked", (json_int_t)blocked,
                     "delivered", figure(sends, (apr_int64_t)day.counts[MXH_HISTORY_DELIVERED]),
                     "failed", figure(sends, (apr_int64_t)day.counts[MXH_HISTORY_FAILED]),
                     "overdue", figure(overdue >= 0, overdue), "error",
                     error.time ? mxh_json_line(error.text) : NULL);
}

static void add_blocked(json_t *list, mxh_site_t *site, apr_pool_t *pool)
{
    const apr_array_header_t *clients = mxh_unblock_list(site, pool);
    char address[MXH_ADDRESS_TEXT_SIZE];

    for (int i = 0; i < clients->nelts; i++) {
        const mxh_blocked_client_t *client = &APR_ARRAY_IDX(clients, i, mxh_blocked_client_t);

        json_array_append_new(
            list,
            json_pack("{so ss so sI sI sI}", "site", name_of(site), "address",
                      mxh_address_format(&client->client, address), "identity",
                      mxh_json_line(client->identity), "limit", (json_int_t)client->limit, "window",
                      (json_int_t)client->window, "until", (json_int_t)client->reset));
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const named_t *)a)->name, ((const named_t *)b)->name);
}

/* Of named_t, by name. */
static const apr_array_header_t *list_sites(const mxh_inquiry_t *inquiry)
{
    const mxh_registry_t *registry = inquiry->host->registry;
    apr_array_header_t *sites = apr_array_make(inquiry->pool, 16, sizeof(named_t));
    char name[MXH_FULL_NAME_SIZE];

    for (int index = 0; index < registry->capacity; index++) {
        mxh_site_t *site = mxh_registry_at(registry, index);

        if (site && mxh_inquiry_sees(inquiry, site)) {
            APR_ARRAY_PUSH(sites, named_t) =
                (named_t){site, apr_pstrdup(inquiry->pool, mxh_site_name(site, name))};
        }
    }
    qsort(sites->elts, (size_t)sites->nelts, sizeof(named_t), compare_names);
    return sites;
}

static json_t *answer_status(mxh_inquiry_t *inquiry)
{
    const apr_array_header_t *seen = list_sites(inquiry);
    apr_size_t capacity = (apr_size_t)inquiry->host->registry->capacity;
    apr_uint32_t *counts = apr_pcalloc(inquiry->pool, capacity * sizeof(*counts));
    apr_uint32_t now = mxh_clock_unix();
    json_t *sites = json_array(), *blocked = json_array();

    mxh_counter_census(mxh_counters, now, counts, capacity);
    for (int i = 0; i < seen->nelts; i++) {
        mxh_site_t *site = APR_ARRAY_IDX(seen, i, named_t).site;

        json_array_append_new(sites, describe_site(site, counts[site->index], now));
        if (counts[site->index]) {
            add_blocked(blocked, site, inquiry->pool);
        }
    }
    return json_pack("{sI so so}", "since",
                     (json_int_t)MXH_MAX(mxh_history_started_on(now), now - MXH_HISTORY_SECONDS),
                     "sites", sites, "blocked", blocked);
}

static int compare_entries(const void *a, const void *b)
{
    const mxh_requester_t *first = &((const entry_t *)a)->sender,
                          *second = &((const entry_t *)b)->sender;
    apr_uint64_t of_first = first->admitted + first->refused,
                 of_second = second->admitted + second->refused;

    return of_first == of_second  ? strcmp(first->name, second->name)
           : of_first < of_second ? 1
                                  : -1;
}

/* The busiest of all the caller's sites. It moves `from` to where the figures begin. */
static json_t *rank(const mxh_inquiry_t *inquiry, mxh_requester_kind_t kind, apr_uint32_t since,
                    int most, apr_uint32_t *from)
{
    const mxh_registry_t *registry = inquiry->host->registry;
    entry_t *entries = apr_palloc(inquiry->pool, 2 * (apr_size_t)most * sizeof(*entries));
    apr_uint32_t now = mxh_clock_unix();
    json_t *list = json_array();
    apr_pool_t *scratch;
    int count = 0;

    apr_pool_create(&scratch, inquiry->pool);
    for (int index = 0; index < registry->capacity; index++) {
        mxh_site_t *site = mxh_registry_at(registry, index);

        if (!site || !mxh_inquiry_sees(inquiry, site) || !mxh_statistics_total(&site->requests)) {
            continue;
        }
        mxh_ranking_t ranking =
            mxh_busiest_rank(mxh_busiest, site, kind, since, now, most, scratch);
        for (int i = 0; i < ranking.count; i++) {
            entries[count++] = (entry_t){site, ranking.senders[i], !ranking.forgotten};
        }
        qsort(entries, (size_t)count, sizeof(*entries), compare_entries);
        count = MXH_MIN(count, most);
        *from = ranking.from;
        apr_pool_clear(scratch);
    }
    for (const entry_t *entry = entries; entry < entries + count; entry++) {
        json_array_append_new(list, json_pack("{so so sI sI sb}", "site", name_of(entry->site),
                                              "name", mxh_json_line(entry->sender.name), "admitted",
                                              (json_int_t)entry->sender.admitted, "refused",
                                              (json_int_t)entry->sender.refused, "is_exact",
                                              entry->is_exact));
    }
    return list;
}

static json_t *answer_top(mxh_inquiry_t *inquiry)
{
    apr_int64_t now = mxh_clock_unix(), asked = mxh_json_number(inquiry->question, "since");
    apr_int64_t most = mxh_json_number(inquiry->question, "limit");

    if (most < 1 || most > MOST_SENDERS) {
        return mxh_inquiry_fail(inquiry, "the limit must be from 1 to %d", MOST_SENDERS);
    }
    apr_uint32_t since = (apr_uint32_t)MXH_MIN(MXH_MAX(asked, now - MXH_HISTORY_SECONDS), now);
    apr_uint32_t from = MXH_MAX(since, mxh_history_started_on((apr_uint32_t)now));
    json_t *clients = rank(inquiry, MXH_BUSIEST_CLIENTS, since, (int)most, &from);
    json_t *keys = rank(inquiry, MXH_BUSIEST_KEYS, since, (int)most, &from);

    return json_pack("{sI so so}", "since", (json_int_t)from, "clients", clients, "keys", keys);
}

const mxh_operation_t mxh_operation_status = {"status", MXH_ACCESS_ANYONE, answer_status};
const mxh_operation_t mxh_operation_top = {"top", MXH_ACCESS_ANYONE, answer_top};
