#include "httpd/gate/unblock.h"

#include <stdlib.h>

#include <apr_strings.h>

#include "httpd/config/memcached.h"
#include "httpd/config/profiles.h"
#include "httpd/config/retained.h"
#include "httpd/config/sites.h"
#include "httpd/gate/early_refusal.h"
#include "limits/client.h"
#include "site/strikes.h"

#define ADDRESSES 65536
#define RESTARTS 4096
#define STAMP_SECONDS (30 * 86400)
#define POLL_INTERVAL MXH_MSEC(250)
#define PATIENCE MXH_MSEC(250)
#define NAME_SIZE (MXH_FULL_NAME_SIZE + MXH_ADDRESS_TEXT_SIZE + 1)

typedef struct {
    atomic_uint stamp; /* the latest of this host's own */
    atomic_uint heard; /* memcached's, as last read */
    atomic_llong asked_at;
    atomic_ullong grouping; /* the site's id plus its IPv6 prefix */
} site_record_t;

typedef struct {
    apr_uint32_t stamp; /* or 0 */
    apr_uint32_t as_of; /* the site's stamp in memcached when this was read there */
} address_record_t;

typedef struct {
    atomic_uint restarts_until; /* no bucket goes by a stamp beyond this time */
    site_record_t sites[];      /* by index */
} shared_t;

static shared_t *shared;
static mxh_table_t *addresses, *restarts;

bool mxh_unblock_attach(server_rec *main_server)
{
    shared = mxh_retain_memory(
        main_server, "unblocking",
        sizeof(*shared) + (apr_size_t)mxh_sites->capacity * sizeof(site_record_t), NULL);
    addresses =
        mxh_retain_table(main_server, "unblocked addresses", ADDRESSES, sizeof(address_record_t));
    restarts = mxh_retain_table(main_server, "restarted buckets", RESTARTS, sizeof(apr_uint32_t));
    return shared && addresses && restarts;
}

static void raise_to(atomic_uint *value, apr_uint32_t least)
{
    for (unsigned seen = *value; seen < least;) {
        if (atomic_compare_exchange_weak(value, &seen, least)) {
            return;
        }
    }
}

void mxh_unblock_note_grouping(const mxh_site_t *site, unsigned ipv6_bits)
{
    atomic_ullong *grouping = &shared->sites[site->index].grouping;

    if (*grouping != site->id + ipv6_bits) {
        *grouping = site->id + ipv6_bits;
    }
}

static unsigned ipv6_bits_of(mxh_site_t *site, apr_pool_t *pool)
{
    apr_uint64_t noted = shared->sites[site->index].grouping - site->id;
    mxh_profile_t *profile = apr_palloc(pool, sizeof(*profile));
    mxh_layers_t layers;

    if (noted <= 8 * sizeof(mxh_address_t)) {
        return (unsigned)noted;
    }
    if (!mxh_site_read_profile(site, profile) || !mxh_profile_layers(profile, &layers, pool)) {
        layers = (mxh_layers_t){0};
    }
    return (unsigned)mxh_layers_value(&layers, MXH_IPV6_PREFIX).number;
}

apr_uint32_t mxh_unblock_stamp_of(const mxh_bucket_t *bucket, apr_uint32_t now)
{
    apr_uint32_t stamp;

    return now < shared->restarts_until
                   && mxh_table_read(restarts, bucket->key, now, &stamp, sizeof(stamp))
               ? stamp
               : 0;
}

static void forget(mxh_table_t *table, apr_uint64_t key, apr_uint32_t now)
{
    mxh_slot_t slot;

    if (mxh_table_find(table, key, now, &slot)) {
        slot.entry->expires = 0;
        mxh_table_release(&slot);
    }
}

void mxh_unblock_restart(const mxh_bucket_t *bucket, apr_uint32_t stamp, apr_uint32_t reset)
{
    apr_uint32_t now = mxh_clock_unix();
    mxh_slot_t slot;

    raise_to(&shared->restarts_until, reset);
    if (!mxh_table_claim(restarts, bucket->key, bucket->holder, now, &slot)) {
        return;
    }
    apr_uint32_t *current = slot.value, before = *current;

    *current = MXH_MAX(stamp, before);
    slot.entry->expires = MXH_MAX(slot.entry->expires, reset);
    mxh_table_release(&slot);
    if (stamp > before) {
        forget(mxh_counters, mxh_unblock_stamped(*bucket, before).key, now);
        forget(mxh_blocked_clients, bucket->key, now);
    }
}

/* In words that every host arrives at. Without a client, it is the site's. */
static const char *stamp_name(mxh_site_t *site, const mxh_address_t *client, char name[NAME_SIZE])
{
    char site_name[MXH_FULL_NAME_SIZE], address[MXH_ADDRESS_TEXT_SIZE];

    apr_snprintf(name, NAME_SIZE, "%s %s", client ? mxh_address_format(client, address) : "*",
                 mxh_site_name(site, site_name));
    return name;
}

static address_record_t recall(const mxh_site_t *site, const mxh_address_t *client)
{
    address_record_t record;

    return mxh_table_read(addresses, mxh_address_key(client, site->id, 0, 0), mxh_clock_unix(),
                          &record, sizeof(record))
               ? record
               : (address_record_t){0};
}

/* A stamp that is new to this host also ends what else it holds against the address. */
static void remember(const mxh_site_t *site, const mxh_address_t *client, address_record_t news)
{
    apr_uint32_t now = mxh_clock_unix();
    mxh_slot_t slot;

    if (!mxh_table_claim(addresses, mxh_address_key(client, site->id, 0, 0), mxh_site_holder(site),
                         now, &slot)) {
        return;
    }
    address_record_t *record = slot.value;
    bool is_new = news.stamp > record->stamp;

    *record = (address_record_t){MXH_MAX(news.stamp, record->stamp), news.as_of};
    slot.entry->weight = record->stamp;
    slot.entry->expires = now + STAMP_SECONDS;
    mxh_table_release(&slot);
    if (is_new) {
        mxh_strikes_forgive(mxh_sites->strikes, client, site->database);
        mxh_early_forget(site, client);
    }
}

apr_uint32_t mxh_unblock_find(mxh_site_t *site, const mxh_address_t *client, apr_uint32_t opened_on,
                              const mxh_cluster_t *cluster, apr_interval_time_t timeout)
{
    site_record_t *own = &shared->sites[site->index];
    char name[NAME_SIZE];
    apr_uint32_t stamp;

    if (cluster && mxh_clock_is_due(&own->asked_at, POLL_INTERVAL)
        && mxh_cluster_read_stamp(cluster, timeout, stamp_name(site, NULL, name), &stamp)) {
        own->heard = stamp;
    }
    apr_uint32_t heard = own->heard;
    if (heard < opened_on && own->stamp < opened_on) {
        return 0;
    }
    address_record_t record = recall(site, client);
    if (cluster && heard >= opened_on && record.as_of != heard
        && mxh_cluster_read_stamp(cluster, timeout, stamp_name(site, client, name), &stamp)) {
        record = (address_record_t){MXH_MAX(stamp, record.stamp), heard};
        remember(site, client, record);
    }
    return record.stamp >= opened_on ? record.stamp : 0;
}

/* Which servers a site counts in may depend on the request, so these go through all lists. */
static const mxh_cluster_t *cluster_at(int index)
{
    return mxh_memcached_cluster(APR_ARRAY_IDX(mxh_needs.memcached, index, const mxh_blob_t *));
}

/* Leaves a stamp of at least `*stamp`, and above any before it. False where some did not take it.
 */
static bool share_stamp(const char *name, apr_uint32_t *stamp)
{
    bool is_shared = true;
    apr_uint32_t before;

    for (int i = 0; i < mxh_needs.memcached->nelts; i++) {
        if (mxh_cluster_read_stamp(cluster_at(i), PATIENCE, name, &before)) {
            *stamp = MXH_MAX(*stamp, before + 1);
        }
    }
    for (int i = 0; i < mxh_needs.memcached->nelts; i++) {
        is_shared &= mxh_cluster_write_stamp(cluster_at(i), PATIENCE, name, *stamp, STAMP_SECONDS);
    }
    return is_shared;
}

/* Gives the site's next blocked client. Start `cursor` at 0. */
static bool next_blocked(const mxh_site_t *site, apr_size_t *cursor, mxh_blocked_client_t *blocked,
                         mxh_bucket_t *bucket)
{
    mxh_slot_t slot;

    while (mxh_table_next(mxh_blocked_clients, cursor, mxh_clock_unix(), &slot)) {
        *blocked = *(const mxh_blocked_client_t *)slot.value;
        *bucket =
            (mxh_bucket_t){slot.entry->key, blocked->limit, blocked->window, slot.entry->holder};
        mxh_table_release(&slot);
        if (bucket->holder.site == (apr_uint32_t)site->index
            && bucket->holder.account == (apr_uint32_t)site->account) {
            return true;
        }
    }
    return false;
}

mxh_unblocked_t mxh_unblock(mxh_site_t *site, const mxh_address_t *address, apr_pool_t *pool)
{
    mxh_unblocked_t result = {.client = *address};
    const mxh_address_t *client = &result.client;
    mxh_blocked_client_t blocked;
    mxh_bucket_t bucket;
    char name[NAME_SIZE];

    mxh_client_group(&result.client, ipv6_bits_of(site, pool));

    /* The address's first: whoever sees the site's must find it. */
    apr_uint32_t earlier = recall(site, client).stamp, now = mxh_clock_unix();
    apr_uint32_t stamp = MXH_MAX(now, earlier + 1);
    result.is_unshared = !share_stamp(stamp_name(site, client, name), &stamp);

    apr_uint32_t site_stamp = stamp;
    result.is_unshared |= !share_stamp(stamp_name(site, NULL, name), &site_stamp);

    for (apr_size_t cursor = 0; next_blocked(site, &cursor, &blocked, &bucket);) {
        if (memcmp(&blocked.client, client, sizeof(*client)) == 0) {
            mxh_unblock_restart(&bucket, stamp, blocked.reset);
            result.freed++;
        }
    }
    raise_to(&shared->sites[site->index].stamp, stamp);
    remember(site, client, (address_record_t){.stamp = stamp});
    return result;
}

static int compare_blocked(const void *a, const void *b)
{
    const mxh_blocked_client_t *first = a, *second = b;

    return first->reset == second->reset
               ? memcmp(&first->client, &second->client, sizeof(first->client))
           : first->reset > second->reset ? -1
                                          : 1;
}

/* Frees those whom another host has unblocked, and who have not been here since. */
static void catch_up(mxh_site_t *site, const mxh_cluster_t *cluster)
{
    mxh_blocked_client_t blocked;
    mxh_bucket_t bucket;

    for (apr_size_t cursor = 0; next_blocked(site, &cursor, &blocked, &bucket);) {
        apr_uint32_t stamp = mxh_unblock_find(site, &blocked.client, blocked.reset - blocked.window,
                                              cluster, PATIENCE);

        if (stamp) {
            mxh_unblock_restart(&bucket, stamp, blocked.reset);
        }
    }
}

apr_array_header_t *mxh_unblock_list(mxh_site_t *site, apr_pool_t *pool)
{
    apr_array_header_t *list = apr_array_make(pool, 0, sizeof(mxh_blocked_client_t));
    mxh_blocked_client_t blocked;
    mxh_bucket_t bucket;

    if (mxh_needs.memcached->nelts) {
        catch_up(site, cluster_at(0));
    }
    for (apr_size_t cursor = 0; next_blocked(site, &cursor, &blocked, &bucket);) {
        APR_ARRAY_PUSH(list, mxh_blocked_client_t) = blocked;
    }
    qsort(list->elts, (size_t)list->nelts, sizeof(blocked), compare_blocked);
    return list;
}
