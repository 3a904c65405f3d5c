#include "../unit.h"

#include "base/clock.h"
#include "base/digest.h"
#include "site/allowance.h"
#include "site/registry.h"

#define TODAY 1789000000
#define NOW MXH_SEC(1000000)
#define HOUR MXH_SEC(3600)

static mxh_registry_t *make_registry(int capacity)
{
    mxh_registry_t *registry = apr_pcalloc(pool, mxh_registry_size(capacity));

    assert_int_equal(mxh_registry_init(registry, capacity, pool), APR_SUCCESS);
    return registry;
}

static mxh_site_t *add(mxh_registry_t *registry, mxh_profile_t profile)
{
    profile.id = mxh_digest_join(next_random(), 0);
    return mxh_registry_add(registry, &profile, TODAY);
}

static int add_until_refused(mxh_registry_t *registry, apr_uint64_t account, bool has_one_root)
{
    int added = 0;

    while (add(registry, (mxh_profile_t){.account = account,
                                         .root = has_one_root ? 1 : next_random(),
                                         .is_tenants = true})) {
        added++;
    }
    return added;
}

TEST(tenants_get_32_sites_in_a_root_and_an_account_a_fifth_of_what_is_left)
{
    mxh_registry_t *registry = make_registry(1000);

    assert_int_equal(add_until_refused(registry, 1, true), MXH_SITES_IN_A_ROOT);
    assert_int_equal(add_until_refused(registry, 1, false), 200 - MXH_SITES_IN_A_ROOT);
    assert_int_equal(add_until_refused(registry, 2, true), MXH_SITES_IN_A_ROOT);
    assert_non_null(add(registry, (mxh_profile_t){.account = 1, .root = 1}));
}

TEST(a_full_registry_displaces_nobody)
{
    mxh_registry_t *registry = make_registry(64);
    mxh_site_t *sites[64];

    for (apr_size_t i = 0; i < MXH_COUNT(sites); i++) {
        sites[i] = add(registry, (mxh_profile_t){0});
    }
    assert_null(add(registry, (mxh_profile_t){0}));
    for (apr_size_t i = 0; i < MXH_COUNT(sites); i++) {
        assert_ptr_equal(mxh_registry_find(registry, sites[i]->id), sites[i]);
    }
}

TEST(a_site_is_forgotten_a_week_after_it_was_last_seen_unless_the_server_names_it)
{
    mxh_registry_t *registry = make_registry(3);
    mxh_site_t *idle = add(registry, (mxh_profile_t){0}), *seen = add(registry, (mxh_profile_t){0});
    const mxh_site_t *named = add(registry, (mxh_profile_t){.rank = 1});
    apr_uint64_t id = idle->id;

    mxh_statistics_count(&idle->requests, MXH_ADMITTED, false);
    *mxh_registry_seen_on(registry, seen) = TODAY + 1;
    mxh_registry_expire(registry, TODAY + MXH_SITE_LIFETIME_SECONDS);
    assert_non_null(mxh_registry_find(registry, id));
    mxh_registry_expire(registry, TODAY + MXH_SITE_LIFETIME_SECONDS + 1);
    assert_null(mxh_registry_find(registry, id));
    assert_true(seen->id && named->id);

    /* Its place comes back empty. */
    assert_ptr_equal(add(registry, (mxh_profile_t){0}), idle);
    assert_int_equal(mxh_statistics_total(&idle->requests), 0);
}

/* As if the site lost its connection again at once, and wanted another every second. */
static int connects_in_an_hour(mxh_site_t *site, bool (*covers)(const mxh_site_t *, apr_time_t))
{
    int connects = 0;

    for (apr_time_t now = NOW; now < NOW + HOUR; now += MXH_SEC(1)) {
        mxh_statistics_count(&site->requests, MXH_RATE_LIMITED, false);
        if (covers(site, now)) {
            mxh_allowance_spend(site, now);
            connects++;
        }
    }
    return connects;
}

TEST(neither_polls_nor_refused_clients_open_30_connections_an_hour)
{
    mxh_registry_t *registry = make_registry(2);

    assert_int_equal(
        connects_in_an_hour(add(registry, (mxh_profile_t){0}), mxh_allowance_covers_poll), 24);
    assert_int_equal(
        connects_in_an_hour(add(registry, (mxh_profile_t){0}), mxh_allowance_covers_lookup), 28);
}

TEST(a_request_that_reaches_php_earns_one_connection)
{
    mxh_site_t *site = add(make_registry(1), (mxh_profile_t){0});

    while (mxh_allowance_covers_lookup(site, NOW)) {
        mxh_allowance_spend(site, NOW);
    }
    mxh_statistics_count(&site->requests, MXH_ADMITTED, false);
    assert_true(mxh_allowance_covers_lookup(site, NOW));
    mxh_allowance_spend(site, NOW);
    assert_false(mxh_allowance_covers_lookup(site, NOW));
}

RUN_TESTS(
    cmocka_unit_test(tenants_get_32_sites_in_a_root_and_an_account_a_fifth_of_what_is_left),
    cmocka_unit_test(a_full_registry_displaces_nobody),
    cmocka_unit_test(a_site_is_forgotten_a_week_after_it_was_last_seen_unless_the_server_names_it),
    cmocka_unit_test(neither_polls_nor_refused_clients_open_30_connections_an_hour),
    cmocka_unit_test(a_request_that_reaches_php_earns_one_connection))
