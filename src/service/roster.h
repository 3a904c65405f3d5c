/* Keeps an agenda for each site of the registry that has a database. Of the sites that share a
 * database, one is served: it sends that outbox, under its own settings. */
#ifndef MXH_ROSTER_H
#define MXH_ROSTER_H

#include "service/agenda.h"

APR_RING_HEAD(mxh_agenda_ring_t, mxh_agenda_t);

/* The directives that apply to a site. False where the host knows of none for its database. */
typedef bool mxh_find_layers_fn(void *baton, const mxh_profile_t *profile, mxh_layers_t *layers,
                                apr_pool_t *pool);

typedef struct {
    mxh_registry_t *registry;
    mxh_find_layers_fn *find_layers;
    void *baton;
    mxh_slots_t *slots;

    apr_pool_t *pool;            /* cleared for each rescan */
    apr_hash_t *by_key, *served; /* the second by database */
    struct mxh_agenda_ring_t all;
    unsigned version;
} mxh_roster_t;

/* The caller has filled in the first four members. */
void mxh_roster_init(mxh_roster_t *roster, apr_pool_t *pool);

/* Follows the registry. An agenda whose site has gone is retired, and stays until it is removed. */
void mxh_roster_rescan(mxh_roster_t *roster);

/* These give NULL where there is none. The first need not wait for a rescan. */
mxh_agenda_t *mxh_roster_of_site(mxh_roster_t *roster, int index);
mxh_agenda_t *mxh_roster_serving(const mxh_roster_t *roster, apr_uint64_t database);

/* Frees the agenda. */
void mxh_roster_remove(mxh_roster_t *roster, mxh_agenda_t *agenda);

#endif
