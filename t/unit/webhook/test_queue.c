/* The sender's bookkeeping. */
#include "../unit.h"

#include "base/clock.h"
#include "webhook/send/queue.h"

static bool covers(const mxh_queue_t *queue, apr_int64_t id)
{
    for (int i = 0; i < queue->range_count; i++) {
        if (id >= queue->ranges[i].first && id <= queue->ranges[i].last) {
            return true;
        }
    }
    return false;
}

TEST(ranges_stay_sorted_and_lose_no_id)
{
    apr_int64_t ends[600];
    mxh_queue_t queue = {0};

    for (apr_size_t n = 0; n < MXH_COUNT(ends); n += 2) {
        ends[n] = (apr_int64_t)(next_random() % 10000000);
        ends[n + 1] = ends[n] + (apr_int64_t)(next_random() % (n % 50 ? 100 : 500000));
        mxh_queue_add_range(&queue, ends[n], ends[n + 1]);

        assert_in_range(queue.range_count, 1, MXH_MAX_RANGES);
        for (int i = 1; i < queue.range_count; i++) {
            assert_true(queue.ranges[i - 1].last < queue.ranges[i].first);
        }
        for (apr_size_t i = 0; i < n + 2; i++) {
            assert_true(covers(&queue, ends[i]));
        }
    }
}

TEST(an_old_retry_and_a_new_row_do_not_span_what_lies_between)
{
    mxh_queue_t queue = {0};

    mxh_queue_add_range(&queue, 1000000, 1000000);
    mxh_queue_add_range(&queue, 5, 5);
    assert_int_equal(mxh_queue_take_want(&queue, 8).range.last, 5);
    assert_int_equal(mxh_queue_take_want(&queue, 8).range.first, 1000000);
    assert_true(mxh_queue_is_empty(&queue));
}

TEST(only_a_quick_receiver_has_rows_claimed_ahead)
{
    mxh_delivery_t delivered = {.outcome = MXH_DELIVERED};
    mxh_queue_t queue = {0};

    mxh_queue_add_range(&queue, 1, 100000);
    assert_int_equal(mxh_queue_appetite(&queue, 8, MXH_SEC(1)), 8);
    queue.in_flight = 8 + 40;
    for (int i = 0; i < 40; i++) {
        mxh_queue_note_end(&queue, &delivered, MXH_SEC(1));
    }
    assert_int_equal(mxh_queue_appetite(&queue, 8, MXH_SEC(1)), 40);
    assert_int_equal(mxh_queue_appetite(&queue, 8, MXH_SEC(2)), 0);
}

TEST(the_backoff_doubles_up_to_an_hour)
{
    const apr_int64_t pauses[] = {30, 60, 120, 240, 480, 960, 1920, 3600, 3600};

    for (apr_size_t i = 0; i < MXH_COUNT(pauses); i++) {
        assert_int_equal(mxh_delivery_backoff_seconds((apr_int64_t)i + 1), pauses[i]);
    }
    assert_int_equal(mxh_delivery_backoff_seconds(APR_INT64_MAX), 3600);
}

RUN_TESTS(cmocka_unit_test(ranges_stay_sorted_and_lose_no_id),
          cmocka_unit_test(an_old_retry_and_a_new_row_do_not_span_what_lies_between),
          cmocka_unit_test(only_a_quick_receiver_has_rows_claimed_ahead),
          cmocka_unit_test(the_backoff_doubles_up_to_an_hour))
