#include "service/sites.h"

#include <stdlib.h>

#include "base/clock.h"

#define POLL_INTERVAL MXH_SEC(1)

/* Polls that fall due this close together share one pass over the sites. */
#define POLL_SLACK MXH_MSEC(20)

/* Bounds the queries that a stream of POSTs can cause. */
#define PAUSE_AFTER_FRUITLESS_LOOK MXH_MSEC(10)

/* By then the claims of a site that was removed have lapsed anyway. */
#define RETIREMENT_PATIENCE MXH_SEC(900)

mxh_sender_t *mxh_sender_create(const mxh_sender_options_t *options)
{
    mxh_sender_t *sender = mxh_alloc(sizeof(*sender));

    sender->options = *options;
    sender->rows_left = options->row_limit ? options->row_limit : APR_INT64_MAX / 2;
    sender->pool = mxh_pool_create("mxh_sender");
    sender->by_database = apr_hash_make(sender->pool);
    sender->transport = mxh_transport_create(options->total_concurrency);
    sender->calls = mxh_calls_create(MXH_MAX_CONNECTIONS, MXH_MAX_CONNECTIONS);
    APR_RING_INIT(&sender->all, mxh_site_t, in_all);
    APR_RING_INIT(&sender->active, mxh_site_t, in_active);
    APR_RING_INIT(&sender->line, mxh_queue_t, in_line);
    return sender;
}

static mxh_site_t *find_site(const mxh_sender_t *sender, apr_uint64_t database)
{
    return apr_hash_get(sender->by_database, &database, sizeof(database));
}

static void index_site(const mxh_site_t *site, const mxh_site_t *value)
{
    apr_hash_set(site->sender->by_database, &site->source.database.digest, sizeof(apr_uint64_t),
                 value);
}

static mxh_site_t *add_site(mxh_sender_t *sender, const mxh_source_t *source)
{
    mxh_site_t *site = mxh_alloc(sizeof(*site));

    site->sender = sender;
    site->source = *source;
    site->poll_interval = POLL_INTERVAL;
    APR_RING_INIT(&site->queues, mxh_queue_t, in_site);
    mxh_round_init(&site->round, &source->database);
    APR_RING_INSERT_TAIL(&sender->all, site, mxh_site_t, in_all);
    index_site(site, site);
    sender->next_poll_at = 0;
    return site;
}

static void remove_site(mxh_site_t *site)
{
    mxh_scheduler_forget(site);
    index_site(site, NULL);
    APR_RING_REMOVE(site, in_all);
    mxh_deliveries_destroy(&site->ended);
    mxh_round_destroy(&site->round);
    free(site);
}

void mxh_site_activate(mxh_site_t *site)
{
    if (!site->is_active) {
        site->is_active = true;
        APR_RING_INSERT_TAIL(&site->sender->active, site, mxh_site_t, in_active);
    }
}

void mxh_site_want_look(mxh_site_t *site, mxh_look_t look, apr_time_t at)
{
    if (look && !site->is_retiring) {
        site->look_at = site->look ? MXH_MIN(site->look_at, at) : at;
        site->look = MXH_MAX(site->look, look);
        mxh_site_activate(site);
    }
}

void mxh_sender_set_sources(mxh_sender_t *sender, const mxh_source_t *sources, int count)
{
    for (int i = 0; i < count; i++) {
        mxh_site_t *site = find_site(sender, sources[i].database.digest);

        if (!site) {
            site = add_site(sender, &sources[i]);
        }
        if (!site->is_listed) {
            site->source = sources[i];
            site->is_listed = true;
        }
    }
    MXH_RING_EACH (site, &sender->all, mxh_site_t, in_all) {
        if (!site->is_listed && !site->is_retiring) {
            site->retired_at = mxh_clock_steady();
            site->look = MXH_LOOK_NOT;
            site->retry_at = 0;
            mxh_site_activate(site);
        }
        site->is_retiring = !site->is_listed;
        site->is_listed = false;
    }
}

void mxh_sender_wake(mxh_sender_t *sender, apr_uint64_t database)
{
    mxh_site_t *site = find_site(sender, database);

    if (site && !site->is_retiring) {
        apr_time_t soon = mxh_clock_steady() + POLL_INTERVAL;

        mxh_site_want_look(site, MXH_LOOK_AT_NEW, site->fruitless_at + PAUSE_AFTER_FRUITLESS_LOOK);
        site->poll_interval = POLL_INTERVAL;
        site->poll_at = MXH_MIN(site->poll_at, soon);
        site->retry_at = MXH_MIN(site->retry_at, soon);
        sender->next_poll_at = MXH_MIN(sender->next_poll_at, site->poll_at);

        /* Ahead of the sites that are merely polled. */
        APR_RING_REMOVE(site, in_active);
        APR_RING_INSERT_HEAD(&sender->active, site, mxh_site_t, in_active);
    }
}

static void start_polls(mxh_sender_t *sender, apr_time_t now)
{
    sender->next_poll_at = now + POLL_INTERVAL;
    MXH_RING_EACH (site, &sender->all, mxh_site_t, in_all) {
        if (site->poll_at <= now + POLL_SLACK) {
            mxh_site_want_look(site, MXH_LOOK_AT_ALL, now);
            site->poll_at = now + site->poll_interval;
        }
        sender->next_poll_at = MXH_MIN(sender->next_poll_at, site->poll_at);
    }
}

static void tend_site(mxh_site_t *site, apr_time_t now)
{
    if (site->is_busy) {
        return;
    }
    mxh_site_drop_empty_queues(site);

    bool has_outcomes =
        site->ended.count && !(site->is_retiring && now - site->retired_at > RETIREMENT_PATIENCE);
    if (site->queue_count || has_outcomes || site->look) {
        mxh_scheduler_plan(site, now);
        return;
    }
    APR_RING_REMOVE(site, in_active);
    site->is_active = false;
    if (site->is_retiring) {
        remove_site(site);
    }
}

/* Takes in what has ended, and starts what can start. */
static void dispatch(mxh_sender_t *sender)
{
    apr_time_t now = mxh_clock_steady();

    if (now >= sender->next_poll_at) {
        start_polls(sender, now);
    }
    sender->next_step_at = sender->next_poll_at;
    mxh_slots_collect(sender, now);
    mxh_scheduler_collect(sender, now);
    mxh_slots_fill(sender, now);
    MXH_RING_EACH (site, &sender->active, mxh_site_t, in_active) {
        tend_site(site, now);
    }
}

void mxh_sender_step(mxh_sender_t *sender, struct curl_waitfd *descriptors, int count,
                     apr_interval_time_t max_wait)
{
    bool had_work = !APR_RING_EMPTY(&sender->active, mxh_site_t, in_active);

    dispatch(sender);

    /* A caller that waits for the sender to fall idle learns of it at once. */
    apr_interval_time_t wait = sender->next_step_at - mxh_clock_steady();
    if (had_work && mxh_sender_is_idle(sender)) {
        wait = 0;
    }
    mxh_transport_poll(sender->transport, descriptors, count, MXH_MIN(wait, max_wait));
}

bool mxh_sender_is_idle(const mxh_sender_t *sender)
{
    return sender->next_poll_at && APR_RING_EMPTY(&sender->active, mxh_site_t, in_active);
}

bool mxh_sender_finish(mxh_sender_t *sender, apr_interval_time_t grace,
                       apr_interval_time_t patience)
{
    apr_time_t began = mxh_clock_steady();

    mxh_sender_set_sources(sender, NULL, 0);
    while (!APR_RING_EMPTY(&sender->all, mxh_site_t, in_all) || sender->helpers) {
        apr_interval_time_t spent = mxh_clock_steady() - began;

        if (spent >= grace) {
            mxh_transport_abort(sender->transport);
        }
        if (spent >= patience) {
            return false;
        }
        mxh_sender_step(sender, NULL, 0, MXH_MSEC(5));
    }
    mxh_transport_destroy(sender->transport);
    apr_pool_destroy(sender->pool);
    free(sender);
    return true;
}
