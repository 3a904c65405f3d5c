"""Which events a change to the content gives, and when."""

import json
import time

import pytest

from harness import read_vectors
from harness.editor import Editor, Outbox, resources
from harness.sender import sending, wake, watching

LIST = {"resources", "resources:list", "context:web"}


class Watched:
    """A site with one subscription and no response cache, whose editor may begin before httpd."""

    def __init__(self, httpd, database):
        database.add_part_tables()
        database.add_subscription("http://127.0.0.1:9/")
        self.httpd, self.database = httpd, database
        self.editor, self.outbox = Editor(database), Outbox(database)

    def start(self, configure=lambda directives: directives, **options):
        self.server = self.httpd(configure(watching(self.database)), **options)
        self.database.wait_until_watched()

    def expect(self, *names):
        wake(self.server)
        return self.outbox.expect(*names)


@pytest.fixture
def watched(httpd, database):
    return Watched(httpd, database)


def test_save_reaches_the_receiver(httpd, mpm, site, any_database, receiver):
    any_database.add_subscription(receiver.url)
    any_database.add_resource("about", id=12, parent=2)
    server = httpd(site.virtual_host(sending(any_database, "MxHeadlessManagerEvents On")))
    any_database.wait_until_watched()

    began = time.monotonic()
    assert server.client.post("/connectors/index.php", "id=12&uri=team").status == 200

    [request] = receiver.wait_for()
    # MODX clears its cache after it has written the log row.
    assert request.arrived - began >= 0.4
    assert request.is_signed_with("test-secret")
    assert request.headers["X-MxHeadless-Event"] == "resources.updated"
    assert request.json()["data"] == {
        "object": "resources", "action": "updated", "id": "12", "context": "web", "uri": "team",
        "parent": 2, "published": True, "previous": {"uri": "about"}}


def test_former_uris_are_tagged(watched):
    editor = watched.editor
    about = editor.create("about")
    watched.start()

    team = editor.create("team", about)
    child, parent = watched.expect(f"resources.created {team}", f"resources.updated {about}")
    assert child.tags == LIST | {f"resources:{team}", "uri:about/team.html", f"resources:{about}"}
    assert "previous" not in child.data
    assert parent.tags == LIST | {f"resources:{about}", "uri:about", "uri:about.html"}

    editor.save(about, alias="company")
    parent, child = watched.expect(*resources("updated", about, team))
    assert {"uri:about", "uri:company"} < parent.tags
    assert {"uri:about/team.html", "uri:company/team.html"} < child.tags
    assert child.data["previous"] == {"uri": "about/team.html"}


def test_drags(watched):
    editor = watched.editor
    news, blog = editor.create("news"), editor.create("blog")
    post, _ = editor.create("post", news), editor.create("other", news)
    # More than are announced at once.
    editor.create("first", blog)
    watched.database.insert("site_content", {"parent": blog}, 300)
    watched.start()

    editor.drag(post, blog, position=1)
    [moved] = watched.expect(f"resources.updated {post}")
    assert moved.data["previous"] == {"uri": "news/post.html", "parent": news}
    assert moved.tags == LIST | {f"resources:{post}", f"resources:{news}", f"resources:{blog}",
                                 "uri:news/post.html", "uri:blog/post.html"}

    editor.run("resource_sort", "unknown",
               "UPDATE {site_content} SET menuindex = 1000 - id WHERE parent = ?", blog)
    editor.drag(blog, 0)
    folder, root = watched.expect(*resources("updated", blog, 0))
    assert folder.tags == LIST | {f"resources:{blog}", "uri:blog"}
    assert root.tags == LIST | {"resources:0"}

    editor.drag(post, 0, context="en")
    [moved] = watched.expect(f"resources.updated {post}")
    assert moved.data["previous"] == {"uri": "blog/post.html", "parent": blog, "context": "web"}
    assert {"context:web", "context:en"} < moved.tags


def test_each_page_that_an_action_touches_gets_one_event(watched):
    editor = watched.editor
    saved, with_tv, grouped, hidden, folder = map(editor.create, "abcde")
    editor.create("g", editor.create("f", folder))
    editor.set_tv(with_tv, 1, "left")
    editor.set_tv(with_tv, 2, "down")
    watched.start()

    editor.save(saved, pagetitle="New")
    editor.run("resource_update", with_tv,
               "UPDATE {site_tmplvar_contentvalues} SET value = IF(tmplvarid = 1, 'down', 'left')")
    editor.join_group(grouped, 1)
    editor.save(hidden, "unpublish_resource", published=0)
    events = watched.expect(*resources("updated", saved, with_tv, grouped, hidden))
    assert [event.data["published"] for event in events] == [True, True, True, False]

    copy = editor.duplicate(folder, "copy")
    copies = editor.family(copy)
    watched.expect(*resources("created", *copies))
    editor.delete(folder)
    editor.delete(copy)
    watched.expect(*resources("deleted", *editor.family(folder), *copies))
    editor.restore(folder)
    editor.empty_trash()
    *_, last = watched.expect(*resources("updated", *editor.family(folder)),
                              *resources("deleted", *copies))
    assert last.data["published"] is False and "uri:copy/f/g.html" in last.tags


def test_elements(watched):
    tables = {"chunks": "site_htmlsnippets", "snippets": "site_snippets", "tvs": "site_tmplvars",
              "templates": "site_templates", "categories": "categories",
              "content_types": "content_type"}
    watched.database.add_resource(id=1)
    watched.start()

    for table in tables.values():
        watched.editor.run("element_create", 1, f"INSERT INTO {{{table}}} (id) VALUES (1)")
    for name, event in zip(tables, watched.expect(*(f"{name}.created 1" for name in tables))):
        assert event.tags - {name, f"{name}:1"} == (
            {"resources"} if name in ("tvs", "templates") else set())

    watched.editor.run("chunk_update", 1, "UPDATE {site_htmlsnippets} SET snippet = ''")
    watched.editor.run("snippet_delete", 1, "DELETE FROM {site_snippets}")
    watched.editor.run("template_update", 1, "INSERT INTO {site_tmplvar_templates} VALUES (1, 1)")
    watched.expect("chunks.updated 1", "snippets.deleted 1", "tvs.updated 1")


def test_what_refreshes_the_whole_site(watched):
    watched.editor.run("clear_cache", "mgr")
    watched.start()

    for action, *statement in [
            ("clear_cache",),
            ("setting_update", "INSERT INTO {system_settings} VALUES ('site_name', 'New')"),
            ("context_create", "INSERT INTO {context} VALUES ('en', 'English')"),
            ("setting_create", "INSERT INTO {context_setting} VALUES ('en', 'site_start', 4)"),
            ("access_create", "INSERT INTO {access_resource_groups} VALUES (1, 0, 1)")]:
        watched.editor.run(action, "mgr", *statement)
        [event] = watched.expect("site.refreshed")
        assert event.tags == {"site", "resources", "resources:list"}

    watched.database.query("DELETE FROM {manager_log}")
    watched.expect(f"resources.created {watched.editor.create('only')}")


def test_change_with_no_log_row_is_found_by_the_sweep(watched):
    pages = [watched.editor.create(alias) for alias in "abc"]
    watched.start()
    watched.editor.save(pages[0])
    watched.expect(f"resources.updated {pages[0]}")

    watched.editor.logs = False
    watched.editor.set_tv(pages[1], 1, "by a script")
    watched.database.query("UPDATE {site_content} SET uri = 'refreshed' WHERE id = ?", pages[2])

    watched.outbox.expect(*resources("updated", *pages[1:]), timeout=30)


def test_publication_that_modx_carries_out_is_announced(watched):
    page = watched.database.add_resource(published=0, pub_date=int(time.time()) + 3600)
    watched.start()
    watched.editor.run("clear_cache", "mgr")
    watched.expect("site.refreshed")

    watched.database.query("UPDATE {site_content} SET published = 1, pub_date = 0")

    [event] = watched.expect(f"resources.updated {page}")
    assert event.data["published"] is True


def test_write_through_the_api_gets_only_the_tags_that_it_lacks(watched, site, mxheadless):
    database = watched.database
    database.set_setting("mxheadless_cache_enabled", 1)
    folder, doomed = database.add_resource("news/"), database.add_resource("old")
    child = database.add_resource("news/post", parent=folder)
    watched.start(site.virtual_host)

    def write(method, id, body):
        assert watched.server.client.request(
            method, f"/api/v1/resources/{id}", body=json.dumps(body)).status == 200

    write("DELETE", doomed, {})
    write("PATCH", folder, {"uri": "blog/"})
    _, packages, ours = watched.expect(f"resources.deleted {doomed}",
                                       *resources("updated", folder, folder))
    assert ours.tags - packages.tags == {"resources:list", "uri:news"}

    # The package has cleared its cache for those, but knows nothing of this.
    database.query("UPDATE {site_content} SET uri = 'blog/post' WHERE id = ?", child)
    mxheadless("emit", "resources.updated", f"--id={child}", *database.flags, check=True)
    _, first, again = watched.expect(*resources("updated", child, child, child))
    assert first.row["next_attempt_on"] is None
    assert 300 <= again.row["next_attempt_on"] - first.row["created_on"] <= 302
    assert again.row["created_on"] == again.row["next_attempt_on"]
    assert (first.data, first.tags) == (again.data, again.tags)
    # A receiver that drops repeats by id must not drop this one.
    assert first["id"] != again["id"]


def test_cache_that_never_expires_is_logged_and_brings_no_repeat(watched):
    watched.database.set_setting("mxheadless_cache_enabled", 1)
    watched.database.set_setting("mxheadless_cache_ttl", 0)
    watched.start(expect_log="cannot be kept fresh")

    watched.expect(f"resources.created {watched.editor.create('a')}")

    [line] = watched.server.log_lines("cannot be kept fresh")
    assert "mxheadless_cache_ttl is 0" in line and watched.database.name in line


def test_payload_extends_the_one_that_php_builds(watched):
    vectors = [vector for vector in read_vectors("events.jsonl")
               if vector["object"] == "resources" and vector["action"] == "updated"
               and vector["url_id"] == "12" and int(vector["fields"]["parent"]) in (0, 2, 7)]
    # The vectors share one id, so each gets an id of its own in place of it.
    ids = [watched.database.add_resource(**{**vector["fields"], "id": 900 + number})
           for number, vector in enumerate(vectors)]
    watched.start()

    watched.editor.run("import", "", "UPDATE {site_content} SET content = 'new'")

    assert len(vectors) > 5
    for vector, id, event in zip(vectors, ids, watched.expect(*resources("updated", *ids))):
        assert event.row["payload"] == (
            vector["payload"].replace('12"', f'{id}"').replace(vector["event"]["id"], event["id"])
            .replace(vector["event"]["created_at"], event["created_at"])
            .replace('},"meta"', ',"published":true},"meta"')
            .replace("]}}", ',"mxheadless:resources:list"]}}'))


def test_subscriptions_match_as_in_php(watched):
    database, url = watched.database, "http://127.0.0.1:9/'я"
    matching = [1] + [database.add_subscription(url, events, secret="it's\\")
                      for events in (["resources.created"], ["a", "*"], [], None, "", "{broken")]
    for events in (["resources.updated"], ["resources.*"], ["Resources.Created"]):
        database.add_subscription(url, events)
    database.add_subscription(url, active=0)
    database.add_subscription("")
    watched.start()

    page = watched.editor.create("a")

    rows = [event.row for event in watched.expect(*resources("created", *[page] * len(matching)))]
    assert [row["subscription_id"] for row in rows] == matching
    assert len({row["payload"] for row in rows}) == 1
    assert {(row["url"], row["secret"]) for row in rows[1:]} == {(url, "it's\\")}


def test_odd_rows_and_columns_hold_up_nothing(httpd, any_database):
    database = any_database
    watched = Watched(httpd, database)
    database.query("ALTER TABLE {site_content} ADD `it's ``odd`` %s` blob")
    if database.driver == "mysql":
        database.query("ALTER TABLE {site_content} MODIFY uri blob")
    watched.start()

    uris = [b"caf\xe9", "a'b\\\"c", "x" * 60_000, "nul\0byte", None]
    ids = [database.add_resource(uri, parent=number + 1) for number, uri in enumerate(uris)]
    database.add_manager_log("resource_update", "1 OR 1")
    events = watched.expect(*resources("created", *ids))
    assert [event.data.get("uri") for event in events] == [None, uris[1], "x" * 4096, "nul", None]

    database.query("UPDATE {site_content} SET `it's ``odd`` %s` = x'ff'")
    database.add_manager_log("resource_update", 2 ** 70)
    events = watched.expect(*resources("updated", *ids))
    assert not any("previous" in event.data for event in events)
