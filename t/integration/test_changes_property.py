"""After any series of edits, a front end that obeys only the tags equals the database."""

import itertools
import os
import random

from harness import wait_until
from harness.editor import Editor, Outbox
from harness.sender import wake, watching

SEED = int(os.environ.get("MXH_SEED", 1))
ROUNDS = int(os.environ.get("MXH_ROUNDS", 7))


def render(database):
    """Each view that is not empty, under the one tag with which a front end would cache it."""
    views = {"site": database.query("SELECT * FROM {system_settings} ORDER BY `key`")}
    values = database.query("SELECT * FROM {site_tmplvar_contentvalues} ORDER BY tmplvarid")
    groups = database.query("SELECT * FROM {document_groups} ORDER BY document_group")

    def show(tag, item):
        views.setdefault(tag, []).append(item)

    for page in database.query("SELECT * FROM {site_content} WHERE published = 1 AND deleted = 0"
                               " ORDER BY menuindex, id"):
        del page["menuindex"]
        page["tvs"] = [row for row in values if row["contentid"] == page["id"]]
        page["groups"] = [row for row in groups if row["document"] == page["id"]]
        show("resources:list", page)
        show(f"resources:{page['id']} itself", page)
        show(f"uri:{page['uri'].strip('/')} {page['id']}", page)
        show(f"context:{page['context_key']}", page)
        if page["parent"]:
            show(f"resources:{page['parent']} children", page)
    for chunk in database.query("SELECT * FROM {site_htmlsnippets}"):
        show(f"chunks:{chunk['id']}", chunk)
    return views


class FrontEnd:
    """Has every view cached, the empty ones too, and renews one only when its tag arrives."""

    def __init__(self, database):
        self.outbox, self.views = Outbox(database), render(database)

    def stale_views(self, truth):
        tags = {tag for event in self.outbox.take() for tag in event.tags}
        for key in self.views.keys() | truth.keys():
            if key.split()[0] in tags:
                self.views[key] = truth.get(key)
        return [key for key in self.views.keys() | truth.keys()
                if self.views.get(key) != truth.get(key)]


def edit_at_random(editor, choices, names):
    page, name = choices.choice(sorted(editor.pages)), next(names)
    elsewhere = choices.choice([0, *sorted(editor.pages.keys() - editor.family(page))])
    context = choices.choice(["web", "en"])
    place = editor.pages[page]
    choices.choice([
        lambda: editor.create(name, elsewhere, context),
        lambda: editor.save(page, pagetitle=name),
        lambda: editor.save(page, alias=name),
        lambda: editor.save(page, "publish_resource", published=1 - place["published"]),
        lambda: editor.set_tv(page, choices.randrange(3), name),
        lambda: editor.join_group(page, choices.randrange(3)),
        lambda: editor.drag(page, elsewhere, choices.randrange(3), context),
        lambda: editor.drag(page, place["parent"], choices.randrange(3), place["context_key"]),
        lambda: len(editor.pages) < 200 and editor.duplicate(page, name),
        lambda: editor.delete(page),
        lambda: editor.restore(page),
        lambda: editor.empty_trash() or editor.create(name),
        lambda: editor.run("chunk_update", 1, "REPLACE INTO {site_htmlsnippets} VALUES (?, '', ?)",
                           choices.randrange(1, 4), name),
        lambda: editor.run("setting_update", "site_name",
                           "REPLACE INTO {system_settings} VALUES ('site_name', ?)", name),
    ])()


def test_front_end_that_obeys_the_tags_stays_right(httpd, any_database):
    database = any_database
    database.add_part_tables()
    database.add_subscription("http://127.0.0.1:9/")
    choices, editor = random.Random(f"{SEED} {database.driver}"), Editor(database)
    names = (f"page-{number}" for number in itertools.count())
    for _ in range(60):
        editor.create(next(names), choices.choice([0, *editor.pages][:15]))
    server = httpd(watching(database))
    database.wait_until_watched()
    front_end = FrontEnd(database)

    for round_number in range(ROUNDS):
        for _ in range(choices.randint(5, 25)):
            editor.logs = choices.random() < 0.7
            edit_at_random(editor, choices, names)
        # Spares the wait for the idle sweep.
        database.add_manager_log("login", "")
        wake(server)

        truth = render(database)
        try:
            wait_until(lambda: not front_end.stale_views(truth), interval=0.05)
        except TimeoutError:
            assert not front_end.stale_views(truth), f"seed {SEED}, round {round_number}"
