#include "service/roster.h"

#include <apr_strings.h>

#include "base/clock.h"
#include "base/digest.h"

#define LAST_PRECEDENCE APR_INT32_MAX

void mxh_roster_init(mxh_roster_t *roster, apr_pool_t *pool)
{
    apr_pool_create(&roster->pool, pool);
    roster->by_key = apr_hash_make(pool);
    roster->served = apr_hash_make(roster->pool);
    APR_RING_INIT(&roster->all, mxh_agenda_t, in_all);
}

static mxh_agenda_t *get(apr_hash_t *agendas, apr_uint64_t key)
{
    return apr_hash_get(agendas, &key, sizeof(key));
}

static apr_uint64_t key_of(const mxh_site_t *site, apr_uint64_t id, apr_uint64_t database)
{
    return mxh_digest_join(id + (apr_uint64_t)site->index, database);
}

static void put_by_database(apr_hash_t *agendas, const mxh_agenda_t *agenda)
{
    apr_hash_set(agendas,
                 apr_pmemdup(apr_hash_pool_get(agendas), &agenda->link.database.digest,
                             sizeof(apr_uint64_t)),
                 sizeof(apr_uint64_t), agenda);
}

/* A .htaccess that covers the whole site comes first, and silences the server's own files for its
 * database. They come next, by rank, and a folder's file last. */
static void configure(mxh_roster_t *roster, mxh_agenda_t *agenda, const mxh_profile_t *profile)
{
    mxh_layers_t layers = {0};
    apr_pool_t *scratch;

    apr_pool_create(&scratch, roster->pool);

    bool is_configured = roster->find_layers(roster->baton, profile, &layers, scratch);
    mxh_layers_copy(&layers, &agenda->layers);
    agenda->offers = is_configured && mxh_layers_want_service(&layers);
    agenda->overrides = is_configured && profile->distance < MXH_DISTANCE_OF_SERVER;
    agenda->precedence = agenda->overrides ? 0 : profile->rank ? profile->rank : LAST_PRECEDENCE;
    apr_pool_destroy(scratch);
}

mxh_agenda_t *mxh_roster_of_site(mxh_roster_t *roster, int index)
{
    mxh_site_t *site = mxh_registry_at(roster->registry, index);
    mxh_profile_t profile;

    if (!site || !site->database) {
        return NULL;
    }
    unsigned revision = site->revision;
    mxh_agenda_t *agenda = get(roster->by_key, key_of(site, site->id, site->database));
    if (agenda && agenda->revision == revision) {
        return agenda;
    }
    if (!mxh_site_read_profile(site, &profile) || !profile.database.digest) {
        return NULL;
    }
    apr_uint64_t key = key_of(site, profile.id, profile.database.digest);
    if (!(agenda = get(roster->by_key, key))) {
        agenda = mxh_agenda_create(roster->registry, site, &profile, roster->slots);
        agenda->key = key;
        apr_hash_set(roster->by_key, &agenda->key, sizeof(key), agenda);
        APR_RING_INSERT_TAIL(&roster->all, agenda, mxh_agenda_t, in_all);
    }
    agenda->revision = revision;
    agenda->retired_at = 0;
    configure(roster, agenda, &profile);
    return agenda;
}

static void choose_served(mxh_roster_t *roster)
{
    apr_hash_t *overridden = apr_hash_make(roster->pool);

    MXH_RING_EACH (agenda, &roster->all, mxh_agenda_t, in_all) {
        if (agenda->is_listed && agenda->overrides) {
            put_by_database(overridden, agenda);
        }
    }
    MXH_RING_EACH (agenda, &roster->all, mxh_agenda_t, in_all) {
        apr_uint64_t database = agenda->link.database.digest;
        const mxh_agenda_t *rival = get(roster->served, database);
        bool is_servers = !agenda->overrides && agenda->precedence != LAST_PRECEDENCE;

        if (agenda->is_listed && agenda->offers && !(is_servers && get(overridden, database))
            && (!rival || agenda->precedence < rival->precedence)) {
            put_by_database(roster->served, agenda);
        }
    }
}

void mxh_roster_rescan(mxh_roster_t *roster)
{
    roster->version = roster->registry->version;
    apr_pool_clear(roster->pool);
    roster->served = apr_hash_make(roster->pool);
    for (int index = 0; index < roster->registry->capacity; index++) {
        mxh_agenda_t *agenda = mxh_roster_of_site(roster, index);

        if (agenda) {
            agenda->is_listed = true;
        }
    }
    choose_served(roster);
    MXH_RING_EACH (agenda, &roster->all, mxh_agenda_t, in_all) {
        if (!agenda->is_listed && !agenda->retired_at) {
            agenda->retired_at = mxh_clock_steady();
        }
        agenda->is_listed = false;
        mxh_agenda_serve(agenda,
                         mxh_roster_serving(roster, agenda->link.database.digest) == agenda);
        mxh_journal_served(&agenda->journal, agenda->is_served);
    }
}

mxh_agenda_t *mxh_roster_serving(const mxh_roster_t *roster, apr_uint64_t database)
{
    return get(roster->served, database);
}

void mxh_roster_remove(mxh_roster_t *roster, mxh_agenda_t *agenda)
{
    apr_hash_set(roster->by_key, &agenda->key, sizeof(agenda->key), NULL);
    APR_RING_REMOVE(agenda, in_all);
    mxh_agenda_destroy(agenda);
}
