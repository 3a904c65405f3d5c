"""Hostile receivers and bad rows cost one attempt, and harm nothing else."""

import contextlib
import itertools
import random
import time

import pytest

from harness import Answer
from harness.sender import sending

MIB = 1024 * 1024
JUNK = b"\xff\x00\x1b[31m\xd0\r\n\xed\xa0\x80\xc0\xaf'\\" + random.Random(1).randbytes(50_000)


def endless(head, piece):
    return itertools.chain([head], itertools.repeat(piece))


def assert_short_clean_text(error):
    assert 0 < len(error.encode()) <= 255
    assert not any(character < " " or character == "\x7f" for character in error)


@pytest.mark.parametrize("answer", [
    Answer(raw=endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 65536)),
    Answer(raw=endless(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\nx\r\n"),
           pause=0.05),
    Answer(raw=b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\ncut"),
    Answer(200, {"Content-Encoding": "gzip"}, JUNK),
    Answer(raw=b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"),
], ids=["endless-body", "trickled-body", "cut-body", "false-gzip", "early-hints"])
def test_success_stands_whatever_follows_the_status(httpd, database, make_receiver, answer):
    receiver = make_receiver(answer)
    row = database.queue(database.add_subscription(receiver.url))
    httpd(sending(database, "MxHeadlessWebhookTimeout 1500ms"))

    assert database.wait_for_delivery(row, attempts=1)["status"] == "delivered"
    assert receiver.delivery_ids() == [row]


@pytest.mark.parametrize("answer, start", [
    (Answer(500, body=JUNK), "HTTP 500"),
    (Answer(500, body="!" + "🎉" * 5000), "HTTP 500"),
    (Answer(raw=endless(b"HTTP/1.1 502 Bad\r\n\r\n", b"x" * 65536)), "HTTP 502"),
    (Answer(302, {"Location": "/" + "я" * 2000}), "HTTP 302"),
    (Answer(reset=True), ""),
    (Answer(raw=b""), ""),
    (Answer(raw=JUNK), ""),
    (Answer(raw=b"HTTP/1.1 200 OK\r\nX-Cut: "), ""),
    (Answer(raw=endless(b"HTTP/1.1 200 OK\r\n", b"X-More: and more\r\n" * 100)), ""),
    (Answer(raw=endless(b"HTTP/1.1 200 OK\r\nX-Long: ", b"x" * 4096)), ""),
    (Answer(raw=endless(b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 100)), ""),
    (Answer(raw=b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n" + JUNK), ""),
], ids=["junk-body", "body-cut-inside-a-character", "endless-error", "long-location", "reset",
        "hang-up", "not-http", "cut-headers", "endless-headers", "endless-header-line",
        "endless-continue", "unasked-upgrade"])
def test_broken_answer_costs_one_attempt(httpd, database, make_receiver, answer, start):
    receiver = make_receiver(script=[answer])
    subscription = database.add_subscription(receiver.url)
    broken, following = database.queue(subscription), database.queue(subscription)
    httpd(sending(database, "MxHeadlessWebhookConcurrency 1"))

    row = database.wait_for_delivery(broken, attempts=1)
    assert row["status"] == "pending"
    assert row["last_error"].startswith(start)
    assert_short_clean_text(row["last_error"])
    database.wait_for_delivery(following, status="delivered", attempts=1)
    assert receiver.delivery_ids() == [broken, following]


def test_junk_is_stored_as_valid_utf8(httpd, sqlite, make_receiver):
    """MariaDB would mend the text by itself; SQLite keeps what it is given."""
    row = sqlite.queue(sqlite.add_subscription(make_receiver(Answer(500, body=JUNK)).url))
    httpd(sending(sqlite))

    assert_short_clean_text(sqlite.wait_for_delivery(row, attempts=1)["last_error"])


@pytest.mark.parametrize("answer", [
    Answer(silent=True),
    Answer(raw=endless(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x"), pause=0.1),
], ids=["silence", "trickled-headers"])
def test_timeout_covers_the_whole_attempt(httpd, database, make_receiver, answer):
    row = database.queue(database.add_subscription(make_receiver(answer).url))
    began = time.monotonic()
    httpd(sending(database, "MxHeadlessWebhookTimeout 700ms"))

    outcome = database.wait_for_delivery(row, attempts=1)
    assert time.monotonic() - began >= 0.7
    assert outcome["status"] == "pending"
    assert "timed out" in outcome["last_error"]


def test_refused_connection_loses_no_row(httpd, workspace, any_database, make_receiver):
    port = workspace.reserve_port()
    row = any_database.queue(any_database.add_subscription(f"http://127.0.0.1:{port}/"))
    httpd(sending(any_database))
    assert "connect" in any_database.wait_for_delivery(row, attempts=1)["last_error"]

    receiver = make_receiver(port=port)
    any_database.make_due(row)

    any_database.wait_for_delivery(row, status="delivered", attempts=2)
    assert receiver.delivery_ids() == [row]


def test_kept_connection_that_the_receiver_closed_costs_no_attempt(httpd, database, make_receiver):
    receiver = make_receiver(Answer(raw=Answer().encode()))
    database.queue(database.add_subscription(receiver.url), 50)
    httpd(sending(database, "MxHeadlessWebhookConcurrency 1"))

    database.wait_until_all_delivered(10)
    assert receiver.delivery_ids() == list(range(1, 51))


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_redirect_fails_and_names_its_target(httpd, database, make_receiver, status):
    receiver = make_receiver(script=[Answer(status, {"Location": "/hook/"})])
    row = database.queue(database.add_subscription(receiver.url))
    httpd(sending(database))

    outcome = database.wait_for_delivery(row, attempts=1)
    assert outcome["status"] == "pending"
    assert outcome["last_error"].startswith(f"HTTP {status}")
    assert f"{receiver.url}/" in outcome["last_error"]
    assert len(receiver.requests) == 1


def test_failures_leave_the_subscription_active_and_the_rows_replayable(
        httpd, mxheadless, database, make_receiver):
    receiver = make_receiver(script=[Answer(302, {"Location": "/login"})] * 6)
    database.queue(database.add_subscription(receiver.url), 6)
    httpd(sending(database, "MxHeadlessWebhookMaxAttempts 1"))
    for row in range(1, 7):
        database.wait_for_delivery(row, status="failed")
    assert database.count("subscriptions", "active = 1") == 1

    assert mxheadless("replay", "--failed", *database.flags).returncode == 0

    database.wait_until_all_delivered(10)
    assert len(receiver.requests) == 12


def test_bad_rows_fail_at_once_and_name_the_cause(httpd, any_database, receiver):
    here = f"127.0.0.1:{receiver.port}"
    faults = [({"url": url}, "URL") for url in (
        "", "  ", here, f"//{here}/", "http://", f"http:///{here}", "http://[::1/",
        "http://127.0.0.1:99999/", f"ftp://{here}/", f"gopher://{here}/_x", "file:///dev/null",
        f"http://{here}/a b", f"http://{here}/\r\nX-Injected: 1", f"http://{here}/\0x")]
    faults += [({"event": event}, "event") for event in (
        "a\r\nX-Injected: 1", "a\nb", "a\rb", "a\n", "a\0b")]
    subscription = any_database.add_subscription(receiver.url)
    bad = {any_database.queue(subscription, **columns): cause for columns, cause in faults}
    good = any_database.queue(subscription)
    httpd(sending(any_database))

    for row, cause in bad.items():
        outcome = any_database.wait_for_delivery(row, attempts=1)
        assert (outcome["status"], outcome["next_attempt_on"]) == ("failed", None), outcome
        assert cause in outcome["last_error"]
        assert_short_clean_text(outcome["last_error"])
    any_database.wait_for_delivery(good, status="delivered")
    assert receiver.delivery_ids() == [good]
    assert len(receiver.connections) == 1


@contextlib.contextmanager
def room_for_large_rows(database):
    """Only while they are written: the sender meets the server's default limit."""
    if database.driver == "mysql":
        database.query(f"SET GLOBAL max_allowed_packet = {64 * MIB}")
    try:
        yield
    finally:
        if database.driver == "mysql":
            database.query("SET GLOBAL max_allowed_packet = DEFAULT")


def test_payload_limit_is_16_mib(httpd, any_database, receiver):
    subscription = any_database.add_subscription(receiver.url)
    largest = "я" * (8 * MIB)
    with room_for_large_rows(any_database):
        too_large = any_database.queue(subscription, payload=largest + "!")
        at_limit = any_database.queue(subscription, payload=largest)
    small = any_database.queue(subscription)
    httpd(sending(any_database))

    bodies = {request.delivery_id: request.body for request in receiver.wait_for(2, 30)}
    assert sorted(bodies) == [at_limit, small]
    assert bodies[at_limit] == largest.encode()
    outcome = any_database.wait_for_delivery(too_large, status="failed", attempts=1)
    assert "16 MiB" in outcome["last_error"]


def test_extreme_numbers_in_a_row_harm_nothing(httpd, database, make_receiver):
    most = 2**32 - 1
    receiver = make_receiver(lambda request: Answer(500 if request.delivery_id == 1 else 200))
    subscription = database.add_subscription(receiver.url)
    worn_out = database.queue(subscription, attempts=most)
    odd_rows = [database.queue(subscription, **columns) for columns in (
        {"subscription_id": 0, "created_on": 0, "next_attempt_on": 0},
        {"subscription_id": most, "created_on": most, "attempts": most},
        {"id": most})]
    httpd(sending(database))

    database.wait_for_delivery(worn_out, status="failed")
    for row in odd_rows:
        database.wait_for_delivery(row, status="delivered")
    assert len(receiver.requests) == 4
