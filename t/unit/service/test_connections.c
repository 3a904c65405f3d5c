#include "../unit.h"

#include "service/connections.h"

#define NOW MXH_SEC(1000000)

static mxh_connection_t *site_of(apr_uint64_t account, apr_uint64_t server, mxh_errand_t errand)
{
    mxh_connection_t site = {.account = account, .server = server, .errand = errand};

    return apr_pmemdup(pool, &site, sizeof(site));
}

/* Starts visits that never end, for as many such sites as are allowed one. Account 0 gives each its
 * own. */
static int crowd(mxh_connections_t *connections, apr_uint64_t account, apr_uint64_t server,
                 mxh_errand_t errand)
{
    for (int started = 0;; started++) {
        mxh_connection_t *site = site_of(account ? account : next_random(), server, errand);

        if (!mxh_connections_allow(connections, site)) {
            return started;
        }
        mxh_connections_use(connections, site, NOW);
    }
}

/* A whole visit. Returns whom it displaced. */
static mxh_connection_t *visit(mxh_connections_t *connections, mxh_connection_t *site,
                               apr_time_t now)
{
    assert_true(mxh_connections_allow(connections, site));

    mxh_connection_t *displaced = mxh_connections_use(connections, site, now);
    site->is_busy = false;
    return displaced;
}

TEST(one_accounts_hanging_sites_leave_room_for_every_errand_of_another)
{
    for (mxh_errand_t hers = MXH_ERRAND_PROMPT; hers <= MXH_ERRAND_TROUBLED; hers++) {
        mxh_connections_t connections = {0};

        assert_int_equal(crowd(&connections, 1, 1, hers), hers == MXH_ERRAND_TROUBLED ? 1 : 3);
        for (mxh_errand_t his = MXH_ERRAND_PROMPT; his <= MXH_ERRAND_TROUBLED; his++) {
            assert_true(mxh_connections_allow(&connections, site_of(2, 1, his)));
        }
    }
}

TEST(an_accounts_sites_in_trouble_leave_room_for_its_others)
{
    mxh_connections_t connections = {0};

    crowd(&connections, 1, 1, MXH_ERRAND_TROUBLED);
    assert_int_equal(crowd(&connections, 1, 1, MXH_ERRAND_PROMPT), 2);
}

TEST(polls_and_sites_in_trouble_leave_room_for_requests)
{
    mxh_connections_t connections = {0};

    assert_int_equal(crowd(&connections, 0, 1, MXH_ERRAND_TROUBLED), 4);
    assert_int_equal(crowd(&connections, 0, 1, MXH_ERRAND_ROUTINE), 3);
    assert_int_equal(crowd(&connections, 0, 1, MXH_ERRAND_PROMPT), 4);
}

TEST(two_hanging_servers_leave_room_for_a_third)
{
    mxh_connections_t connections = {0};

    assert_int_equal(crowd(&connections, 0, 1, MXH_ERRAND_PROMPT), 11);
    assert_int_equal(crowd(&connections, 0, 2, MXH_ERRAND_PROMPT), 4);
    assert_int_equal(crowd(&connections, 0, 3, MXH_ERRAND_PROMPT), 1);
    assert_int_equal(crowd(&connections, 0, 4, MXH_ERRAND_PROMPT), 0);
}

TEST(the_polls_of_500_idle_sites_displace_no_busy_one)
{
    mxh_connections_t connections = {0};

    for (int i = 0; i < 500; i++) {
        mxh_connection_t *site = site_of(next_random(), 1, MXH_ERRAND_ROUTINE);

        site->needed_at = i < MXH_MAX_CONNECTIONS - 1 ? NOW : 0;

        const mxh_connection_t *displaced = visit(&connections, site, NOW);
        assert_int_equal(displaced != NULL, i >= MXH_MAX_CONNECTIONS);
        assert_true(!displaced || !displaced->needed_at);
    }
}

TEST(an_account_with_many_busy_sites_displaces_its_own)
{
    mxh_connections_t connections = {0};
    mxh_connection_t *his = site_of(1, 1, MXH_ERRAND_PROMPT);

    his->needed_at = NOW;
    visit(&connections, his, NOW);
    for (apr_time_t now = NOW; now < NOW + 2 * MXH_CONNECTION_IN_USE; now += MXH_SEC(1)) {
        mxh_connection_t *hers = site_of(2, 1, MXH_ERRAND_PROMPT);

        hers->needed_at = now;
        visit(&connections, hers, now);
        assert_int_equal(his->is_held, now <= NOW + MXH_CONNECTION_IN_USE);
    }
}

TEST(in_any_order_at_most_16_are_held_and_none_is_taken_from_a_visit)
{
    mxh_connections_t connections = {0};
    mxh_connection_t sites[100] = {0};
    int displacements = 0;

    for (apr_time_t now = NOW; now < NOW + 50000; now++) {
        apr_uint64_t number = next_random() % MXH_COUNT(sites);
        mxh_connection_t *site = &sites[number];
        int held = 0;

        if (site->is_busy && next_random() % 4 == 0) {
            mxh_connections_release(&connections, site);
        }
        else if (site->is_busy) {
            site->is_busy = false;
        }
        else {
            *site = (mxh_connection_t){NULL, number % 23,   number % 3, next_random() % 3,
                                       now,  site->is_held, false};

            const mxh_connection_t *displaced = mxh_connections_allow(&connections, site)
                                                    ? mxh_connections_use(&connections, site, now)
                                                    : NULL;
            assert_true(!displaced || (!displaced->is_busy && !displaced->is_held));
            displacements += displaced != NULL;
        }
        for (apr_size_t i = 0; i < MXH_COUNT(sites); i++) {
            held += sites[i].is_held;
            assert_true(sites[i].is_held || !sites[i].is_busy);
        }
        assert_in_range(held, 0, MXH_MAX_CONNECTIONS);
    }
    assert_true(displacements > 1000);
}

RUN_TESTS(cmocka_unit_test(one_accounts_hanging_sites_leave_room_for_every_errand_of_another),
          cmocka_unit_test(an_accounts_sites_in_trouble_leave_room_for_its_others),
          cmocka_unit_test(polls_and_sites_in_trouble_leave_room_for_requests),
          cmocka_unit_test(two_hanging_servers_leave_room_for_a_third),
          cmocka_unit_test(the_polls_of_500_idle_sites_displace_no_busy_one),
          cmocka_unit_test(an_account_with_many_busy_sites_displaces_its_own),
          cmocka_unit_test(in_any_order_at_most_16_are_held_and_none_is_taken_from_a_visit))
