#include "webhook/events/sweep.h"

#include "base/clock.h"

/* The sweep takes one part in so many of the time. The idle pace leaves some of 1% to the polls. */
#define IDLE_PACE 115
#define HURRIED_PACE 5

/* It may get this far ahead of its pace: a hurried lap of up to 3 s never pauses. */
#define HURRIED_CREDIT (HURRIED_PACE * MXH_SEC(3))
#define IDLE_CREDIT MXH_SEC(2)

#define SHORTEST_IDLE_LAP MXH_SEC(4)

/* Slices are sized to take between these times. */
#define QUICK_SLICE MXH_MSEC(8)
#define SLOW_SLICE MXH_MSEC(30)
#define FIRST_SLICE_ROWS 256
#define MIN_SLICE_ROWS 16

/* A table that cannot be read must not hide the others for ever. */
#define FAILURES_BEFORE_SKIPPING 4

static void begin_lap(mxh_sweep_t *sweep, apr_time_t now)
{
    sweep->spot = (mxh_spot_t){sweep->spot.lap + 1, 0, MXH_BEFORE_ALL_IDS};
    sweep->lap_began_at = now;
    sweep->lap_cost = 0;
}

void mxh_sweep_init(mxh_sweep_t *sweep, apr_time_t now)
{
    *sweep = (mxh_sweep_t){.slice_rows = FIRST_SLICE_ROWS};
    mxh_sweep_hurry(sweep, now);
}

bool mxh_sweep_is_hurried(const mxh_sweep_t *sweep)
{
    const mxh_spot_t *spot = &sweep->spot, *goal = &sweep->goal;

    if (spot->lap != goal->lap) {
        return spot->lap < goal->lap;
    }
    return spot->kind != goal->kind ? spot->kind < goal->kind : spot->after < goal->after;
}

/* A hurried lap goes on from where it is, or a stream of edits would keep it from the last ids. */
void mxh_sweep_hurry(mxh_sweep_t *sweep, apr_time_t now)
{
    if (!mxh_sweep_is_hurried(sweep)) {
        begin_lap(sweep, now);
    }
    sweep->goal = sweep->spot;
    sweep->goal.lap++;
}

void mxh_sweep_make_up(mxh_sweep_t *sweep, apr_time_t now)
{
    if (!mxh_sweep_is_hurried(sweep) && now > sweep->idle_at + IDLE_CREDIT
        && now > sweep->lap_began_at + IDLE_PACE * sweep->last_lap_cost) {
        mxh_sweep_hurry(sweep, now);
    }
}

apr_time_t mxh_sweep_due_at(const mxh_sweep_t *sweep)
{
    return mxh_sweep_is_hurried(sweep) ? sweep->hurried_at : sweep->idle_at;
}

mxh_slice_t mxh_sweep_slice(const mxh_sweep_t *sweep)
{
    return (mxh_slice_t){
        .kind = sweep->spot.kind, .after = sweep->spot.after, .limit = sweep->slice_rows};
}

static void end_kind(mxh_sweep_t *sweep, apr_time_t now)
{
    sweep->spot.after = MXH_BEFORE_ALL_IDS;
    if (++sweep->spot.kind == MXH_KIND_COUNT) {
        sweep->idle_at = MXH_MAX(sweep->idle_at, sweep->lap_began_at + SHORTEST_IDLE_LAP);
        sweep->last_lap_cost = sweep->lap_cost;
        begin_lap(sweep, MXH_MAX(now, sweep->idle_at));
    }
}

void mxh_sweep_advance(mxh_sweep_t *sweep, apr_int64_t last_id, apr_interval_time_t cost,
                       apr_time_t now)
{
    if (mxh_sweep_is_hurried(sweep)) {
        sweep->hurried_at = MXH_MAX(sweep->hurried_at, now - HURRIED_CREDIT) + HURRIED_PACE * cost;
        sweep->idle_at = now;
    }
    else {
        sweep->idle_at = MXH_MAX(sweep->idle_at, now - IDLE_CREDIT) + IDLE_PACE * cost;
    }
    sweep->lap_cost += cost;
    sweep->failures = 0;

    if (last_id == APR_INT64_MAX || last_id <= sweep->spot.after) {
        end_kind(sweep, now);
        return;
    }
    sweep->spot.after = last_id;
    if (cost < QUICK_SLICE) {
        sweep->slice_rows = MXH_MIN(2 * sweep->slice_rows, MXH_MAX_SLICE_ROWS);
    }
    else if (cost > SLOW_SLICE) {
        sweep->slice_rows = MXH_MAX(sweep->slice_rows / 2, MIN_SLICE_ROWS);
    }
}

void mxh_sweep_stumble(mxh_sweep_t *sweep, apr_time_t now)
{
    sweep->slice_rows = MXH_MAX(sweep->slice_rows / 4, MIN_SLICE_ROWS);
    if (++sweep->failures == FAILURES_BEFORE_SKIPPING) {
        sweep->failures = 0;
        end_kind(sweep, now);
    }
}
