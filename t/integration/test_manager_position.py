"""Each row of the manager log is turned into events exactly once."""

import contextlib
import json
import re
import subprocess
import time

import pytest

from harness import wait_until
from harness.product import COMMAND
from harness.sender import (MANAGER_TROUBLE, kill_sender, memory_probe_env, peak_memory_mib,
                            sender_pid, sending, wake)

FOLLOW = "MxHeadlessManagerEvents On"
QUEUE_ONLY = "MxHeadlessWebhooks Off"


@pytest.fixture
def database(database, receiver):
    """A site with one subscription and no response cache, so that an edit gives one row."""
    database.set_setting("mxheadless_cache_enabled", 0)
    database.add_subscription(receiver.url)
    return database


def save(database, *resources):
    """Log a save of each resource in one statement; returns the log's last id."""
    database.query("INSERT INTO {manager_log} (occurred, `action`, item) VALUES "
                   + ",".join(f"(NOW(), 'resource_update', {id})" for id in resources))
    return database.query("SELECT MAX(id) AS id FROM {manager_log}")[0]["id"]


def queued(database):
    """The resource of each outbox row, oldest first."""
    return [int(json.loads(row["payload"])["data"]["id"])
            for row in database.query("SELECT payload FROM {deliveries} ORDER BY id")]


def wait_for_event(database, resource):
    wait_until(lambda: resource in queued(database), what=f"an event for {resource}", interval=0.05)


@pytest.mark.parametrize("directives", [
    [], [FOLLOW, "MxHeadless Shadow"], [FOLLOW, "MxHeadless Off"]], ids=["unset", "shadow", "off"])
def test_table_is_made_only_where_the_feature_is_on(
        httpd, make_site, make_database, database, directives):
    following = make_database(prefix="shop_")
    httpd(make_site().virtual_host(sending(database, *directives))
          + make_site().virtual_host(sending(following, FOLLOW), name="shop"))
    following.wait_for_manager_position()

    save(database, 1)
    following.wait_for_manager_position(save(following, 1))

    assert not database.has_table("manager_position")
    assert queued(database) == []


def test_first_start_begins_at_the_end_and_later_ones_where_it_stopped(httpd, database):
    save(database, 1, 2, 3)
    server = httpd(sending(database, FOLLOW))
    database.wait_for_manager_position()
    database.wait_for_manager_position(save(database, 4))

    server.stop()
    last = save(database, 5, 6)
    server.start()

    database.wait_for_manager_position(last)
    assert queued(database) == [4, 5, 6]


def test_kills_reloads_and_a_second_host_give_each_event_once(httpd, database):
    # On a busy machine one host may give up waiting for the other's lock, and try again.
    first, second = (
        httpd(sending(database, FOLLOW, QUEUE_ONLY), mpm=mpm, expect_log=MANAGER_TROUBLE)
        for mpm in ("event", "prefork"))
    database.wait_for_manager_position()

    for batch, disturb in enumerate([lambda: kill_sender(first), second.graceful,
                                     lambda: kill_sender(second), first.graceful]):
        last = save(database, *range(1500 * batch + 1, 1500 * batch + 1501))
        for server in (first, second):
            wake(server)
        wait_until(lambda: database.count("deliveries") > 1500 * batch, what="the work to begin")
        disturb()

    database.wait_for_manager_position(last, 30)
    assert queued(database) == list(range(1, 6001))


def test_events_and_position_are_one_transaction(httpd, database):
    server = httpd(sending(database, FOLLOW))
    database.wait_for_manager_position()
    database.query("CREATE TRIGGER refuse BEFORE UPDATE ON {manager_position} FOR EACH ROW"
                   " SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'the disk is full'")

    last = save(database, 1, 2)
    server.wait_for_log("the disk is full")
    assert queued(database) == []

    database.query("DROP TRIGGER refuse")
    database.wait_for_manager_position(last)
    assert queued(database) == [1, 2]


@pytest.mark.parametrize("emptying, refill", [
    ("TRUNCATE {manager_log}", [11]),
    ("TRUNCATE {manager_log}", [11, 12, 13]),
    ("TRUNCATE {manager_log}", [11, 12, 13, 14, 15]),
    ("DELETE FROM {manager_log}", [11, 12]),
    ("DELETE FROM {manager_log} WHERE id < 3", [11]),
    ("DELETE FROM {manager_log} WHERE id = 3", [11]),
], ids=["shorter", "as-long", "longer", "ids-go-on", "old-rows-pruned", "last-row-deleted"])
def test_log_that_was_emptied_and_refilled_unseen(httpd, database, emptying, refill):
    save(database, 1, 2, 3)
    server = httpd(sending(database, FOLLOW, QUEUE_ONLY))
    database.wait_for_manager_position()
    server.stop()

    database.query(emptying)
    save(database, *refill)
    server.start()

    wait_for_event(database, refill[-1])
    assert queued(database) == refill


def test_log_that_is_emptied_while_it_is_followed(httpd, database):
    server = httpd(sending(database, FOLLOW), expect_log=MANAGER_TROUBLE)
    database.wait_for_manager_position()
    database.wait_for_manager_position(save(database, 1, 2, 3))

    database.query("TRUNCATE {manager_log}")
    wait_until(lambda: database.count("manager_position", "log_id = 0"), what="a fresh start")
    save(database, 4)
    wake(server)

    wait_for_event(database, 4)
    assert queued(database) == [1, 2, 3, 4]


@pytest.mark.parametrize("restarts", [False, True], ids=["running", "across-a-restart"])
def test_id_that_commits_late_is_not_passed_over(httpd, database, restarts):
    save(database, 1)
    server = httpd(sending(database, FOLLOW))
    database.wait_for_manager_position()
    with contextlib.closing(database.connect()) as slow_request:
        slow_request.begin()
        slow_request.query(database.expand(
            "INSERT INTO {manager_log} (`action`, item) VALUES ('resource_update', 2)"))
        database.wait_for_manager_position(save(database, 3))
        if restarts:
            server.restart()
        slow_request.commit()

    wait_for_event(database, 2)
    database.wait_for_manager_position(save(database, 4))
    assert queued(database) == [3, 2, 4]


def test_missing_privilege_names_a_grant_that_works_and_stops_nothing_else(
        httpd, site, database, receiver):
    database.query(f"REVOKE CREATE ON {database.name}.* FROM {database.account}")
    server = httpd(site.virtual_host(sending(database, FOLLOW, "MxHeadlessRateLimitMax 1")))

    [line] = server.wait_for_log("GRANT")
    database.wait_for_delivery(database.queue(1), status="delivered")
    assert [server.client.get("/api/v1/health").status for _ in range(2)] == [200, 429]

    grant = re.search(r"GRANT [A-Z, ]+ ON \S+", line)[0]
    database.query(f"{grant} TO {database.account}")
    database.wait_for_manager_position()
    save(database, 7)
    assert receiver.wait_for(2)[1].json()["data"]["id"] == "7"
    assert len(server.log_lines("GRANT")) == 1


def test_position_of_an_unknown_format_is_left_alone(httpd, database):
    server = httpd(sending(database, FOLLOW))
    database.wait_for_manager_position()
    server.stop()
    database.query("UPDATE {manager_position} SET format = 2")
    before = database.query("SELECT * FROM {manager_position}")
    save(database, 1)

    server.start().wait_for_log(f"{MANAGER_TROUBLE}.*mxheadless_manager_position")

    assert database.query("SELECT * FROM {manager_position}") == before
    assert queued(database) == []


def test_10000_rows_at_once_take_bounded_memory(httpd, database):
    # Long enough that holding all the events at once would show.
    resource = database.add_resource("x" * 1000)
    server = httpd(sending(database, FOLLOW, QUEUE_ONLY), env=memory_probe_env())
    database.wait_for_manager_position()
    database.wait_for_manager_position(save(database, resource))
    memory = peak_memory_mib(sender_pid(server))

    database.add_manager_log("resource_update", resource, 10_000)

    database.wait_for_manager_position(10_001, 60)
    assert database.count("deliveries") == 10_001
    assert peak_memory_mib(sender_pid(server)) - memory < 10


def test_idle_site_costs_one_primary_key_look_up_per_poll(httpd, database):
    save(database, *range(1, 2001))
    httpd(sending(database, FOLLOW, QUEUE_ONLY))
    database.wait_for_manager_position()
    database.wait_for_manager_position(save(database, 1))

    began = time.monotonic()
    with database.statement_log() as statements:
        wait_until(lambda: len(statements()) >= 3, what="three polls", interval=0.1)
        polls = statements()

    # One more than the polls, for the look that follows the last edit.
    assert len(polls) <= time.monotonic() - began + 2
    [poll] = set(polls)
    [plan] = database.query(f"EXPLAIN {poll}")
    assert (plan["table"], plan["key"], int(plan["rows"])) == ("modx_manager_log", "PRIMARY", 1)


def test_worker_follows_the_log_without_the_module(mxheadless, database, receiver):
    def work(*flags):
        result = mxheadless("worker", "--allow-private", *flags, *database.flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    save(database, 1)
    work()
    assert not database.has_table("manager_position")
    assert work("--manager-events") == "Processed 0 webhook(s)\n"

    save(database, 2, 3)

    assert work("--manager-events") == "Processed 2 webhook(s)\n"
    assert work("--manager-events") == "Processed 0 webhook(s)\n"
    assert sorted(request.json()["data"]["id"] for request in receiver.requests) == ["2", "3"]


def test_worker_says_what_to_grant_and_still_delivers(mxheadless, database, receiver):
    database.query(f"REVOKE CREATE ON {database.name}.* FROM {database.account}")
    row = database.queue(1)

    result = mxheadless("worker", "--allow-private", "--manager-events", *database.flags)

    assert "GRANT CREATE" in result.stderr
    assert receiver.delivery_ids() == [row]


def test_daemon_and_module_share_one_position(httpd, workspace, database, receiver):
    daemon = workspace.enter_context(subprocess.Popen(
        [COMMAND, "worker", "--follow", "--manager-events", "--allow-private", *database.flags],
        cwd=workspace.root))
    workspace.callback(daemon.kill)
    database.wait_for_manager_position()
    save(database, 1)
    receiver.wait_for(timeout=2)

    httpd(sending(database, FOLLOW), expect_log=MANAGER_TROUBLE)
    database.wait_for_manager_position(save(database, *range(2, 601)))

    database.wait_until_all_delivered()
    assert sorted(int(request.json()["data"]["id"]) for request in receiver.requests) == list(
        range(1, 601))
    daemon.terminate()
    assert daemon.wait(10) == 0
