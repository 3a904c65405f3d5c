#include "httpd/gate/places.h"

#include <ap_mpm.h>

#include "httpd/config/retained.h"
#include "limits/flight.h"

static mxh_flight_t *flight;
static int total;

/* Prefork says that it has no threads. */
static int count_workers(int processes_query, int threads_query)
{
    int processes = 0, threads = 0;

    ap_mpm_query(processes_query, &processes);
    ap_mpm_query(threads_query, &threads);
    return MXH_MAX(processes, 1) * MXH_MAX(threads, 1);
}

static apr_status_t lay_out(void *memory, apr_pool_t *pool)
{
    (void)pool;
    mxh_flight_init(memory);
    return APR_SUCCESS;
}

bool mxh_places_attach(server_rec *main_server)
{
    /* A restart cannot change these limits, and so keeps the places of the old children. */
    int capacity = count_workers(AP_MPMQ_HARD_LIMIT_DAEMONS, AP_MPMQ_HARD_LIMIT_THREADS);
    int workers = count_workers(AP_MPMQ_MAX_DAEMONS, AP_MPMQ_MAX_THREADS);

    total = MXH_MAX(MXH_MIN(workers, capacity) * 3 / 4, 1);
    flight =
        mxh_retain_memory(main_server, "requests in flight", mxh_flight_size(capacity), lay_out);
    return flight != NULL;
}

bool mxh_places_take(mxh_decision_t *decision)
{
    mxh_flight_claim_t claim = {.holder = mxh_decision_holder(decision),
                                .is_verified = decision->is_verified,
                                .server_places = total,
                                .site_places =
                                    (int)mxh_number(&decision->settings, MXH_MAX_CONCURRENT)};

    return mxh_flight_enter(flight, &claim, &decision->ticket);
}

void mxh_places_give_back(mxh_decision_t *decision)
{
    if (decision->ticket) {
        mxh_flight_leave(flight, decision->ticket);
        decision->ticket = 0;
    }
}

int mxh_places_used(void)
{
    return mxh_flight_count(flight);
}

int mxh_places_total(void)
{
    return total;
}
