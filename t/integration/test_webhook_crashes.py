"""No row is lost through kills, reloads, recycled children and database trouble."""

import contextlib
import threading
import time

import pytest

from harness import Answer, wait_until
from harness.sender import DATABASE_TROUBLE, kill_sender, sender_pid, senders, sending, wake


def test_killed_sender_is_replaced_and_only_its_rows_in_flight_repeat(
        httpd, mpm, database, make_receiver):
    receiver = make_receiver(script=[Answer()] * 10 + [Answer(silent=True)] * 2)
    database.queue(database.add_subscription(receiver.url), 12)
    server = httpd(
        sending(database, "MxHeadlessWebhookTimeout 3s", "MxHeadlessWebhookConcurrency 2"))
    receiver.wait_for(12)
    wait_until(lambda: database.count("deliveries", "status = 'delivered'") == 10)
    claims = {row["id"]: row["next_attempt_on"] for row in database.query(
        "SELECT id, next_attempt_on FROM {deliveries} WHERE status = 'pending'")}

    kill_sender(server)

    sender_pid(server, timeout=2)
    database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == sorted([*range(1, 13), *claims])
    for row, lapses_on in claims.items():
        outcome = database.delivery(row)
        assert outcome["attempts"] == 1
        assert outcome["delivered_on"] >= lapses_on


def test_reload_lets_a_short_attempt_finish_and_releases_a_long_one(
        httpd, mpm, database, make_receiver):
    short = make_receiver(Answer(held_until=(answer := threading.Event())))
    long = make_receiver(script=[Answer(silent=True)])
    finished, cut_off = (database.queue(database.add_subscription(r.url)) for r in (short, long))
    server = httpd(sending(database, "MxHeadlessWebhookTimeout 60s"))
    short.wait_for()
    long.wait_for()

    began = time.monotonic()
    threading.Timer(0.7, answer.set).start()
    server.graceful()

    database.wait_until_all_delivered(10)
    assert short.delivery_ids() == [finished]
    assert long.delivery_ids() == [cut_off, cut_off]
    assert long.requests[1].arrived - began >= 1.5
    assert database.count("deliveries", "attempts = 1") == 2


def test_reloads_in_mid_stream_repeat_nothing(httpd, mpm, any_database, make_receiver):
    receiver = make_receiver(Answer(delay=0.02))
    any_database.queue(any_database.add_subscription(receiver.url), 500)
    server = httpd(sending(any_database))

    for reached in (20, 120, 220):
        receiver.wait_for(reached)
        server.graceful()

    any_database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == list(range(1, 501))
    assert len(senders(server)) > 1


def test_recycled_children_hand_over_and_repeat_nothing(httpd, mpm, database, make_receiver):
    receiver = make_receiver(Answer(delay=0.02))
    subscription = database.add_subscription(receiver.url)
    server = httpd(sending(database, "MxHeadlessWebhookConcurrency 4", "MaxConnectionsPerChild 10"))

    def is_third_sender_at_work():
        if database.count("deliveries", "status = 'pending'") < 100:
            database.queue(subscription, 100)
        wake(server)
        return len(senders(server)) >= 3

    wait_until(is_third_sender_at_work, 60, "two senders to be recycled")

    database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == [
        row["id"] for row in database.query("SELECT id FROM {deliveries} ORDER BY id")]


def test_child_that_lingers_after_a_reload_hands_over(httpd, mpm, database, receiver):
    subscription = database.add_subscription(receiver.url)
    # One child, so that the sender is the one that a slow client keeps alive.
    one_child = ("StartServers 1\nMinSpareServers 1\nMaxSpareServers 2" if mpm == "prefork"
                 else "StartServers 1\nMinSpareThreads 1")
    server = httpd(sending(database, one_child))
    old = sender_pid(server)
    with server.client.connect() as slow_client:
        slow_client.sendall(b"GET / HTTP/1.1\r\n")
        wake(server)

        server.graceful()

        wait_until(lambda: senders(server)[-1] != old, 2, "another child to take over")
        database.wait_for_delivery(database.queue(subscription), status="delivered")
        assert old in server.child_pids()


def test_stop_takes_under_2_seconds_and_releases_rows_uncounted(
        httpd, mpm, database, make_receiver):
    receiver = make_receiver(Answer(silent=True))
    database.queue(database.add_subscription(receiver.url), 20)
    server = httpd(sending(database))
    receiver.wait_for(8)

    assert server.stop() < 2

    assert database.count(
        "deliveries", "status = 'pending' AND attempts = 0 AND last_error IS NULL"
        " AND COALESCE(next_attempt_on, 0) <= ?", int(time.time())) == 20


@pytest.mark.parametrize("moment", ["connecting", "recording"])
def test_stop_takes_under_2_seconds_while_the_database_is_frozen(
        httpd, mpm, mariadb, database, make_receiver, moment):
    receiver = make_receiver(Answer(held_until=(answer := threading.Event())))
    database.queue(database.add_subscription(receiver.url))
    if moment == "connecting":
        mariadb.freeze()
    server = httpd(sending(database))
    sender_pid(server)
    if moment == "recording":
        receiver.wait_for()
        mariadb.freeze()
        answer.set()

    wake(server)
    assert server.stop() < 2


def test_outcomes_outlive_a_database_restart(httpd, mariadb, database, make_receiver):
    receiver = make_receiver(Answer(held_until=(answer := threading.Event())))
    database.queue(database.add_subscription(receiver.url), 50)
    server = httpd(sending(database))
    receiver.wait_for(8)

    mariadb.stop()
    answer.set()
    server.wait_for_log(DATABASE_TROUBLE)
    mariadb.start()

    database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == list(range(1, 51))
    assert database.count("deliveries", "attempts = 1") == 50
    assert len(server.log_lines(DATABASE_TROUBLE)) == 1


def test_freeze_that_outlasts_the_claims_repeats_nothing_and_delays_no_other_site(
        httpd, make_site, mariadb, database, sqlite, make_receiver):
    receiver = make_receiver(Answer(held_until=(answer := threading.Event())))
    other_subscription = sqlite.add_subscription(make_receiver().url)
    database.queue(database.add_subscription(receiver.url), 50)
    httpd(make_site().virtual_host(sending(database, "MxHeadlessWebhookTimeout 2s"))
          + make_site().virtual_host(sending(sqlite), name="other"), expect_log=DATABASE_TROUBLE)
    receiver.wait_for(8)
    claimed_until = database.delivery(1)["next_attempt_on"]

    mariadb.freeze()
    answer.set()
    while time.time() < claimed_until:
        sqlite.wait_for_delivery(sqlite.queue(other_subscription), timeout=3, status="delivered")
    mariadb.thaw()

    database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == list(range(1, 51))


def test_deadlock_while_recording_repeats_the_write_and_not_the_request(
        httpd, database, receiver):
    row = database.queue(database.add_subscription(receiver.url))
    database.query("CREATE TABLE gate ENGINE=InnoDB SELECT seq AS n FROM seq_1_to_100")
    database.query("CREATE TRIGGER pass_gate BEFORE UPDATE ON {deliveries} FOR EACH ROW"
                   " IF NEW.status = 'delivered' THEN UPDATE gate SET n = 0 LIMIT 1; END IF")

    def deadlocks():
        return int(database.query("SHOW GLOBAL STATUS LIKE 'Innodb_deadlocks'")[0]["Value"])

    before = deadlocks()
    with contextlib.closing(database.connect()) as rival:
        # InnoDB rolls back the transaction that has changed less, which is the sender's.
        rival.begin()
        rival.query("UPDATE gate SET n = n + 1")
        httpd(sending(database), expect_log=DATABASE_TROUBLE)
        wait_until(lambda: database.query(
            "SELECT id FROM information_schema.processlist WHERE info LIKE 'UPDATE gate%'"))
        rival.query(database.expand(f"UPDATE {{deliveries}} SET created_on = 1 WHERE id = {row}"))
        rival.commit()

    assert deadlocks() > before
    database.wait_for_delivery(row, status="delivered", attempts=1)
    assert receiver.delivery_ids() == [row]


def test_stop_takes_under_2_seconds_while_the_sqlite_file_is_locked(httpd, sqlite, make_receiver):
    receiver = make_receiver(Answer(held_until=(answer := threading.Event())))
    row = sqlite.queue(sqlite.add_subscription(receiver.url))
    server = httpd(sending(sqlite))
    receiver.wait_for()

    with contextlib.closing(sqlite.connect()) as rival:
        rival.execute("BEGIN IMMEDIATE")
        answer.set()
        assert server.stop() < 2

    assert sqlite.delivery(row)["status"] == "pending"


def test_two_hosts_on_one_database_send_each_row_once(httpd, any_database, make_receiver):
    receiver = make_receiver(Answer(held_until=(answer := threading.Event()), delay=0.005))
    any_database.queue(any_database.add_subscription(receiver.url), 1000)
    for mpm in ("event", "prefork"):
        httpd(sending(any_database), mpm=mpm)
    # One host has only eight slots, so both are at work.
    receiver.wait_for(16)
    answer.set()

    any_database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == list(range(1, 1001))
    assert any_database.count("deliveries", "attempts = 1") == 1000


def test_rows_claimed_ahead_are_not_sent_twice_when_the_receiver_slows_down(
        httpd, database, make_receiver):
    """A fast start makes a host claim many rows, whose claims lapse before their turn comes."""
    slow_until = None

    def answer(request):
        nonlocal slow_until
        if len(receiver.requests) == 100:
            slow_until = time.monotonic() + 8
        return Answer(delay=0.3 if slow_until and time.monotonic() < slow_until else 0)

    receiver = make_receiver(answer)
    database.queue(database.add_subscription(receiver.url), 400)
    config = sending(database, "MxHeadlessWebhookTimeout 2s", "MxHeadlessWebhookConcurrency 1")
    httpd(config)
    receiver.wait_for(100)
    httpd(config)

    database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == list(range(1, 401))


# Eight 500s would pause the subscription.
@pytest.mark.parametrize("status", [200, 422])
@pytest.mark.parametrize("difference", ["none", "payload"])
def test_an_outcome_is_not_written_to_a_later_row_with_the_same_id(
        httpd, any_database, make_receiver, status, difference):
    database = any_database
    receiver = make_receiver(
        Answer(silent=True), script=[Answer(status, held_until=(answer := threading.Event()))] * 8)
    subscription = database.add_subscription(receiver.url)
    database.queue(subscription, 8)
    httpd(sending(database))
    receiver.wait_for(8)
    claim = database.delivery(1)["next_attempt_on"]

    database.query("DELETE FROM {deliveries}")
    # Rows that differ may look claimed too, as when another host has taken them since.
    columns = {"payload": "{}", "next_attempt_on": claim} if difference == "payload" else {}
    for row in range(1, 9):
        database.queue(subscription, id=row, **columns)
    last = database.queue(subscription, id=9)
    answer.set()

    # All eight slots were taken, and outcomes are written before anything more is claimed.
    wait_until(lambda: last in receiver.delivery_ids() or len(receiver.requests) == 16)
    assert database.count("deliveries", "status = 'pending' AND attempts = 0") == 9
