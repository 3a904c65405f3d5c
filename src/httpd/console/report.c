#include "httpd/console/report.h"

#include <stdlib.h>

#include <apr_hash.h>
#include <apr_strings.h>

#include "base/clock.h"
#include "httpd/config/cache_memory.h"
#include "httpd/config/config.h"
#include "httpd/config/sites.h"
#include "httpd/gate/places.h"

#define CUT_SECONDS 3600

/* NULL for a site that has nothing to show. */
static mxh_site_report_t *describe_site(mxh_site_t *site, const mxh_report_t *report,
                                        apr_pool_t *pool)
{
    char name[MXH_FULL_NAME_SIZE];
    mxh_site_report_t found = {.database = report->is_served || !site->database
                                               ? site->health.state
                                               : MXH_DATABASE_UNTRIED};

    if (mxh_statistics_total(&site->requests)) {
        found.requests = apr_pmemdup(pool, &site->requests, sizeof(site->requests));
    }
    if (mxh_site_lock(site)) {
        found.outbox =
            site->outbox.is_served ? apr_pmemdup(pool, &site->outbox, sizeof(site->outbox)) : NULL;
        found.login_failure =
            site->login_failure.time ? apr_pstrdup(pool, site->login_failure.text) : NULL;
        found.order = site->profile.is_tenants * mxh_sites->capacity + site->index;
        mxh_site_unlock(site);
    }
    if (!found.requests && !found.outbox) {
        return NULL;
    }
    found.knows_backlog = found.outbox && found.outbox->knows_backlog && !found.outbox->is_stalled
                          && found.database == MXH_DATABASE_WELL;
    found.id = site->id;
    found.name = apr_pstrdup(pool, mxh_site_name(site, name));
    found.blocked = apr_array_make(pool, 0, sizeof(mxh_blocked_client_t));
    return apr_pmemdup(pool, &found, sizeof(found));
}

static void gather_blocked(mxh_site_report_t *const *by_index, apr_uint32_t now)
{
    mxh_slot_t slot;

    for (apr_size_t cursor = 0; mxh_table_next(mxh_blocked_clients, &cursor, now, &slot);) {
        mxh_blocked_client_t client = *(const mxh_blocked_client_t *)slot.value;
        apr_uint32_t index = slot.entry->holder.site;

        mxh_table_release(&slot);
        if (index < (apr_uint32_t)mxh_sites->capacity && by_index[index]) {
            APR_ARRAY_PUSH(by_index[index]->blocked, mxh_blocked_client_t) = client;
        }
    }
}

static int compare_sites(const void *a, const void *b)
{
    const mxh_site_report_t *first = *(mxh_site_report_t *const *)a,
                            *second = *(mxh_site_report_t *const *)b;
    int by_name = strcmp(first->name, second->name);

    return by_name ? by_name : first->order - second->order;
}

/* Names are labels of metrics, so no two sites may share one. */
static void tell_names_apart(const mxh_report_t *report, apr_pool_t *pool)
{
    apr_hash_t *taken = apr_hash_make(pool);
    const char *plain = "";
    int number = 1;

    for (int i = 0; i < report->site_count; i++) {
        mxh_site_report_t *site = report->sites[i];

        number = strcmp(site->name, plain) == 0 ? number : 1;
        plain = site->name;
        while (apr_hash_get(taken, site->name, APR_HASH_KEY_STRING)) {
            site->name = apr_psprintf(pool, "%s #%d", plain, ++number);
        }
        apr_hash_set(taken, site->name, APR_HASH_KEY_STRING, site);
    }
}

const mxh_report_t *mxh_report_gather(apr_pool_t *pool)
{
    apr_size_t capacity = (apr_size_t)mxh_sites->capacity;
    mxh_site_report_t **by_index = apr_pcalloc(pool, capacity * sizeof(void *));
    apr_uint32_t *blocked_counts = apr_pcalloc(pool, capacity * sizeof(*blocked_counts));
    mxh_report_t report = {.now = mxh_clock_unix(),
                           .counters_capacity = mxh_counters_capacity,
                           .cache_used = mxh_store_used(mxh_cache_memory.store),
                           .cache_capacity = mxh_store_capacity(mxh_cache_memory.store),
                           .in_flight = mxh_places_used(),
                           .places = mxh_places_total(),
                           .wants_service = mxh_needs.has_database,
                           .is_served = mxh_registry_is_served(mxh_sites),
                           .sites = apr_palloc(pool, capacity * sizeof(void *))};

    mxh_sites_expire();
    report.is_cut = mxh_sites->turned_away_on + CUT_SECONDS > report.now;
    report.counters_used = mxh_counter_census(mxh_counters, report.now, blocked_counts, capacity);
    for (int index = 0; index < mxh_sites->capacity; index++) {
        mxh_site_t *site = mxh_registry_at(mxh_sites, index);

        if (site && (by_index[index] = describe_site(site, &report, pool))) {
            by_index[index]->blocked_count = blocked_counts[index];
            report.sites[report.site_count++] = by_index[index];
        }
    }
    gather_blocked(by_index, report.now);
    qsort(report.sites, (size_t)report.site_count, sizeof(void *), compare_sites);
    tell_names_apart(&report, pool);
    return apr_pmemdup(pool, &report, sizeof(report));
}

apr_int64_t mxh_report_oldest_age(const mxh_report_t *report, const mxh_outbox_statistics_t *outbox)
{
    return outbox->overdue && outbox->oldest_on > 0 && outbox->oldest_on < report->now
               ? report->now - outbox->oldest_on
               : 0;
}
