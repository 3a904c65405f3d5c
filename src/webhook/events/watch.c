#include "webhook/events/watch.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/log.h"
#include "webhook/events/announcer.h"
#include "webhook/events/baseline.h"
#include "webhook/events/hints.h"
#include "webhook/events/sweep.h"

/* After this long a step begins no further slice or event. */
#define STEP_TIME MXH_MSEC(25)
#define ANNOUNCED_AT_ONCE 128

/* The tables are inspected again before an announcement: two hosts that digest different columns
 * would undo each other's work. */
#define INSPECTION_AGE_WHEN_ANNOUNCING MXH_SEC(2)
#define INSPECTION_AGE MXH_SEC(300)

/* A slice can find twice its rows changed, and must leave room for hints. */
#define ROOM_FOR_SLICE (2 * MXH_MAX_SLICE_ROWS + 2 * MXH_OUTBOX_HINTS)

struct mxh_watch_t {
    apr_pool_t *content_pool;
    const mxh_content_t *content; /* NULL until inspected, and after a failure */
    apr_time_t inspected_at;
    bool has_announced, is_watching, has_warned;
    mxh_signs_t signs;
    apr_int64_t outbox_read, outbox_saved; /* the last id read for hints; the one in the table */
    mxh_suspects_t suspects;
    mxh_sweep_t sweep;
    apr_uint64_t running_sum, sums[MXH_KIND_COUNT]; /* 0 until a kind has been gone through */
};

typedef struct {
    mxh_watch_t *watch;
    mxh_db_t *db;
    const mxh_settings_t *settings;
    mxh_watch_result_t *result;
    apr_pool_t *pool;
    apr_time_t deadline;
    bool announces;
} step_t;

mxh_watch_t *mxh_watch_create(void)
{
    mxh_watch_t *watch = mxh_alloc(sizeof(*watch));

    watch->content_pool = mxh_pool_create("mxh_watch");
    /* The log rows that are there at the start say nothing of what is new. */
    watch->signs.log_id = APR_INT64_MAX;
    mxh_sweep_init(&watch->sweep, mxh_clock_steady());
    return watch;
}

void mxh_watch_destroy(mxh_watch_t *watch)
{
    if (watch) {
        mxh_suspects_clear(&watch->suspects);
        apr_pool_destroy(watch->content_pool);
        free(watch);
    }
}

static void warn_of_endless_cache(const step_t *step)
{
    bool is_endless =
        mxh_number(step->settings, MXH_CACHE_ENABLED) && !mxh_number(step->settings, MXH_CACHE_TTL);

    if (is_endless && !step->watch->has_warned) {
        mxh_log(MXH_LOG_WARNING,
                "%s: front ends cannot be kept fresh: mxheadless_cache_ttl is 0, so the package "
                "caches for ever. Set it above 0, or mxheadless_cache_enabled to 0",
                mxh_db_label(step->db, step->pool));
    }
    step->watch->has_warned = is_endless;
}

static bool inspect(const step_t *step, apr_interval_time_t greatest_age)
{
    mxh_watch_t *watch = step->watch;

    if (!watch->content || mxh_clock_steady() - watch->inspected_at > greatest_age) {
        apr_pool_clear(watch->content_pool);
        watch->content = mxh_content_inspect(step->db, watch->content_pool, step->pool);
        watch->inspected_at = mxh_clock_steady();
    }
    return watch->content != NULL;
}

static bool start_watching(const step_t *step)
{
    mxh_watch_t *watch = step->watch;
    mxh_progress_t progress;

    if (!mxh_announced_prepare(step->db, step->pool)
        || !mxh_progress_read(step->db, &progress, step->pool)
        || (progress.stage != MXH_STAGE_WATCHING
            && !mxh_baseline_advance(watch->content, step->db, mxh_clock_steady() + STEP_TIME,
                                     &progress, step->pool))) {
        return false;
    }
    watch->is_watching = progress.stage == MXH_STAGE_WATCHING;
    watch->outbox_saved = progress.outbox_id;
    watch->outbox_read = MXH_MAX(watch->outbox_read, progress.outbox_id);
    return true;
}

/* Rows that another host has dealt with say nothing of the changes since. */
static bool read_outbox(const step_t *step, apr_int64_t last_id)
{
    mxh_watch_t *watch = step->watch;
    mxh_progress_t progress;

    if (watch->outbox_read < last_id && mxh_suspects_room(&watch->suspects) >= MXH_OUTBOX_HINTS) {
        if (!mxh_progress_read(step->db, &progress, step->pool)) {
            return false;
        }
        apr_int64_t before = MXH_MAX(watch->outbox_read, progress.outbox_id), after = before;
        if (!mxh_hints_from_outbox(watch->content, step->db, &after, &watch->suspects,
                                   step->pool)) {
            return false;
        }
        watch->outbox_read = after > before ? after : last_id;
    }
    watch->outbox_read = MXH_MIN(watch->outbox_read, last_id);
    return true;
}

static bool follow_signs(const step_t *step)
{
    mxh_watch_t *watch = step->watch;
    mxh_signs_t signs;

    if (!mxh_signs_read(watch->content, step->db, &signs, step->pool)
        || (step->announces && !read_outbox(step, signs.outbox_id))
        || (step->announces && signs.log_id > watch->signs.log_id
            && !mxh_hints_from_log(watch->content, step->db, watch->signs.log_id, &watch->suspects,
                                   step->pool))) {
        return false;
    }
    if (signs.log_id != watch->signs.log_id
        || signs.publication_on != watch->signs.publication_on) {
        mxh_sweep_hurry(&watch->sweep, mxh_clock_steady());
    }
    watch->signs = signs;
    return true;
}

/* A suspect that has moved again, or for which there is no time, is left for a later step. */
static bool announce_changes(const step_t *step, mxh_announcer_t *announcer)
{
    apr_time_t deadline = mxh_clock_steady() + STEP_TIME;

    for (int i = 0; i < announcer->changes->nelts; i++) {
        const mxh_change_t *change = &APR_ARRAY_IDX(announcer->changes, i, mxh_change_t);
        apr_time_t now = mxh_clock_steady();
        mxh_suspect_t *suspect =
            mxh_suspects_note(&step->watch->suspects, announcer->kind, change, now);

        if (!suspect) {
            continue;
        }
        suspect->is_taken = suspect->settled_at <= now && (!i || now < deadline);
        if (suspect->is_taken && !mxh_announcer_add(announcer, change, &suspect->notice)) {
            return false;
        }
    }
    return true;
}

/* Under the lock the items are compared afresh, as another host may have announced them. */
static bool announce_slice(const step_t *step, const mxh_slice_t *slice)
{
    mxh_watch_t *watch = step->watch;
    apr_int64_t ttl = mxh_number(step->settings, MXH_CACHE_ENABLED)
                          ? mxh_number(step->settings, MXH_CACHE_TTL)
                          : 0;
    mxh_comparison_t comparison;

    if (!mxh_compare(watch->content, step->db, slice, &comparison, step->pool)) {
        return false;
    }
    mxh_announcer_t announcer = {.content = watch->content,
                                 .db = step->db,
                                 .kind = slice->kind,
                                 .changes = comparison.changes,
                                 .repeat_on = ttl ? mxh_clock_unix() + ttl + 1 : 0,
                                 .pool = step->pool};
    if (!mxh_announcer_begin(&announcer) || !announce_changes(step, &announcer)
        || !mxh_announcer_end(&announcer)) {
        return false;
    }
    if (announcer.may_have_spread) {
        mxh_sweep_hurry(&watch->sweep, mxh_clock_steady());
    }
    step->result->has_queued = announcer.has_queued;
    return true;
}

static bool announce(const step_t *step)
{
    mxh_watch_t *watch = step->watch;
    mxh_slice_t slice =
        mxh_suspects_take(&watch->suspects, ANNOUNCED_AT_ONCE, mxh_clock_steady(), step->pool);
    mxh_progress_t progress;

    if (!slice.ids->nelts && (watch->suspects.count || watch->outbox_read == watch->outbox_saved)) {
        return true;
    }
    if ((slice.ids->nelts && !inspect(step, INSPECTION_AGE_WHEN_ANNOUNCING))
        || !mxh_progress_lock(step->db, &progress, step->pool)) {
        return false;
    }
    if (progress.stage != MXH_STAGE_WATCHING) {
        /* The table has been dropped and begun anew by another host. */
        watch->is_watching = false;
        return mxh_db_commit(step->db, step->pool);
    }
    if (slice.ids->nelts && !announce_slice(step, &slice)) {
        return false;
    }
    apr_int64_t dealt_with = mxh_suspects_dealt_with(&watch->suspects, watch->outbox_read);
    progress.outbox_id = MXH_MIN(MXH_MAX(progress.outbox_id, dealt_with), watch->signs.outbox_id);
    if (!mxh_progress_commit(step->db, &progress, step->pool)) {
        return false;
    }
    watch->outbox_saved = dealt_with;
    mxh_suspects_drop_taken(&watch->suspects);
    return true;
}

static void add_up(mxh_watch_t *watch, const mxh_slice_t *slice, const mxh_comparison_t *comparison)
{
    watch->running_sum =
        (slice->after == MXH_BEFORE_ALL_IDS ? 1 : watch->running_sum) + comparison->sum;
    if (comparison->last_id == APR_INT64_MAX) {
        watch->sums[slice->kind] = watch->running_sum;
    }
}

static bool sweep_slice(const step_t *step, apr_pool_t *pool)
{
    mxh_watch_t *watch = step->watch;
    mxh_slice_t slice = mxh_sweep_slice(&watch->sweep);
    apr_time_t began = mxh_clock_steady();
    mxh_comparison_t comparison;

    if (!(step->announces ? mxh_compare : mxh_sum_up)(watch->content, step->db, &slice, &comparison,
                                                      pool)) {
        mxh_sweep_stumble(&watch->sweep, began);
        return false;
    }
    add_up(watch, &slice, &comparison);

    apr_time_t now = mxh_clock_steady();
    for (int i = 0; i < comparison.changes->nelts; i++) {
        mxh_suspects_note(&watch->suspects, slice.kind,
                          &APR_ARRAY_IDX(comparison.changes, i, mxh_change_t), now);
    }
    mxh_sweep_advance(&watch->sweep, comparison.last_id, now - began, now);
    return true;
}

/* The package's events are read first, so that its changes are known for what they are. */
static bool may_sweep(const step_t *step)
{
    const mxh_watch_t *watch = step->watch;

    return !step->announces
           || (mxh_suspects_room(&watch->suspects) >= ROOM_FOR_SLICE
               && watch->outbox_read >= watch->signs.outbox_id);
}

static bool sweep(const step_t *step)
{
    mxh_watch_t *watch = step->watch;
    apr_time_t now = mxh_clock_steady();
    bool succeeded = true;
    apr_pool_t *scratch;

    mxh_sweep_make_up(&watch->sweep, now);
    apr_pool_create(&scratch, step->pool);
    while (succeeded && may_sweep(step) && mxh_sweep_due_at(&watch->sweep) <= now) {
        succeeded = sweep_slice(step, scratch);
        apr_pool_clear(scratch);
        now = mxh_clock_steady();
        if (now >= step->deadline) {
            break;
        }
    }
    apr_pool_destroy(scratch);
    return succeeded;
}

static void wish_step_at(mxh_watch_result_t *result, apr_time_t moment)
{
    if (moment && (!result->next_at || moment < result->next_at)) {
        result->next_at = moment;
    }
}

static void plan_sweep(const step_t *step)
{
    const mxh_sweep_t *sweep = &step->watch->sweep;
    apr_time_t sweep_at = MXH_MAX(mxh_sweep_due_at(sweep), mxh_clock_steady());

    if (may_sweep(step) && mxh_sweep_is_hurried(sweep)) {
        wish_step_at(step->result, sweep_at);
    }
    step->result->sweep_at = may_sweep(step) ? sweep_at : MXH_MAX(sweep_at, step->result->next_at);
}

static void plan(const step_t *step)
{
    const mxh_watch_t *watch = step->watch;
    mxh_watch_result_t *result = step->result;
    apr_time_t now = mxh_clock_steady();

    wish_step_at(result, mxh_suspects_next_at(&watch->suspects));
    if (!watch->is_watching
        || (watch->outbox_read < watch->signs.outbox_id
            && mxh_suspects_room(&watch->suspects) >= MXH_OUTBOX_HINTS)) {
        wish_step_at(result, now);
    }
    plan_sweep(step);

    /* MODX carries a publication out once its second is over. */
    if (watch->signs.publication_on > 0) {
        apr_int64_t due_on = MXH_MIN(watch->signs.publication_on, APR_UINT32_MAX) + 1;
        apr_interval_time_t left = apr_time_from_sec(due_on) - apr_time_now();

        result->publication_is_due = left <= 0;
        wish_step_at(result, left > 0 ? now + left : 0);
    }
}

static bool step_announcing(const step_t *step)
{
    mxh_watch_t *watch = step->watch;

    warn_of_endless_cache(step);
    if ((!watch->is_watching && !start_watching(step))
        || (watch->is_watching && !(follow_signs(step) && announce(step) && sweep(step)))) {
        return false;
    }
    plan(step);
    return true;
}

static bool step_quietly(const step_t *step)
{
    if (!follow_signs(step) || !sweep(step)) {
        return false;
    }
    plan_sweep(step);
    return true;
}

/* A table may have gone, or changed. */
static bool fail(mxh_watch_t *watch)
{
    watch->content = NULL;
    watch->is_watching = false;
    return false;
}

bool mxh_watch_step(mxh_watch_t *watch, mxh_db_t *db, const mxh_settings_t *settings,
                    mxh_watch_result_t *result, apr_pool_t *pool)
{
    const step_t step = {watch,
                         db,
                         settings,
                         result,
                         pool,
                         mxh_clock_steady() + STEP_TIME,
                         mxh_number(settings, MXH_MANAGER_EVENTS)};

    *result = (mxh_watch_result_t){0};
    if (step.announces != watch->has_announced) {
        /* What was found meanwhile is to be found again, for the other purpose. */
        mxh_sweep_init(&watch->sweep, mxh_clock_steady());
        watch->has_announced = step.announces;
    }
    return (inspect(&step, INSPECTION_AGE)
            && (step.announces ? step_announcing(&step) : step_quietly(&step)))
           || fail(watch);
}

/* Of the kinds from `first` to before `end`; 0 while one is not known. */
static apr_uint64_t digest_kinds(const mxh_watch_t *watch, mxh_kind_t first, mxh_kind_t end)
{
    for (mxh_kind_t kind = first; kind < end; kind++) {
        if (!watch->sums[kind]) {
            return 0;
        }
    }
    return mxh_digest(&watch->sums[first], (end - first) * sizeof(watch->sums[0]));
}

bool mxh_watch_evidence(mxh_watch_t *watch, mxh_db_t *db, mxh_evidence_t *evidence,
                        apr_pool_t *pool)
{
    mxh_signs_t signs;

    if (!inspect(&(step_t){.watch = watch, .db = db, .pool = pool}, INSPECTION_AGE)
        || !mxh_signs_read(watch->content, db, &signs, pool)) {
        return fail(watch);
    }
    *evidence = (mxh_evidence_t){mxh_digest(&signs, sizeof(signs)),
                                 digest_kinds(watch, MXH_KIND_CLEARING, MXH_KIND_CHUNK),
                                 digest_kinds(watch, MXH_KIND_CHUNK, MXH_KIND_COUNT)};
    return true;
}
