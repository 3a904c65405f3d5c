#include "site/allowance.h"

#include "base/clock.h"
#include "base/util.h"

#define INTERVAL MXH_SEC(150)
#define BURST 5

void mxh_allowance_spend(mxh_site_t *site, apr_time_t now)
{
    apr_time_t paid_at = site->health.connections_paid_at;

    paid_at = MXH_MAX(paid_at, now) + INTERVAL;
    site->health.connections_paid_at = MXH_MIN(paid_at, now + BURST * INTERVAL);
    site->health.passed_at_connect = mxh_statistics_passed(&site->requests);
}

bool mxh_allowance_covers_poll(const mxh_site_t *site, apr_time_t now)
{
    return site->health.connections_paid_at <= now;
}

bool mxh_allowance_covers_lookup(const mxh_site_t *site, apr_time_t now)
{
    return site->health.connections_paid_at <= now + (BURST - 1) * INTERVAL
           || site->health.passed_at_connect != mxh_statistics_passed(&site->requests);
}
