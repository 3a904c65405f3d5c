/* How senders share the slots and the memory. No receiver here answers unless a test says so. */
#include "../unit.h"

#include "base/clock.h"
#include "webhook/send/sender.h"

#define NOW MXH_SEC(1000000)
#define TOTAL 256
#define MIB ((apr_int64_t)1024 * 1024)

static mxh_slots_t slots;
static mxh_deliveries_t flying;
static apr_array_header_t *senders;

static void begin(void)
{
    mxh_slots_init(&slots, TOTAL, 0, pool);
    senders = apr_array_make(pool, 8, sizeof(void *));
}

/* Checks that the books balance once all is over. */
static void end(void)
{
    for (mxh_delivery_t *delivery; (delivery = mxh_deliveries_pop(&flying));) {
        mxh_senders_end_attempt(delivery, NOW);
    }
    assert_null(mxh_senders_start_attempt(&slots, NULL, APR_INT64_MAX / 2));
    for (mxh_sender_t **sender; (sender = apr_array_pop(senders));) {
        (*sender)->is_open = false;
        mxh_sender_tidy(*sender);
        assert_int_equal((*sender)->queue_count, 0);
        mxh_sender_destroy(*sender);
    }
    assert_int_equal(slots.load.in_flight + slots.load.bytes + apr_hash_count(slots.accounts), 0);
}

/* A site with a long backlog for each of its subscriptions. */
static mxh_sender_t *site_of(apr_uint64_t account, int subscriptions)
{
    mxh_sender_t *sender = apr_palloc(pool, sizeof(*sender));

    mxh_sender_init(sender, &slots, account);
    sender->is_open = true;
    sender->concurrency = 8;
    for (int i = 0; i < subscriptions; i++) {
        mxh_sender_add_range(sender, &(mxh_range_t){i, 1, 1000000});
    }
    APR_ARRAY_PUSH(senders, mxh_sender_t *) = sender;
    return sender;
}

static void claim(mxh_sender_t *sender)
{
    mxh_deliveries_t claimed = {0};
    mxh_claim_plan_t plan;

    mxh_sender_plan_claim(sender, &plan, NOW);
    for (const mxh_want_t *want = plan.wants; want < plan.wants + plan.count; want++) {
        for (int i = 0; i < want->rows; i++) {
            mxh_delivery_t *delivery =
                mxh_delivery_create(mxh_span(""), mxh_span(""), mxh_span(""), mxh_span(""));

            delivery->subscription = want->range.subscription;
            delivery->start_by = NOW + MXH_SEC(3);
            mxh_deliveries_push(&claimed, delivery);
        }
    }
    mxh_sender_finish_claim(sender, &plan, &claimed, NOW);
}

/* Claims and starts all that it may. Returns the site's attempts in flight. */
static int fill(mxh_sender_t *sender)
{
    const mxh_policy_t *policy;
    apr_time_t next_at = APR_INT64_MAX;

    while (mxh_sender_should_claim(sender, NOW, &next_at)) {
        claim(sender);
        for (mxh_delivery_t *delivery;
             (delivery = mxh_senders_start_attempt(&slots, &policy, NOW));) {
            mxh_deliveries_push(&flying, delivery);
        }
    }
    return sender->load.in_flight;
}

TEST(a_subscription_has_no_more_in_flight_than_its_concurrency)
{
    begin();
    assert_int_equal(fill(site_of(1, 3)), 3 * 8);
    end();
}

TEST(silent_receivers_leave_slots_to_their_sites_other_subscriptions)
{
    begin();

    mxh_sender_t *site = site_of(1, 0);
    for (int i = 0; i < 200; i++) {
        mxh_sender_add_range(site, &(mxh_range_t){i, 1, 1000});
        fill(site);
    }
    int hanging = site->load.in_flight;
    assert_in_range(hanging, 200, 200 + TOTAL / 8);
    mxh_sender_add_range(site, &(mxh_range_t){999, 1, 1});
    assert_int_equal(fill(site), hanging + 1);
    end();
}

TEST(one_sites_many_subscriptions_leave_slots_to_its_accounts_other_sites)
{
    begin();
    assert_int_equal(fill(site_of(1, 1000)), TOTAL * 11 / 12 + 1);
    assert_int_equal(fill(site_of(1, 1)), 1);
    end();
}

TEST(one_accounts_many_sites_leave_a_neighbour_all_the_slots_of_a_subscription)
{
    int hers = 0;

    begin();
    for (int i = 0; i < 64; i++) {
        hers += fill(site_of(1, 300));
    }
    assert_int_equal(hers, TOTAL * 15 / 16);
    assert_int_equal(fill(site_of(2, 1)), 8);
    assert_true(fill(site_of(3, 1)) > 0);
    end();
}

TEST(a_freed_slot_goes_to_the_queue_that_has_waited_longest)
{
    const mxh_policy_t *policy;

    begin();
    slots.total = 1;

    mxh_sender_t *first = site_of(1, 1), *second = site_of(2, 1);
    claim(first);
    claim(second);
    for (int turn = 0; turn < 6; turn++) {
        mxh_delivery_t *delivery = mxh_senders_start_attempt(&slots, &policy, NOW);

        assert_ptr_equal(policy, turn % 2 ? &second->policy : &first->policy);
        assert_null(mxh_senders_start_attempt(&slots, &policy, NOW));
        mxh_senders_end_attempt(delivery, NOW);
    }
    end();
}

TEST(a_queue_starts_nothing_until_a_retry_after_has_been_recorded)
{
    begin();

    mxh_sender_t *site = site_of(1, 1);
    assert_int_equal(fill(site), 8);

    mxh_delivery_t *refused = mxh_deliveries_pop(&flying);
    refused->outcome = MXH_FAILED;
    refused->retry_after = 60;
    mxh_senders_end_attempt(refused, NOW);
    assert_int_equal(fill(site), 7);
    mxh_sender_forget(site, &site->ended);
    assert_int_equal(fill(site), 8);
    end();
}

TEST(an_account_that_takes_all_the_memory_it_may_leaves_some)
{
    begin();

    mxh_account_load_t *hers = site_of(1, 0)->account, *his = site_of(2, 0)->account;
    assert_int_equal(mxh_slots_memory(&slots, hers), 48 * MIB);
    slots.load.bytes = hers->load.bytes = 48 * MIB;
    assert_int_equal(mxh_slots_memory(&slots, hers), 0);
    assert_int_equal(mxh_slots_memory(&slots, his), 12 * MIB);
    slots.load.bytes = 0;
    end();
}

RUN_TESTS(
    cmocka_unit_test(a_subscription_has_no_more_in_flight_than_its_concurrency),
    cmocka_unit_test(silent_receivers_leave_slots_to_their_sites_other_subscriptions),
    cmocka_unit_test(one_sites_many_subscriptions_leave_slots_to_its_accounts_other_sites),
    cmocka_unit_test(one_accounts_many_sites_leave_a_neighbour_all_the_slots_of_a_subscription),
    cmocka_unit_test(a_freed_slot_goes_to_the_queue_that_has_waited_longest),
    cmocka_unit_test(a_queue_starts_nothing_until_a_retry_after_has_been_recorded),
    cmocka_unit_test(an_account_that_takes_all_the_memory_it_may_leaves_some))
