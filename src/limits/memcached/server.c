#include "limits/memcached/server.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/util.h"

#define PROBE_INTERVAL MXH_MSEC(500)
#define PROBE_LEASE MXH_SEC(2)

/* After a lone failure the server is probed at once, since it may only have been restarted. */
#define LONE_FAILURE_GAP MXH_SEC(2)

/* A server that keeps coming and going is logged in a burst, and then once for each interval. */
#define LOG_BURST 5
#define LOG_INTERVAL MXH_SEC(60)

typedef struct {
    const mxh_memcached_t *server;
    apr_interval_time_t timeout, delay;
} probe_call_t;

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2,
               "atomics in shared memory must not use a process's locks");

mxh_memcached_t *mxh_memcached_create(const char *name, mxh_table_t *health)
{
    mxh_memcached_t *server = mxh_alloc(sizeof(*server));
    mxh_slot_t slot;

    server->name = name;
    server->digest = mxh_digest_text(name);
    server->batcher = mxh_batcher_create(name);
    server->probes = mxh_calls_create(1, 1);
    if (mxh_table_claim(health, server->digest, (mxh_holder_t){0}, 0, &slot)) {
        slot.entry->expires = MXH_NEVER;
        slot.entry->weight = mxh_clock_unix();
        server->health = slot.value;
        mxh_table_release(&slot);
    }
    else {
        server->health = mxh_alloc(sizeof(mxh_memcached_health_t));
    }
    return server;
}

static void probe_until_up(void *data, mxh_helper_t *helper)
{
    const probe_call_t *call = data;
    mxh_memcached_health_t *health = call->server->health;

    (void)helper;
    for (apr_interval_time_t delay = call->delay; health->is_down; delay = PROBE_INTERVAL) {
        health->probed_until = mxh_clock_steady() + PROBE_LEASE + 2 * call->timeout;
        apr_sleep(delay);
        if (mxh_batcher_ask(call->server->batcher, call->timeout,
                            &(mxh_memcached_call_t){.task = MXH_PROBE_SERVER})
            == MXH_MEMCACHED_ANSWERED) {
            if (atomic_exchange(&health->outage_logged, false)) {
                mxh_log(MXH_LOG_NOTICE, "memcached %s answers again: counting is shared",
                        call->server->name);
            }
            break;
        }
    }
    health->probed_until = 0;
    health->silent_since = 0;
    health->is_down = false;
}

/* The child whose probe is at work may exit, so any request can start another. */
static void keep_probing(const mxh_memcached_t *server, apr_interval_time_t timeout,
                         apr_interval_time_t delay)
{
    long long until = server->health->probed_until, now = mxh_clock_steady();
    probe_call_t call = {server, timeout, delay};

    if (now > until
        && atomic_compare_exchange_strong(&server->health->probed_until, &until,
                                          now + PROBE_LEASE)) {
        mxh_calls_start(server->probes, &(mxh_call_t){probe_until_up, &call, sizeof(call), 0});
    }
}

static void note_outage(const mxh_memcached_t *server, apr_interval_time_t timeout, const char *how)
{
    mxh_memcached_health_t *health = server->health;
    apr_time_t now = mxh_clock_steady();

    if (atomic_exchange(&health->is_down, true)) {
        return;
    }
    if (health->log_paid_at - now < LOG_BURST * LOG_INTERVAL - LOG_INTERVAL / 2) {
        health->log_paid_at = MXH_MAX(health->log_paid_at, now) + LOG_INTERVAL;
        health->outage_logged = true;
        mxh_log(MXH_LOG_WARNING, "memcached %s %s: this host counts alone until it is back",
                server->name, how);
    }
    bool is_lone = now - atomic_exchange(&health->failed_at, now) > LONE_FAILURE_GAP;
    keep_probing(server, timeout, is_lone ? 0 : PROBE_INTERVAL);
}

/* One silence is more likely a busy moment, here or there, than an outage, however many calls it
 * meets. It takes a second call, begun after the first gave up. */
static bool stays_silent(mxh_memcached_health_t *health, apr_time_t began)
{
    long long since = 0;

    return !atomic_compare_exchange_strong(&health->silent_since, &since, mxh_clock_steady())
           && began >= since;
}

bool mxh_memcached_ask(const mxh_memcached_t *server, apr_interval_time_t timeout,
                       mxh_memcached_call_t *call)
{
    mxh_memcached_health_t *health = server->health;

    if (health->is_down) {
        keep_probing(server, timeout, 0);
        return false;
    }
    const apr_time_t began = mxh_clock_steady();
    const mxh_memcached_outcome_t outcome = mxh_batcher_ask(server->batcher, timeout, call);

    if (outcome == MXH_MEMCACHED_ANSWERED) {
        if (health->silent_since) {
            health->silent_since = 0;
        }
        return true;
    }
    health->errors++;
    if (outcome == MXH_MEMCACHED_BROKEN) {
        note_outage(server, timeout, "is unreachable or answers nonsense");
    }
    else if (outcome == MXH_MEMCACHED_SILENT && stays_silent(health, began)) {
        note_outage(server, timeout, "does not answer in time");
    }
    return false;
}
