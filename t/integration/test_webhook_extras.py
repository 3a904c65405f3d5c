"""A subscription's extra headers, and the rotation of its secret."""

import json
import re
import threading
import time

import pytest

from harness import Answer, wait_until
from harness.sender import DATABASE_TROUBLE, sending, wake

TOKEN = "hunter2-hunter2"
HEADER = f"--header=X-Token: {TOKEN}"
LOOPBACK = "--allow-networks=127.0.0.1"


@pytest.fixture
def run(request, mxheadless):
    """Runs a subcommand that must succeed, on the test's database."""
    name = next(n for n in ("any_database", "database", "sqlite") if n in request.fixturenames)
    flags = request.getfixturevalue(name).flags
    return lambda *arguments, check=True: mxheadless(*arguments, *flags, check=check)


def tokens(receiver):
    return [request.headers["X-Token"] for request in receiver.requests]


def checking(secret, status=401):
    return lambda request: Answer(200 if request.is_signed_with(secret) else status)


def test_the_very_next_delivery_has_the_headers(httpd, any_database, receiver, run):
    subscription = any_database.add_subscription(receiver.url)
    server = httpd(sending(any_database))

    def deliver():
        row = any_database.queue(subscription)
        wake(server)
        any_database.wait_for_delivery(row, status="delivered")
        assert receiver.requests[-1].is_signed_with("test-secret")
        return [receiver.requests[-1].headers.get_all(name) for name in ("X-Token", "Accept")]

    assert deliver() == [None, None]
    run("edit", subscription, "--header", " X-Token :it's \\ %s: a, b ", "--header=Accept: */*")
    assert deliver() == [["it's \\ %s: a, b"], ["*/*"]]
    run("edit", subscription, "--header=x-token: new", f"--url={receiver.url}/moved")
    assert deliver() == [["new"], ["*/*"]]
    run("edit", subscription, f"--url={receiver.url}")
    assert deliver() == [["new"], ["*/*"]]
    run("edit", subscription, "--header=Accept: a/b", "--no-headers")
    assert deliver() == [None, ["a/b"]]
    run("edit", subscription, "--no-headers")
    assert deliver() == [None, None]


def test_values_are_sent_but_never_shown(sqlite, make_receiver, run):
    receiver = make_receiver(Answer(403, body=f"no {TOKEN}! ".ljust(113, ".") + TOKEN))
    results = [run("subscribe", "--name=x", f"--url={receiver.url}", HEADER),
               run("edit", 1, "--name=y"), run("subscriptions"), run("subscriptions", "--json")]
    assert all("X-Token: ***" in result.stdout for result in results)

    sqlite.queue(1)
    results += [run(name, *operands, LOOPBACK, check=False)
                for name, *operands in (["ping", 1], ["doctor"], ["worker"])]
    results.append(run("delivery", 1))
    assert tokens(receiver) == [TOKEN] * 3
    assert "HTTP 403: no ***! ..." in results[-1].stdout
    assert [result for result in results if "hunter" in result.stdout + result.stderr] == []


@pytest.mark.parametrize("headers, cause", [
    *(([f"{name}: hunter2"], "the sender's own") for name in (
        "HOST", "Content-Length", "transfer-encoding", "Connection", "Content-Type", "Expect",
        "X-MxHeadless-Signature", "X_MxHeadless_Event")),
    (["A: hunter2\r\nHost: b"], "line break"),
    (["A: b", "Bearer hunter2"], "number 2 cannot be used: it must be Name: value"),
    (["A:"], "Name: value"),
    (["Имя: hunter2"], "Latin letters"),
    (["A: " + "hunter2" * 600], "4096 bytes"),
    ([f"A{n}: b" for n in range(17)], "more than 16"),
], ids=range(14))
def test_a_header_that_cannot_be_sent_is_refused(sqlite, run, headers, cause):
    sqlite.add_subscription("http://127.0.0.1:9/")
    for command in (["subscribe", "--name=x", "--url=http://127.0.0.1:9/"], ["edit", 1]):
        result = run(*command, *(f"--header={header}" for header in headers), check=False)
        assert result.returncode == 2 and cause in result.stderr
        assert "hunter2" not in result.stderr
    assert sqlite.count("subscriptions") == 1 and not sqlite.has_table("subscription_extras")


def test_headers_go_to_no_other_subscription_or_url(any_database, receiver, run):
    mine, other = (any_database.add_subscription(receiver.url) for _ in range(2))
    run("edit", mine, HEADER)

    def token(subscription=mine, **columns):
        any_database.queue(subscription, **columns)
        assert run("worker", LOOPBACK).stdout == "Processed 1 webhook(s)\n"
        return tokens(receiver)[-1]

    assert [token(), token(other), token(url=receiver.url.upper())] == [TOKEN, None, None]

    any_database.query("UPDATE {subscriptions} SET url = ?", f"{receiver.url}/moved")
    run("edit", mine, "--name=renamed", f"--url={receiver.url}/moved")
    assert token() is None
    assert "are for another URL" in run("doctor", LOOPBACK, check=False).stdout

    any_database.query("DELETE FROM {subscriptions} WHERE id = ?", mine)
    any_database.add_subscription(receiver.url, id=mine, created_on=int(time.time()) + 1)
    assert token() is None


def test_unsubscribe_removes_the_extras(any_database, run):
    run("subscribe", "--name=x", "--url=http://127.0.0.1:9/", HEADER)
    assert any_database.count("subscription_extras", "subscription_id = 1") == 1
    run("unsubscribe", 1)
    assert any_database.query("SELECT subscription_id, format FROM {subscription_extras}") == [
        {"subscription_id": 0, "format": 1}]


def test_stored_headers_are_not_trusted(any_database, receiver, run):
    subscription = any_database.add_subscription(receiver.url)
    run("edit", subscription, HEADER)
    for stored in ("Host: b\n", "A: b\rHost: c\n", "A: b\n\nPOST / HTTP/1.1\n", "A: b\0c\n",
                   "A: " + "b" * 60000, "A: b\n" * 17):
        any_database.query("UPDATE {subscription_extras} SET headers = ?", stored.encode())
        row = any_database.queue(subscription)
        run("worker", LOOPBACK)
        any_database.pass_time(30)
        assert any_database.delivery(row)["last_error"].startswith("An extra header cannot be")
        any_database.query("DELETE FROM {deliveries}")
    assert receiver.connections == []


@pytest.mark.parametrize("change", [
    "UPDATE {subscription_extras} SET overlap_until = 0",
    "ALTER TABLE {subscription_extras} DROP COLUMN headers"], ids=["same", "other columns"])
def test_another_format_is_refused(any_database, receiver, run, change):
    subscription = any_database.add_subscription(receiver.url)
    run("edit", subscription, HEADER)
    any_database.query("UPDATE {subscription_extras} SET format = 2 WHERE subscription_id = 0")
    any_database.query(change)
    any_database.queue(subscription)
    for command in (["rotate", 1], ["edit", 1, HEADER], ["worker", LOOPBACK]):
        result = run(*command, check=False)
        assert result.returncode == 1
        assert "is in format 2, and this version reads only format 1" in result.stderr
    assert receiver.connections == []


def test_a_user_without_rights_on_the_table_works_as_before(httpd, database, receiver, run):
    run("edit", database.add_subscription(receiver.url), HEADER)
    database.server.query(f"REVOKE ALL ON {database.name}.* FROM {database.account}")
    for table in ("{subscriptions}", "{deliveries}", "{system_settings}"):
        database.query(f"GRANT ALL ON {table} TO {database.account}")
    httpd(sending(database))

    run("subscribe", "--name=x", f"--url={receiver.url}")
    run("edit", 2, f"--url={receiver.url}/moved")
    database.wait_for_delivery(database.queue(2), status="delivered")
    run("unsubscribe", 2)

    refused = run("rotate", 1, check=False)
    grant = re.search(r"GRANT [A-Z, ]+ ON `\w+`", refused.stderr)[0]
    assert refused.returncode == 1 and database.count("subscriptions", "secret = 'test-secret'")
    database.query("DROP TABLE {subscription_extras}")
    database.query(f"{grant} TO {database.account}")
    for command in (["rotate", 1], ["edit", 1, HEADER], ["unsubscribe", 1]):
        run(*command)


def test_subscribing_takes_no_new_right(database, run):
    run("subscribe", "--name=x", "--url=http://127.0.0.1:9/", HEADER)
    database.server.query(f"REVOKE CREATE, DELETE ON {database.name}.* FROM {database.account}")
    run("subscribe", "--name=y", "--url=http://127.0.0.1:9/")


def test_nothing_goes_without_its_headers_while_the_table_is_locked(httpd, database, receiver, run):
    subscription = database.add_subscription(receiver.url)
    run("edit", subscription, HEADER)
    row = database.queue(subscription)
    with database.connect() as holder, holder.cursor() as cursor:
        cursor.execute(database.expand("LOCK TABLES {subscription_extras} WRITE"))
        server = httpd(sending(database), expect_log=DATABASE_TROUBLE)
        wait_until(lambda: DATABASE_TROUBLE in server.error_log(), what="the claim to fail")
    database.wait_for_delivery(row, status="delivered", attempts=1)
    assert tokens(receiver) == [TOKEN]


@pytest.mark.parametrize("status, secrets", [
    (400, ["new", "test-secret"]), (401, ["new", "test-secret"]), (403, ["new", "test-secret"]),
    (404, ["new"]), (500, ["new"]), (200, ["new"])])
def test_only_a_refusal_brings_the_former_secret(sqlite, make_receiver, run, status, secrets):
    receiver = make_receiver(Answer(status, body="second"), script=[Answer(status, body="1st")])
    run("edit", sqlite.add_subscription(receiver.url), HEADER)
    run("rotate", 1, "--secret=new")
    row = sqlite.queue(1)
    run("worker", LOOPBACK)

    assert tokens(receiver) == [TOKEN] * len(secrets)
    assert all(request.is_signed_with(s) for request, s in zip(receiver.requests, secrets))
    assert sqlite.delivery(row)["attempts"] == 1
    assert (sqlite.delivery(row)["last_error"] == f"HTTP {status}: second") == (len(secrets) == 2)


def test_both_requests_share_one_deadline(sqlite, make_receiver, run):
    receiver = make_receiver(Answer(delay=1.2), script=[Answer(401, delay=0.5)])
    run("rotate", sqlite.add_subscription(receiver.url))
    result = run("ping", 1, LOOPBACK, "--timeout=1500ms", check=False)
    assert len(receiver.requests) == 2
    assert "timed out" in result.stderr


def test_the_overlap_ends(any_database, make_receiver, run):
    receiver = make_receiver(checking("test-secret"))
    began = int(time.time())
    printed = run("rotate", any_database.add_subscription(receiver.url)).stdout
    [secret] = re.findall(r"^secret: ([0-9a-f]{32})$", printed, re.M)
    assert any_database.count("subscriptions", "secret = ?", secret) == 1
    assert any_database.count("subscription_extras", "overlap_until - 86400 BETWEEN ? AND ?",
                              began, int(time.time())) == 1

    def is_accepted():
        return run("ping", 1, LOOPBACK, check=False).returncode == 0

    assert is_accepted()
    any_database.query("UPDATE {subscription_extras} SET overlap_until = ?", began - 1)
    assert not is_accepted()
    assert run("rotate", 1, f"--secret={secret}", "--overlap=2 h").stderr == ""
    assert is_accepted()
    assert "had not ended" in run("rotate", 1).stderr
    receiver.answer = checking(secret)
    assert is_accepted()
    run("rotate", 1, "--secret=last")
    run("rotate", 1, "--secret=last", "--overlap=0")
    receiver.answer, before = Answer(401), len(receiver.requests)
    assert not is_accepted() and len(receiver.requests) == before + 1


@pytest.mark.parametrize("known", ["test-secret", "new"], ids=["before", "after"])
def test_rotation_loses_nothing(httpd, any_database, make_receiver, run, known):
    """With one attempt for each row, before and after the receiver learns the new secret."""
    released = threading.Event()
    receiver = make_receiver(checking(known), script=[Answer(401, held_until=released)])
    subscription = any_database.add_subscription(receiver.url)
    in_flight = any_database.queue(subscription)
    server = httpd(sending(any_database, "MxHeadlessWebhookMaxAttempts 1",
                           "MxHeadlessWebhookConcurrency 1"))
    receiver.wait_for(1)
    any_database.queue(subscription, 20)

    run("rotate", subscription, "--secret=new")
    assert any_database.count("deliveries", "secret = 'new'") == 21
    # PHP read the subscription just before the rotation.
    late = any_database.queue(subscription, secret="test-secret")
    released.set()
    wake(server)
    any_database.wait_for_delivery(late, status="delivered")

    any_database.make_due(in_flight)
    any_database.wait_until_all_delivered()
    assert any_database.count("deliveries", "attempts = 1") == 22


def test_a_late_row_takes_the_new_secret_with_no_overlap(sqlite, make_receiver, run):
    receiver = make_receiver(checking("new"))
    run("rotate", sqlite.add_subscription(receiver.url), "--secret=new", "--overlap=0")
    sqlite.queue(1, secret="test-secret")
    run("worker", LOOPBACK)
    assert [row["status"] for row in json.loads(run("deliveries", "--json").stdout)] == [
        "delivered"]
