#include "../unit.h"

#include "db/parameters.h"
#include "db/pdo.h"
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
        {MXH_RATE_MAX, "1,000", "1000"},
        {MXH_RATE_MAX, "1 000 000", "1000000"},
        {MXH_RATE_MAX, "12\u00a0000", "12000"},
        {MXH_RATE_MAX, "1.000", "refused"},
        {MXH_RATE_MAX, "1,00", "refused"},
        {MXH_RATE_MAX, "0,100", "refused"},
        {MXH_RATE_MAX, "1000 100", "refused"},
        {MXH_RATE_MAX, "1k", "refused"},
        {MXH_MAX_BODY_BYTES, "8M", "8388608"},
        {MXH_MAX_BODY_BYTES, "512 kb", "524288"},
        {MXH_MAX_BODY_BYTES, "1,5 GB", "1610612736"},
        {MXH_MAX_BODY_BYTES, "1,048,576", "1048576"},
        {MXH_MAX_BODY_BYTES, "1.500M", "refused"},
        {MXH_MAX_BODY_BYTES, "1.1K", "refused"},
        {MXH_MAX_BODY_BYTES, "M", "refused"},
        {MXH_MAX_BODY_BYTES, "9007199254740992K", "refused"},
        {MXH_RATE_WINDOW, "1m", "60"},
        {MXH_RATE_WINDOW, "1.5 hours", "5400"},
        {MXH_RATE_WINDOW, "1.5", "refused"},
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
        {MXH_ALLOWED_CONTEXTS, "en\u00a0ru\u00a0", "en,ru"},
        {MXH_TRUSTED_PROXIES, "10.1.2.3/8,\n2001:DB8::1", "10.0.0.0/8 2001:db8::1"},
        {MXH_TRUSTED_PROXIES, "proxy.example", "refused"},
        {MXH_CORS_ORIGINS, "HTTPS://App.example/ http://b:3000",
         "https://app.example,http://b:3000"},
        {MXH_CORS_ORIGINS, "app.example", "refused"},
        {MXH_CORS_ORIGINS, "https://*.example", "refused"},
        {MXH_MEMCACHED, "B:1, unix:/run/m a", "/run/m,a:11211,b:1"},
        {MXH_MEMCACHED, "[::1]:11211", "refused"},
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

TEST(every_switch_of_a_tenant_stays_under_its_ceiling)
{
    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        const mxh_setting_t *setting = &mxh_setting_table[id];
        mxh_settings_t on = {0}, off = {0};

        if (!setting->directive || setting->scope != MXH_SCOPE_TENANT
            || !mxh_setting_is_switch(id)) {
            continue;
        }
        mxh_settings_put(&on, id, (mxh_value_t){.number = MXH_ON});
        mxh_settings_put(&off, id, (mxh_value_t){.number = MXH_OFF});
        mxh_settings_put(&off, MXH_RATE_MAX, (mxh_value_t){.number = 1});

        mxh_layers_t held = {&on, &on, &off, NULL}, lifted = {NULL, &off, &on, NULL};
        assert_true(mxh_setting_takes_ceiling(id));
        assert_string_equal(resolved(&held, "", id), "Off");
        assert_int_equal(mxh_layers_value(&held, id).number, MXH_OFF);
        assert_string_equal(resolved(&lifted, "", id), "Off");
    }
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
    const char *const odd[] = {"a host=b", "a;host=b", "a,sock=/b",  "a|port=1", "a\thost=b",
                               "a\nb",     "'",        "' host=b '", "\"a\"",    "';host=b;user='"};
    mxh_settings_t admin = {0}, tenant = {0};
    mxh_layers_t layers = {&admin, &tenant, NULL, NULL};
    mxh_database_t first, second;

    assert_null(mxh_database_set_server(&admin, "host=db sock='/open", pool));
    for (apr_size_t i = 0; i < MXH_COUNT(odd); i++) {
        assert_null(mxh_database_set_login(&tenant, odd[i], odd[i], odd[i], pool));
        assert_true(mxh_database_from_layers(&layers, &first));

        const apr_table_t *values = mxh_parameters_read(first.parameters, pool);
        assert_int_equal(apr_table_elts(values)->nelts, 5);
        assert_string_equal(apr_table_get(values, "host"), "db");
        assert_string_equal(apr_table_get(values, "sock"), "'/open");
        assert_string_equal(apr_table_get(values, "dbname"), odd[i]);
        assert_string_equal(apr_table_get(values, "pass"), odd[i]);
    }
    assert_null(mxh_database_set_login(&tenant, "d", "u", "other", pool));
    assert_true(mxh_database_from_layers(&layers, &second));
    assert_true(first.digest != second.digest && first.server == second.server);
}

TEST(parameters_that_would_be_misread_are_refused)
{
    const char *const bad[] = {"",       "pass=sec ret", "pass=a;b",   "password=a",
                               "port=x", "=a",           "pass='a b",  "pass= user=a",
                               "ssl=no", "host='a b'",   "charset=a'b"};
    mxh_settings_t settings = {0};

    assert_null(mxh_database_set(&settings, "mysql",
                                 "HOST = db, port=3306; pass=a=b | user='c d' ssl=ON", pool));
    for (apr_size_t i = 0; i < MXH_COUNT(bad); i++) {
        assert_non_null(mxh_database_set(&settings, "mysql", bad[i], pool));
    }
}

static const char *from_pdo(mxh_pdo_t pdo, const char *server)
{
    const char *parameters, *fault;

    pdo.user = "u";
    fault = mxh_pdo_parameters(&pdo, server, &parameters, pool);
    return fault ? fault : parameters;
}

TEST(a_dsn_leads_where_it_leads_pdo)
{
    const char *const cases[][2] = {
        {"dbname=d", "host=localhost"},
        {"host=localhost;port=3307;dbname=d", "host=localhost"},
        {"unix_socket=/a b;dbname=d", "host=localhost;sock='/a b'"},
        {"host=db;unix_socket=/s; dbname=d", "host=db;port=3306"},
        {"host=db;port=1;port=2;dbname=d", "host=db;port=2"},
        {"host=localhost:3307;dbname=d", "host=127.0.0.1;port=3307"},
        {"host=[::1]:3307;dbname=d", "host=::1;port=3307"},
    };

    for (apr_size_t i = 0; i < MXH_COUNT(cases); i++) {
        assert_string_equal(
            from_pdo((mxh_pdo_t){.dsn = apr_pstrcat(pool, "mysql:", cases[i][0], NULL)}, NULL),
            apr_pstrcat(pool, cases[i][1], ";dbname=d;user=u;pass=;charset=default", NULL));
    }
    assert_string_equal(from_pdo((mxh_pdo_t){.dsn = "sqlite:/a"}, NULL),
                        "is not for MySQL or MariaDB");
    assert_string_equal(from_pdo((mxh_pdo_t){.dsn = "mysql:host=a"}, NULL), "names no database");
}

TEST(a_given_server_is_not_the_dsns_to_change)
{
    mxh_pdo_t pdo = {.dsn = "mysql:host=other;unix_socket=/s;dbname=d;;host=other",
                     .init_command = "SET NAMES 'latin1' COLLATE latin1_bin",
                     .ssl_ca = "/ca",
                     .ssl_key = "/key",
                     .skips_verification = true};

    assert_string_equal(from_pdo(pdo, "host=db"),
                        "host=db;dbname='d;host=other';user=u;pass=;charset=latin1;ssl=unverified;"
                        "ssl-ca=/ca;ssl-key=/key");
    assert_string_equal(
        from_pdo(pdo, "ssl-ca=/own"),
        "ssl-ca=/own;dbname='d;host=other';user=u;pass=;charset=latin1;ssl-key=/key");
}

RUN_TESTS(cmocka_unit_test(every_default_is_a_value_of_its_setting),
          cmocka_unit_test(values_are_read_as_people_type_them),
          cmocka_unit_test(modx_keys_may_be_dotted),
          cmocka_unit_test(the_innermost_directive_wins_and_then_modx),
          cmocka_unit_test(no_quota_passes_the_rate_ceiling),
          cmocka_unit_test(a_ceiling_keeps_only_the_tenants_networks_inside_it),
          cmocka_unit_test(every_switch_of_a_tenant_stays_under_its_ceiling),
          cmocka_unit_test(settings_survive_packing), cmocka_unit_test(a_login_adds_no_parameter),
          cmocka_unit_test(parameters_that_would_be_misread_are_refused),
          cmocka_unit_test(a_dsn_leads_where_it_leads_pdo),
          cmocka_unit_test(a_given_server_is_not_the_dsns_to_change))
