#include "../unit.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "base/calls.h"
#include "base/clock.h"

#define AMPLE MXH_SEC(20)

static sem_t entered, released;
static atomic_int sum;

static void add(void *data, mxh_helper_t *helper)
{
    (void)helper;
    sum += *(int *)data;
    sem_post(&entered);
}

static void hang(void *data, mxh_helper_t *helper)
{
    (void)data;
    (void)helper;
    sem_post(&entered);
    sem_wait(&released);
}

TEST(a_full_lane_holds_up_only_its_own_calls)
{
    mxh_calls_t *calls = mxh_calls_create(4, 1);
    int number = 1, accepted = 0;

    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    assert_true(mxh_calls_start(calls, &(mxh_call_t){hang, &number, sizeof(number), 1}));
    sem_wait(&entered);
    for (int i = 0; i < 100; i++) {
        accepted += mxh_calls_start(calls, &(mxh_call_t){add, &number, sizeof(number), 1});
    }
    assert_int_equal(accepted, 64);

    number = 1000;
    assert_true(mxh_calls_start(calls, &(mxh_call_t){add, &number, sizeof(number), 2}));
    sem_wait(&entered);
    assert_int_equal(sum, 1000);

    sem_post(&released);
    mxh_calls_await_all(AMPLE);
    assert_int_equal(sum, 1000 + accepted);
}

RUN_TESTS(cmocka_unit_test(a_full_lane_holds_up_only_its_own_calls))
