"""Each change is announced once: across starts, kills, hosts and the upgrade from format 1."""

import re
import subprocess
import time

import pytest

from harness import wait_until
from harness.editor import Outbox, resources
from harness.product import CHECKOUT, COMMAND
from harness.sender import (MANAGER_TROUBLE, kill_sender, memory_probe_env, peak_memory_mib,
                            sender_pid, sending, wake, watching)


@pytest.fixture
def database(database, receiver):
    """A site with one subscription and no response cache, so that a change gives one row."""
    database.add_subscription(receiver.url)
    return database


@pytest.fixture
def outbox(database):
    return Outbox(database)


@pytest.fixture
def work(mxheadless, database):
    """Runs the worker once. It ends when every item has been compared and announced."""
    def run_worker():
        result = mxheadless("worker", "--manager-events", "--allow-private", *database.flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_worker


def add_pages(database, count, **columns):
    database.insert("site_content", {"published": 1, **columns}, count)


def edit(database, first, last=None):
    """Change a range of resources, with a log row that names none of them."""
    database.run_together(
        ("UPDATE {site_content} SET editedon = editedon + 1 WHERE id BETWEEN ? AND ?",
         first, last or first),
        ("INSERT INTO {manager_log} (`action`) VALUES ('import')",))


def test_table_is_made_only_where_the_feature_is_on(httpd, make_site, make_database, database):
    following = make_database(prefix="shop_")
    on = "MxHeadlessManagerEvents On"
    httpd("".join(make_site().virtual_host(sending(database, *lines), name=f"site{number}")
                  for number, lines in enumerate([[], [on, "MxHeadless Shadow"],
                                                  [on, "MxHeadless Off"]]))
          + make_site().virtual_host(watching(following), name="shop"))

    following.wait_until_watched()

    assert not database.has_table("announced")


def test_first_start_announces_nothing_and_later_ones_what_they_missed(database, outbox, work):
    add_pages(database, 1000)
    database.add_manager_log("resource_update", 1)
    database.add_manager_log("clear_cache", "mgr")
    assert work() == "Processed 0 webhook(s)\n"

    edit(database, 999)
    database.query("DELETE FROM {site_content} WHERE id = 1000")
    database.query("TRUNCATE {manager_log}")

    assert work() == "Processed 2 webhook(s)\n"
    work()
    outbox.expect("resources.updated 999", "resources.deleted 1000")


def test_save_during_the_first_start_is_announced(database, outbox, work):
    add_pages(database, 3)
    work()
    database.query("DELETE FROM {announced} WHERE kind >= 0")
    # As a kill leaves it: the recording has begun, and has not reached the resources.
    database.query("UPDATE {announced} SET digest = IF(id = 1, 1, 0) WHERE id IN (1, 2)")
    database.add_manager_log("resource_update", 2)

    work()

    outbox.expect("resources.updated 2")


def test_kills_reloads_and_a_second_host_give_each_event_once(httpd, database, outbox, work):
    add_pages(database, 4000)
    # On a busy machine one host may give up waiting for the other's lock, and try again.
    first, second = (httpd(watching(database), mpm=mpm, expect_log=MANAGER_TROUBLE)
                     for mpm in ("event", "prefork"))
    database.wait_until_watched()

    for batch, disturb in enumerate([lambda: kill_sender(first), second.graceful,
                                     lambda: kill_sender(second), first.graceful]):
        edit(database, 1000 * batch + 1, 1000 * batch + 1000)
        for server in (first, second):
            wake(server)
        wait_until(lambda: database.count("deliveries") > 1000 * batch, what="the work to begin")
        disturb()

    wait_until(lambda: database.count("deliveries") >= 4000, 30, interval=0.05)
    work()
    outbox.expect(*resources("updated", *range(1, 4001)))


def test_events_and_state_are_one_transaction(httpd, database, outbox):
    add_pages(database, 2)
    server = httpd(watching(database))
    database.wait_until_watched()
    database.query("CREATE TRIGGER refuse BEFORE INSERT ON {announced} FOR EACH ROW"
                   " SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'the disk is full'")

    edit(database, 1, 2)
    wake(server)
    server.wait_for_log("the disk is full")
    outbox.expect()

    database.query("DROP TRIGGER refuse")
    outbox.expect(*resources("updated", 1, 2))


def test_missing_privilege_names_a_grant_that_works_and_stops_nothing_else(
        httpd, site, database, receiver):
    database.query(f"REVOKE CREATE, DELETE ON {database.name}.* FROM {database.account}")
    server = httpd(site.virtual_host(
        sending(database, "MxHeadlessManagerEvents On", "MxHeadlessRateLimitMax 1")))

    [line] = server.wait_for_log("GRANT")
    database.wait_for_delivery(database.queue(1), status="delivered")
    assert [server.client.get("/api/v1/health").status for _ in range(2)] == [200, 429]

    grant = re.search(r"GRANT [A-Z, ]+ ON \S+", line)[0]
    database.query(f"{grant} TO {database.account}")
    database.wait_until_watched()
    database.add_manager_log("resource_create", database.add_resource(id=7))
    assert receiver.wait_for(2)[1].json()["data"]["id"] == "7"
    assert len(server.log_lines("GRANT")) == 1


def test_table_of_an_unknown_format_is_left_alone(mxheadless, database, receiver, work):
    work()
    database.query("UPDATE {announced} SET digest = 3 WHERE kind = -1 AND id = 0")
    before = database.query("SELECT * FROM {announced}")
    database.add_resource()
    row = database.queue(1)

    result = mxheadless("worker", "--manager-events", "--allow-private", *database.flags)

    assert result.returncode == 1 and "mxheadless_announced` is in no format" in result.stderr
    assert database.query("SELECT * FROM {announced}") == before
    assert receiver.delivery_ids() == [row]


def test_site_without_a_manager_log_is_watched(database, outbox, work):
    database.query("DROP TABLE {manager_log}")
    work()
    page = database.add_resource()

    work()

    outbox.expect(f"resources.created {page}")


def test_import_takes_bounded_memory(httpd, database):
    server = httpd(watching(database), env=memory_probe_env())
    database.wait_until_watched()
    memory = peak_memory_mib(sender_pid(server))

    # Long enough that holding all the events at once would show.
    add_pages(database, 6000, uri="x" * 1000)
    database.add_manager_log("import", "")

    wait_until(lambda: database.count("deliveries") == 6000, 60, interval=0.1)
    assert peak_memory_mib(sender_pid(server)) - memory < 10


def test_request_that_changed_nothing_costs_one_look_in_the_indexes(httpd, database, outbox):
    add_pages(database, 2000)
    database.add_manager_log("login", 1, 2000)
    server = httpd(watching(database))
    database.wait_until_watched()
    edit(database, 2000)
    wake(server)
    outbox.take(1)

    def looks():
        wake(server)
        return [sql for sql in statements() if "manager_log" in sql or "site_content" in sql]

    with database.statement_log() as statements:
        # The sweep may pass by now and then.
        wait_until(lambda: len(seen := looks()) >= 5 and len(set(seen[-5:])) == 1, interval=0.03)
        look = max(seen := looks(), key=seen.count)

    assert all(int(part["rows"] or 0) <= 1 for part in database.query(f"EXPLAIN {look}"))


def test_daemon_and_module_share_one_table(httpd, workspace, database, receiver):
    add_pages(database, 300)
    daemon = workspace.enter_context(subprocess.Popen(
        [COMMAND, "worker", "--follow", "--manager-events", "--allow-private", *database.flags],
        cwd=workspace.root))
    workspace.callback(daemon.kill)
    database.wait_until_watched()
    edit(database, 1)
    receiver.wait_for()

    httpd(sending(database, "MxHeadlessManagerEvents On"), expect_log=MANAGER_TROUBLE)
    edit(database, 2, 300)

    receiver.wait_for(300)
    database.wait_until_all_delivered()
    assert sorted(int(request.json()["data"]["id"]) for request in receiver.requests) == list(
        range(1, 301))
    daemon.terminate()
    assert daemon.wait(10) == 0


@pytest.fixture
def format_1(database):
    """Twelve pages, and a position past the log's five first ids."""
    add_pages(database, 12)
    database.load(CHECKOUT / "t" / "data" / "position-format-1.sql")


def test_upgrade_announces_what_format_1_still_owed(httpd, database, outbox, work, format_1):
    now = int(time.time())
    database.query("UPDATE {site_content} SET parent = IF(id = 9, 8, 7) WHERE id IN (8, 9, 10)")
    database.query("UPDATE {site_content} SET deleted = 1, deletedon = IF(id = 10, 1, ?)"
                   " WHERE id BETWEEN 7 AND 10", now)
    database.add_manager_log("resource_update", 4, id=3)
    database.add_manager_log("login", 1, 50)
    for action, item in [("resource_create", 5), ("resource_update", 5), ("publish_resource", 6),
                         ("resource_update", 6), ("delete_resource", 7), ("delete_resource", 77),
                         ("chunk_update", 11), ("clear_cache", "mgr")]:
        database.add_manager_log(action, item)

    httpd(watching(database))

    outbox.expect(*resources("updated", 4, 6), "resources.created 5",
                  *resources("deleted", 7, 8, 9, 77))
    # Version 0.1.0 stops at any other format.
    assert database.count("manager_position", "format = 1") == 0
    work()
    outbox.expect()


@pytest.mark.parametrize("statement, log, expected", [
    ("SELECT 1", [], []),
    ("SELECT 1", [("resource_sort", "unknown")], ["site.refreshed"]),
    ("DELETE FROM {manager_log} WHERE id < 5", [("resource_update", 9)], resources("updated", 9)),
    ("DELETE FROM {manager_log} WHERE id = 5", [("resource_update", 9)], resources("updated", 9)),
    ("TRUNCATE {manager_log}", [("resource_update", id) for id in range(6, 12)],
     resources("updated", *range(6, 12))),
], ids=["nothing-owed", "drag", "old-rows-pruned", "last-row-deleted", "emptied-and-refilled"])
def test_upgrade_finds_its_place_in_the_log(database, outbox, work, format_1, statement, log,
                                            expected):
    database.query(statement)
    for action, item in log:
        database.add_manager_log(action, item)

    work()

    outbox.expect(*expected)
