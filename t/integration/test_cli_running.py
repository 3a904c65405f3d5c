"""status, top, unblock and check: the command asks the running httpd, and goes by its user."""

import json
import time

import pytest

from harness import Tenant, wait_until
from harness.control import ANN, BOB, Operator, needs_root
from harness.sender import DATABASE_TROUBLE, sending
from harness.workspace import SERVER_USER

API = "/api/v1/resources"
LIMITED = "MxHeadless On\nMxHeadlessRateLimitMax 2\nMxHeadlessRateLimitWindow 1h\n"


def names(operator, **options):
    return [site["site"] for site in operator.json("status", **options)["sites"]]


@pytest.fixture
def limited(httpd, workspace):
    """limited(directives) starts a site with no database, and gives its server and operator."""
    def start(directives=""):
        server = httpd(str(Tenant(workspace, "localhost", directives=(
            f"{LIMITED}MxHeadlessSiteName shop\n{directives}"))))
        return server, Operator(workspace, server)
    return start


@needs_root
@pytest.mark.parametrize("mpm", ["event", "prefork", "itk"])
def test_each_user_has_its_own_sites_across_a_reload(httpd, workspace, make_tenant, mpm):
    tenants = [make_tenant(name, directives=f"MxHeadlessSiteName {name}", owner=owner)
               for name, owner in (("ann", ANN), ("house", None), ("bob", BOB))]
    server = httpd(LIMITED + "".join(map(str, tenants)))
    operator = Operator(workspace, server)
    for tenant in tenants:
        assert server.client.statuses(3, API, tenant.host, source="127.0.0.2") == [200, 200, 429]
    server.access_log(9)
    server.reload()

    assert names(operator) == ["ann", "bob", "house"]
    assert names(operator, user=ANN) == ["ann"]
    assert [row["site"] for row in operator.json("status", user=BOB)["blocked"]] == ["bob"]
    assert operator.json("top", user=BOB)["clients"] == [
        {"site": "bob", "name": "127.0.0.2", "admitted": 2, "refused": 1, "is_exact": True}]
    assert operator("check", user=ANN).stdout == "OK: 1 site\n"

    scripts = SERVER_USER.pw_uid
    assert names(operator, user=scripts) == operator.json("top", user=scripts)["clients"] == []
    for arguments in (["check"], ["unblock", "127.0.0.2"]):
        result = operator(*arguments, user=scripts)
        assert result.returncode == 1 and "no site of yours" in result.stdout + result.stderr

    def statuses():
        return [server.client.get(API, tenant.host, source="127.0.0.2").status
                for tenant in tenants]

    assert operator("unblock", "127.0.0.2", user=ANN).stdout == "Unblocked 127.0.0.2 at ann\n"
    assert statuses() == [200, 429, 429]
    assert operator("unblock", "127.0.0.2").returncode == 0
    assert statuses() == [200, 200, 200]


def test_status_shows_what_is_unknown_as_unknown(limited):
    server, operator = limited()
    assert "no site" in operator("status").stdout
    server.client.statuses(3, API, source="127.0.0.2")
    server.access_log(3)
    lines = [line.split() for line in operator("status").stdout.splitlines()]
    assert dict(zip(lines[2], lines[3])) == {
        "SITE": "shop", "MODE": "On", "DATABASE": "none", "ADMITTED": "2", "CACHED": "0",
        "REFUSED": "1", "SHADOWED": "0", "BLOCKED": "1", "DELIVERED": "-", "FAILED": "-",
        "OVERDUE": "-"}
    assert (lines[6][0], lines[6][-1]) == ("127.0.0.2", "shop")
    assert operator.json("status")["sites"][0]["overdue"] is None


def test_top_ranks_clients_and_keys(limited, database):
    key = database.add_api_key(rate_limit_max=50)
    server, operator = limited(database.directive)
    server.client.statuses(4, API, source="127.0.0.2")
    server.client.statuses(3, API, {"X-API-Key": key}, source="127.0.0.3")
    server.client.get(API, source="127.0.0.4")
    server.access_log(8)
    top = operator.json("top", "--since=2h", "--limit=2")
    assert [(row["name"], row["admitted"], row["refused"]) for row in top["clients"]] == [
        ("127.0.0.2", 2, 2), ("127.0.0.3", 3, 0)]
    _, lookup_id, secret = key.split("_")
    assert [lookup_id in row["name"] for row in top["keys"]] == [True]
    assert top["since"] > time.time() - 3600
    shown = operator("top").stdout
    assert "127.0.0.4" in shown and lookup_id in shown and secret not in shown


@pytest.mark.parametrize("typed", [" 2001:DB8::99 ", "[2001:db8::1]", "2001:db8::/64"])
def test_unblock_takes_an_ipv6_client_however_it_is_written(limited, typed):
    server, operator = limited("MxHeadlessTrustedProxies 127.0.0.1")
    visitor = {"X-Forwarded-For": "2001:db8::1"}
    assert server.client.statuses(3, API, visitor) == [200, 200, 429]
    assert operator("unblock", "192.0.2.1").stdout == "192.0.2.1 was not blocked on this host\n"
    assert operator("unblock", typed).stdout == "Unblocked 2001:db8:: at shop\n"
    assert server.client.statuses(3, API, visitor) == [200, 200, 429]


def test_unblock_reaches_another_host(limited, memcached):
    directive = f"MxHeadlessMemcached {memcached.address}\nMxHeadlessMemcachedTimeout 1s"
    (here, operator), (there, _) = limited(directive), limited(directive)
    here.client.get(API, source="127.0.0.3")
    assert there.client.statuses(3, API, source="127.0.0.2") == [200, 200, 429]
    assert operator("unblock", "127.0.0.2").returncode == 0
    wait_until(lambda: there.client.get(API, source="127.0.0.2").status == 200, interval=0.05)

    memcached.stop()
    here.expect_log("memcached")
    result = operator("unblock", "127.0.0.2")
    assert result.returncode == 1 and "other hosts may go on refusing" in result.stderr


def test_check_has_one_line_for_each_state_and_sends_nothing(httpd, workspace, database, receiver):
    subscription = database.add_subscription(receiver.url)
    server = httpd(sending(database, "MxHeadlessSiteName shop"),
                   expect_log=[DATABASE_TROUBLE, "shop"])
    operator = Operator(workspace, server)

    def check(status, words):
        def line():
            result = operator("check")
            assert result.stdout.count("\n") == 1 and result.stderr == ""
            return result.returncode == status and words in result.stdout
        wait_until(line, what=words, interval=0.05)

    check(0, "OK: 1 site")
    database.queue(subscription, 2, status="failed")
    server.restart()
    check(1, "WARNING: shop: 2 deliveries failed for good")
    database.server.query(f"ALTER USER {database.account} IDENTIFIED BY 'another'")
    server.reload()
    check(2, "CRITICAL: shop: httpd cannot reach the database: Access denied")
    site, = operator.json("status")["sites"]
    assert (site["database"], site["overdue"]) == ("down", None) and "denied" in site["error"]
    assert database.password not in json.dumps(site)
    server.stop()
    check(2, "CRITICAL: cannot reach httpd")
    assert receiver.connections == []
    assert "--state" in operator("status").stderr
