"""What an owner can see and do in the console."""

import json
import re

import pytest

from harness import Answer, wait_until
from harness.console import Visitor
from harness.sender import sending, wake

API = "/api/v1/resources"
PAYLOAD = json.dumps({"data": {"object": "resources", "id": "7", "uri": "о-нас/team.html"}})
HOSTILE = "<b>\"'&amp;{{token}}</textarea><script>x</script>"


@pytest.fixture
def enter(httpd, site):
    """enter(database, *directives) gives the server, and its owner at the console."""
    def start(database, *directives):
        session = database.add_session(mgr=database.add_user())
        server = httpd(site.main_server(sending(database, "MxHeadlessConsole On", *directives)))
        return server, Visitor(server, session)

    return start


def test_an_owner_subscribes_sees_a_failure_and_replays_it(enter, any_database, make_receiver):
    database = any_database
    receiver = make_receiver(script=[Answer(500, body="no such cache")])
    server, owner = enter(database, "MxHeadlessWebhookMaxAttempts 1")

    page = owner.do("add", name=" Front ", url=receiver.url, headers="X-Token: hush-hush\r\n")
    secret = page.text("secret")
    assert "Added subscription 1 (Front)" in page.text("notice") and len(secret) == 32

    row = database.queue(1, payload=PAYLOAD)
    wake(server)
    database.wait_for_delivery(row, status="failed")
    page = owner.open()
    assert secret not in page.markup and "hush-hush" not in page.markup
    assert "1 delivery failed for good" in page.text("health")
    for shown in "failed", "/о-нас/team.html", "HTTP 500", "no such cache", '"id": "7"':
        assert shown in page.text(f"delivery-{row}")

    assert f"Queued delivery {row} again" in owner.do("replay", row).text("notice")
    database.wait_for_delivery(row, status="delivered")
    received = receiver.wait_for(2)[1]
    assert received.is_signed_with(secret) and received.headers["X-Token"] == "hush-hush"
    page = owner.open()
    assert "Accepted at" in page.text(f"delivery-{row}")
    assert "Delivered 1 Retried 0 Failed 1" in page.text("traffic")


def test_a_subscription_is_edited_rotated_paused_and_removed(enter, database):
    url = "http://127.0.0.1:1/hook?secret=in-the-url"
    _, owner = enter(database, "MxHeadlessWebhooks Off")
    row = database.queue(database.add_subscription(url))

    def stored(column):
        return database.query("SELECT * FROM {subscriptions}")[0][column]

    page = owner.do("edit", 1, name="isr", events="Resources.*; site.refreshed")
    assert "in-the-url" not in page.markup and "test-secret" not in page.markup
    assert (stored("name"), stored("url"), len(json.loads(stored("events")))) == ("isr", url, 4)
    page = owner.do("edit", 1, url=page.form("edit", 1)["fields"]["url"].replace("hook", "new"))
    assert page.status == 422 and "still has ***" in page.text("notice") and stored("url") == url
    owner.do("edit", 1, url="http://127.0.0.1:1/new", headers="A: b")
    assert database.delivery(row)["url"] == "http://127.0.0.1:1/new"
    assert "A: ***" not in owner.do("edit", 1, drop_headers="on").text()

    page = owner.do("rotate", 1)
    assert page.text("secret") == stored("secret") == database.delivery(row)["secret"]
    assert "The old secret serves for another 2" in page.text("subscription-1")

    page = owner.do("pause", 1)
    assert "failed its queue of 1 delivery" in page.text("notice") and not stored("active")
    assert "cannot be replayed" in page.text(f"delivery-{row}")
    owner.do("resume", 1)
    assert "Queued 1 delivery again" in owner.do("replay_failed", link="?status=failed").text()
    stale = owner.open().form("ping", 1)
    owner.do("remove", 1)
    assert not database.count("subscriptions")
    assert owner.send(stale, "ping").text("notice") == "There is no subscription 1"


def test_a_mistake_comes_back_with_what_was_typed(enter, sqlite):
    _, owner = enter(sqlite)
    good = {"name": HOSTILE, "url": "http://127.0.0.1:1/"}
    for typed, reason in [({"url": "example.com"}, "The URL must start with http://"),
                          ({"events": "resource.updated"}, "the object is called resources"),
                          ({"headers": "Host: other"}, "Header number 1 cannot be used"),
                          ({"name": "я" * 256}, "The name takes up to 255 characters")]:
        page = owner.do("add", **good | typed)
        assert page.status == 422 and reason in page.text("notice")
        assert page.form("add")["fields"]["name"] == (good | typed)["name"]
    for name, status in (b"\xff", 400), ("a\0b", 400), ("x" * 20000, 413):
        assert owner.do("add", **good | {"name": name}).status == status
    assert not sqlite.count("subscriptions")


def test_a_ping_shows_the_answer_and_obeys_the_guard(enter, sqlite, make_receiver):
    receiver = make_receiver(Answer(body="pong"))
    forbidden = make_receiver(host="127.0.0.2")
    sqlite.add_subscription(receiver.url)
    sqlite.add_subscription(forbidden.url)
    _, owner = enter(sqlite)
    assert re.search("Pinged subscription 1 .*200.*pong", owner.do("ping", 1).text("notice"))
    assert receiver.wait_for()[0].is_signed_with("test-secret")
    page = owner.do("ping", 2)
    assert "MxHeadlessWebhookAllowNetworks" in page.text("notice")
    assert "Nothing reaches subscription 2" in page.text("health")
    assert not forbidden.requests and len(receiver.requests) == 1


def test_stored_text_stays_text(enter, sqlite):
    subscription = sqlite.add_subscription(f"http://127.0.0.1:1/{HOSTILE}", [HOSTILE], name=HOSTILE)
    for payload in HOSTILE, json.dumps({"data": {"uri": HOSTILE}}), b"\xff" * 99999, "[" * 2000:
        sqlite.queue(subscription, payload=payload, event=HOSTILE, status=HOSTILE,
                     last_error=HOSTILE, created_on=-2**63, attempts=2**63 - 1)
    page = enter(sqlite)[1].open()
    assert not page.tags & {"b", "script"} and len(page.markup) < 50000
    assert page.form("edit", 1)["fields"]["name"] == HOSTILE
    assert page.text("delivery-2").count(HOSTILE) >= 4 and "its start" in page.text("delivery-3")


def test_deliveries_are_filtered_and_come_in_pages(enter, any_database):
    first, second = (any_database.add_subscription("http://127.0.0.1:1/") for _ in range(2))
    any_database.queue(first, status="delivered")
    any_database.queue(first, 30, status="failed")
    any_database.queue(second, status="failed")
    _, owner = enter(any_database)

    def listed(page):
        return [int(id) for id in re.findall(r'id="delivery-(\d+)"', page.markup)]

    assert listed(owner.open())[0] == any_database.query(
        "SELECT MAX(id) AS id FROM {deliveries}")[0]["id"]
    page = owner.open(owner.open(f"?subscription={first}").links["Failed"])
    assert listed(page) == list(range(31, 6, -1))
    page = owner.open(page.links["Older deliveries"])
    assert listed(page) == [6, 5, 4, 3, 2] and "Older deliveries" not in page.links


def test_the_busiest_are_listed_and_a_blocked_client_is_let_in(enter, sqlite):
    key = sqlite.add_api_key()
    server, owner = enter(sqlite, "MxHeadlessRateLimitMax 2", "MxHeadlessRateLimitWindow 1h")
    assert server.client.statuses(5, API, source="127.0.0.7") == [200, 200, 429, 429, 429]
    server.client.get(API, {"X-API-Key": key})

    shown = ["Admitted to PHP 3 Cached 0 Refused 3", "127.0.0.7 2 3", f"{key.split('_')[1]} 1 0"]
    wait_until(lambda: all(map(owner.open().text("traffic").__contains__, shown)))
    assert "127.0.0.7" in owner.open().text("blocked")
    page = owner.do("unblock")
    assert page.text("notice") == "Unblocked 127.0.0.7." and "Nobody" in page.text("blocked")
    assert server.client.get(API, source="127.0.0.7").status == 200
