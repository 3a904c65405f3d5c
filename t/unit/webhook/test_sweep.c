#include "../unit.h"

#include "base/clock.h"
#include "webhook/events/sweep.h"

#define START MXH_SEC(100000)

/* A site of `resources` ids, on a clock of the test's own. */
typedef struct {
    mxh_sweep_t sweep;
    apr_int64_t resources, compared;
    apr_interval_time_t row_cost, busy, longest;
    apr_time_t now;
} site_t;

static void take_slice(site_t *site)
{
    mxh_slice_t slice = mxh_sweep_slice(&site->sweep);
    apr_int64_t after = MXH_MAX(slice.after, 0);
    apr_int64_t rows =
        slice.kind == MXH_KIND_RESOURCE ? MXH_MIN(slice.limit, site->resources - after) : 0;
    apr_interval_time_t cost = 200 + rows * site->row_cost;

    site->now = MXH_MAX(site->now, mxh_sweep_due_at(&site->sweep)) + cost;
    site->busy += cost;
    site->longest = MXH_MAX(site->longest, cost);
    site->compared += rows;
    mxh_sweep_advance(&site->sweep, rows < slice.limit ? APR_INT64_MAX : after + rows, cost,
                      site->now);
}

static void finish_hurry(site_t *site)
{
    while (mxh_sweep_is_hurried(&site->sweep)) {
        take_slice(site);
    }
}

static site_t after_first_lap(apr_int64_t resources, apr_interval_time_t row_cost)
{
    site_t site = {.resources = resources, .row_cost = row_cost, .now = START};

    mxh_sweep_init(&site.sweep, site.now);
    finish_hurry(&site);
    assert_int_equal(site.compared, resources);
    assert_int_equal(site.now - START, site.busy);
    site.compared = site.busy = site.longest = 0;
    return site;
}

TEST(an_idle_sweep_takes_under_a_hundredth_of_the_time)
{
    site_t site = after_first_lap(10000, 20);
    apr_time_t end = site.now + MXH_SEC(600);

    while (site.now < end) {
        take_slice(&site);
    }
    assert_in_range(site.busy, 1, MXH_SEC(6));
    assert_true(site.compared >= 600 / 30 * site.resources);
}

TEST(a_stream_of_edits_neither_starves_the_last_ids_nor_takes_the_connection)
{
    site_t site = after_first_lap(100000, 10);
    apr_time_t end = site.now + MXH_SEC(100);
    apr_int64_t furthest = 0;

    while (site.now < end) {
        mxh_sweep_hurry(&site.sweep, site.now);
        take_slice(&site);
        furthest = MXH_MAX(furthest, site.sweep.spot.after);
    }
    assert_true(furthest >= site.resources - MXH_MAX_SLICE_ROWS);
    assert_in_range(site.busy, MXH_SEC(15), MXH_SEC(25));
}

TEST(a_hurry_in_the_middle_of_a_lap_covers_every_id)
{
    site_t site = after_first_lap(10000, 10);

    mxh_sweep_hurry(&site.sweep, site.now);
    while (site.compared < 5000) {
        take_slice(&site);
    }
    site.compared = 0;
    mxh_sweep_hurry(&site.sweep, site.now);
    finish_hurry(&site);
    assert_true(site.compared >= site.resources);
}

TEST(a_long_gap_is_made_up_for_and_a_short_one_is_not)
{
    site_t site = after_first_lap(100000, 10);

    mxh_sweep_make_up(&site.sweep, site.now + MXH_SEC(30));
    assert_false(mxh_sweep_is_hurried(&site.sweep));
    mxh_sweep_make_up(&site.sweep, site.now + MXH_SEC(180));
    assert_true(mxh_sweep_is_hurried(&site.sweep));
}

TEST(slices_shrink_where_rows_are_large)
{
    site_t site = after_first_lap(4000, 500);

    mxh_sweep_hurry(&site.sweep, site.now);
    finish_hurry(&site);
    assert_in_range(site.longest, 1, MXH_MSEC(50));
}

TEST(a_kind_that_keeps_failing_is_passed_over)
{
    mxh_sweep_t sweep;

    mxh_sweep_init(&sweep, START);
    mxh_sweep_stumble(&sweep, START);
    assert_int_equal(mxh_sweep_slice(&sweep).kind, MXH_KIND_CLEARING);
    for (int i = 0; i < 3; i++) {
        mxh_sweep_stumble(&sweep, START);
    }
    assert_int_equal(mxh_sweep_slice(&sweep).kind, MXH_KIND_SITE);
}

RUN_TESTS(cmocka_unit_test(an_idle_sweep_takes_under_a_hundredth_of_the_time),
          cmocka_unit_test(a_stream_of_edits_neither_starves_the_last_ids_nor_takes_the_connection),
          cmocka_unit_test(a_hurry_in_the_middle_of_a_lap_covers_every_id),
          cmocka_unit_test(a_long_gap_is_made_up_for_and_a_short_one_is_not),
          cmocka_unit_test(slices_shrink_where_rows_are_large),
          cmocka_unit_test(a_kind_that_keeps_failing_is_passed_over))
