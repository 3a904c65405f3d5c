"""Locks, names, clocks and recycled children: none may hold up or repeat other rows."""

import collections
import contextlib
import threading

import pytest

from harness import Answer, wait_until
from harness.sender import DATABASE_TROUBLE, senders, sending, wake
from stubs.clock import Clock
from stubs.resolver import Resolver


@contextlib.contextmanager
def locking(database, row):
    with contextlib.closing(database.connect()) as rival:
        rival.begin()
        rival.query(database.expand(f"SELECT 1 FROM {{deliveries}} WHERE id = {row} FOR UPDATE"))
        yield


def test_only_the_locked_row_waits(httpd, database, receiver):
    first, second = (database.add_subscription(receiver.url) for _ in range(2))
    locked, sibling, other = database.queue(first), database.queue(first), database.queue(second)

    with locking(database, locked):
        httpd(sending(database))
        for row in sibling, other:
            database.wait_for_delivery(row, status="delivered")
        assert locked not in receiver.delivery_ids()

    database.wait_for_delivery(locked, status="delivered")


def test_a_row_that_is_locked_in_flight_is_written_later_and_not_sent_again(httpd, database,
                                                                            make_receiver):
    receiver = make_receiver(script=[Answer(held_until=(answer := threading.Event()))])
    subscription = database.add_subscription(receiver.url)
    locked = database.queue(subscription)
    server = httpd(sending(database), expect_log=[DATABASE_TROUBLE])
    receiver.wait_for()

    with locking(database, locked):
        answer.set()
        for _ in range(3):
            database.wait_for_delivery(database.queue(subscription), status="delivered")
            wake(server)

    database.wait_for_delivery(locked, status="delivered")
    assert len(receiver.requests) == 4


def test_attempts_outlast_children_that_are_recycled(httpd, mpm, database, make_receiver):
    slow, quick = make_receiver(Answer(delay=3)), make_receiver()
    database.queue(database.add_subscription(slow.url), 8)
    other = database.add_subscription(quick.url)
    server = httpd(sending(database, "MaxConnectionsPerChild 2"))
    slow.wait_for(8)

    def has_ended():
        server.client.get("/wake")
        return not database.count("deliveries", "status <> 'delivered'")

    for _ in range(16):
        server.client.get("/wake")
    # The child that waits for them still serves the rest.
    row = database.queue(other)
    wake(server)
    assert quick.wait_for()[0].delivery_id == row
    wait_until(has_ended, 15)

    assert len(slow.requests) == 8
    wait_until(lambda: len(senders(server)) > 1)
    # Children are starting just now, and one that a stop meets there has been seen to hang.
    server.kill()


def test_a_child_that_waits_for_an_attempt_does_not_hold_up_a_stop(httpd, mpm, database,
                                                                   make_receiver):
    silent = make_receiver(Answer(silent=True))
    row = database.queue(database.add_subscription(silent.url))
    server = httpd(sending(database, "MaxConnectionsPerChild 2"))
    silent.wait_for()
    for _ in range(16):
        server.client.get("/wake")

    assert server.stop() < 5
    assert database.delivery(row)["next_attempt_on"] is None


def test_a_name_that_has_moved_is_followed_within_a_minute(httpd, workspace, database,
                                                           make_receiver):
    old = make_receiver()
    new = make_receiver(host="127.0.0.2", port=old.port)
    resolver = Resolver(workspace)
    resolver.add("front.example", ["127.0.0.1"], ["127.0.0.2"])
    clock = Clock(workspace, resolver.env)
    subscription = database.add_subscription(f"http://front.example:{old.port}/")
    server = httpd(sending(database, "MxHeadlessWebhookAllowNetworks 127.0.0.0/8"), env=clock.env)

    # The connection is never idle for long.
    for _ in range(8):
        row = database.queue(subscription)
        wake(server)
        database.wait_for_delivery(row, status="delivered")
        clock.add(9)

    assert 1 < len(old.requests) < 8 and new.delivery_ids()[-1] == row


def test_slow_names_hold_up_no_other(httpd, workspace, database, receiver):
    resolver = Resolver(workspace)
    resolver.add("quick.example", ["127.0.0.1"])
    slow_rows = []
    for number in range(30):
        resolver.add(f"slow{number}.example", ["127.0.0.1"], delay=20)
        slow_rows.append(database.queue(
            database.add_subscription(f"http://slow{number}.example:{receiver.port}/")))
    server = httpd(sending(database, "MxHeadlessWebhookTimeout 1s"), env=resolver.env)

    for row in slow_rows:
        assert "Resolving timed out" in database.wait_for_delivery(row, attempts=1)["last_error"]
    row = database.queue(database.add_subscription(f"http://quick.example:{receiver.port}/"))
    wake(server)

    assert database.wait_for_delivery(row, attempts=1)["status"] == "delivered"
    assert server.stop() < 5


def test_a_name_that_resolves_too_late_is_sent_nothing(httpd, workspace, database, receiver):
    resolver = Resolver(workspace)
    resolver.add("late.example", ["127.0.0.1"], delay=0.5)
    subscription = database.add_subscription(f"http://late.example:{receiver.port}/")
    late = database.queue(subscription)
    server = httpd(sending(database, "MxHeadlessWebhookTimeout 200ms"), env=resolver.env)
    database.wait_for_delivery(late, attempts=1)

    # The look-up that went on has put the name into the cache.
    def next_arrives():
        row = database.queue(subscription)
        wake(server)
        return database.wait_for_delivery(row, attempts=1)["status"] == "delivered"

    wait_until(next_arrives)
    assert late not in receiver.delivery_ids()


@pytest.mark.parametrize("seconds", [30, 3600])
def test_a_host_whose_clock_is_ahead_repeats_no_row(httpd, workspace, database, make_receiver,
                                                    seconds):
    receiver = make_receiver(Answer(delay=0.2))
    subscription = database.add_subscription(receiver.url)
    clock = Clock(workspace)
    clock.add(seconds)
    hosts = [httpd(sending(database)), httpd(sending(database), env=clock.env)]

    database.queue(subscription, 100)
    wait_until(lambda: [wake(host) for host in hosts]
               and not database.count("deliveries", "status <> 'delivered'"), interval=0.05)

    assert collections.Counter(receiver.delivery_ids()) == dict.fromkeys(range(1, 101), 1)
    assert not database.count("deliveries", "delivered_on > UNIX_TIMESTAMP() + 1")
