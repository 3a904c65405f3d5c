#include "limits/flight.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/share.h"

/* The reserve has three steps, each of this part of all places. */
#define RESERVE_STEPS 3
#define STEPS_IN_ALL 24

#define REAP_INTERVAL MXH_MSEC(100)

typedef struct {
    atomic_ullong ticket; /* a pid and a serial number, so that a kill cannot part the two */
    mxh_holder_t holder;
    bool is_verified;
} place_t;

struct mxh_flight_t {
    pthread_mutex_t mutex;
    atomic_llong reaped_at;
    apr_uint32_t serial;
    atomic_int count;
    place_t places[];
};

apr_size_t mxh_flight_size(int capacity)
{
    return sizeof(mxh_flight_t) + (apr_size_t)capacity * sizeof(place_t);
}

void mxh_flight_init(void *memory)
{
    mxh_mutex_init(&((mxh_flight_t *)memory)->mutex);
}

/* A kill on the way leaves the last place twice, and both go when its request leaves. */
static void remove_place(mxh_flight_t *flight, int index)
{
    flight->places[index] = flight->places[flight->count - 1];
    flight->count--;
}

static void reap(mxh_flight_t *flight)
{
    if (!mxh_clock_is_due(&flight->reaped_at, REAP_INTERVAL)) {
        return;
    }
    for (int i = flight->count - 1; i >= 0; i--) {
        if (!mxh_process_exists((pid_t)(flight->places[i].ticket >> 32))) {
            remove_place(flight, i);
        }
    }
}

static apr_uint32_t party_of(mxh_holder_t holder, bool is_verified)
{
    return 2 * holder.account + is_verified;
}

/* How many steps of the reserve are closed to a claim. */
static int closed_steps(const mxh_flight_t *flight, const mxh_flight_claim_t *claim)
{
    apr_uint32_t own = party_of(claim->holder, claim->is_verified);
    mxh_holdings_t parties = {0}, sites = {0};

    for (const place_t *place = flight->places; place < flight->places + flight->count; place++) {
        apr_uint32_t party = party_of(place->holder, place->is_verified);

        mxh_holdings_add(&parties, party, 1);
        mxh_holdings_add(&sites, place->holder.site, party == own);
    }
    bool holds_most = mxh_holdings_is_most(&parties, own);
    return !claim->is_verified + holds_most
           + (holds_most && mxh_holdings_is_most(&sites, claim->holder.site));
}

static bool server_has_room(const mxh_flight_t *flight, const mxh_flight_claim_t *claim)
{
    int unused = claim->server_places - flight->count;
    int step = MXH_MAX(claim->server_places / STEPS_IN_ALL, 1);

    /* A server with a handful of workers cannot afford the whole reserve. */
    if (unused > MXH_MIN(RESERVE_STEPS * step, claim->server_places / 2)) {
        return true;
    }
    return unused > closed_steps(flight, claim) * step;
}

static bool site_has_room(const mxh_flight_t *flight, const mxh_flight_claim_t *claim)
{
    int held = 0;

    if (!claim->site_places || flight->count < claim->site_places) {
        return true;
    }
    for (int i = 0; i < flight->count; i++) {
        held += flight->places[i].holder.site == claim->holder.site;
    }
    return held < claim->site_places;
}

static bool has_room(const mxh_flight_t *flight, const mxh_flight_claim_t *claim)
{
    return site_has_room(flight, claim) && server_has_room(flight, claim);
}

bool mxh_flight_enter(mxh_flight_t *flight, const mxh_flight_claim_t *claim, apr_uint64_t *ticket)
{
    apr_uint64_t pid = (apr_uint64_t)getpid();

    *ticket = 0;
    if (!mxh_mutex_lock(&flight->mutex, NULL)) {
        return true;
    }
    bool may_enter = has_room(flight, claim);
    if (!may_enter) {
        reap(flight);
        may_enter = has_room(flight, claim);
    }
    if (may_enter) {
        *ticket = pid << 32 | flight->serial++;
        flight->places[flight->count] = (place_t){*ticket, claim->holder, claim->is_verified};
        flight->count++;
    }
    pthread_mutex_unlock(&flight->mutex);
    return may_enter;
}

void mxh_flight_leave(mxh_flight_t *flight, apr_uint64_t ticket)
{
    if (!mxh_mutex_lock(&flight->mutex, NULL)) {
        return;
    }
    for (int i = flight->count - 1; i >= 0; i--) {
        if (flight->places[i].ticket == ticket) {
            remove_place(flight, i);
        }
    }
    pthread_mutex_unlock(&flight->mutex);
}

int mxh_flight_count(mxh_flight_t *flight)
{
    if (mxh_mutex_lock(&flight->mutex, NULL)) {
        reap(flight);
        pthread_mutex_unlock(&flight->mutex);
    }
    return flight->count;
}
