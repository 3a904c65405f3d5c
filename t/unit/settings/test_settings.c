#include "../unit.h"

#include "modx/system_settings.h"
#include "settings/packing.h"

static const char *understood(mxh_setting_id_t id, const char *text)
{
    mxh_settings_t settings = {0};

    return mxh_settings_parse(&settings, id, text, pool) ? "refused"
                                                         : mxh_settings_format(&settings, id, pool);
}

TEST(every_default_is_a_value_of_its_setting)
{
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        if (mxh_setting_table[id].fallback) {
            assert_string_not_equal(understood(id, mxh_setting_table[id].fallback), "refused");
        }
    }
}

TEST(values_are_read_as_people_type_them)
{
    const struct {
        mxh_setting_id_t id;
        const char *typed, *meant;
    } cases[] = {
        {MXH_MODE, "sHADOW", "Shadow"},
        {MXH_MODE, "maybe", "refused"},
        {MXH_RATE_LIMIT, " No\r\n", "Off"},
        {MXH_RATE_LIMIT, "TRUE", "On"},
        {MXH_RATE_LIMIT, "2", "refused"},
        {MXH_RATE_MAX, " 120 ", "120"},
        {MXH_RATE_MAX, "1,000", "refused"},
        {MXH_RATE_MAX, "4294967297", "refused"},
        {MXH_RATE_WINDOW, "2 min", "120"},
        {MXH_RATE_WINDOW, "1500ms", "refused"},
        {MXH_RATE_WINDOW, "31d", "refused"},
        {MXH_MEMCACHED_TIMEOUT, "75", "75ms"},
        {MXH_WEBHOOK_TIMEOUT, "75", "75000ms"},
        {MXH_PREFIX, "rest/", "/rest"},
        {MXH_PREFIX, "/", "/"},
        {MXH_PREFIX, "/a b", "refused"},
        {MXH_PREFIX, "https://a/api", "refused"},
        {MXH_TABLE_PREFIX, "a`; --", "refused"},
        {MXH_ALLOWED_CONTEXTS, " en ,\r\nru,,de", "en,ru,de"},
        {MXH_TRUSTED_PROXIES, "10.1.2.3/8,\n2001:DB8::1", "10.0.0.0/8 2001:db8::1"},
        {MXH_TRUSTED_PROXIES, "proxy.example", "refused"},
        {MXH_CORS_ORIGINS, "HTTPS://App.example/ http://b:3000",
         "https://app.example,http://b:3000"},
        {MXH_CORS_ORIGINS, "app.example", "refused"},
        {MXH_CORS_ORIGINS, "https://*.example", "refused"},
        {MXH_MEMCACHED, "B:1, unix:/run/m a [::1]", "/run/m,[::1]:11211,a:11211,b:1"},
        {MXH_MEMCACHED, "unix:11211", "unix:11211"},
        {MXH_MEMCACHED, "a:99999", "refused"},
        {MXH_MEMCACHED, "11211", "refused"},
    };

    for (apr_size_t i = 0; i < MXH_COUNT(cases); i++) {
        assert_string_equal(understood(cases[i].id, cases[i].typed), cases[i].meant);
    }
}

TEST(modx_keys_may_be_dotted)
{
    assert_int_equal(mxh_modx_find("mxheadless.rate_limit.max_requests"), MXH_RATE_MAX);
    assert_int_equal(mxh_modx_find("mxheadless_api_prefix"), MXH_PREFIX);
    assert_int_equal(mxh_modx_find("mxheadless_api_prefixes"), MXH_SETTING_COUNT);
    assert_int_equal(mxh_modx_find("mxheadless"), MXH_SETTING_COUNT);
}

static const char *resolved(const mxh_layers_t *layers, const char *modx, mxh_setting_id_t id)
{
    mxh_settings_t settings;

    mxh_layers_resolve(layers, settings_from(modx), &settings, pool);
    return mxh_settings_format(&settings, id, pool);
}

TEST(the_innermost_directive_wins_and_then_modx)
{
    mxh_layers_t host = {.admin = settings_from("MxHeadlessMaxLimit 1\nMxHeadlessMaxFields 1")};
    mxh_layers_t file = {.tenant = settings_from("MxHeadlessMaxLimit 2\nMxHeadlessMaxFields 2")};
    mxh_layers_t below = {.admin = settings_from("MxHeadlessMaxFields 3")};
    mxh_layers_t merged = mxh_layers_merge(&host, &file, pool);
    const char *modx = "MxHeadlessMaxLimit 4\nMxHeadlessMaxOffset 4";

    merged = mxh_layers_merge(&merged, &below, pool);
    assert_string_equal(resolved(&merged, modx, MXH_MAX_LIMIT), "2");
    assert_string_equal(resolved(&merged, modx, MXH_MAX_FIELDS), "3");
    assert_string_equal(resolved(&merged, modx, MXH_MAX_OFFSET), "4");
    assert_string_equal(resolved(&merged, modx, MXH_MAX_INCLUDE_DEPTH), "2");
    assert_string_equal(resolved(&host, "", MXH_MAX_FIELDS), "1");
}

TEST(no_quota_passes_the_rate_ceiling)
{
    mxh_layers_t layers = {.ceiling = settings_from("MxHeadlessRateLimitMax 600")};

    for (int i = 0; i < 10000; i++) {
        mxh_quota_t asked = {(apr_int64_t)(next_random() % 800) - 5,
                             (apr_int64_t)(next_random() % 90)};
        mxh_quota_t given = mxh_layers_bound_quota(&layers, asked);

        assert_true(given.max > 0 && given.window > 0);
        assert_true(given.max * 60 <= 600 * given.window && given.max <= 600);
    }
    mxh_quota_t modest = mxh_layers_bound_quota(&layers, (mxh_quota_t){10, 1});
    assert_true(modest.max == 10 && modest.window == 1);
}

TEST(a_ceiling_keeps_only_the_tenants_networks_inside_it)
{
    mxh_layers_t layers = {settings_from("MxHeadlessTrustedProxies 127.0.0.1"),
                           settings_from("MxHeadlessTrustedProxies 10.1.0.0/16 10.0.0.0/7 ::/0"),
                           settings_from("MxHeadlessTrustedProxies 10.0.0.0/8"), NULL};

    assert_string_equal(resolved(&layers, "", MXH_TRUSTED_PROXIES), "127.0.0.1 10.1.0.0/16");
}

TEST(settings_survive_packing)
{
    const mxh_settings_t *settings = settings_from("MxHeadlessPrefix /rest\nMxHeadlessRateLimitMax "
                                                   "-1\nMxHeadlessTrustedProxies ::1 10.0.0.0/8");
    apr_uint64_t packed[32];
    mxh_settings_t copy;
    apr_size_t size = mxh_settings_pack(settings, packed, sizeof(packed));

    assert_int_equal(mxh_settings_pack(settings, packed, size - 1), 0);
    mxh_settings_unpack(packed, &copy);
    assert_int_equal(copy.given, settings->given);
    assert_span_equal(mxh_text(&copy, MXH_PREFIX), "/rest");
    assert_int_equal(mxh_number(&copy, MXH_RATE_MAX), -1);
    assert_string_equal(mxh_settings_format(&copy, MXH_TRUSTED_PROXIES, pool), "::1 10.0.0.0/8");
}

TEST(a_login_adds_no_parameter)
{
    const char *const hostile[] = {"a host=b", "a;host=b",  "a,sock=/b",
                                   "a|port=1", "a\thost=b", "a\nb"};
    mxh_settings_t tenant = {0};
    mxh_layers_t layers = {settings_from("MxHeadlessTenantDatabaseServer host=db"), &tenant, NULL,
                           NULL};
    mxh_database_t first, second;

    for (apr_size_t i = 0; i < MXH_COUNT(hostile); i++) {
        assert_non_null(mxh_database_set_login(&tenant, hostile[i], "u", "p", pool));
        assert_non_null(mxh_database_set_login(&tenant, "d", hostile[i], "p", pool));
        assert_non_null(mxh_database_set_login(&tenant, "d", "u", hostile[i], pool));
    }
    assert_null(mxh_database_set_login(&tenant, "d", "u", "host=b", pool));
    assert_true(mxh_database_from_layers(&layers, &first));
    assert_string_equal(first.parameters, "host=db;dbname=d;user=u;pass=host=b");

    assert_null(mxh_database_set_login(&tenant, "d", "u", "other", pool));
    assert_true(mxh_database_from_layers(&layers, &second));
    assert_true(first.digest != second.digest && first.server == second.server);
}

TEST(parameters_that_the_driver_would_misread_are_refused)
{
    const char *const bad[] = {
        "", "pass=sec ret", "pass=a;b", "password=a", "pass= user=a", "port=x", "=a"};

    assert_null(mxh_database_check_parameters("HOST = db, port=3306; pass=a=b | user=c", pool));
    for (apr_size_t i = 0; i < MXH_COUNT(bad); i++) {
        assert_non_null(mxh_database_check_parameters(bad[i], pool));
    }
}

RUN_TESTS(cmocka_unit_test(every_default_is_a_value_of_its_setting),
          cmocka_unit_test(values_are_read_as_people_type_them),
          cmocka_unit_test(modx_keys_may_be_dotted),
          cmocka_unit_test(the_innermost_directive_wins_and_then_modx),
          cmocka_unit_test(no_quota_passes_the_rate_ceiling),
          cmocka_unit_test(a_ceiling_keeps_only_the_tenants_networks_inside_it),
          cmocka_unit_test(settings_survive_packing), cmocka_unit_test(a_login_adds_no_parameter),
          cmocka_unit_test(parameters_that_the_driver_would_misread_are_refused))
