/* Addresses here are only ever text and bytes: nothing is connected to. */
#include "../unit.h"

#include "limits/client.h"
#include "webhook/http/policy.h"

static mxh_address_t address_of(const char *text)
{
    mxh_address_t address;

    assert_true(mxh_address_parse(mxh_span(text), &address));
    return address;
}

static void assert_global(const char *list, bool expected)
{
    mxh_span_t rest = mxh_span(list), word;

    while (mxh_span_next_word(&rest, &word)) {
        const char *text = apr_pstrmemdup(pool, word.data, word.size);
        mxh_address_t address = address_of(text);

        if (mxh_address_is_global(&address) != expected) {
            fail_msg("%s", text);
        }
    }
}

/* The first and the last address of each block of the IANA registries. */
#define SPECIAL_IPV4                                                                               \
    "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.0 "          \
    "127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.0 192.0.0.255 " \
    "192.0.2.0 192.0.2.255 192.88.99.0 192.88.99.255 192.168.0.0 192.168.255.255 198.18.0.0 "      \
    "198.19.255.255 198.51.100.0 198.51.100.255 203.0.113.0 203.0.113.255 224.0.0.0 "              \
    "239.255.255.255 240.0.0.0 255.255.255.255"

TEST(special_purpose_addresses_are_not_global)
{
    assert_global(SPECIAL_IPV4, false);
    assert_global(
        ":: ::1 64:ff9b:1:: 64:ff9b:1:ffff::1 100:: 100::ffff:ffff:ffff:ffff 100:0:0:1::1 "
        "2001:: 2001:2::1 2001:10::1 2001:20::1 2001:1ff:ffff:: 2001:db8:: "
        "2001:db8:ffff:: 2002:: 2002:ffff:: 3fff:: 3fff:fff:ffff:: 5f00:: fc00:: "
        "fdff:ffff:: fe80:: febf:ffff:: fec0::1 ff00:: ff02::1 1fff:ffff:: 4000::",
        false);
}

TEST(their_neighbours_are_global)
{
    assert_global("1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
                  "128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 191.255.255.255 "
                  "192.0.1.0 192.0.3.0 192.88.98.255 192.88.100.0 192.167.255.255 192.169.0.0 "
                  "198.17.255.255 198.20.0.0 198.51.99.255 198.51.101.0 203.0.112.255 203.0.114.0 "
                  "223.255.255.255 2000:: 2001:200:: 2001:db7:ffff:: 2001:db9:: 2003:: 3ffe:ffff:: "
                  "3fff:1000:: ::ffff:11.0.0.0 64:ff9b::11.0.0.0",
                  true);
}

TEST(embedding_in_ipv6_hides_nothing)
{
    const char *const embeddings[] = {
        "::ffff:", "::", "::ffff:0:", "64:ff9b::", "64:ff9b:1::", "2001::"};
    mxh_span_t rest = mxh_span(SPECIAL_IPV4), word;

    while (mxh_span_next_word(&rest, &word)) {
        for (apr_size_t i = 0; i < MXH_COUNT(embeddings); i++) {
            assert_global(apr_psprintf(pool, "%s%.*s", embeddings[i], (int)word.size, word.data),
                          false);
        }
    }
    assert_global("2002:7f00:1:: 2002:a00:1::1", false);
}

static bool holds(const char *network, const char *text)
{
    mxh_address_t address = address_of(text);
    mxh_network_t parsed;

    assert_true(mxh_network_parse(mxh_span(network), &parsed));
    return mxh_networks_hold((mxh_networks_t){&parsed, 1}, &address);
}

TEST(networks_hold_their_own_family)
{
    const char *const bad[] = {"",       "10",    "10.0.0.0/", "10.0.0.0/33",
                               "::/129", "::/-1", "::/999",    "a.b"};
    mxh_network_t network;

    assert_true(holds("10.1.2.3/9", "10.127.0.1") && !holds("10.1.2.3/9", "10.128.0.1"));
    assert_true(holds("::ffff:10.0.0.0/104", "10.9.9.9") && holds("10.0.0.1", "::ffff:a00:1"));
    assert_true(holds("0.0.0.0/0", "192.0.2.1") && !holds("0.0.0.0/0", "2001:db8::1"));
    assert_true(holds("::/0", "2001:db8::1") && !holds("::/0", "192.0.2.1"));
    for (apr_size_t i = 0; i < MXH_COUNT(bad); i++) {
        assert_false(mxh_network_parse(mxh_span(bad[i]), &network));
    }
}

TEST(the_client_is_the_first_untrusted_hop)
{
    const char *const cases[][2] = {
        {"192.0.2.7", "192.0.2.7"},
        {"198.51.100.1, 192.0.2.7", "192.0.2.7"},
        {"198.51.100.1,192.0.2.7 ,10.0.0.2,, ", "192.0.2.7"},
        {"10.0.0.3, 10.0.0.2", "10.0.0.3"},
        {"192.0.2.7:1001", "192.0.2.7"},
        {"::ffff:192.0.2.7:1001", "192.0.2.7"},
        {"::FFFF:c000:207", "192.0.2.7"},
        {"64:ff9b::192.0.2.7", "192.0.2.7"},
        {"\"[2001:db8::7]:443\"", "2001:db8::"},
        {"2001:db8:0:1:2:3:4:5:60000", "2001:db8:0:1::"},
        {"fe80::1%eth0", "fe80::"},
        {"192.0.2.7, unknown", "10.0.0.1"},
        {"192.0.2.7, unknown, 10.0.0.2", "10.0.0.2"},
        {"[", "10.0.0.1"},
        {"", "10.0.0.1"},
    };
    mxh_networks_t trusted =
        mxh_networks(settings_from("MxHeadlessTrustedProxies 10.0.0.0/8"), MXH_TRUSTED_PROXIES);
    char text[MXH_ADDRESS_TEXT_SIZE];

    for (apr_size_t i = 0; i < MXH_COUNT(cases); i++) {
        mxh_address_t client = address_of("10.0.0.1");

        mxh_client_unwrap(&client, cases[i][0], trusted);
        mxh_client_group(&client, 64);
        assert_string_equal(mxh_address_format(&client, text), cases[i][1]);
    }
}

TEST(urls_that_can_never_work_are_named)
{
    const char *const bad[] = {
        "",          "example.com/a", "ftp://example.com/", "file:///etc/passwd", "http://",
        "http:///a", "http://a b/",   "http://a/\r\nX: 1",  "http://a:99999/",    "http://[::1/"};
    mxh_url_t url;

    for (apr_size_t i = 0; i < MXH_COUNT(bad); i++) {
        assert_non_null(mxh_url_parse(mxh_span(bad[i]), &url));
    }
    assert_null(mxh_url_parse(mxh_span("HTTPS://user:word@[2001:db8::1]:8443/a?b"), &url));
    assert_true(url.is_https);
    assert_string_equal(url.host, "2001:db8::1");
}

static mxh_reach_t reach(const char *directives, const char *text, const char *target)
{
    mxh_settings_t settings = mxh_settings_defaults;
    const mxh_settings_t *given = settings_from(directives);
    mxh_address_t address = address_of(target);
    mxh_url_t url;

    for (mxh_setting_id_t id = 0; id < MXH_SETTING_COUNT; id++) {
        settings.values[id] = (mxh_settings_has(given, id) ? given : &settings)->values[id];
    }
    mxh_policy_t policy = mxh_policy_from_settings(&settings);
    assert_null(mxh_url_parse(mxh_span(text), &url));
    return mxh_policy_allows_name(&policy, &url) ? mxh_policy_reach(&policy, &url, &address)
                                                 : MXH_REACH_REFUSED;
}

TEST(the_policy_opens_only_what_it_names)
{
    const char *const local[] = {"http://localhost/",  "http://LOCALHOST./", "http://a.localhost/",
                                 "http://a.local:80/", "http://a.Test/",     "http://a@b.test/"};
    const char *networks = "MxHeadlessWebhookAllowNetworks 10.1.0.0/16";
    const char *any = "MxHeadlessWebhookAllowPrivate On", *site = "https://contest.example/";

    assert_int_equal(reach("", site, "11.0.0.1"), MXH_REACH_VERIFIED);
    assert_int_equal(reach("", site, "10.1.0.1"), MXH_REACH_REFUSED);
    assert_int_equal(reach(networks, site, "10.1.0.1"), MXH_REACH_VERIFIED);
    assert_int_equal(reach(networks, site, "10.2.0.1"), MXH_REACH_REFUSED);
    assert_int_equal(reach(any, site, "10.2.0.1"), MXH_REACH_UNVERIFIED);
    assert_int_equal(reach(any, site, "11.0.0.1"), MXH_REACH_VERIFIED);
    for (apr_size_t i = 0; i < MXH_COUNT(local); i++) {
        assert_int_equal(reach("", local[i], "11.0.0.1"), MXH_REACH_REFUSED);
        assert_int_equal(reach(networks, local[i], "11.0.0.1"), MXH_REACH_REFUSED);
        assert_int_equal(reach(networks, local[i], "10.1.0.1"), MXH_REACH_VERIFIED);
    }
}

RUN_TESTS(cmocka_unit_test(special_purpose_addresses_are_not_global),
          cmocka_unit_test(their_neighbours_are_global),
          cmocka_unit_test(embedding_in_ipv6_hides_nothing),
          cmocka_unit_test(networks_hold_their_own_family),
          cmocka_unit_test(the_client_is_the_first_untrusted_hop),
          cmocka_unit_test(urls_that_can_never_work_are_named),
          cmocka_unit_test(the_policy_opens_only_what_it_names))
