"""A small site, and all that may happen to it. Each action starts where the last one ended."""

import dataclasses
import json
import time
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until

# Seconds for a front end to come right: after a row in the manager's log, and with none.
LOGGED, UNLOGGED = 15, 45
# Enough for the save that sets a date to be announced, and the caches to be filled again.
SCHEDULE_AHEAD = 20
LONG_ALIASES = ("a" * 130, "b" * 130)
RESERVED_URI = "50%25+off&more#1.html"
COPIES = ("/blog/copy/", "/blog/copy/duplicate-of-map.html", "/blog/copy/duplicate-of-second.html")
ACTIONS = []


@dataclasses.dataclass
class Action:
    """`prepare` and `perform` take the Trial; only what `perform` does is judged."""

    title: str
    perform: object
    new_paths: tuple
    prepare: object
    patience: int


def action(title, *new_paths, prepare=None, patience=LOGGED):
    return lambda perform: ACTIONS.append(Action(title, perform, new_paths, prepare, patience))


def furnish(trial):
    editor, pages = trial.editor, trial.pages
    editor.furnish()
    for name, parent in [("about", None), ("news", None), ("first", "news"), ("second", "news"),
                         ("contact", None), ("members", None)]:
        pages[name] = editor.create(name, pages.get(parent, 0))
    pages["comma"] = editor.create("цены,скидки", 0)
    pages["long"] = 0
    for alias in (*LONG_ALIASES, "deep"):
        pages["long"] = editor.create(alias, pages["long"])


@action("Create a page", "/news/third.html")
def _(trial):
    trial.pages["third"] = trial.editor.create("third", trial.pages["news"])


@action("Create a first child", "/contact/", "/contact/map.html")
def _(trial):
    trial.pages["map"] = trial.editor.create("map", trial.pages["contact"])


@action("Save")
def _(trial):
    trial.editor.save(trial.pages["about"], pagetitle="About us & you", content="<p>Saved</p>")


@action("Save the home page")
def _(trial):
    trial.editor.save(1, content="<p>Welcome</p>")


@action("Save a URI with a comma and Cyrillic")
def _(trial):
    trial.editor.save(trial.pages["comma"], content="<p>Дешевле</p>")


@action("Save a URI of over 256 characters")
def _(trial):
    trial.editor.save(trial.pages["long"], content="<p>Far down</p>")


@action("Freeze a URI with reserved characters", f"/{RESERVED_URI}")
def _(trial):
    trial.editor.save(trial.pages["comma"], uri_override=1, uri=RESERVED_URI)


@action("Save a TV's value")
def _(trial):
    trial.editor.save(trial.pages["about"], subtitle="Who we are")


@action("Rename a page", "/news/earliest.html")
def _(trial):
    trial.editor.save(trial.pages["first"], alias="earliest")


@action("Rename a folder", "/blog/", "/blog/earliest.html", "/blog/second.html", "/blog/third.html")
def _(trial):
    trial.editor.save(trial.pages["news"], alias="blog")


@action("Move a folder", "/blog/contact/", "/blog/contact/map.html")
def _(trial):
    trial.editor.save(trial.pages["contact"], parent=trial.pages["news"])


@action("Drag to another parent", "/blog/contact/second.html")
def _(trial):
    trial.editor.drag(trial.pages["second"], "append", trial.pages["contact"])


@action("Drag among siblings")
def _(trial):
    trial.editor.drag(trial.pages["members"], "above", trial.pages["about"])


@action("Unpublish")
def _(trial):
    trial.editor.unpublish(trial.pages["third"])


@action("Publish", "/blog/third.html")
def _(trial):
    trial.editor.publish(trial.pages["third"])


@action("Duplicate with children", *COPIES)
def _(trial):
    trial.pages["copy"] = trial.editor.duplicate(trial.pages["contact"], "copy")


@action("Delete a folder")
def _(trial):
    trial.editor.delete(trial.pages["copy"])


@action("Restore it", *COPIES)
def _(trial):
    trial.editor.restore(trial.pages["copy"])


@action("Delete, and empty the trash at once")
def _(trial):
    trial.editor.delete(trial.pages["copy"])
    trial.editor.empty_trash()


@action("Drag into a resource group")
def _(trial):
    trial.editor.add_to_group(trial.pages["members"])


@action("Save a chunk")
def _(trial):
    trial.editor.save_chunk("<p>Second footer</p>")


@action("Save a TV's default")
def _(trial):
    trial.editor.save_tv("Second default")


@action("Take a TV from a template")
def _(trial):
    trial.editor.save_template(has_tv=False)


@action("Give it back")
def _(trial):
    trial.editor.save_template(has_tv=True)


@action("Change a setting")
def _(trial):
    trial.editor.save_setting("cultureKey", "de")


@action("Clear Cache, after a setting by SQL")
def _(trial):
    # MODX serves the old value until then, so an earlier webhook does no good.
    trial.announce(lambda: trial.tables.query(
        "UPDATE {system_settings} SET value = 'en' WHERE `key` = 'cultureKey'"), patience=3)
    trial.visit_all()
    trial.editor.clear_cache()


@action("Refresh URIs, after an alias by SQL", "/blog/latest.html")
def _(trial):
    trial.tables.update_resource(trial.pages["third"], alias="latest")
    trial.editor.refresh_uris()


@action("A script's save()", patience=UNLOGGED)
def _(trial):
    trial.editor.script_saves(trial.pages["first"], "Saved by a script")


@action("A script's setTVValue()", patience=UNLOGGED)
def _(trial):
    trial.editor.script_sets_tv(trial.pages["first"], "Set by a script")


@action("Plain SQL", patience=UNLOGGED)
def _(trial):
    trial.tables.update_resource(trial.pages["map"], content="<p>Imported</p>")


def schedule(column, published):
    def prepare(trial):
        dates = {"pub_date": 0, "unpub_date": 0, column: int(time.time()) + SCHEDULE_AHEAD}
        trial.announce(
            lambda: trial.editor.save(trial.pages["third"], published=published, **dates), LOGGED)

    return prepare


def wait_for_date(trial, column):
    remaining = trial.tables.resource(trial.pages["third"])[column] - time.time()
    assert remaining > 0, "the machine is too busy: the date passed before the caches were full"
    time.sleep(remaining)


@action("Scheduled unpublishing", prepare=schedule("unpub_date", published=1))
def _(trial):
    wait_for_date(trial, "unpub_date")


@action("Scheduled publishing", "/blog/latest.html", prepare=schedule("pub_date", published=0))
def _(trial):
    wait_for_date(trial, "pub_date")


def write_through_api(trial, resource_id, **fields):
    headers = {"X-API-Key": trial.write_key, "Content-Type": "application/json"}
    response = trial.relay.api.request("PATCH", f"/api/v1/resources/{resource_id}", headers,
                                       json.dumps(fields))
    assert response.status == 200, response.body


@action("Write through the API")
def _(trial):
    write_through_api(trial, trial.pages["first"], pagetitle="Written through the API")


@action("Rename through the API", "/blog/oldest.html")
def _(trial):
    write_through_api(trial, trial.pages["first"], alias="oldest", uri="blog/oldest.html")


def announce_save(trial, content):
    trial.announce(lambda: trial.editor.save(trial.pages["about"], content=content), LOGGED)


@action("Save while a read is under way")
def _(trial):
    with ThreadPoolExecutor() as visitors, trial.relay.holding("/pages/about.html") as held:
        for front_end in trial.front_ends:
            front_end.forget()
            visitors.submit(front_end.visit, "/about.html")
        wait_until(lambda: len(held) >= len(trial.front_ends), what="the reads to begin")
        announce_save(trial, "<p>Saved during a read</p>")


@action("Save, then a 429 from the API")
def _(trial):
    trial.relay.refuse_once("/pages/about.html")
    announce_save(trial, "<p>Worth the wait</p>")


@action("Save, then restart the front end")
def _(trial):
    announce_save(trial, "<p>Saved before a restart</p>")
    trial.each_front_end(lambda front_end: front_end.restart())
