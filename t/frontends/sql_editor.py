"""An editor of the stand-in site: each method leaves the rows that MODX would, and no others."""

import time

TV = 1


class SqlEditor:
    def __init__(self, client, tables, database):
        self._client, self._tables, self._database = client, tables, database

    def furnish(self):
        """Make the home page, and the elements and the setting that the actions need."""
        self._tables.insert("site_templates", id=1, templatename="Base")
        self._tables.insert("site_htmlsnippets", id=1, name="footer", snippet="<p>First footer</p>")
        self._tables.insert("site_tmplvars", id=TV, name="subtitle", default_text="First default")
        self._database.set_setting("cultureKey", "en")
        self.save_template(has_tv=True)
        self.create("index", 0)

    def create(self, alias, parent):
        resource_id = self._tables.insert(
            "site_content", pagetitle=alias.title(), alias=alias, parent=parent, template=1,
            published=1, content=f"<p>{alias}</p>", menuindex=len(self._children(parent)))
        self._arrange_tree()
        self._log("resource_create", resource_id)
        return resource_id

    def save(self, resource_id, subtitle=None, **changes):
        self._tables.update_resource(resource_id, **changes, editedon=int(time.time()))
        if subtitle:
            self.script_sets_tv(resource_id, subtitle)
        if changes.keys() & {"alias", "parent"}:
            self._arrange_tree()
        self._log("resource_update", resource_id)

    def drag(self, resource_id, point, target):
        parent = target if point == "append" else self._tables.resource(target)["parent"]
        order = [row["id"] for row in self._children(parent) if row["id"] != resource_id]
        order.insert(len(order) if point == "append" else order.index(target), resource_id)
        for position, sibling in enumerate(order):
            self._tables.update_resource(sibling, parent=parent, menuindex=position)
        self._arrange_tree()
        self._log("resource_sort", "unknown")

    def publish(self, resource_id):
        self._tables.update_resource(resource_id, published=1, editedon=int(time.time()))
        self._log("publish_resource", resource_id)

    def unpublish(self, resource_id):
        self._tables.update_resource(resource_id, published=0, editedon=int(time.time()))
        self._log("unpublish_resource", resource_id)

    def duplicate(self, resource_id, name):
        def copy(row, **changes):
            new_id = self._tables.insert("site_content", **{**row, "id": None, **changes})
            for child in self._children(row["id"]):
                copy(child, parent=new_id, alias=f"duplicate-of-{child['alias']}", uri="")
            return new_id

        root = copy(self._tables.resource(resource_id), pagetitle=name, alias=name, uri="")
        self._arrange_tree()
        self._log("duplicate_resource", root)
        return root

    def delete(self, resource_id):
        self._update_subtree(resource_id, deleted=1, deletedon=int(time.time()))
        self._log("delete_resource", resource_id)

    def restore(self, resource_id):
        self._update_subtree(resource_id, deleted=0, deletedon=0)
        self._log("undelete_resource", resource_id)

    def empty_trash(self):
        ids = self._tables.value("SELECT GROUP_CONCAT(id) FROM {site_content} WHERE deleted")
        self._tables.query("DELETE FROM {site_content} WHERE deleted")
        self._log("empty_trash", ids)

    def add_to_group(self, resource_id):
        self._tables.insert("document_groups", document_group=1, document=resource_id)
        self._log("resource_group_resource_create", 1)

    def save_chunk(self, text):
        self._tables.query("UPDATE {site_htmlsnippets} SET snippet = ?", text)
        self._log("chunk_update", 1)

    def save_tv(self, default):
        self._tables.query("UPDATE {site_tmplvars} SET default_text = ?", default)
        self._log("tv_update", TV)

    def save_template(self, has_tv):
        self._tables.query("DELETE FROM {site_tmplvar_templates}")
        if has_tv:
            self._tables.insert("site_tmplvar_templates", tmplvarid=TV, templateid=1)
        self._log("template_update", 1)

    def save_setting(self, key, value):
        self._database.set_setting(key, value)
        self._log("setting_update", key)

    def clear_cache(self):
        self._log("clear_cache", "")

    def refresh_uris(self):
        self._arrange_tree()
        self.clear_cache()

    def script_saves(self, resource_id, title):
        self._tables.update_resource(resource_id, pagetitle=title)

    def script_sets_tv(self, resource_id, value):
        self._tables.query("DELETE FROM {site_tmplvar_contentvalues} WHERE contentid = ?",
                           resource_id)
        self._tables.insert("site_tmplvar_contentvalues", tmplvarid=TV,
                            contentid=resource_id, value=value)

    def _children(self, parent):
        return self._tables.query(
            "SELECT * FROM {site_content} WHERE parent = ? ORDER BY menuindex, id", parent)

    def _update_subtree(self, resource_id, **columns):
        self._tables.update_resource(resource_id, **columns)
        for child in self._children(resource_id):
            self._update_subtree(child["id"], **columns)

    def _arrange_tree(self, parent=0, folder=""):
        """Make each isfolder and URI follow from the parents and aliases."""
        for row in self._children(parent):
            is_folder = bool(self._children(row["id"]))
            uri = folder + row["alias"] + ("/" if is_folder else ".html")
            uri = row["uri"] if row["uri_override"] else uri
            self._tables.update_resource(row["id"], isfolder=is_folder, uri=uri)
            if is_folder:
                self._arrange_tree(row["id"], uri)

    def _log(self, action, item):
        self._database.add_manager_log(action, item)
        # The module sees the end of the manager's request, whatever its answer.
        self._client.post("/connectors/index.php")
