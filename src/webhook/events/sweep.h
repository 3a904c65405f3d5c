/* Where and how fast the comparison goes round all items. It does no I/O and reads no clock. */
#ifndef MXH_SWEEP_H
#define MXH_SWEEP_H

#include "modx/content.h"

#define MXH_MAX_SLICE_ROWS 1024

typedef struct {
    apr_int64_t lap;
    mxh_kind_t kind;
    apr_int64_t after;
} mxh_spot_t;

typedef struct {
    mxh_spot_t spot;
    mxh_spot_t goal; /* it hurries until it is there */
    int slice_rows, failures;
    apr_time_t idle_at, hurried_at; /* the earliest time for the next slice, at either pace */
    apr_time_t lap_began_at;
    apr_interval_time_t lap_cost, last_lap_cost;
} mxh_sweep_t;

/* It begins in a hurry. */
void mxh_sweep_init(mxh_sweep_t *sweep, apr_time_t now);

/* Has every item compared once more, soon. */
void mxh_sweep_hurry(mxh_sweep_t *sweep, apr_time_t now);
bool mxh_sweep_is_hurried(const mxh_sweep_t *sweep);

/* Hurries if it has had no turn for so long that a lap is overdue. */
void mxh_sweep_make_up(mxh_sweep_t *sweep, apr_time_t now);

apr_time_t mxh_sweep_due_at(const mxh_sweep_t *sweep);
mxh_slice_t mxh_sweep_slice(const mxh_sweep_t *sweep);

/* How the slice went. `last_id` is as in mxh_comparison_t. */
void mxh_sweep_advance(mxh_sweep_t *sweep, apr_int64_t last_id, apr_interval_time_t cost,
                       apr_time_t now);
void mxh_sweep_stumble(mxh_sweep_t *sweep, apr_time_t now);

#endif
