"""What httpd sends, when it sends it, and what it writes to the row."""

import re
import statistics
import threading
import time

import pytest

from harness import Answer, wait_until
from harness.sender import DATABASE_TROUBLE, sending, senders


def test_mutation_through_the_api_reaches_the_receiver(httpd, mpm, site, any_database, receiver):
    any_database.add_subscription(receiver.url, secret="s3cret")
    resource = any_database.add_resource("about")
    server = httpd(site.virtual_host(sending(any_database)))
    began = int(time.time())

    assert server.client.request("PATCH", f"/api/v1/resources/{resource}", body="{}").status == 200

    [request] = receiver.wait_for()
    row = any_database.wait_for_delivery(request.delivery_id, status="delivered")
    assert request.json()["data"]["uri"] == "about"
    assert request.body == row["payload"].encode()
    assert request.is_signed_with("s3cret")
    assert (row["attempts"], row["next_attempt_on"], row["last_error"]) == (1, None, None)
    assert began <= row["delivered_on"] <= time.time()


@pytest.mark.parametrize("size", [2, 2_000_000], ids=["small", "large"])
def test_request_has_exactly_the_documented_headers(httpd, database, receiver, size):
    subscription = database.add_subscription(f"{receiver.url}?a=1&b=%2F")
    row = database.queue(subscription, id=4711, event="products.created", payload="1" * size)
    httpd(sending(database))

    [request] = receiver.wait_for()
    assert (request.method, request.target) == ("POST", "/hook?a=1&b=%2F")
    assert request.is_signed_with("test-secret")
    assert sorted(request.headers.items()) == sorted({
        "Host": f"127.0.0.1:{receiver.port}",
        "Content-Length": str(size),
        "Content-Type": "application/json",
        "User-Agent": "MxHeadless-Webhook/1.0",
        "X-MxHeadless-Event": "products.created",
        "X-MxHeadless-Delivery-Id": str(row),
        "X-MxHeadless-Signature": request.headers["X-MxHeadless-Signature"],
    }.items())


def test_empty_secret_omits_the_signature(httpd, any_database, receiver):
    any_database.queue(any_database.add_subscription(receiver.url, secret=""))
    httpd(sending(any_database))

    assert "X-MxHeadless-Signature" not in receiver.wait_for()[0].headers


def test_stored_signed_and_sent_bytes_are_identical(httpd, any_database, receiver):
    secret = " ключ 🔑'\\ "
    payloads = ['{"uri":"о-нас\\/🎉\u2028é"}', '{"u":"\\u043e\\/"}', ' {\r\n"a" : 1}\n ', "",
                "before\0after", "100% '%s' \\", "я" * 800_000]
    subscription = any_database.add_subscription(receiver.url, secret=secret)
    stored = {any_database.queue(subscription, payload=text): text.encode() for text in payloads}
    httpd(sending(any_database))

    requests = receiver.wait_for(len(stored))
    assert {request.delivery_id: request.body for request in requests} == stored
    assert all(request.is_signed_with(secret) for request in requests)


def test_row_keeps_its_own_url_and_secret(httpd, database, make_receiver):
    then, now = make_receiver(), make_receiver()
    edited, removed = (database.add_subscription(then.url, secret="old") for _ in range(2))
    database.queue(edited)
    database.queue(removed)
    database.query("UPDATE {subscriptions} SET url = ?, secret = 'new', active = 0", now.url)
    database.query("DELETE FROM {subscriptions} WHERE id = ?", removed)
    httpd(sending(database))

    assert all(request.is_signed_with("old") for request in then.wait_for(2))
    assert not now.connections


def test_only_pending_rows_that_are_due_are_sent(httpd, any_database, receiver):
    subscription = any_database.add_subscription(receiver.url)
    now = int(time.time())
    any_database.queue(subscription, status="failed")
    any_database.queue(subscription, status="delivered")
    any_database.queue(subscription, next_attempt_on=now + 3600)
    overdue = any_database.queue(subscription, next_attempt_on=now - 3600, attempts=2)
    soon = any_database.queue(subscription, next_attempt_on=now + 2)
    httpd(sending(any_database))

    assert any_database.wait_for_delivery(soon, status="delivered")["delivered_on"] >= now + 2
    assert sorted(receiver.delivery_ids()) == [overdue, soon]


def test_only_2xx_is_success(httpd, database, make_receiver):
    receiver = make_receiver(lambda request: Answer(int(request.body)))
    rows = {status: database.queue(database.add_subscription(receiver.url), payload=str(status))
            for status in (200, 201, 202, 204, 299, 300, 304, 400, 401, 410, 429, 500, 503)}
    httpd(sending(database))

    for status, row in rows.items():
        outcome = database.wait_for_delivery(row, attempts=1)
        expected = ("delivered", None) if status < 300 else ("pending", f"HTTP {status}")
        assert (outcome["status"], outcome["last_error"]) == expected


def test_backoff_doubles_from_30_seconds_up_to_an_hour(httpd, any_database, make_receiver):
    subscription = any_database.add_subscription(make_receiver(Answer(500)).url)
    pauses = {0: 30, 1: 60, 2: 120, 3: 240, 6: 1920, 7: 3600, 64: 3600}
    rows = {earlier: any_database.queue(subscription, attempts=earlier) for earlier in pauses}
    began = int(time.time())
    httpd(sending(any_database, "MxHeadlessWebhookMaxAttempts 100"))

    for earlier, pause in pauses.items():
        row = any_database.wait_for_delivery(rows[earlier], attempts=earlier + 1)
        assert (row["status"], row["delivered_on"]) == ("pending", None)
        assert began <= row["next_attempt_on"] - pause <= time.time()


def test_retry_keeps_its_id_and_is_signed_afresh(httpd, any_database, make_receiver):
    receiver = make_receiver(script=[Answer(503, {"Set-Cookie": "a=b"}, b"busy")])
    row = any_database.queue(any_database.add_subscription(receiver.url))
    httpd(sending(any_database))
    assert any_database.wait_for_delivery(row, attempts=1)["last_error"].startswith("HTTP 503")

    any_database.query("UPDATE {deliveries} SET next_attempt_on = ?", int(time.time()) + 1)

    outcome = any_database.wait_for_delivery(row, status="delivered")
    assert (outcome["attempts"], outcome["last_error"]) == (2, None)
    first, second = receiver.requests
    assert first.delivery_id == second.delivery_id == row
    assert first.headers["X-MxHeadless-Signature"] != second.headers["X-MxHeadless-Signature"]
    assert second.is_signed_with("test-secret")
    assert "Cookie" not in second.headers


@pytest.mark.parametrize("directive, setting, most", [
    ("", None, 5),
    ("MxHeadlessWebhookMaxAttempts 3", None, 3),
    ("", "7", 7),
    ("MxHeadlessWebhookMaxAttempts 3", "7", 3),
    ("", "0", 1),
], ids=["default", "directive", "setting", "directive-over-setting", "at-least-one"])
def test_row_fails_at_the_last_attempt(httpd, database, make_receiver, directive, setting, most):
    if setting:
        database.set_setting("mxheadless_webhook_max_attempts", setting)
    subscription = database.add_subscription(make_receiver(Answer(500)).url)
    rows = {attempt: database.queue(subscription, attempts=attempt - 1)
            for attempt in range(1, most + 1)}
    httpd(sending(database, directive))

    *earlier, last = (database.wait_for_delivery(row, attempts=n) for n, row in rows.items())
    assert [row["status"] for row in earlier] == ["pending"] * (most - 1)
    assert (last["status"], last["next_attempt_on"]) == ("failed", None)
    assert last["last_error"] == "HTTP 500"


def test_claim_moves_the_row_5_seconds_past_the_timeout(httpd, any_database, make_receiver):
    receiver = make_receiver(Answer(held_until=(answer := threading.Event())))
    row = any_database.queue(any_database.add_subscription(receiver.url))
    began = int(time.time())
    httpd(sending(any_database, "MxHeadlessWebhookTimeout 100s"))
    receiver.wait_for()

    claimed = any_database.delivery(row)
    answer.set()
    assert (claimed["status"], claimed["attempts"]) == ("pending", 0)
    assert began <= claimed["next_attempt_on"] - 105 <= time.time()


@pytest.mark.parametrize("entrance", [
    "/api/v1/resources/1", "/assets/components/mxheadless/api.php/v1/resources/1",
], ids=["prefix", "api.php"])
def test_mutation_wakes_the_sender(httpd, mpm, site, database, receiver, entrance):
    database.add_subscription(receiver.url)
    database.add_resource(id=1)
    server = httpd(site.virtual_host(sending(database)))

    delays = []
    for count in range(1, 10):
        assert server.client.request("PATCH", entrance, body="{}").status == 200
        answered = time.monotonic()
        delays.append(receiver.wait_for(count)[-1].arrived - answered)

    # Each row appears just after the last was sent: left to the poll, it would wait a second.
    assert statistics.median(delays) < 0.5


@pytest.mark.parametrize("directives", [
    "MxHeadless Off", "MxHeadless Shadow", "MxHeadlessWebhooks Off"])
@pytest.mark.parametrize("place", ["host", "directory"])
def test_site_that_must_not_send_keeps_its_rows(
        httpd, make_site, make_database, receiver, directives, place):
    quiet, active = make_database(), make_database()
    quiet.add_subscription(receiver.url)
    quiet.add_resource(id=1)
    in_host, in_directory = (directives, "") if place == "host" else ("", directives)
    server = httpd(make_site(quiet).virtual_host(sending(quiet, in_host), in_directory)
                   + make_site(active).virtual_host(sending(active), name="active"))

    assert server.client.request("PATCH", "/api/v1/resources/1", body="{}").status == 200
    # The other site's row shows that the sender has polled since.
    witness = active.queue(active.add_subscription(receiver.url), id=99)
    active.wait_for_delivery(witness, status="delivered")

    assert receiver.delivery_ids() == [witness]
    assert quiet.count("deliveries", "next_attempt_on IS NULL AND attempts = 0") == 1


def test_htaccess_switches_sending_on_and_off(httpd, site, database, make_receiver):
    receiver = make_receiver(Answer(500))
    database.add_subscription(receiver.url)
    database.add_resource(id=1)
    server = httpd(site.virtual_host(sending(database, "MxHeadless Off")))

    def mutate():
        assert server.client.request("PATCH", "/api/v1/resources/1", body="{}").status == 200

    site.htaccess("MxHeadless On\nMxHeadlessWebhookMaxAttempts 1")
    mutate()
    database.wait_for_delivery(1, status="failed", attempts=1)

    site.htaccess("MxHeadless On\nMxHeadlessWebhooks Off")
    server.client.get("/api/v1/health")
    wait_until(lambda: not database.query(
        "SELECT id FROM information_schema.processlist WHERE user = ?", database.user),
        what="the sender to leave the database")
    mutate()
    # Longer than a poll: there is no event to wait for.
    time.sleep(1.2)
    assert receiver.delivery_ids() == [1]


def test_one_child_sends_for_all_sites(httpd, mpm, make_site, make_database, sqlite, receiver):
    databases = [make_database(), make_database(prefix="shop_"), sqlite]
    for number, database in enumerate(databases):
        database.queue(database.add_subscription(f"{receiver.url}/{number}"), 20)
    server = httpd("LogLevel mxheadless:info\n" + "".join(
        make_site(database).virtual_host(sending(database), name=f"site{number}")
        for number, database in enumerate(databases)))

    for database in databases:
        database.wait_until_all_delivered()
    assert len({(request.target, request.delivery_id) for request in receiver.requests}) == 60
    assert len(receiver.requests) == 60
    assert len(senders(server)) == 1


def test_connections_are_kept_alive(httpd, database, receiver):
    database.queue(database.add_subscription(receiver.url), 200)
    httpd(sending(database, "MxHeadlessWebhookConcurrency 2"))

    receiver.wait_for(200)
    assert len(receiver.connections) <= 2


def test_no_statement_needs_skip_locked(httpd, database, make_receiver):
    receiver = make_receiver(script=[Answer(500)])
    # So many that the sender takes its path for long backlogs too.
    database.queue(database.add_subscription(receiver.url), 600)
    with database.statement_log() as statements:
        server = httpd(sending(database, "MxHeadlessManagerEvents On"))
        database.wait_until_watched()
        database.add_manager_log("delete_resource", database.add_resource())
        wait_until(lambda: database.count("deliveries", "attempts = 1") == 601, 20)
        server.stop()
        sql = "\n".join(statements())

    assert "UPDATE `modx_mxheadless_webhook_deliveries`" in sql
    # A server skips a comment that is for a later version.
    sql = re.sub(r"/\*M?!\d+ .*?\*/", "", sql)
    assert not re.search(r"SKIP\s+LOCKED|NOWAIT|RETURNING|ALTER\s", sql, re.IGNORECASE)


def test_missing_update_privilege_is_reported_and_sends_nothing(httpd, database, receiver):
    row = database.queue(database.add_subscription(receiver.url))
    database.query(f"REVOKE UPDATE ON {database.name}.* FROM {database.account}")
    server = httpd(sending(database))

    [line] = server.wait_for_log(DATABASE_TROUBLE)
    assert "denied" in line and database.password not in line
    assert not receiver.requests

    database.query(f"GRANT UPDATE ON {database.name}.* TO {database.account}")
    database.wait_for_delivery(row, status="delivered")
    assert receiver.delivery_ids() == [row]


def test_secrets_stay_out_of_the_log(httpd, database, make_receiver):
    subscription = database.add_subscription(make_receiver(Answer(500)).url, secret="hush-hush")
    database.queue(subscription)
    server = httpd(sending(database, "MxHeadlessWebhookMaxAttempts 1",
                           "LogLevel mxheadless:trace8"))

    server.wait_for_log("delivery 1 has failed")
    assert not server.log_lines(f"hush-hush|{database.password}")
