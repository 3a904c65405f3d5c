#include "site/lookup.h"

#include "base/log.h"
#include "site/allowance.h"
#include "site/asks.h"

/* An ask is lost where the service changes hands, or has too many of this site's. */
#define ASK_AGAIN MXH_MSEC(60)

/* So that one site's flood leaves room in the channel for the others. */
#define ASK_INTERVAL 200
#define ASK_BURST 256

static const char *label_of(mxh_site_t *site, char *label, apr_size_t capacity)
{
    *label = '\0';
    if (mxh_site_lock(site)) {
        mxh_database_label(&site->profile.database, label, capacity);
        mxh_site_unlock(site);
    }
    return label;
}

void mxh_lookup_log_outage(mxh_site_t *site, const char *reason)
{
    char label[128];

    if (mxh_log_is_due(&site->health.outage_logged_at)) {
        site->health.is_outage_logged = true;
        mxh_log(MXH_LOG_WARNING, "database %s: %s; the last known settings and keys stand",
                label_of(site, label, sizeof(label)), reason);
    }
}

void mxh_lookup_log_recovery(mxh_site_t *site)
{
    char label[128];

    if (atomic_exchange(&site->health.is_outage_logged, false)) {
        mxh_log(MXH_LOG_NOTICE, "database %s answers again", label_of(site, label, sizeof(label)));
    }
}

/* Asks for the settings, or for the row `name`. Returns whether the answer is worth waiting for. */
static bool ask(const mxh_lookup_t *lookup, const mxh_row_name_t *name, apr_time_t *asked_at,
                apr_time_t now)
{
    mxh_health_t *health = &lookup->site->health;
    apr_time_t paid_at = health->asks_paid_at;

    if (!health->is_connected && !mxh_allowance_covers_lookup(lookup->site, now)) {
        return false;
    }
    if (now - *asked_at >= ASK_AGAIN && paid_at - now < (apr_time_t)ASK_BURST * ASK_INTERVAL) {
        mxh_ask_t message = {.kind = name ? MXH_ASK_ROW : MXH_ASK_SETTINGS,
                             .site = lookup->site->index,
                             .database = lookup->database,
                             .name = name ? *name : (mxh_row_name_t){0}};

        health->asks_paid_at = MXH_MAX(paid_at, now) + ASK_INTERVAL;
        *asked_at = mxh_channel_send(&lookup->registry->asks, &message) ? now : 0;
    }
    return health->state < MXH_DATABASE_SLOW;
}

/* The answer comes from another process, so waiting is polling, less often as time goes by. */
bool mxh_lookup_pause(const mxh_lookup_t *lookup)
{
    apr_interval_time_t spent = mxh_clock_steady() - lookup->started;

    if (spent >= MXH_LOOKUP_PATIENCE) {
        return false;
    }
    apr_sleep(MXH_MIN(300 + spent / 8, MXH_LOOKUP_PATIENCE - spent));
    return true;
}

bool mxh_lookup_await(const mxh_lookup_t *lookup, const mxh_row_name_t *name, bool is_needed,
                      mxh_wait_t *wait)
{
    mxh_health_t *health = &lookup->site->health;
    apr_time_t now = mxh_clock_steady();
    bool is_coming = ask(lookup, name, &wait->asked_at, now);

    wait->since = wait->since ? wait->since : now;
    if (!is_needed || (is_coming && mxh_lookup_pause(lookup))) {
        return is_needed;
    }
    /* The service may be unable to say so itself. A wait that began late proves nothing. */
    if (is_coming && now - wait->since > MXH_LOOKUP_PATIENCE / 2) {
        health->state = MXH_DATABASE_SLOW;
    }
    if (health->state == MXH_DATABASE_SLOW) {
        mxh_lookup_log_outage(lookup->site, "it is slow");
    }
    return false;
}

bool mxh_lookup_settings(const mxh_lookup_t *lookup, mxh_settings_t *settings, apr_pool_t *pool)
{
    mxh_wait_t wait = {0};

    for (;;) {
        apr_time_t tried_at;
        bool are_known =
            mxh_site_read_settings(lookup->site, lookup->database, settings, &tried_at, pool);
        apr_interval_time_t age = lookup->started - tried_at;

        if (age <= MXH_REFRESH_AGE || !mxh_lookup_await(lookup, NULL, age > MXH_STALE_AGE, &wait)) {
            return are_known;
        }
    }
}
