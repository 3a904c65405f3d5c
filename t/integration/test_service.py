"""The service and a database that is silent, slow or changed; and what it costs in connections."""

import secrets
import time

import pytest

from harness import in_parallel, wait_until
from harness.sender import DATABASE_TROUBLE, STATUS_PAGE, hosting, sending, wake

API = "/api/v1/resources"
OUTAGE = "the last known settings and keys stand"
SHOP = '{site="shop"}'


def shop(site, database, *directives):
    return STATUS_PAGE + site.main_server(
        sending(database, "MxHeadlessSiteName shop", *directives))


def limit_of(server, key):
    return server.client.get(API, {"X-API-Key": key}).quota.limit


@pytest.mark.parametrize("moment", ["connecting", "connected"])
def test_a_silent_database_shows_and_is_left_behind(httpd, site, database, relay, receiver, moment):
    subscription = database.add_subscription(receiver.url)
    revoked = database.add_api_key(rate_limit_max=500)
    if moment == "connecting":
        relay.fall_silent()
    server = httpd(shop(site, database), expect_log=[DATABASE_TROUBLE, OUTAGE])
    if moment == "connected":
        assert limit_of(server, revoked) == 500
        wait_until(lambda: server.client.metrics().get(f"mxheadless_outbox_pending{SHOP}") == 0)
        relay.fall_silent()
    database.query("UPDATE {api_keys} SET revoked = 1")
    new, row = database.add_api_key(rate_limit_max=600), database.queue(subscription)

    wait_until(lambda: server.client.metrics().get(f"mxheadless_database_up{SHOP}") == 0)
    assert f"mxheadless_outbox_pending{SHOP}" not in server.client.metrics()
    assert server.log_lines("the database is slow")
    relay.resume()

    database.wait_for_delivery(row, 15, status="delivered")
    wait_until(lambda: (limit_of(server, new), limit_of(server, revoked)) == (600, 120), 5)
    assert server.log_lines(DATABASE_TROUBLE)
    assert server.client.metrics()[f"mxheadless_outbox_database_errors_total{SHOP}"] >= 1
    wait_until(lambda: len(relay.clients) == 1, what="the silent connection to be closed")


def test_the_workers_connect_has_a_deadline_too(mxheadless, database, relay):
    relay.fall_silent()
    result = mxheadless("worker", f"--db={database.parameters},{relay.parameters}", timeout=20)
    assert result.returncode == 1 and "database" in result.stderr


def test_a_slow_database_makes_a_webhook_late_but_not_stuck(httpd, site, database, relay, receiver):
    subscription = database.add_subscription(receiver.url)
    first = database.queue(subscription)
    server = httpd(shop(site, database))
    database.wait_for_delivery(first, status="delivered")

    relay.delay = 1.2
    row = database.queue(subscription)

    database.wait_for_delivery(row, 30, status="delivered", attempts=1)
    assert receiver.delivery_ids() == [first, row]
    assert server.log_lines("the database is slow")


def test_a_claim_that_outlasts_its_own_margin_is_given_more(httpd, site, database, receiver):
    row = database.queue(database.add_subscription(receiver.url))
    database.query("CREATE TRIGGER dawdle BEFORE UPDATE ON {deliveries} FOR EACH ROW"
                   " DO SLEEP(IF(NEW.next_attempt_on IS NULL, 0, 3.1))")
    httpd(shop(site, database))

    database.wait_for_delivery(row, 20, status="delivered", attempts=1)
    assert receiver.delivery_ids() == [row]


def test_invented_keys_open_no_connection(httpd, site, database, relay):
    server = httpd(shop(site, database, "MxHeadlessRateLimitMax 1"))

    statuses = in_parallel(400, lambda _: server.client.get(
        API, {"X-API-Key": f"mxh_{secrets.token_hex(8)}_x"}).status, 16)

    assert sorted(statuses) == [200] + [429] * 399
    assert relay.accepted == 1


def test_a_failing_statement_opens_no_connection(httpd, site, database, relay):
    database.query("DROP TABLE {deliveries}, {api_keys}")
    server = httpd(shop(site, database), expect_log=[DATABASE_TROUBLE, OUTAGE])

    for _ in range(5):
        limit_of(server, f"mxh_{secrets.token_hex(8)}_x")
    errors = f"mxheadless_outbox_database_errors_total{SHOP}"
    wait_until(lambda: server.client.metrics().get(errors, 0) >= 3)

    assert relay.accepted == 1


def test_with_more_sites_than_connections_neither_idling_nor_refusals_use_up_a_users_limit(
        httpd, mariadb, make_database, make_tenant, receiver):
    databases = [make_database() for _ in range(24)]
    tenants = [make_tenant(database.name, database.login_directive) for database in databases]
    mariadb.query("SET GLOBAL userstat = ON")
    server = httpd(f"{hosting(mariadb)}MxHeadlessRateLimitMax 1\n" + "".join(map(str, tenants)))

    def connects():
        counts = {row["USER"]: row["TOTAL_CONNECTIONS"] for row in mariadb.query(
            "SELECT USER, TOTAL_CONNECTIONS FROM information_schema.USER_STATISTICS")}
        return [counts[database.user] for database in databases]

    # In turn, so that each site has lost its connection by the time it is asked again.
    for _ in range(12):
        in_parallel(len(tenants), lambda n: server.client.get(
            API, {**tenants[n].host, "X-API-Key": f"mxh_{secrets.token_hex(8)}_x"}), 4)
    time.sleep(1.2)
    assert 1 < max(connects()) <= 6

    # A change still goes out at once, whichever sites have a connection.
    for database, tenant in zip(databases, tenants):
        row = database.queue(database.add_subscription(receiver.url))
        server.client.post("/", headers=tenant.host)
        database.wait_for_delivery(row, 3, status="delivered")


def test_deliveries_go_on_when_an_index_is_replaced(httpd, site, database, receiver):
    subscription = database.add_subscription(receiver.url)
    server = httpd(shop(site, database))
    database.wait_for_delivery(database.queue(subscription), status="delivered")

    database.query("ALTER TABLE {deliveries} DROP INDEX status, ADD INDEX by_state (status, id)")
    row = database.queue(subscription)
    wake(server)

    database.wait_for_delivery(row, 3, status="delivered")


def test_the_last_host_of_a_database_gives_its_policy(httpd, make_site, database, receiver):
    row = database.queue(database.add_subscription(receiver.url))
    guarded = f"MxHeadless On\n{database.directive}"

    httpd(make_site().virtual_host(guarded, name="first.test")
          + make_site().virtual_host(sending(database), name="last.test"))

    assert database.wait_for_delivery(row, attempts=1)["status"] == "delivered"
