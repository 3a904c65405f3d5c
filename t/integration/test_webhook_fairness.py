"""Order, concurrency, and one receiver's trouble staying its own."""

import contextlib
import threading
import time

from harness import Answer, wait_until
from harness.httpd import PAUSED
from harness.sender import (DATABASE_TROUBLE, memory_probe_env, peak_memory_mib, sender_pid,
                            sending, wake)


def seconds_until_received(server, database, receiver):
    """Queue a row as a mutation would, waking the sender."""
    count = len(receiver.requests) + 1
    database.queue(database.add_subscription(receiver.url))
    wake(server)
    woken = time.monotonic()
    return receiver.wait_for(count)[-1].arrived - woken


def test_concurrency_1_sends_first_attempts_in_order(httpd, any_database, make_receiver):
    receivers = [make_receiver(lambda request: Answer(200 if request.delivery_id % 4 else 500))
                 for _ in range(2)]
    subscriptions = [any_database.add_subscription(receiver.url) for receiver in receivers]
    for subscription in subscriptions * 3:
        any_database.queue(subscription, 100)
    server = httpd(sending(any_database, "MxHeadlessWebhookConcurrency 1"))
    receivers[0].wait_for(50)
    server.graceful()
    for subscription in subscriptions * 20:
        any_database.queue(subscription)
        wake(server)

    for receiver in receivers:
        receiver.wait_for(320, 25)
        assert receiver.delivery_ids() == sorted(set(receiver.delivery_ids()))


def test_order_survives_a_receiver_that_stalls(httpd, database, make_receiver):
    """The stall outlasts the time in which rows claimed ahead may start."""
    receiver = make_receiver(script=[Answer()] * 100 + [Answer(delay=3.5)])
    database.queue(database.add_subscription(receiver.url), 700)
    httpd(sending(database, "MxHeadlessWebhookConcurrency 1"))

    database.wait_until_all_delivered()
    assert receiver.delivery_ids() == list(range(1, 701))


def test_concurrency_is_bounded_for_a_subscription_and_in_all(httpd, database, make_receiver):
    answer = threading.Event()
    receivers = [make_receiver(Answer(held_until=answer)) for _ in range(6)]
    database.queue(database.add_subscription(receivers[0].url), 10)
    server = httpd(sending(database, "MxHeadlessWebhookConcurrency 3 12"))
    receivers[0].wait_for(3)
    for receiver in receivers[1:]:
        database.queue(database.add_subscription(receiver.url), 10)
        wake(server)
        if receiver in receivers[:3]:
            receiver.wait_for()
    # Nothing marks the moment at which a sender has started all that it will.
    time.sleep(1.2)

    in_flight = [len(receiver.requests) for receiver in receivers]
    answer.set()
    assert max(in_flight) == 3
    assert sum(in_flight) <= 12
    database.wait_until_all_delivered()


def test_100000_rows_for_a_silent_receiver_delay_nobody_and_take_no_memory(
        httpd, any_database, receiver, make_receiver):
    silent = make_receiver(Answer(silent=True))
    server = httpd(sending(any_database), env=memory_probe_env())
    seconds_until_received(server, any_database, receiver)
    memory = peak_memory_mib(sender_pid(server))

    any_database.queue(any_database.add_subscription(silent.url), 100_000)
    silent.wait_for(8)

    assert seconds_until_received(server, any_database, receiver) < 1
    assert peak_memory_mib(sender_pid(server)) - memory < 10
    silent.stop()


def test_100000_rows_for_a_closed_port_delay_nobody(httpd, workspace, database, receiver):
    dead = database.add_subscription(f"http://127.0.0.1:{workspace.reserve_port()}/")
    database.queue(dead, 100_000)
    server = httpd(sending(database))
    server.wait_for_log(PAUSED)

    assert seconds_until_received(server, database, receiver) < 1


def test_200_silent_receivers_cannot_take_every_slot(httpd, database, receiver, make_receiver):
    silent = make_receiver(Answer(silent=True))
    server = httpd(sending(database, "MxHeadlessWebhookTimeout 60s"))
    # The first have had time to ask for all their slots when the rest come.
    for count in 40, 160:
        for _ in range(count):
            database.queue(database.add_subscription(silent.url), 20)
        wake(server)
        silent.wait_for(count)
    silent.wait_for(200)

    assert seconds_until_received(server, database, receiver) < 1
    silent.stop()


def test_large_rows_for_a_silent_receiver_delay_no_other_large_row(
        httpd, sqlite, receiver, make_receiver):
    silent = make_receiver(Answer(silent=True))
    payload = "x" * 3_000_000
    for _ in range(6):
        sqlite.queue(sqlite.add_subscription(silent.url), 2, payload=payload)
    httpd(sending(sqlite, "MxHeadlessWebhookTimeout 60s"))
    silent.wait_for(6)

    row = sqlite.queue(sqlite.add_subscription(receiver.url), payload=payload)

    assert receiver.wait_for()[0].delivery_id == row
    silent.stop()


def test_large_event_for_several_subscriptions_reaches_them_all(httpd, sqlite, receiver):
    for _ in range(4):
        sqlite.queue(sqlite.add_subscription(receiver.url), payload="x" * 15_000_000)
    sqlite.queue(sqlite.add_subscription(receiver.url))
    httpd(sending(sqlite))

    sqlite.wait_until_all_delivered(20)
    assert sorted(receiver.delivery_ids()) == [1, 2, 3, 4, 5]


def test_old_row_that_falls_due_is_found_behind_a_backlog(
        httpd, database, receiver, make_receiver):
    silent = make_receiver(Answer(silent=True))
    healthy = database.add_subscription(receiver.url)
    replayed = database.queue(healthy, status="failed")
    database.queue(database.add_subscription(silent.url), 15_000)
    retried = database.queue(healthy, next_attempt_on=int(time.time()) + 2)
    database.queue(database.add_subscription(silent.url), 1000)
    httpd(sending(database))
    silent.wait_for(16)

    database.query("UPDATE {deliveries} SET status = 'pending' WHERE id = ?", replayed)

    receiver.wait_for(2)
    assert sorted(receiver.delivery_ids()) == [replayed, retried]
    silent.stop()


def test_row_that_commits_after_later_ones_is_sent(httpd, database, receiver):
    subscription = database.add_subscription(receiver.url)
    with contextlib.closing(database.connect()) as slow_request:
        slow_request.begin()
        slow_request.query(database.expand(
            f"INSERT INTO {{deliveries}} (subscription_id, event, payload, url)"
            f" VALUES ({subscription}, 'late', '1', '{receiver.url}')"))
        database.queue(subscription, 600)
        httpd(sending(database))
        receiver.wait_for(600)
        slow_request.commit()

    assert receiver.wait_for(601)[-1].delivery_id == 1


def test_broken_databases_delay_no_other_site(
        httpd, workspace, make_site, make_database, receiver):
    healthy, locked, without_table = (make_database() for _ in range(3))
    without_table.query("DROP TABLE {deliveries}")
    unreachable = f'MxHeadlessDatabase mysql "host=127.0.0.1,port={workspace.reserve_port()}"'
    configs = [sending(healthy), sending(locked), sending(without_table),
               f"MxHeadless On\n{unreachable}"]
    with contextlib.closing(locked.connect()) as backup:
        backup.query(locked.expand("LOCK TABLES {deliveries} WRITE"))
        server = httpd("".join(make_site().virtual_host(config, name=f"site{number}")
                               for number, config in enumerate(configs)),
                       expect_log=DATABASE_TROUBLE)
        wait_until(lambda: len(server.log_lines(DATABASE_TROUBLE)) == 3, what="three reports")

        assert seconds_until_received(server, healthy, receiver) < 1

    locked.wait_for_delivery(locked.queue(locked.add_subscription(receiver.url)),
                             status="delivered")
    assert len(server.log_lines(DATABASE_TROUBLE)) == 3


def test_healthy_receiver_gets_several_slots_beside_many_silent_ones(httpd, database,
                                                                     make_receiver):
    silent = make_receiver(Answer(silent=True))
    # It answers the first request, and holds the rest to show how many come at once.
    healthy = make_receiver(Answer(silent=True), script=[Answer()])
    for _ in range(8):
        database.queue(database.add_subscription(silent.url), 20)
    httpd(sending(database, "MxHeadlessWebhookConcurrency 8 64"))
    silent.wait_for(8)

    database.queue(database.add_subscription(healthy.url), 20)

    healthy.wait_for(1 + 4)
    assert len(silent.requests) < 16
