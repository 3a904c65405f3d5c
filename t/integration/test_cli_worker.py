"""worker: the single run that replaces the PHP script, and the daemon."""

import os
import pty
import signal
import subprocess
import time

import pytest

from harness import Answer, wait_until
from harness.product import COMMAND


@pytest.fixture
def follow(workspace):
    """follow(database, *flags) starts the daemon; its `log` is the file of its standard error."""
    def start(database, *flags):
        log = workspace.directory("worker") / "stderr"
        with log.open("w") as stderr:
            process = workspace.enter_context(subprocess.Popen(
                [COMMAND, "worker", "--follow", "--allow-private", *flags, *database.flags],
                stdout=subprocess.PIPE, stderr=stderr, text=True))
        workspace.callback(process.kill)
        process.log = log
        return process

    return start


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    return process.wait(10), process.stdout.read()


def test_a_run_counts_successes_only(mxheadless, any_database, receiver, make_receiver):
    good = any_database.add_subscription(receiver.url)
    any_database.queue(good, 3)
    later = any_database.queue(good, next_attempt_on=int(time.time()) + 60)
    bad = any_database.queue(any_database.add_subscription(make_receiver(Answer(500)).url))

    result = mxheadless("worker", "--allow-private", *any_database.flags)
    assert (result.returncode, result.stdout, result.stderr) == (0, "Processed 3 webhook(s)\n", "")
    assert [request.is_signed_with("test-secret") for request in receiver.requests] == [True] * 3
    assert any_database.delivery(later)["attempts"] == 0
    assert {"status": "pending", "attempts": 1,
            "last_error": "HTTP 500"}.items() <= any_database.delivery(bad).items()


def test_an_empty_outbox(mxheadless, sqlite):
    assert mxheadless("worker", *sqlite.flags).stdout == "Processed 0 webhook(s)\n"


@pytest.mark.parametrize("setting, flags, sent", [
    (None, [], 50), (7, [], 7), (7, ["--limit=60"], 60), (7, ["--limit", "0"], 1)])
def test_limit(mxheadless, sqlite, receiver, setting, flags, sent):
    sqlite.queue(sqlite.add_subscription(receiver.url), 70)
    if setting:
        sqlite.set_setting("mxheadless_webhook_worker_limit", setting)
    result = mxheadless("worker", "--allow-private", *flags, *sqlite.flags)
    assert result.stdout == f"Processed {sent} webhook(s)\n"
    assert sorted(request.delivery_id for request in receiver.requests) == [*range(1, sent + 1)]
    assert sqlite.count("deliveries", "status = 'pending' AND next_attempt_on IS NULL") == 70 - sent


def test_private_receivers_need_allowing(mxheadless, sqlite, receiver):
    subscription = sqlite.add_subscription(receiver.url)
    refused = sqlite.queue(subscription)
    assert mxheadless("worker", *sqlite.flags).stdout == "Processed 0 webhook(s)\n"
    assert sqlite.delivery(refused)["last_error"].startswith("Unsafe or missing webhook URL")
    assert receiver.connections == []

    sqlite.queue(subscription)
    result = mxheadless("worker", "--allow-networks=127.0.0.0/8", *sqlite.flags)
    assert result.stdout == "Processed 1 webhook(s)\n"


@pytest.mark.parametrize("place", ["system settings", "config file"])
def test_modx_settings_are_honoured(mxheadless, database, make_site, make_receiver, place):
    settings = {"mxheadless_webhook_allow_private_urls": "1",
                "mxheadless_webhook_max_attempts": 1, "mxheadless_webhook_worker_limit": 2}
    site = make_site(database, options=settings if place == "config file" else {})
    for key, value in settings.items() if place == "system settings" else ():
        database.set_setting(key, value)
    database.queue(database.add_subscription(make_receiver(Answer(503)).url), 3)

    result = mxheadless("worker", cwd=site.root)
    [warning] = result.stderr.splitlines()
    assert result.returncode == 0 and "is paused" in warning
    assert database.count("deliveries", "status = 'failed' AND last_error = 'HTTP 503'") == 2


def test_concurrency_of_one_keeps_the_order(mxheadless, sqlite, receiver):
    sqlite.queue(sqlite.add_subscription(receiver.url), 20)
    mxheadless("worker", "--allow-private", "--concurrency=1", *sqlite.flags)
    assert [(request.delivery_id, request.connection) for request in receiver.requests] == [
        (n, 1) for n in range(1, 21)]


def test_progress_shows_on_a_terminal(sqlite, make_receiver):
    sqlite.queue(sqlite.add_subscription(make_receiver(Answer(delay=0.4)).url), 2)
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        result = subprocess.run(
            [COMMAND, "worker", "--allow-private", "--concurrency=1", *sqlite.flags],
            stdout=subprocess.PIPE, stderr=terminal, timeout=20)
        os.set_blocking(ours, False)
        shown = screen.read()
    assert result.stdout == b"Processed 2 webhook(s)\n"
    assert shown.startswith(b"\rAttempts made: ") and shown.endswith(b"\r\x1b[K")


def test_a_run_fails_with_its_database(mxheadless, database, receiver):
    database.queue(database.add_subscription(receiver.url))
    database.server.query(f"REVOKE UPDATE ON {database.name}.* FROM {database.account}")
    result = mxheadless("worker", "--allow-private", *database.flags)
    assert (result.returncode, receiver.requests) == (1, [])
    assert "denied" in result.stderr


def test_manager_events(mxheadless, database, receiver):
    database.add_subscription(receiver.url)
    resource = database.add_resource("news")
    worker = ["worker", "--allow-private", *database.flags]
    mxheadless(*worker)
    assert not database.has_table("announced")

    mxheadless(*worker, "--manager-events")
    database.query("UPDATE {site_content} SET pagetitle = 'News' WHERE id = ?", resource)
    assert mxheadless(*worker, "--manager-events").stdout == "Processed 1 webhook(s)\n"
    [request] = receiver.requests
    assert (request.json()["type"], request.json()["data"]["uri"]) == ("resources.updated", "news")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
def test_stopping_finishes_or_releases_attempts(follow, sqlite, make_receiver, number):
    slow, silent = make_receiver(Answer(delay=0.3)), make_receiver(Answer(silent=True))
    finished, released = (sqlite.queue(sqlite.add_subscription(r.url)) for r in (slow, silent))
    worker = follow(sqlite)
    slow.wait_for()
    silent.wait_for()

    assert stop(worker, number) == (0, "Processed 1 webhook(s)\n")
    assert sqlite.delivery(finished)["status"] == "delivered"
    assert {"status": "pending", "attempts": 0,
            "next_attempt_on": None}.items() <= sqlite.delivery(released).items()


def test_the_daemon_outlasts_its_database(follow, database, receiver):
    def lock(state):
        database.server.query(f"ALTER USER {database.account} ACCOUNT {state}")

    subscription = database.add_subscription(receiver.url)
    database.queue(subscription, 60)
    lock("LOCK")
    worker = follow(database)
    wait_until(lambda: "waiting for the database" in worker.log.read_text())
    lock("UNLOCK")
    wait_until(lambda: database.count("deliveries", "status = 'delivered'") == 60)

    lock("LOCK")
    database.server.query(f"KILL USER {database.user}")
    wait_until(lambda: "webhooks wait for the database" in worker.log.read_text())
    lock("UNLOCK")
    database.wait_for_delivery(database.queue(subscription), status="delivered")
    assert stop(worker) == (0, "Processed 61 webhook(s)\n")
