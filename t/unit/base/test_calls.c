#include "../unit.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "base/calls.h"
#include "base/clock.h"

#define AMPLE MXH_SEC(20)
#define BRIEF MXH_MSEC(30)

/* Each test has its own semaphores, lest its call take a release meant for an earlier one. */
typedef struct {
    sem_t *entered, *released;
    int number;
} hold_t;

static atomic_int doublings;

static void double_it(void *data, mxh_helper_t *helper)
{
    (void)helper;
    *(int *)data *= 2;
    doublings++;
}

static void hang(void *data, mxh_helper_t *helper)
{
    hold_t *hold = data;

    (void)helper;
    sem_post(hold->entered);
    sem_wait(hold->released);
    hold->number = -1;
}

static int doubled(mxh_calls_t *calls, apr_uint64_t lane, apr_interval_time_t patience)
{
    int number = 21;

    mxh_calls_run(calls, &(mxh_call_t){double_it, &number, sizeof(number), lane}, patience);
    return number;
}

TEST(a_stuck_call_is_left_and_its_thread_replaced)
{
    mxh_calls_t *calls = mxh_calls_create(1, 1);
    static sem_t entered, released;
    hold_t hold = {&entered, &released, 7};

    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    /* On a busy machine the call may be dropped before it begins. */
    do {
        assert_false(mxh_calls_run(calls, &(mxh_call_t){hang, &hold, sizeof(hold), 0}, BRIEF));
    } while (sem_trywait(&entered) != 0);
    assert_int_equal(doubled(calls, 0, AMPLE), 42);
    sem_post(&released);
    assert_int_equal(doubled(calls, 0, AMPLE), 42);
    assert_int_equal(hold.number, 7);
}

TEST(a_full_lane_holds_up_only_its_own_calls)
{
    mxh_calls_t *calls = mxh_calls_create(4, 1);
    static sem_t entered, released;
    hold_t hold = {&entered, &released, 0};
    int number = 0, accepted = 0;

    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    assert_true(mxh_calls_start(calls, &(mxh_call_t){hang, &hold, sizeof(hold), 1}));
    sem_wait(&entered);
    doublings = 0;
    assert_int_equal(doubled(calls, 1, BRIEF), 21);
    assert_int_equal(doubled(calls, 2, AMPLE), 42);
    for (int i = 0; i < 100; i++) {
        accepted += mxh_calls_start(calls, &(mxh_call_t){double_it, &number, sizeof(number), 1});
    }
    assert_int_equal(accepted, 64);

    sem_post(&released);
    assert_int_equal(doubled(calls, 1, AMPLE), 42);
    /* The call that timed out in the queue never ran. */
    assert_int_equal(doublings, 1 + accepted + 1);
}

RUN_TESTS(cmocka_unit_test(a_stuck_call_is_left_and_its_thread_replaced),
          cmocka_unit_test(a_full_lane_holds_up_only_its_own_calls))
