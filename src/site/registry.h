/* Every site of a server, in shared memory, with what they have in common.
 *
 * A record never moves, and no site displaces another. One that has not been seen for a week, and
 * has had nothing queued, is forgotten. */
#ifndef MXH_REGISTRY_H
#define MXH_REGISTRY_H

#include "base/channel.h"
#include "site/site.h"

#define MXH_SITES_IN_A_ROOT 32
#define MXH_SITE_LIFETIME_SECONDS (7 * 86400)

/* Apart from the records, so that going through all sites touches few pages. */
typedef struct {
    atomic_ullong id; /* 0 where the place is free */
    apr_uint64_t account, root;
    bool is_tenants, is_permanent;
    atomic_uint seen_on;
} mxh_registry_entry_t;

typedef struct {
    pthread_mutex_t mutex; /* for adding and forgetting */
    int capacity;
    mxh_registry_entry_t *entries;
    mxh_site_t *sites;
    atomic_uint version;        /* of all profiles together */
    atomic_uint turned_away_on; /* when a site last found no room, or 0 */

    mxh_table_t *key_cache, *strikes;
    mxh_channel_t asks;     /* of mxh_ask_t */
    atomic_llong served_at; /* the service's last sign of life */
} mxh_registry_t;

apr_size_t mxh_registry_size(int capacity);

/* `memory` is zeroed, and of mxh_registry_size. Its pages are not touched until a site needs them.
 */
apr_status_t mxh_registry_init(void *memory, int capacity, apr_pool_t *pool);

/* These give NULL where there is no such site. */
mxh_site_t *mxh_registry_find(const mxh_registry_t *registry, apr_uint64_t id);
mxh_site_t *mxh_registry_at(const mxh_registry_t *registry, int index);

/* The site with the profile's id, which is made from the profile if it is missing. NULL where the
 * registry is full, or the tenant's document root or account has had its share. */
mxh_site_t *mxh_registry_add(mxh_registry_t *registry, const mxh_profile_t *profile,
                             apr_uint32_t now);

void mxh_registry_update(mxh_registry_t *registry, mxh_site_t *site, const mxh_profile_t *profile);

/* Takes back what a .htaccess said of the site, and with it any database but the server's own. */
void mxh_registry_withdraw(mxh_registry_t *registry, mxh_site_t *site);

void mxh_registry_forget(mxh_registry_t *registry, const mxh_site_t *site);
void mxh_registry_expire(mxh_registry_t *registry, apr_uint32_t now);

static inline atomic_uint *mxh_registry_seen_on(const mxh_registry_t *registry,
                                                const mxh_site_t *site)
{
    return &registry->entries[site->index].seen_on;
}

/* From any process: this database's outbox or content may have changed. */
void mxh_registry_wake(const mxh_registry_t *registry, apr_uint64_t database);

/* Whether a service has shown life lately. */
bool mxh_registry_is_served(const mxh_registry_t *registry);

#endif
