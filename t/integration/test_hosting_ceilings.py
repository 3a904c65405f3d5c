"""MxHeadlessCeiling against all that a tenant controls: .htaccess, MODX settings and key rows."""

import time

import pytest

from harness import Answer
from harness.sender import hosting

API = "/api/v1/resources"
RATE_CEILING = "MxHeadless On\nMxHeadlessCeiling MxHeadlessRateLimitMax 3\n"
LIMITED_AT_THREE = [200, 200, 200, 429]
UNLIMITED = [200, 200, 200, 200]


def four_statuses(server, headers=(), target=API, **options):
    return [server.client.get(target, headers, **options).status for _ in range(4)]


def statuses_as(server, addresses, **options):
    return [server.client.get(API, {"X-Forwarded-For": address}, **options).status
            for address in addresses]


def quota(response):
    """The limit, and the seconds that are left of the window."""
    return (int(response.headers["X-RateLimit-Limit"]),
            int(response.headers["X-RateLimit-Reset"]) - time.time())


@pytest.mark.parametrize("htaccess", [
    "MxHeadlessRateLimitMax 1000",
    "MxHeadlessRateLimitMax 0",
    "MxHeadlessRateLimitMax -1",
    "MxHeadless Off",
    "MxHeadless Shadow",
    "MxHeadlessRateLimit Off",
    "MxHeadlessRateLimitExempt 0.0.0.0/0 ::/0",
    "MxHeadlessRateLimitExempt 0.0.0.0/1 128.0.0.0/1",
    "MxHeadlessPrefix /elsewhere",
])
def test_htaccess_cannot_lift_a_rate_ceiling(httpd, site, htaccess):
    site.htaccess(htaccess)
    server = httpd(site.virtual_host(RATE_CEILING))
    assert four_statuses(server) == LIMITED_AT_THREE
    assert site.request_count() == 3


def test_without_a_ceiling_the_tenant_decides(httpd, site):
    server = httpd(site.virtual_host("MxHeadless On\nMxHeadlessRateLimitMax 3"))
    for number, htaccess in enumerate([
            "MxHeadlessRateLimitMax 1000", "MxHeadlessRateLimitMax 0", "MxHeadless Off",
            "MxHeadless Shadow", "MxHeadlessRateLimit Off", "MxHeadlessRateLimitExempt 0.0.0.0/0"]):
        site.htaccess(htaccess)
        assert four_statuses(server, source=f"127.0.1.{number + 1}") == UNLIMITED, htaccess


def test_a_tenant_may_be_stricter_than_the_ceiling(httpd, site):
    site.htaccess("MxHeadlessRateLimitMax 2\nMxHeadlessRateLimitWindow 600")
    server = httpd(site.virtual_host(RATE_CEILING))
    limit, seconds = quota(server.client.get(API))
    assert limit == 2 and 580 < seconds <= 601


def test_a_site_that_the_administrator_left_off_is_bound_once_the_tenant_turns_it_on(httpd, site):
    server = httpd("MxHeadlessCeiling MxHeadlessRateLimitMax 3\n" + site.virtual_host())
    assert four_statuses(server) == UNLIMITED
    site.htaccess("MxHeadless On\nMxHeadlessRateLimitMax 1000")
    assert four_statuses(server) == LIMITED_AT_THREE


def test_a_short_window_stands_only_while_its_rate_is_under_the_ceiling(httpd, site):
    server = httpd(site.virtual_host("MxHeadless On\nMxHeadlessCeiling MxHeadlessRateLimitMax 100"))
    site.htaccess("MxHeadlessRateLimitMax 100\nMxHeadlessRateLimitWindow 1")
    limit, seconds = quota(server.client.get(API))
    assert limit == 100 and seconds > 45

    site.htaccess("MxHeadlessRateLimitMax 10\nMxHeadlessRateLimitWindow 10")
    limit, seconds = quota(server.client.get(API))
    assert limit == 10 and seconds <= 11


def test_trusting_everyone_buys_no_new_buckets(httpd, site):
    site.htaccess("MxHeadlessTrustedProxies 0.0.0.0/0")
    server = httpd(site.virtual_host(RATE_CEILING))
    assert statuses_as(server, [f"192.0.2.{n}" for n in range(1, 5)]) == LIMITED_AT_THREE


def test_a_finer_ipv6_prefix_buys_no_new_buckets(httpd, site):
    site.htaccess("MxHeadlessIPv6Prefix 128")
    server = httpd(site.virtual_host(RATE_CEILING + "MxHeadlessTrustedProxies 127.0.0.1"))
    assert statuses_as(server, [f"2001:db8::{n}" for n in range(1, 5)]) == LIMITED_AT_THREE
    assert statuses_as(server, ["2001:db8:0:1::1"]) == [200]


def test_ceilings_on_the_ipv6_prefix_and_the_window(httpd, site):
    site.htaccess("MxHeadlessIPv6Prefix 128\nMxHeadlessRateLimitWindow 24h")
    server = httpd(site.virtual_host(RATE_CEILING + """
        MxHeadlessTrustedProxies 127.0.0.1
        MxHeadlessCeiling MxHeadlessIPv6Prefix 112
        MxHeadlessCeiling MxHeadlessRateLimitWindow 10mi"""))
    assert 580 < quota(server.client.get(API))[1] <= 601
    assert statuses_as(server, [f"2001:db8::{n}" for n in range(1, 5)]) == LIMITED_AT_THREE
    assert statuses_as(server, ["2001:db8::1:1"]) == [200]


def test_exemptions_count_only_inside_their_own_ceiling(httpd, site):
    site.htaccess("MxHeadlessRateLimitExempt 127.0.1.5 127.0.2.5 127.0.0.0/8")
    server = httpd(site.virtual_host(RATE_CEILING + """
        MxHeadlessCeiling MxHeadlessRateLimitExempt 127.0.1.0/24
        MxHeadlessRateLimitExempt 127.0.3.5"""))
    assert four_statuses(server, source="127.0.1.5") == UNLIMITED
    assert four_statuses(server, source="127.0.2.5") == LIMITED_AT_THREE
    assert four_statuses(server, source="127.0.3.5") == UNLIMITED


def test_trusted_proxies_count_only_inside_their_own_ceiling(httpd, site):
    site.htaccess("MxHeadlessTrustedProxies 127.0.1.5 127.0.2.5")
    server = httpd(site.virtual_host(
        RATE_CEILING + "MxHeadlessCeiling MxHeadlessTrustedProxies 127.0.1.0/24"))
    visitors = [f"192.0.2.{n}" for n in range(1, 5)]
    assert statuses_as(server, visitors, source="127.0.1.5") == UNLIMITED
    assert statuses_as(server, visitors, source="127.0.2.5") == LIMITED_AT_THREE


def test_a_ceiling_does_not_bind_the_administrator(httpd, make_site):
    plain, favoured, unlimited = make_site(), make_site(), make_site()
    server = httpd(RATE_CEILING + plain.virtual_host(name="plain.example")
                   + favoured.virtual_host("MxHeadlessRateLimitMax 500", name="favoured.example")
                   + unlimited.virtual_host("MxHeadlessRateLimitMax 0", name="unlimited.example"))
    assert quota(server.client.get(API, {"Host": "plain.example"}))[0] == 3
    assert quota(server.client.get(API, {"Host": "favoured.example"}))[0] == 500
    assert four_statuses(server, {"Host": "unlimited.example"}) == UNLIMITED


def test_a_host_can_have_a_ceiling_of_its_own(httpd, make_site):
    small, large = make_site(), make_site()
    for site in small, large:
        site.htaccess("MxHeadlessRateLimitMax 1000")
    server = httpd(
        RATE_CEILING + small.virtual_host(name="small.example")
        + large.virtual_host("MxHeadlessCeiling MxHeadlessRateLimitMax 600", name="large.example"))
    assert quota(server.client.get(API, {"Host": "small.example"}))[0] == 3
    assert quota(server.client.get(API, {"Host": "large.example"}))[0] == 600


def test_a_second_htaccess_is_bound_like_the_first(httpd, site):
    (site.root / "assets" / ".htaccess").write_text("MxHeadless Off\nMxHeadlessRateLimitMax 0\n")
    server = httpd(site.virtual_host(RATE_CEILING))
    entry = "/assets/components/mxheadless/api.php/v1/resources"
    assert [server.client.get(path).status for path in (API, entry, API, entry)] == LIMITED_AT_THREE


def test_under_a_site_name_another_prefix_is_no_new_bucket(httpd, site):
    (site.root / "assets" / ".htaccess").write_text("MxHeadlessPrefix /second\n")
    server = httpd(site.virtual_host(RATE_CEILING + "MxHeadlessSiteName shop"))
    entry = "/assets/components/mxheadless/api.php/v1/resources"
    assert [server.client.get(path).status for path in (API, entry, API, entry)] == LIMITED_AT_THREE


@pytest.mark.parametrize("settings", [
    {"rate_limit_max_requests": 1000},
    {"rate_limit_max_requests": 0},
    {"rate_limit_max_requests": 3, "rate_limit_window_seconds": 1},
    {"trusted_proxies": "0.0.0.0/0"},
    {"api_prefix": "/elsewhere"},
], ids=lambda settings: ",".join(f"{key}={value}" for key, value in settings.items()))
def test_modx_settings_cannot_lift_a_rate_ceiling(httpd, site, database, settings):
    for key, value in {**settings, "max_uri_bytes": 100}.items():
        database.set_setting(f"mxheadless_{key}", value)
    server = httpd(site.virtual_host(
        f"{RATE_CEILING}{database.directive}\nMxHeadlessWebhooks Off"))
    assert server.client.get(f"{API}/{'x' * 100}").status == 414, "the settings are not in force"
    limit, seconds = quota(server.client.get(API, source="127.0.1.1"))
    assert limit == 3 and seconds > 45
    assert statuses_as(server, [f"192.0.2.{n}" for n in range(1, 5)]) == LIMITED_AT_THREE


def test_key_rows_cannot_lift_a_rate_ceiling(httpd, site, database):
    client = database.add_oauth_client(rate_limit_max=5000, rate_limit_window=1)
    credentials = [
        database.add_api_key(rate_limit_max=5000),
        database.add_api_key(rate_limit_max=0),
        database.add_api_key(rate_limit_max=3, rate_limit_window=1),
        database.add_api_key(rate_limit_window=0),
        database.add_oauth_token(client),
    ]
    modest = database.add_api_key(rate_limit_max=2)
    server = httpd(site.virtual_host(
        f"{RATE_CEILING}{database.directive}\nMxHeadlessWebhooks Off"))
    for credential in credentials:
        headers = {"Authorization": f"Bearer {credential}"}
        limit, seconds = quota(server.client.get(API, headers, source="127.0.1.1"))
        assert limit == 3 and seconds > 45
        assert four_statuses(server, headers) == LIMITED_AT_THREE
    assert quota(server.client.get(API, {"X-API-Key": modest}))[0] == 2


SIZE_CEILINGS = """
    MxHeadless On
    MxHeadlessCeiling MxHeadlessMaxBodyBytes 1000
    MxHeadlessCeiling MxHeadlessMaxUriBytes 100
    MxHeadlessCeiling MxHeadlessMaxLimit 20
    MxHeadlessCeiling MxHeadlessMaxOffset 500
    MxHeadlessCeiling MxHeadlessMaxFields 2
    MxHeadlessCeiling MxHeadlessMaxIncludeRelations 2
    MxHeadlessCeiling MxHeadlessMaxIncludeDepth 1
"""
SIZES = {
    "MaxBodyBytes": "max_body_bytes", "MaxUriBytes": "max_uri_bytes", "MaxLimit": "max_limit",
    "MaxOffset": "max_offset", "MaxFields": "max_fields",
    "MaxIncludeRelations": "max_include_relations", "MaxIncludeDepth": "max_include_depth",
}


@pytest.mark.parametrize("place", ["htaccess", "modx", "nowhere"])
def test_size_and_query_ceilings(httpd, make_site, database, place):
    site = make_site()
    if place == "htaccess":
        site.htaccess("\n".join(f"MxHeadless{name} 999999" for name in SIZES))
    if place == "modx":
        for key in SIZES.values():
            database.set_setting(f"mxheadless_{key}", 999999)
    client = httpd(site.virtual_host(
        f"{SIZE_CEILINGS}{database.directive}\nMxHeadlessWebhooks Off")).client

    assert client.post(API, b"x" * 1000).status == 201
    assert client.post(API, b"x" * 1001).status == 413
    assert client.post(API, b"x" * 1001, chunk_size=100).status == 413
    assert client.get(f"{API}/{'x' * 100}").status == 414
    seen = client.get(f"{API}?limit=90&offset=9000&fields=a,b&include=a,b").json()["get"]
    assert (seen["limit"], seen["offset"]) == ("20", "500")
    for query in "fields=a,b,c", "include=a,b,c", "include=a.b":
        assert client.get(f"{API}?{query}").status == 422, query


@pytest.mark.parametrize("place", ["htaccess", "modx"])
def test_a_ceiling_on_webhook_attempts(httpd, site, database, mariadb, receiver, place):
    receiver.answer = Answer(500)
    site.htaccess(database.login_directive
                  + ("\nMxHeadlessWebhookMaxAttempts 50" if place == "htaccess" else ""))
    if place == "modx":
        database.set_setting("mxheadless_webhook_max_attempts", 50)
    row = database.queue(database.add_subscription(receiver.url))
    server = httpd(site.virtual_host(f"""
        MxHeadless On
        MxHeadlessTenantDatabaseServer "{mariadb.parameters}"
        MxHeadlessWebhookAllowNetworks 127.0.0.1
        MxHeadlessCeiling MxHeadlessWebhookMaxAttempts 1"""))
    server.client.get(API)
    database.wait_for_delivery(row, status="failed", attempts=1)


def test_a_bad_ceiling_is_a_configuration_error(httpd):
    server = httpd(start=False)
    for arguments, message in [
        ("", "MxHeadlessRateLimitMax"),
        ("MxHeadlessNonsense 3", "MxHeadlessRateLimitMax"),
        ("MxHeadlessPrefix /api", "MxHeadlessRateLimitMax"),
        ("MxHeadlessCounters 100", "MxHeadlessRateLimitMax"),
        ("MxHeadlessRateLimitMax", "whole number"),
        ("MxHeadlessRateLimitMax many", "whole number"),
        ("MxHeadlessRateLimitMax 0", "at least 1"),
        ("MxHeadlessTrustedProxies everyone", "CIDR"),
    ]:
        server.configure(f"MxHeadlessCeiling {arguments}")
        check = server.check_config()
        assert check.returncode != 0, arguments
        assert "MxHeadlessCeiling" in check.stderr and message in check.stderr


@pytest.mark.parametrize("ceiling, is_limited", [("MxHeadless Off", False),
                                                 ("MxHeadless Shadow", False),
                                                 ("MxHeadlessWebhooks Off", True)])
def test_a_ceiling_of_off_holds_until_it_is_lifted(httpd, mariadb, make_database, make_tenant,
                                                   receiver, ceiling, is_limited):
    databases = {"held": make_database(), "lifted": make_database()}
    tenants = {name: make_tenant(
        name, f"MxHeadless On\nMxHeadlessWebhooks On\n{database.login_directive}",
        f"MxHeadlessCeiling {ceiling.split()[0]} On" * (name == "lifted"))
        for name, database in databases.items()}
    rows = {name: database.queue(database.add_subscription(receiver.url))
            for name, database in databases.items()}
    server = httpd(f"{hosting(mariadb)}MxHeadlessCeiling MxHeadlessRateLimitMax 9\n"
                   f"MxHeadlessCeiling {ceiling}\n{tenants['held']}{tenants['lifted']}")

    assert [bool(server.client.post(API, "{}", tenant.host).quota)
            for tenant in tenants.values()] == [is_limited, True]
    databases["lifted"].wait_for_delivery(rows["lifted"], status="delivered")
    assert databases["held"].delivery(rows["held"])["attempts"] == 0
    assert len(receiver.requests) == 1


def test_a_new_ceiling_stops_a_tenant_who_is_sending(httpd, mariadb, database, make_tenant,
                                                     receiver):
    tenant = make_tenant("her", f"MxHeadless On\n{database.login_directive}")
    subscription = database.add_subscription(receiver.url)
    first = database.queue(subscription)
    server = httpd(hosting(mariadb) + str(tenant))
    server.client.get(API)
    database.wait_for_delivery(first, status="delivered")

    server.reload(f"{hosting(mariadb)}MxHeadlessCeiling MxHeadless Off\n{tenant}")
    database.queue(subscription)
    tenant.write(tenant.root / ".htaccess", f"{database.login_directive}\nMxHeadless Onn")

    assert server.client.post(API, "{}").status == 200
    with pytest.raises(TimeoutError):
        receiver.wait_for(2, timeout=0.4)
