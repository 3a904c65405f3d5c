#include "httpd/gate/traffic.h"

#include "base/clock.h"
#include "httpd/config/retained.h"
#include "httpd/config/sites.h"

mxh_busiest_t *mxh_busiest;

static apr_status_t lay_out_history(void *memory, apr_pool_t *pool)
{
    (void)pool;
    mxh_history_init(memory, mxh_clock_unix());
    return APR_SUCCESS;
}

static apr_status_t lay_out_busiest(void *memory, apr_pool_t *pool)
{
    (void)pool;
    mxh_busiest_init(memory);
    return APR_SUCCESS;
}

bool mxh_traffic_attach(server_rec *main_server)
{
    void *history = mxh_retain_memory(main_server, "history", mxh_history_size(mxh_sites->capacity),
                                      lay_out_history);

    mxh_history_use(history);
    mxh_busiest =
        mxh_retain_memory(main_server, "the busiest senders", mxh_busiest_size(), lay_out_busiest);
    return history && mxh_busiest;
}

void mxh_traffic_count(const request_rec *r, const mxh_request_t *state,
                       const mxh_address_t *client, const mxh_identity_t *identity)
{
    apr_time_t now = r->request_time;
    bool is_refused = state->verdict != MXH_ADMITTED;
    mxh_site_t *site = state->site;
    atomic_uint *counts = site ? mxh_history_counts(site, (apr_uint32_t)apr_time_sec(now)) : NULL;

    if (!counts) {
        return;
    }
    mxh_busiest_count_client(mxh_busiest, site, client, is_refused, now);
    counts[!is_refused        ? MXH_HISTORY_ADMITTED
           : state->is_shadow ? MXH_HISTORY_SHADOWED
                              : MXH_HISTORY_REFUSED]++;
    if (identity) {
        mxh_busiest_count_key(mxh_busiest, site, identity, is_refused, now);
        counts[MXH_HISTORY_IDENTIFIED]++;
    }
}

void mxh_traffic_count_cached(const request_rec *r, mxh_site_t *site)
{
    mxh_history_count(site, MXH_HISTORY_CACHED, (apr_uint32_t)apr_time_sec(r->request_time));
}
