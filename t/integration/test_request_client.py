"""Which address a request is counted under. Forwarded addresses are only header text."""

import pytest

API = "/api/v1/resources"


def remaining(server, *forwarded_for, **options):
    return [server.client.get(API, {"X-Forwarded-For": value}, **options).quota.remaining
            for value in forwarded_for]


@pytest.fixture
def behind_proxies(httpd, site):
    return httpd(site.main_server("""
        MxHeadless On
        MxHeadlessRateLimitMax 100
        MxHeadlessTrustedProxies 127.0.0.1, 10.0.0.0/8 fd00::/8"""))


def test_each_peer_has_its_own_quota_and_cannot_forward_itself_a_new_one(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessTrustedProxies 127.0.0.9"))

    assert remaining(server, "192.0.2.1", "192.0.2.2", "127.0.0.9") == [119, 118, 117]
    assert remaining(server, "192.0.2.1", source="127.0.0.2") == [119]


def test_one_client_is_one_bucket_however_proxies_spell_it(behind_proxies):
    ipv4 = ["192.0.2.7", "192.0.2.7:1001", "192.0.2.7:1002", "::ffff:192.0.2.7", "::FFFF:c000:207",
            "[::ffff:192.0.2.7]:1003", '"192.0.2.7"', "192.0.2.7,", "192.0.2.7\t,10.0.0.1"]
    ipv6 = ["2001:db8::7", "[2001:db8::7]:1001", "[2001:db8::7]:1002", "[2001:db8::7]",
            "2001:0DB8:0:0:0:0:0:7", "2001:db8::7%eth0", '"[2001:db8::7]:1003"']

    for spellings in (ipv4, ipv6):
        assert remaining(behind_proxies, *spellings) == [99 - n for n in range(len(spellings))]
    assert remaining(behind_proxies, "192.0.2.8:1001", "::ffff:192.0.2.9") == [99, 99]


def test_the_client_is_the_last_address_that_is_not_a_trusted_proxy(behind_proxies):
    chains = ["192.0.2.7", "198.51.100.1, 192.0.2.7", "198.51.100.2, 192.0.2.7, 10.1.2.3",
              "junk, 192.0.2.7, [fd00::1]:443, 10.1.2.3:80", "10.9.9.9, 192.0.2.7"]
    two_lines = [("X-Forwarded-For", "198.51.100.3"), ("X-Forwarded-For", "192.0.2.7")]

    assert remaining(behind_proxies, *chains) == [99, 98, 97, 96, 95]
    assert behind_proxies.client.get(API, two_lines).quota.remaining == 94


def test_junk_from_a_proxy_opens_no_bucket(behind_proxies):
    junk = ["unknown", "", "192.0.2.1, _hidden", "999.1.1.1", "[", ":", "1" * 4000, ",,,", "%"]

    assert remaining(behind_proxies, *junk) == [99 - n for n in range(len(junk))]
    assert behind_proxies.client.get(API).quota.remaining == 99 - len(junk)


@pytest.mark.parametrize("directive, expected", [
    ("", [119, 118, 117, 119, 119]),
    ("MxHeadlessIPv6Prefix 56", [119, 118, 117, 116, 119]),
    ("MxHeadlessIPv6Prefix 128", [119] * 5),
], ids=["64", "56", "128"])
def test_ipv6_clients_are_grouped_by_prefix(httpd, site, directive, expected):
    server = httpd(site.main_server(
        f"MxHeadless On\nMxHeadlessTrustedProxies 127.0.0.1\n{directive}"))

    assert remaining(server, "2001:db8::1", "2001:db8::2", "2001:db8:0:0:ffff::3",
                     "2001:db8:0:ff::1", "2001:db8:0:100::1") == expected


def test_the_address_from_mod_remoteip_is_used(httpd, site):
    server = httpd(site.main_server("""
        MxHeadless On
        MxHeadlessRateLimitMax 1
        RemoteIPHeader X-Real-IP
        RemoteIPInternalProxy 127.0.0.1"""), modules=["remoteip"])

    assert server.client.statuses(3, API, {"X-Real-IP": "192.0.2.1"}) == [200, 429, 429]
    assert server.client.statuses(2, API, {"X-Real-IP": "192.0.2.2"}) == [200, 429]


def test_exempt_clients_skip_the_rate_limit_alone(httpd, site):
    server = httpd(site.main_server("""
        MxHeadless On
        MxHeadlessRateLimitMax 1
        MxHeadlessTrustedProxies 127.0.0.1
        MxHeadlessRateLimitExempt 127.0.0.1 192.0.2.0/25,2001:db8::1"""))

    def statuses(address, **options):
        return server.client.statuses(2, API, {"X-Forwarded-For": address}, **options)

    assert statuses("192.0.2.128") == [200, 429]
    assert statuses("192.0.2.127") == [200, 200]
    assert statuses("2001:db8::2") == [200, 429]
    assert statuses("2001:db8::1") == [200, 200]
    assert statuses("192.0.2.1", source="127.0.0.2") == [200, 429]
    assert server.client.statuses(2, API) == [200, 200]
    assert server.client.get(f"{API}?limit=0").status == 422
