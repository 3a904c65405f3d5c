"""Which events an editor's work in the manager gives, and when."""

import json
import re
import time

import pytest

from harness import read_vectors, wait_until
from harness.sender import sending, wake

FOLLOW = "MxHeadlessManagerEvents On"
QUEUE_ONLY = "MxHeadlessWebhooks Off"


@pytest.fixture
def database(database):
    """A site without the response cache, so that an edit gives one event."""
    database.set_setting("mxheadless_cache_enabled", 0)
    return database


@pytest.fixture
def events_of(httpd, database, receiver):
    """events_of((action, item), ...) logs these rows and returns what was queued for them."""
    def work_off(*log_rows):
        known = database.count("deliveries")
        for action, item in log_rows:
            last = database.add_manager_log(action, item)
        wake(server)
        database.wait_for_manager_position(last)
        return database.query("SELECT * FROM {deliveries} ORDER BY id")[known:]

    database.add_subscription(receiver.url)
    server = httpd(sending(database, FOLLOW, QUEUE_ONLY))
    database.wait_for_manager_position()
    return work_off


def summary(rows):
    return [(row["event"], int(json.loads(row["payload"])["data"]["id"])) for row in rows]


def test_save_reaches_the_receiver_within_2_seconds(httpd, mpm, site, any_database, receiver):
    any_database.add_subscription(receiver.url)
    any_database.add_resource("about", id=12, parent=2)
    server = httpd(site.virtual_host(sending(any_database, FOLLOW)))
    any_database.wait_for_manager_position()

    assert server.client.post("/connectors/index.php", "id=12&uri=team").status == 200

    [request] = receiver.wait_for(timeout=2)
    assert request.is_signed_with("test-secret")
    assert request.headers["X-MxHeadless-Event"] == "resources.updated"
    assert request.json()["data"] == {"object": "resources", "action": "updated", "id": "12",
                                      "context": "web", "uri": "team", "parent": 2}


def test_each_edit_gives_its_event(database, events_of):
    kinds = {"resource_create": "created", "duplicate_resource": "created",
             "resource_update": "updated", "publish_resource": "updated",
             "unpublish_resource": "updated", "resource_sort": "updated",
             "undelete_resource": "updated", "delete_resource": "deleted"}
    edits = [(action, database.add_resource()) for action in kinds]

    assert summary(events_of(*edits)) == [
        (f"resources.{kinds[action]}", resource) for action, resource in edits]


def test_class_key_does_not_matter(database, events_of):
    resource = database.add_resource()
    for class_key in ("modDocument", "modResource", "MODX\\Revolution\\modWebLink"):
        database.add_manager_log("resource_update", resource, classKey=class_key)

    events_of(("login", 1))

    assert database.count("deliveries") == 3


def test_other_log_rows_give_nothing(database, events_of):
    database.add_resource(id=1)

    assert events_of(
        ("chunk_update", 1), ("login", 1), ("clear_cache", ""), ("empty_trash", "1,2"),
        ("empty_trash", 1), ("resource_group_update", 1), ("", 1), ("resource_update", ""),
        ("resource_update", "unknown"), ("resource_update", 0), ("resource_update", "1 OR 1")) == []


def test_payload_is_the_one_that_php_builds(database, events_of):
    log_actions = {"created": "resource_create", "updated": "resource_update",
                   "deleted": "delete_resource"}
    # The vectors share one id, so each gets an id of its own in place of it.
    vectors = [vector for vector in read_vectors("events.jsonl")
               if vector["object"] == "resources" and vector["url_id"] in ("12", None)
               and int(vector["fields"]["parent"]) in (0, 2, 7)]
    ids = [database.add_resource(**{**vector["fields"], "id": 900 + number})
           for number, vector in enumerate(vectors)]

    rows = events_of(*((log_actions[v["action"]], id) for v, id in zip(vectors, ids)))

    assert len(rows) == len(vectors) > 10
    for vector, resource, row in zip(vectors, ids, rows):
        event = json.loads(row["payload"])
        assert re.fullmatch(r"[0-9a-f]{32}", event["id"])
        assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\+00:00", event["created_at"])
        assert row["payload"] == (
            vector["payload"].replace('12"', f'{resource}"')
            .replace(vector["event"]["id"], event["id"])
            .replace(vector["event"]["created_at"], event["created_at"]))


def test_subscriptions_match_as_in_php(database, events_of, receiver):
    matching = [1] + [database.add_subscription(f"{receiver.url}/'я", events, secret="it's\\")
                      for events in (["resources.updated"], ["a", "*"], [], None, "", "{broken")]
    for events in (["resources.created"], ["resources.*"], ["Resources.Updated"]):
        database.add_subscription(receiver.url, events)
    database.add_subscription(receiver.url, active=0)
    database.add_subscription("")

    rows = events_of(("resource_update", database.add_resource()))

    assert [row["subscription_id"] for row in rows] == matching
    assert len({row["payload"] for row in rows}) == 1
    assert {(row["url"], row["secret"]) for row in rows[1:]} == {(f"{receiver.url}/'я", "it's\\")}
    assert {(row["status"], row["attempts"], row["next_attempt_on"]) for row in rows} == {
        ("pending", 0, None)}


def test_delete_and_restore_cover_the_descendants_that_they_took_along(database, events_of):
    now = int(time.time())
    deleted = {"deleted": 1, "deletedon": now}
    section = database.add_resource("news", **deleted)
    child = database.add_resource("news/2026", parent=section, **deleted)
    grandchild = database.add_resource("news/2026/post", parent=child, **deleted)
    database.add_resource("news/old", parent=section, deleted=1, deletedon=now - 86400)
    database.add_resource("elsewhere", **deleted)
    family = [section, child, grandchild]

    rows = events_of(("delete_resource", section))
    assert sorted(summary(rows)) == [("resources.deleted", member) for member in family]
    assert "mxheadless:uri:news/2026/post" in json.loads(rows[-1]["payload"])["meta"]["revalidate"]

    database.query("UPDATE {site_content} SET deleted = 0, deletedon = 0 WHERE deletedon = ?", now)
    assert sorted(summary(events_of(("undelete_resource", section)))) == [
        ("resources.updated", member) for member in family]

    assert summary(events_of(("resource_update", section))) == [("resources.updated", section)]


def test_wide_tree_that_loops_gives_one_event_for_each_resource(database, events_of):
    deleted = {"deleted": 1, "deletedon": int(time.time())}
    database.add_resource(id=1, parent=1201, **deleted)
    database.insert("site_content", {"parent": 1, **deleted}, 1200)
    database.insert("site_content", {"parent": 1100, **deleted}, 5)

    ids = [resource for _, resource in summary(events_of(("delete_resource", 1)))]

    assert len(ids) == len(set(ids)) == 1206


def test_resource_that_is_gone_gives_an_event_with_its_id_alone(events_of):
    [row] = events_of(("delete_resource", 77), ("empty_trash", "77,78"))

    event = json.loads(row["payload"])
    assert event["data"] == {"object": "resources", "action": "deleted", "id": "77"}
    assert "mxheadless:resources:77" in event["meta"]["revalidate"]


def test_every_log_row_settles_before_it_is_sent(httpd, database, receiver):
    database.add_subscription(receiver.url)
    server = httpd(sending(database, FOLLOW))
    database.wait_for_manager_position()

    logged = {}
    for resource in range(1, 11):
        logged[resource] = time.monotonic()
        database.add_manager_log("resource_update", resource)
        wake(server)
        # Spread out, so that some rows appear while earlier ones are about to be sent.
        time.sleep(0.1)

    for request in receiver.wait_for(10):
        assert request.arrived - logged[int(request.json()["data"]["id"])] >= 0.25


def test_cache_adds_a_second_event_once_its_ttl_has_run_out(httpd, database, receiver):
    database.set_setting("mxheadless_cache_enabled", 1)
    database.set_setting("mxheadless_cache_ttl", 2)
    database.add_subscription(receiver.url)
    httpd(sending(database, FOLLOW))
    database.wait_for_manager_position()

    saved = time.monotonic()
    database.add_manager_log("resource_update", database.add_resource())

    first, second = receiver.wait_for(2)
    assert second.arrived - saved >= 2
    assert first.json()["data"] == second.json()["data"]
    # A receiver that drops repeats by id must not drop this one.
    assert first.json()["id"] != second.json()["id"]
    assert first.delivery_id != second.delivery_id
    assert database.count("deliveries") == 2


def test_second_event_follows_a_change_of_the_cache_settings(database, events_of):
    resource = database.add_resource()
    assert len(events_of(("resource_update", resource))) == 1

    database.set_setting("mxheadless_cache_ttl", 900)
    database.set_setting("mxheadless_cache_enabled", "true")

    [second] = wait_until(lambda: events_of(("resource_update", resource))[1:], 10)
    assert 900 <= second["next_attempt_on"] - second["created_on"] <= 902
