"""Leaves in a site's tables what an editor's work in MODX's manager does, and reads the events."""

import contextlib
import copy
import json

from .server import wait_until

COLUMNS = ("pagetitle", "context_key", "uri", "parent", "published", "deleted", "isfolder",
           "menuindex", "editedon")


class Editor:
    """Each action is one transaction. It needs the database's part tables.

    `pages` holds the resources by id. While `logs` is false, actions write no log row.
    """

    def __init__(self, database):
        self.database = database
        self.pages = {}
        self.logs = True
        self._last_id = self._saves = 0

    def children(self, parent, context="web"):
        return sorted((id for id, page in self.pages.items() if page["parent"] == parent
                       and (parent or page["context_key"] == context)),
                      key=lambda id: self.pages[id]["menuindex"])

    def family(self, id):
        return [id, *(member for child in self.children(id) for member in self.family(child))]

    def _path(self, id):
        page = self.pages[id]
        return (f"{self._path(page['parent'])}/" if page["parent"] else "") + page["alias"]

    def _statements(self, before):
        for id, page in self.pages.items():
            page["isfolder"] = int(bool(self.children(id)))
            page["uri"] = self._path(id) + ("/" if page["isfolder"] else ".html")
            values = [page[column] for column in COLUMNS] + [id]
            if id not in before:
                yield (f"INSERT INTO {{site_content}} ({', '.join(COLUMNS)}, id)"
                       f" VALUES ({', '.join('?' * len(values))})", *values)
            elif page != before[id]:
                yield (f"UPDATE {{site_content}} SET {' = ?, '.join(COLUMNS)} = ? WHERE id = ?",
                       *values)
        for id in before.keys() - self.pages.keys():
            yield "DELETE FROM {site_content} WHERE id = ?", id

    @contextlib.contextmanager
    def _action(self, action, item, *statements):
        before = copy.deepcopy(self.pages)
        yield
        log = ("INSERT INTO {manager_log} (`action`, item) VALUES (?, ?)", action, str(item))
        self.database.run_together(*self._statements(before), *statements, *[log] * self.logs)

    def run(self, action, item, *statement):
        """An action on anything but the resources' own table."""
        with self._action(action, item, *[statement] * bool(statement)):
            pass

    def _add(self, alias, parent, context):
        self._last_id += 1
        self.pages[self._last_id] = {
            "alias": alias, "pagetitle": alias, "parent": parent, "published": 1, "deleted": 0,
            "context_key": self.pages[parent]["context_key"] if parent else context,
            "menuindex": len(self.children(parent, context)), "editedon": 0}
        return self._last_id

    def create(self, alias, parent=0, context="web"):
        with self._action("resource_create", self._last_id + 1):
            return self._add(alias, parent, context)

    def save(self, id, action="resource_update", **fields):
        self._saves += 1
        with self._action(action, id):
            self.pages[id].update(fields, editedon=self._saves)

    def set_tv(self, id, tv, value):
        self.run("resource_update", id, "REPLACE INTO {site_tmplvar_contentvalues}"
                 " (tmplvarid, contentid, value) VALUES (?, ?, ?)", tv, id, value)

    def join_group(self, id, group):
        self.run("resource_group_resource_create", 9999, "REPLACE INTO {document_groups}"
                 " (document_group, document) VALUES (?, ?)", group, id)

    def drag(self, id, parent, position=0, context="web"):
        context = self.pages[parent]["context_key"] if parent else context
        with self._action("resource_sort", "unknown"):
            siblings = [other for other in self.children(parent, context) if other != id]
            siblings.insert(position, id)
            self.pages[id]["parent"] = parent
            for member in self.family(id):
                self.pages[member]["context_key"] = context
            for menuindex, sibling in enumerate(siblings):
                self.pages[sibling]["menuindex"] = menuindex

    def duplicate(self, id, alias):
        def copy_of(original, alias, parent):
            new = self._add(alias, parent, self.pages[original]["context_key"])
            for child in self.children(original):
                copy_of(child, self.pages[child]["alias"], new)
            return new

        with self._action("duplicate_resource", self._last_id + 1):
            return copy_of(id, alias, self.pages[id]["parent"])

    def delete(self, id, deleted=1):
        with self._action("delete_resource" if deleted else "undelete_resource", id):
            for member in self.family(id):
                self.pages[member]["deleted"] = deleted

    def restore(self, id):
        self.delete(id, 0)

    def empty_trash(self):
        trash = [id for id, page in self.pages.items() if page["deleted"]]
        with self._action("empty_trash", ",".join(map(str, trash))[:255]):
            for member in {member for id in trash for member in self.family(id)}:
                del self.pages[member]


class Event(dict):
    """A payload, with its outbox row, and its tags without their common prefix."""

    def __init__(self, row):
        super().__init__(json.loads(row["payload"]))
        self.row = row
        self.data = self["data"]
        self.name = f"{self['type']} {self.data['id']}".strip()
        self.tags = {tag.removeprefix("mxheadless:") for tag in self["meta"]["revalidate"]}


class Outbox:
    """Hands out each queued event once."""

    def __init__(self, database):
        self.database = database
        self._last_id = 0

    def take(self, count=0, timeout=10):
        """All that are new, once there are at least `count`."""
        wait_until(lambda: self.database.count("deliveries", "id > ?", self._last_id) >= count,
                   timeout, f"{count} events", interval=0.03)
        rows = self.database.query("SELECT * FROM {deliveries} WHERE id > ? ORDER BY id",
                                   self._last_id)
        self._last_id = rows[-1]["id"] if rows else self._last_id
        return [Event(row) for row in rows]

    def expect(self, *names, timeout=10):
        """Checks that these alone are new, such as "resources.updated 3", and returns them."""
        events = self.take(len(names), timeout)
        assert sorted(event.name for event in events) == sorted(names)
        return sorted(events, key=lambda event: names.index(event.name))


def resources(action, *ids):
    """Names for Outbox.expect."""
    return [f"resources.{action} {id}" for id in ids]
