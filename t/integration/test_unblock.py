"""An address that is unblocked gets in at once, with each of its buckets and on every host."""

import secrets
import time

import pytest

from harness import in_parallel, wait_until
from harness.control import Operator
from stubs.clock import Clock

API = "/api/v1/resources"
STATUS = "<Location /status>\nMxHeadlessStatus On\nRequire local\n</Location>\n"
SHOP = """
    MxHeadless On
    MxHeadlessSiteName shop
    MxHeadlessRateLimitMax 2
    MxHeadlessRateLimitWindow 1h
    MxHeadlessTrustedProxies 127.0.0.1
"""
COLLEAGUE, STRANGER = "192.0.2.7", "192.0.2.8"
A_WHOLE_QUOTA = [200, 200, 429]


@pytest.fixture
def unblock(workspace):
    """unblock(server) gives how many buckets have left that host's list."""
    def ask(server, address=COLLEAGUE):
        operator = Operator(workspace, server)
        before = len(operator.json("status")["blocked"])
        operator("unblock", address)
        return before - len(operator.json("status")["blocked"])

    return ask


def statuses(server, count, address=COLLEAGUE, **headers):
    return server.client.statuses(count, API, {"X-Forwarded-For": address, **headers})


def blocked_count(server):
    return server.client.metrics()['mxheadless_blocked_clients{site="shop"}']


def sharing(site, memcached):
    return STATUS + site.main_server(
        f"{SHOP}MxHeadlessMemcached {memcached.address}\nMxHeadlessMemcachedTimeout 10s")


def test_every_bucket_of_the_address_is_freed_and_no_other(httpd, site, sqlite, unblock):
    key = {"X-API-Key": sqlite.add_api_key(rate_limit_window=600)}
    server = httpd(STATUS + site.main_server(SHOP + sqlite.directive))
    assert statuses(server, 3, STRANGER) == A_WHOLE_QUOTA

    for _ in range(3):
        assert statuses(server, 3, **key) == statuses(server, 3) == A_WHOLE_QUOTA
        assert blocked_count(server) == 3
        assert unblock(server) == 2
        assert blocked_count(server) == 1

    assert statuses(server, 1, STRANGER) == [429]


def test_a_bucket_that_is_spent_and_has_not_yet_refused_is_freed_too(httpd, site, unblock):
    server = httpd(STATUS + site.main_server(SHOP))
    assert statuses(server, 2) == [200, 200]
    assert unblock(server) == 0
    assert statuses(server, 3) == A_WHOLE_QUOTA


def test_later_windows_have_their_ordinary_quota(httpd, site, workspace, unblock):
    clock = Clock(workspace)
    server = httpd(STATUS + site.main_server(SHOP), env=clock.env)
    statuses(server, 3)
    unblock(server)
    server.reload()

    for _ in range(2):
        assert statuses(server, 4) == [*A_WHOLE_QUOTA, 429]
        clock.add(3601)


def test_an_ipv6_address_stands_for_its_network_as_the_site_groups_them(httpd, site, unblock):
    site.htaccess("MxHeadlessIPv6Prefix 48")
    server = httpd(STATUS + site.main_server(SHOP))
    assert statuses(server, 3, "2001:db8:1:2::3") == A_WHOLE_QUOTA
    assert unblock(server, "2001:db8:2::1") == 0
    assert unblock(server, "2001:db8:1:ffff::1") == 1
    assert statuses(server, 3, "2001:db8:1:2::3") == A_WHOLE_QUOTA


def test_false_credentials_are_forgiven(httpd, site, sqlite, unblock):
    key = {"X-API-Key": sqlite.add_api_key(rate_limit_max=50)}
    server = httpd(STATUS + site.main_server(SHOP + sqlite.directive))
    for _ in range(30):
        statuses(server, 1, **{"X-API-Key": f"mxh_{secrets.token_hex(8)}_{secrets.token_hex(16)}"})

    unblock(server)

    assert server.client.get(API, {"X-Forwarded-For": COLLEAGUE, **key}).quota.limit == 50


@pytest.mark.parametrize("mpm", ["event", "itk"])
def test_all_hosts_share_one_new_quota(httpd, site, memcached, mpm, unblock):
    first, second, newcomer = (httpd(sharing(site, memcached)) for _ in range(3))
    for host in first, second:
        statuses(host, 3, STRANGER)
        assert statuses(host, 3)[-1] == 429

    for asked, other in (first, second), (second, first), (first, newcomer):
        assert unblock(asked) == 1
        wait_until(lambda: statuses(other, 1) == [200])
        assert statuses(asked, 2) + statuses(other, 1) == [200, 429, 429]

    for host in first, second, newcomer:
        assert statuses(host, 1, STRANGER) == [429]


def test_a_host_that_never_saw_the_client_frees_it(httpd, workspace, site, memcached, unblock):
    refusing, asked = (httpd(sharing(site, memcached)) for _ in range(2))
    statuses(asked, 1, STRANGER)
    assert statuses(refusing, 3) == A_WHOLE_QUOTA
    assert unblock(asked) == 0
    wait_until(lambda: not Operator(workspace, refusing).json("status")["blocked"])
    assert blocked_count(refusing) == 0
    assert statuses(refusing, 3) == A_WHOLE_QUOTA


def test_those_who_stay_blocked_cost_next_to_no_round_trips(httpd, site, memcached, unblock):
    def flood(count):
        """Origin keeps a request from the early refusal."""
        return in_parallel(count, lambda number: statuses(
            server, 1, f"198.51.100.{number % 10}", Origin="null")[0], workers=4)

    server = httpd(sharing(site, memcached))
    flood(40)
    unblock(server)
    before, began = memcached.commands(), time.monotonic()

    assert flood(400) == [429] * 400
    # One for each address and thread at worst, and four a second for the site.
    assert memcached.commands() - before <= 10 * 4 + 1 + 4 * (time.monotonic() - began)


def test_this_host_frees_the_client_while_memcached_is_away(httpd, site, memcached, unblock):
    server = httpd(sharing(site, memcached), expect_log="counts alone")
    statuses(server, 3)
    memcached.kill()
    assert unblock(server) == 1
    assert statuses(server, 3) == A_WHOLE_QUOTA
