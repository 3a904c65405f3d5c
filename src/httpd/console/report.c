#include "httpd/console/report.h"

#include <stdlib.h>

#include <apr_hash.h>
#include <apr_strings.h>

#include "httpd/host/memory.h"

typedef struct {
    apr_pool_t *pool;
    apr_uint32_t now;
    apr_array_header_t *sites;
    apr_hash_t *by_name, *by_key, *by_database;
} gathering_t;

/* A copy of the table's next value, or NULL. */
static void *copy_next(const gathering_t *gathering, mxh_table_id_t table, apr_size_t *cursor,
                       apr_size_t size, apr_uint64_t *key)
{
    mxh_slot_t slot;

    if (!mxh_table_next(mxh_shared->tables[table], cursor, gathering->now, &slot)) {
        return NULL;
    }
    void *copy = apr_pmemdup(gathering->pool, slot.value, size);
    *key = slot.entry->key;
    mxh_table_release(&slot);
    return copy;
}

/* Names are labels of metrics, so no two sites may share one. */
static mxh_site_report_t *site_named(gathering_t *gathering, const char *name)
{
    mxh_site_report_t *site = apr_hash_get(gathering->by_name, name, APR_HASH_KEY_STRING);

    if (!site) {
        site = apr_pcalloc(gathering->pool, sizeof(*site));
        site->name = name;
        site->blocked = apr_array_make(gathering->pool, 0, sizeof(mxh_blocked_t));
        apr_hash_set(gathering->by_name, name, APR_HASH_KEY_STRING, site);
        APR_ARRAY_PUSH(gathering->sites, mxh_site_report_t *) = site;
    }
    return site;
}

static void gather_sites(gathering_t *gathering)
{
    const mxh_site_figures_t *figures;
    apr_size_t cursor = 0;
    apr_uint64_t key;

    while ((figures = copy_next(gathering, MXH_TABLE_SITES, &cursor, sizeof(*figures), &key))) {
        mxh_site_report_t *site = site_named(gathering, figures->name);

        site->requests = figures;
        apr_hash_set(gathering->by_key, apr_pmemdup(gathering->pool, &key, sizeof(key)),
                     sizeof(key), site);
        apr_hash_set(gathering->by_database, &figures->database, sizeof(key), site);
    }
}

/* The sender does not read a site's prefix from MODX, so its name for the site may differ. */
static void gather_outboxes(gathering_t *gathering)
{
    const mxh_outbox_figures_t *figures;
    apr_size_t cursor = 0;
    apr_uint64_t key;

    while ((figures = copy_next(gathering, MXH_TABLE_OUTBOXES, &cursor, sizeof(*figures), &key))) {
        mxh_site_report_t *site =
            apr_hash_get(gathering->by_database, &figures->database, sizeof(key));

        if (!site || site->outbox
            || apr_hash_get(gathering->by_name, figures->name, APR_HASH_KEY_STRING)) {
            site = site_named(gathering, figures->name);
        }
        site->outbox = figures;
    }
}

static void gather_blocked(gathering_t *gathering)
{
    const mxh_blocked_t *blocked;
    apr_size_t cursor = 0;
    apr_uint64_t key;

    while ((blocked = copy_next(gathering, MXH_TABLE_BLOCKED, &cursor, sizeof(*blocked), &key))) {
        mxh_site_report_t *site = apr_hash_get(gathering->by_key, &blocked->site, sizeof(key));

        if (site) {
            APR_ARRAY_PUSH(site->blocked, mxh_blocked_t) = *blocked;
        }
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(mxh_site_report_t *const *)a)->name, (*(mxh_site_report_t *const *)b)->name);
}

const mxh_report_t *mxh_report_gather(apr_pool_t *pool)
{
    gathering_t gathering = {.pool = pool,
                             .now = mxh_clock_unix(),
                             .sites = apr_array_make(pool, 16, sizeof(mxh_site_report_t *)),
                             .by_name = apr_hash_make(pool),
                             .by_key = apr_hash_make(pool),
                             .by_database = apr_hash_make(pool)};

    gather_sites(&gathering);
    gather_outboxes(&gathering);
    gather_blocked(&gathering);
    qsort(gathering.sites->elts, (size_t)gathering.sites->nelts, sizeof(void *), compare_names);

    mxh_report_t report = {.now = gathering.now,
                           .counters_used = mxh_table_count(mxh_counters, gathering.now),
                           .counters_capacity = mxh_counters_capacity,
                           .site_count = gathering.sites->nelts,
                           .sites = (mxh_site_report_t **)gathering.sites->elts};
    return apr_pmemdup(pool, &report, sizeof(report));
}

apr_int64_t mxh_report_oldest_age(const mxh_report_t *report, const mxh_outbox_figures_t *outbox)
{
    return outbox->pending && outbox->oldest_on > 0 && outbox->oldest_on < report->now
               ? report->now - outbox->oldest_on
               : 0;
}
