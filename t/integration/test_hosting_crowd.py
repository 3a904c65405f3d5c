"""Many sites in one httpd: shared threads and connections, and trouble that stays with one site."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import MariaDb, Relay, in_parallel, wait_until
from harness.sender import hosting
from harness.server import count_connections, count_entries
from harness.tenant import readers

API = "/api/v1/resources"
SERVICE_CONNECTIONS = 16
ONE_CHILD = "StartServers 1\nServerLimit 1\nMaxRequestWorkers 16\n"
# Far below any wait for a lock or a silent server, far above a busy machine's delays.
UNHINDERED_SECONDS = 3
DATABASE_TROUBLE = r"mxheadless:(warn|error)\].*database"


@pytest.fixture
def make_host(make_tenant):
    return lambda *arguments, **options: str(make_tenant(*arguments, **options))


def assert_unhindered(server, database, receiver):
    """The site `healthy` follows its own setting, and its webhooks leave promptly."""
    subscription = database.add_subscription(receiver.url)
    for _ in range(3):
        row = database.queue(subscription)
        response = server.client.post(API, headers={"Host": "healthy"})
        assert response.headers["X-RateLimit-Limit"] == "77"
        database.wait_for_delivery(row, UNHINDERED_SECONDS, status="delivered")


@pytest.fixture
def healthy(database):
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    return database


def test_sites_share_threads_and_connections(httpd, workspace, mariadb, make_database, make_host,
                                             receiver):
    databases = [make_database() for _ in range(36)]
    subscriptions = [database.add_subscription(receiver.url) for database in databases]
    relay = workspace.enter_context(Relay(mariadb.port))
    # Slow enough for all sites to want their databases at the same time.
    relay.delay = 0.01
    server = httpd(ONE_CHILD + hosting(relay) + "".join(
        make_host(database.name, database.login_directive) for database in databases))
    server.client.get("/")
    [child] = set(server.child_pids()) - set(readers(server))
    threads_before = count_entries(child, "task")

    def is_done():
        counts.append(count_connections(relay.port))
        return len(receiver.requests) >= 5 * len(databases)

    def visit(number):
        databases[number].queue(subscriptions[number], 5)
        return server.client.post(API, headers={"Host": databases[number].name}).status

    counts = []
    with ThreadPoolExecutor(1) as background:
        watching = background.submit(wait_until, is_done, 30, "every webhook")
        assert set(in_parallel(len(databases), visit, workers=8)) == {200}
        watching.result()
    # A count leaves out a connection that was being replaced.
    assert SERVICE_CONNECTIONS // 2 < max(counts) <= SERVICE_CONNECTIONS
    assert count_entries(child, "task") - threads_before < len(databases)
    wait_until(lambda: all(database.count("deliveries", "status = 'delivered'") == 5
                           for database in databases), what="every outcome to be recorded")
    assert len(receiver.requests) == 5 * len(databases)


@pytest.mark.parametrize("trouble", ["wrong password", "missing tables", "locked tables",
                                     "locked rows"])
def test_tenants_in_trouble_delay_nobody(httpd, mariadb, healthy, make_database, make_host,
                                         make_receiver, trouble):
    """There are more of them than the sender has connections for one server."""
    troubled, unreached = [make_database() for _ in range(7)], make_receiver()
    hosts = make_host("healthy", healthy.login_directive)
    with contextlib.ExitStack() as locks:
        for database in troubled:
            database.queue(database.add_subscription(unreached.url))
            login = database.login_directive
            if trouble == "wrong password":
                login = login.replace(database.password, "wrong")
            elif trouble == "missing tables":
                login += "\nMxHeadlessTablePrefix missing_"
            else:
                cursor = locks.enter_context(database.connect()).cursor()
                cursor.execute("BEGIN")
                cursor.execute(database.expand(
                    "SELECT * FROM {deliveries} FOR UPDATE" if trouble == "locked rows"
                    else "LOCK TABLES {deliveries} WRITE, {system_settings} WRITE"))
            hosts += make_host(database.name, login)
        server = httpd(hosting(mariadb) + hosts, expect_log=DATABASE_TROUBLE)

        names = [database.name for database in troubled]
        responses = in_parallel(140, lambda n: server.client.post(
            API, headers={"Host": names[n % len(names)]}), workers=7)
        assert {response.status for response in responses} == {200}
        assert_unhindered(server, healthy, make_receiver())
        assert not unreached.requests

        if trouble != "locked rows":
            for name in names:
                # One line for the look-ups, and one for the sender.
                wait_until(lambda: server.log_lines(rf"/{name}-.*webhooks wait"), what="the log")
                assert len(server.log_lines(rf"mxheadless:.*\b{name}\b")) <= 2
        assert not server.log_lines(rf"mxheadless:.*\b(healthy|{healthy.name})\b")
    if trouble.startswith("locked"):
        unreached.wait_for(len(troubled), timeout=40)


def test_a_frozen_database_server_delays_nobody_else(httpd, workspace, mariadb, healthy,
                                                     make_host, receiver):
    other = workspace.enter_context(MariaDb(workspace))
    other.freeze()
    names = [f"frozen{number}" for number in range(20)]
    hosts = "".join(
        make_host(name, directives=f'MxHeadlessDatabase mysql "{other.parameters},dbname={name}"')
        for name in names)
    began = time.monotonic()
    server = httpd(hosting(mariadb) + hosts + make_host("healthy", healthy.login_directive),
                   expect_log=DATABASE_TROUBLE)
    assert server.client.get("/api/", {"Host": "healthy"}).status == 404
    assert time.monotonic() - began < 2 * UNHINDERED_SECONDS

    responses = in_parallel(len(names), lambda n: server.client.get(API, {"Host": names[n]}))
    assert {response.headers["X-RateLimit-Limit"] for response in responses} == {"120"}
    assert_unhindered(server, healthy, receiver)
    server.stop()
    other.kill()


def test_reloads_with_many_hosts_leak_nothing(httpd, mariadb, database, make_host):
    """The short form of the soak test."""
    hosts = "".join(make_host(f"host{number}", database.login_directive) for number in range(50))
    server = httpd(f"{hosting(mariadb)}MxHeadlessRateLimitMax 1000\n{hosts}")

    def held_by_the_parent():
        with open(f"/proc/{server.pid}/maps") as maps:
            shared_segments = sum(line.split()[1].endswith("s") for line in maps)
        return shared_segments, count_entries(server.pid, "fd")

    server.reload()
    before = held_by_the_parent()
    for reloads in range(1, 5):
        server.graceful()
        response = server.client.get(API, {"Host": "host7"})
        assert response.headers["X-RateLimit-Remaining"] == str(1000 - reloads)
    wait_until(lambda: held_by_the_parent() == before, what=f"the parent to hold {before} again")
