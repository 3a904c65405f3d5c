"""subscribe, subscriptions, edit, enable, disable, unsubscribe, ping and emit."""

import json
import re
import unicodedata

import pytest

from harness import Answer, read_vectors

URL = "http://127.0.0.1:9/hook"
RESOURCE_EVENTS = ["resources.created", "resources.updated", "resources.deleted"]


def subscribe(mxheadless, database, *flags):
    return mxheadless("subscribe", *database.flags, "--name=isr", f"--url={URL}", *flags)


def test_subscribe_prints_what_the_php_script_does(mxheadless, any_database):
    result = subscribe(mxheadless, any_database, "--allow-private")
    [row] = any_database.query("SELECT * FROM {subscriptions}")
    assert re.fullmatch("[0-9a-f]{32}", row["secret"])
    assert (row["active"], row["url"], json.loads(row["events"])) == (1, URL, RESOURCE_EVENTS)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == (
        f"Webhook subscription created\nid: {row['id']}\nname: isr\nurl: {URL}\n"
        f"events: {','.join(RESOURCE_EVENTS)}\nsecret: {row['secret']}\nactive: 1\n\n"
        "Store the secret for signature verification (X-MxHeadless-Signature).\n")


def test_subscribe_keeps_text_as_text(mxheadless, any_database):
    name, secret = "Витрина 🎉 '); DROP TABLE x; -- \\ %s", "it's \\\"%n"
    result = subscribe(mxheadless, any_database, f"--name= {name} ", "--secret", f" {secret}\n",
                       "--inactive")
    assert any_database.query("SELECT name, secret, active FROM {subscriptions}") == [
        {"name": name, "secret": secret, "active": 0}]
    assert f"secret: {secret}\nactive: 0\n" in result.stdout


@pytest.mark.parametrize("typed, stored", [
    ("", ["*"]),
    ("*", ["*"]),
    ("resources.*", RESOURCE_EVENTS),
    (" Resources.CREATED ; resources.*,, ", RESOURCE_EVENTS),
    ("msProducts.Updated orders.deleted", ["msProducts.updated", "orders.deleted"]),
])
def test_subscribe_reads_events_as_typed(mxheadless, sqlite, typed, stored):
    assert subscribe(mxheadless, sqlite, f"--events={typed}").returncode == 0
    assert json.loads(sqlite.query("SELECT events FROM {subscriptions}")[0]["events"]) == stored


@pytest.mark.parametrize("flag, cause", [
    ("--name= ", "Required: --name= and --url=\n"),
    ("--url=127.0.0.1/hook", "URL must start with http:// or https://\n"),
    ("--url=http://127.0.0.1 /a", "a space"),
    ("--events=resources", "OBJECT.ACTION"),
    ("--events=resources.update", "created, updated and deleted"),
    ("--events=resource.updated", "called resources"),
    ("--events=*.updated", "no pattern"),
    ("--secret=" + "я" * 256, "up to 255 characters"),
    ("--secret=a\tb", "control character"),
    ("--name=\udcff", "not valid UTF-8"),
], ids=range(10))
def test_subscribe_refuses_what_cannot_work(mxheadless, sqlite, flag, cause):
    result = subscribe(mxheadless, sqlite, flag)
    assert (result.returncode, result.stdout, sqlite.count("subscriptions")) == (2, "", 0)
    assert cause in result.stderr


def test_subscribe_says_when_the_guard_would_refuse(mxheadless, sqlite):
    result = subscribe(mxheadless, sqlite)
    assert result.returncode == 0
    assert "MxHeadlessWebhookAllowNetworks 127.0.0.1" in result.stderr

    local = "--url=http://localhost:9/"
    assert "localhost, a local name" in subscribe(mxheadless, sqlite, local).stderr
    assert subscribe(mxheadless, sqlite, local, "--allow-networks=127.0.0.0/8").stderr == ""


def screen_width(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W")
               for c in text)


def test_listing_is_aligned_and_inert(mxheadless, any_database):
    for name in ("isr", "Витрина магазина", "店舗", "и\u0306", "a\x1b[2J\nb\u202e\x9b"):
        any_database.add_subscription(URL, name=name)
    listing = mxheadless("subscriptions", *any_database.flags, env={"LC_ALL": "C"}).stdout
    lines = listing.splitlines()
    assert len(lines) == 6
    assert {screen_width(re.split("URL|http", line)[0]) for line in lines} == {30}
    assert "a?[2J b??" in lines[5]


def test_listings_hide_secrets(mxheadless, sqlite):
    url = "http://me:hunter2@127.0.0.1:9/hook?page=1&Secret=hunter2&x=y"
    subscription = sqlite.add_subscription(url, None, "hunter2", name="я\x1b", created_on=7)
    sqlite.queue(subscription, last_error=f"HTTP 308: redirects to {url}")
    for command in ("subscriptions", "deliveries"):
        for form in ([], ["--json"]):
            listing = mxheadless(command, *form, *sqlite.flags).stdout
            assert "127.0.0.1:9/hook" in listing and "hunter2" not in listing
    assert json.loads(mxheadless("subscriptions", "--json", *sqlite.flags).stdout) == [{
        "id": subscription, "name": "я\x1b", "active": True, "events": ["*"], "created_on": 7,
        "url": "http://***@127.0.0.1:9/hook?page=1&Secret=***&x=y", "headers": None}]


@pytest.mark.parametrize("command, reason, left", [
    ("disable", "The subscription was disabled", [0, 1]),
    ("unsubscribe", "The subscription was removed", [1]),
])
def test_stopping_fails_the_queue(mxheadless, any_database, command, reason, left):
    stopped, other = any_database.add_subscription(URL), any_database.add_subscription(URL)
    any_database.queue(stopped, 2000, next_attempt_on=5)
    any_database.queue(stopped, status="delivered")
    any_database.queue(other)

    result = mxheadless(command, stopped, *any_database.flags)
    assert result.returncode == 0 and "2000 deliveries" in result.stdout
    assert any_database.count(
        "deliveries", "status = 'failed' AND next_attempt_on IS NULL AND last_error = ?",
        reason) == 2000
    assert any_database.count("deliveries", "status <> 'failed'") == 2
    rows = any_database.query("SELECT active FROM {subscriptions} ORDER BY id")
    assert [row["active"] for row in rows] == left


def test_enable(mxheadless, any_database):
    subscription = any_database.add_subscription(URL, active=0)
    for _ in range(2):
        assert mxheadless("enable", subscription, *any_database.flags).returncode == 0
    assert any_database.count("subscriptions", "active = 1") == 1

    missing = mxheadless("enable", 99, *any_database.flags)
    assert (missing.returncode, missing.stderr) == (1, "mxheadless: there is no subscription 99\n")


def test_ping_shows_the_answer(mxheadless, sqlite, make_receiver):
    receiver = make_receiver(Answer(401, body=b"\x1bno"), script=[Answer(body=b'{"ok":true}')])
    ping = ["ping", sqlite.add_subscription(receiver.url), *sqlite.flags]

    guarded = mxheadless(*ping)
    assert (guarded.returncode, receiver.connections) == (1, [])
    assert "--allow-networks" in guarded.stderr

    accepted = mxheadless(*ping, "--allow-private")
    assert accepted.returncode == 0 and accepted.stdout.startswith('HTTP 200: {"ok":true}\n')
    [request] = receiver.requests
    assert request.is_signed_with("test-secret") and request.json()["type"] == "webhook.ping"

    refused = mxheadless(*ping, "--allow-private")
    assert (refused.returncode, refused.stdout) == (1, "HTTP 401: ?no\n")
    assert sqlite.count("deliveries") == 0


def test_ping_checks_certificates_and_time(mxheadless, sqlite, make_receiver, authority):
    receiver = make_receiver(Answer(silent=True), script=[Answer()], certificate=authority.issue())
    ping = ["ping", sqlite.add_subscription(receiver.url), "--allow-networks=127.0.0.1",
            *sqlite.flags]
    assert "certificate" in mxheadless(*ping).stderr
    assert mxheadless(*ping, "--ca-file", authority.path).returncode == 0
    assert "timed out" in mxheadless(*ping, "--ca-file", authority.path, "--timeout=200ms").stderr


def test_emit_writes_the_bytes_that_php_does(mxheadless, database):
    database.add_subscription(URL)
    vectors = read_vectors("events.jsonl")
    for vector in vectors:
        fields = vector["fields"]
        flags = [f"--{flag}={fields[key]}" for flag, key in
                 (("context", "context_key"), ("uri", "uri"), ("parent", "parent"))
                 if fields.get(key) is not None]
        mxheadless("emit", vector["event"]["type"], "--id", vector["event"]["data"]["id"], *flags,
                   *database.flags, check=True)

    rows = database.query("SELECT event, payload FROM {deliveries} ORDER BY id")
    assert len(rows) == len(vectors)
    for vector, row in zip(vectors, rows):
        payload, event = row["payload"], json.loads(row["payload"])
        for varying in ("id", "created_at"):
            payload = payload.replace(event[varying], vector["event"][varying])
        assert (row["event"], payload) == (vector["event"]["type"], vector["payload"])


def test_site_refreshed_can_be_subscribed_to_and_emitted(mxheadless, sqlite):
    assert subscribe(mxheadless, sqlite, "--events=site.*,Site.Refreshed").returncode == 0
    mxheadless("emit", "site.refreshed", *sqlite.flags, check=True)

    assert sqlite.count("subscriptions", "events = ?", '["site.refreshed"]') == 1
    [row] = sqlite.query("SELECT payload FROM {deliveries}")
    assert json.loads(row["payload"])["meta"]["revalidate"] == [
        "mxheadless:site", "mxheadless:resources", "mxheadless:resources:list"]


def test_emit_for_one_subscription(mxheadless, any_database):
    _, chosen = any_database.add_subscription(URL), any_database.add_subscription(URL)
    refusals = {any_database.add_subscription(URL, active=0): "is disabled",
                any_database.add_subscription(URL, ["a.created"]): "does not take a.updated",
                99: "no subscription 99"}
    emit = ["emit", "a.updated", "--id=1", *any_database.flags, "--subscription"]

    assert mxheadless(*emit, chosen).stdout == "Queued 1 delivery of a.updated\n"
    for subscription, cause in refusals.items():
        result = mxheadless(*emit, subscription)
        assert result.returncode == 1 and cause in result.stderr
    assert any_database.query("SELECT subscription_id AS s FROM {deliveries}") == [{"s": chosen}]


def test_edit_changes_what_is_named_and_the_queue(mxheadless, any_database):
    edited, other = any_database.add_subscription(URL), any_database.add_subscription(URL)
    any_database.queue(edited, 2000, attempts=2)
    any_database.queue(edited, status="delivered")
    any_database.queue(other)

    def edit(*flags):
        result = mxheadless("edit", edited, *flags, *any_database.flags, check=True)
        return result, any_database.query(
            "SELECT name, url, events, secret FROM {subscriptions} ORDER BY id")

    before = {"name": "test", "url": URL, "events": '["*"]', "secret": "test-secret"}
    renamed = {**before, "name": "Витрина'; --", "events": '["a.created"]'}
    assert edit("--name", renamed["name"], "--events=a.Created")[1] == [renamed, before]

    moved = f"{URL}/new?token=hunter2"
    result, rows = edit(f"--url= <{moved}> ")
    assert rows == [{**renamed, "url": moved}, before]
    assert "2000 deliveries" in result.stdout and "hunter2" not in result.stdout
    assert "MxHeadlessWebhookAllowNetworks" in result.stderr
    assert any_database.count("deliveries", "url = ? AND attempts = 2", moved) == 2000
    assert any_database.count("deliveries", "url = ?", URL) == 2
    assert not any_database.has_table("subscription_extras")


def test_emit_matches_as_php_does(mxheadless, any_database):
    matching = [any_database.add_subscription(URL, events)
                for events in (["resources.updated"], ["*"], [], None, "{broken")]
    for events in (["resources.*"], ["Resources.updated"], ["resources.created"]):
        any_database.add_subscription(URL, events)
    any_database.add_subscription(URL, active=0)

    result = mxheadless("emit", "Resources.Updated", "--id=12", *any_database.flags)
    assert result.stdout == "Queued 5 deliveries of resources.updated\n"
    rows = any_database.query("SELECT subscription_id, payload FROM {deliveries} ORDER BY id")
    assert [row["subscription_id"] for row in rows] == matching
    assert len({row["payload"] for row in rows}) == 1
