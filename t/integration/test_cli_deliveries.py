"""deliveries, delivery, replay and prune, on more rows than one batch holds."""

import json
import os
import pty
import subprocess
import time

import pytest

from harness.product import COMMAND

URL = "http://127.0.0.1:9/hook"
DAY = 86400


def listed_ids(mxheadless, database, *flags):
    result = mxheadless("deliveries", "--json", *flags, *database.flags, check=True)
    return [row["id"] for row in json.loads(result.stdout)]


def test_listing_shows_the_last_error(mxheadless, any_database):
    subscription = any_database.add_subscription(URL)
    any_database.queue(subscription, status="failed", attempts=5, created_on=1791191662,
                       last_error="HTTP 500: Ошибка\r\n\x1b[0m")
    assert mxheadless("deliveries", *any_database.flags).stdout.splitlines() == [
        "ID  SUB  EVENT              STATUS  ATTEMPTS  QUEUED (UTC)         NEXT ATTEMPT  "
        "LAST ERROR",
        "1   1    resources.updated  failed  5         2026-10-05 09:14:22  -             "
        "HTTP 500: Ошибка  ?[0m"]
    assert json.loads(mxheadless("deliveries", "--json", *any_database.flags).stdout) == [{
        "id": 1, "subscription_id": 1, "event": "resources.updated", "url": URL,
        "status": "failed", "attempts": 5, "created_on": 1791191662, "delivered_on": None,
        "next_attempt_on": None, "last_error": "HTTP 500: Ошибка\r\n\x1b[0m"}]


def test_filters(mxheadless, any_database):
    first, second = any_database.add_subscription(URL), any_database.add_subscription(URL)
    old = any_database.queue(first, status="failed", created_on=1700000000)
    failed = any_database.queue(second, status="failed")
    any_database.queue(first, 2000, status="delivered")
    pending = any_database.queue(second, id=4000000000)
    everything = [row["id"] for row in
                  any_database.query("SELECT id FROM {deliveries} ORDER BY id DESC")]

    def ids(*flags):
        return listed_ids(mxheadless, any_database, *flags)

    assert ids() == everything
    assert ids("--limit=1000") == everything[:1000]
    assert ids("--status", " FAILED ") == [failed, old]
    assert ids(f"--subscription={second}") == [pending, failed]
    assert ids("--status=failed", "--since=2 H") == [failed]
    assert ids("--status=failed", "--since=2023-11-14T22:13:20Z") == [failed, old]
    assert ids("--status=failed", "--since=2023-11-14 22:14") == [failed]
    assert ids("--status=pending", f"--subscription={first}") == []


def test_a_terminal_gets_the_newest_rows(sqlite):
    sqlite.queue(sqlite.add_subscription(URL), 60)
    ours, theirs = pty.openpty()
    with subprocess.Popen([COMMAND, "deliveries", *sqlite.flags], stdout=theirs, stderr=theirs):
        os.close(theirs)
        with open(ours) as screen:
            lines = [screen.readline() for _ in range(52)]
            assert [int(line.split()[0]) for line in lines[1:51]] == list(range(60, 10, -1))
            assert "--limit=0 lists all" in lines[51]


def test_one_delivery_is_shown_whole_and_inert(mxheadless, any_database):
    payload = '{"uri":"/я?page=123456789012345"}\x1b[2J\nstatus: x\u202e\0' + "y" * 40000
    row = any_database.queue(any_database.add_subscription(f"{URL}?key=hunter2", secret="hunter2"),
                             payload=payload, created_on=1791191662)
    shown = mxheadless("delivery", row, *any_database.flags).stdout
    assert shown.splitlines() == [
        "id: 1", "subscription_id: 1", "event: resources.updated", f"url: {URL}?key=***",
        "status: pending", "attempts: 0", "created_on: 2026-10-05 09:14:22", "delivered_on: -",
        "next_attempt_on: -", "last_error: -",
        'payload: {"uri":"/я?page=123456789012345"}?[2J status: x??' + "y" * 40000]

    exact = mxheadless("delivery", row, "--json", *any_database.flags).stdout
    assert json.loads(exact)["payload"] == payload
    assert exact.strip().isprintable() and "hunter2" not in exact

    missing = mxheadless("delivery", 9, *any_database.flags)
    assert (missing.returncode, missing.stderr) == (1, "mxheadless: there is no delivery 9\n")


def test_replay_pending_ends_the_wait(mxheadless, any_database):
    first, second = any_database.add_subscription(URL), any_database.add_subscription(URL)
    waiting = {"attempts": 3, "next_attempt_on": int(time.time()) + 3600}
    any_database.queue(first, 2000, **waiting)
    any_database.queue(first, status="failed")
    any_database.queue(second, **waiting)

    result = mxheadless("replay", "--pending", "--subscription", first, *any_database.flags)
    assert (result.returncode, result.stdout) == (0, "Queued 2000 deliveries again\n")
    assert any_database.count(
        "deliveries", "attempts = 0 AND next_attempt_on <= ?", int(time.time())) == 2000


def test_prune_takes_failed_rows_of_removed_subscriptions_too(mxheadless, any_database):
    present, removed = any_database.add_subscription(URL), any_database.add_subscription(URL)
    old = {"created_on": int(time.time()) - 40 * DAY}
    kept = [any_database.queue(present, status="pending", **old),
            any_database.queue(present, status="delivered", **old),
            any_database.queue(present, status="failed")]
    any_database.queue(present, 3, status="failed", **old)
    any_database.queue(removed, 2000, **old)
    mxheadless("unsubscribe", removed, *any_database.flags, check=True)

    prune = ["prune", "--failed", "--older-than=30d", *any_database.flags]
    assert mxheadless(*prune, "--subscription", removed).stdout == "Deleted 2000 deliveries\n"
    assert mxheadless(*prune).stdout == "Deleted 3 deliveries\n"
    assert listed_ids(mxheadless, any_database) == kept[::-1]


def test_replay_takes_the_current_url_and_secret(mxheadless, any_database):
    subscription = any_database.add_subscription(URL)
    rows = [any_database.queue(subscription, status=status, attempts=5, last_error="HTTP 500",
                               delivered_on=5) for status in ("failed", "delivered", "failed")]
    any_database.query("UPDATE {subscriptions} SET url = ?, secret = ?", URL + "/new", "it's new")

    began = int(time.time())
    result = mxheadless("replay", f"{rows[0]}, {rows[1]}", rows[0], *any_database.flags)
    assert (result.returncode, result.stdout) == (0, "Queued 2 deliveries again\n")
    for row in map(any_database.delivery, rows[:2]):
        assert began <= row["next_attempt_on"] <= time.time()
        assert {"status": "pending", "attempts": 0, "last_error": None, "delivered_on": None,
                "url": URL + "/new", "secret": "it's new"}.items() <= row.items()
    assert any_database.delivery(rows[2])["url"] == URL


def test_replay_of_a_bad_list_changes_nothing(mxheadless, sqlite):
    good, disabled, orphan = (sqlite.queue(sqlite.add_subscription(URL, active=active),
                                           status="failed") for active in (1, 0, 1))
    sqlite.query("DELETE FROM {subscriptions} WHERE id = 3")
    for bad, cause in ((99, "no delivery 99"), (disabled, "disabled"), (orphan, "removed")):
        result = mxheadless("replay", good, bad, *sqlite.flags)
        assert result.returncode == 1 and cause in result.stderr
    assert sqlite.count("deliveries", "status = 'failed'") == 3


def test_replay_failed(mxheadless, any_database):
    first, second, disabled = (any_database.add_subscription(f"{URL}/{n}", active=n < 2)
                               for n in range(3))
    any_database.queue(first, 2000, status="failed", url="stale")
    any_database.queue(first, 3, status="failed", created_on=int(time.time()) - 2 * DAY)
    any_database.queue(first, status="delivered")
    any_database.queue(second, 5, status="failed", url="stale")
    any_database.queue(disabled, 7, status="failed")

    def replay(*flags):
        return mxheadless("replay", "--failed", *flags, *any_database.flags)

    assert replay("--since=1d", "--subscription", first).stdout == "Queued 2000 deliveries again\n"
    assert replay("--subscription", disabled).returncode == 1
    rest = replay()
    assert (rest.returncode, rest.stdout) == (0, "Queued 8 deliveries again\n")
    assert "left 7 deliveries" in rest.stderr
    assert any_database.count("deliveries", "status = 'pending' AND url = ?", f"{URL}/0") == 2003
    assert any_database.count("deliveries", "status = 'pending' AND url = ?", f"{URL}/1") == 5


def test_prune_deletes_only_old_delivered_rows(mxheadless, any_database):
    subscription, now = any_database.add_subscription(URL), int(time.time())
    old = {"created_on": now - 40 * DAY}
    kept = [any_database.queue(subscription, status=status, **old)
            for status in ("pending", "failed")]
    any_database.queue(subscription, 2000, status="delivered", delivered_on=now - 31 * DAY, **old)
    kept.append(
        any_database.queue(subscription, status="delivered", delivered_on=now - 29 * DAY, **old))

    result = mxheadless("prune", "--older-than=30d", *any_database.flags)
    assert (result.returncode, result.stdout) == (0, "Deleted 2000 deliveries\n")
    assert listed_ids(mxheadless, any_database) == kept[::-1]


@pytest.mark.parametrize("before", [899, 900, 1000], ids=["at the end", "after", "inside"])
def test_prune_passes_a_locked_row_that_it_keeps(mxheadless, database, before):
    """The row lies at each place that a batch of 900 has."""
    subscription = database.add_subscription(URL)
    database.queue(subscription, before, status="delivered", delivered_on=5)
    claimed = database.queue(subscription, id=before + 1)
    database.queue(subscription, 2000 - before, status="delivered", delivered_on=5)
    with database.connect() as sender, sender.cursor() as cursor:
        sender.begin()
        cursor.execute(database.expand(f"SELECT id FROM {{deliveries}} WHERE id = {claimed} "
                                       "FOR UPDATE"))
        result = mxheadless("prune", "--older-than=1d", *database.flags, timeout=20)
    assert result.stdout == "Deleted 2000 deliveries\n"


def test_prune_keeps_rows_that_lie_among_its_own(mxheadless, any_database):
    any_database.queue(any_database.add_subscription(URL), 5000, status="delivered", delivered_on=5)
    any_database.query("UPDATE {deliveries} SET status = 'failed' WHERE id % 10 = 0")
    any_database.query("UPDATE {deliveries} SET delivered_on = created_on WHERE id % 10 = 5")
    result = mxheadless("prune", "--older-than=1d", *any_database.flags)
    assert result.stdout == "Deleted 4000 deliveries\n"
    assert listed_ids(mxheadless, any_database) == list(range(5000, 0, -5))


def test_a_refused_change_is_a_failure(mxheadless, database):
    database.queue(database.add_subscription(URL), status="delivered", delivered_on=5)
    database.server.query(f"REVOKE DELETE ON {database.name}.* FROM {database.account}")
    result = mxheadless("prune", "--older-than=1d", *database.flags)
    assert (result.returncode, result.stdout) == (1, "")
    assert "DELETE command denied" in result.stderr
