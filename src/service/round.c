#include "service/round.h"

#include <stdlib.h>

#include <apr_strings.h>

#include "base/clock.h"
#include "modx/system_settings.h"

#define SETTINGS_AGE MXH_SEC(4)
#define MANAGER_RETRY MXH_SEC(2)
#define SCAN_ROWS 10000
#define SHORT_BACKLOG 500

/* Ids are given out before their transactions commit, so a look at new rows starts a little back.
 * The sweep finds any row that is later still. */
#define HEAD_OVERLAP 128

static void adopt_settings(mxh_round_t *round, const mxh_settings_t *modx, apr_pool_t *pool)
{
    mxh_settings_t settings;

    mxh_layers_resolve(&(mxh_layers_t){0}, modx, &settings, pool);
    round->modx_max_attempts = mxh_number(&settings, MXH_WEBHOOK_MAX_ATTEMPTS);
    round->modx_cache_seconds =
        mxh_number(&settings, MXH_CACHE_ENABLED) ? mxh_number(&settings, MXH_CACHE_TTL) : 0;
}

void mxh_round_init(mxh_round_t *round, const mxh_database_t *database)
{
    *round = (mxh_round_t){.outbox.db = mxh_db_create(database, MXH_DB_IMPATIENT),
                           .due_until = mxh_clock_unix(),
                           .is_short = true};
    adopt_settings(round, NULL, NULL);
}

void mxh_round_clear(mxh_round_t *round)
{
    if (round->pool) {
        apr_pool_destroy(round->pool);
        round->pool = NULL;
    }
}

void mxh_round_destroy(mxh_round_t *round)
{
    mxh_round_clear(round);
    mxh_db_destroy(round->outbox.db);
    free(round->manager);
}

/* Where they cannot be read, the last known stand. */
static void refresh_settings(mxh_round_t *round)
{
    mxh_modx_t modx;

    if (mxh_clock_steady() - round->settings_read_at > SETTINGS_AGE
        && mxh_modx_read(round->outbox.db, &modx, round->pool)) {
        adopt_settings(round, &modx.settings, round->pool);
        round->settings_read_at = mxh_clock_steady();
    }
}

static bool record(mxh_round_t *round)
{
    const mxh_source_t *source = &round->source;
    const mxh_delivery_t *failed = round->ended.first;

    while (failed && failed->outcome != MXH_FAILED) {
        failed = failed->next;
    }
    if (failed && !source->max_attempts) {
        refresh_settings(round);
    }
    round->max_attempts = source->max_attempts
                              ? source->max_attempts
                              : MXH_MIN(round->modx_max_attempts, source->attempts_ceiling);
    return mxh_outbox_record(&round->outbox, &round->ended, round->max_attempts, round->pool);
}

/* A full turn finds what the quick looks miss, such as an old row set back to pending, and counts
 * the backlog. */
static bool sweep_on(mxh_round_t *round)
{
    mxh_scan_t *sweep = &round->sweep, part;

    if (!mxh_outbox_scan(&round->outbox, sweep->last_id, SCAN_ROWS, &part, round->ranges,
                         round->pool)) {
        return false;
    }
    if (part.pending && (!sweep->pending || part.oldest_on < sweep->oldest_on)) {
        sweep->oldest_on = part.oldest_on;
    }
    sweep->pending += part.pending;
    sweep->last_id = part.last_id;
    /* A long backlog takes many polls to count. Meanwhile, what has been seen is a lower bound. */
    if (part.pending < SCAN_ROWS || sweep->pending > round->backlog.pending) {
        round->backlog = *sweep;
        round->has_backlog = true;
    }
    if (part.pending < SCAN_ROWS) {
        round->is_short = sweep->pending < SHORT_BACKLOG;
        *sweep = (mxh_scan_t){0};
    }
    return true;
}

static bool look(mxh_round_t *round)
{
    apr_int64_t now = mxh_clock_unix();
    /* From the second of the last look, in which a row may have been replayed since. */
    bool looks_at_due = now > round->due_until;
    mxh_scan_t head;

    /* A backlog that was short is taken in whole, without a pause, however long it has become. */
    if (round->is_short) {
        round->due_until = round->sweep.pending ? round->due_until : now;
        if (!sweep_on(round)) {
            return false;
        }
        round->head_id = round->backlog.last_id;
        round->look_again_at = round->sweep.pending ? mxh_clock_steady() : 0;
        return true;
    }
    if (!mxh_outbox_scan(&round->outbox, MXH_MAX(round->head_id, HEAD_OVERLAP) - HEAD_OVERLAP,
                         SCAN_ROWS, &head, round->ranges, round->pool)
        || (looks_at_due
            && !mxh_outbox_scan_due(&round->outbox, round->due_until - 1, now, round->ranges,
                                    round->pool))) {
        return false;
    }
    round->head_id = MXH_MAX(round->head_id, head.last_id);
    round->look_again_at = head.pending == SCAN_ROWS ? mxh_clock_steady() : 0;
    round->due_until = now;
    return round->look != MXH_LOOK_AT_ALL || sweep_on(round);
}

static bool follow_manager(mxh_round_t *round)
{
    mxh_db_t *db = round->outbox.db;
    apr_time_t now = mxh_clock_steady();

    if (!round->manager) {
        round->manager = mxh_alloc(sizeof(*round->manager));
    }
    mxh_manager_t *manager = round->manager;
    bool has_settled = manager->settled_at && manager->settled_at <= now;

    if (has_settled) {
        refresh_settings(round);
    }
    if (has_settled ? !mxh_manager_advance(manager, db, round->modx_cache_seconds, round->pool)
                    : !manager->settled_at && !mxh_manager_peek(manager, db, round->pool)) {
        round->manager_retry_at = now + MANAGER_RETRY;
        return false;
    }
    if (!round->look_again_at) {
        round->look_again_at = has_settled ? now : manager->settled_at;
    }
    return true;
}

void mxh_round_run(mxh_round_t *round)
{
    mxh_db_t *db = round->outbox.db;
    const mxh_source_t *source = &round->source;

    round->pool = mxh_pool_create("mxh_round");
    round->ranges = apr_array_make(round->pool, 16, sizeof(mxh_range_t));
    round->has_backlog = false;
    round->look_again_at = 0;

    round->recorded = mxh_outbox_open(&round->outbox, round->pool) && record(round);
    round->has_claimed =
        round->recorded
        && mxh_outbox_claim(&round->outbox, round->wants, round->want_count,
                            source->policy.timeout_ms, &round->claimed, round->pool);
    round->succeeded = round->has_claimed && (!round->look || !source->sends || look(round));
    round->manager_failed = round->succeeded && round->look && source->follows_manager
                            && mxh_clock_steady() >= round->manager_retry_at
                            && !follow_manager(round);
    if (!round->succeeded || round->manager_failed) {
        apr_cpystrn(round->error, mxh_db_error(db), sizeof(round->error));
        mxh_db_disconnect(db);
    }
}
