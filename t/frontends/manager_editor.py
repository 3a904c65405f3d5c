"""An editor in a real MODX: each method posts what the manager's own JavaScript posts."""

import json
import re
import secrets
import subprocess
import time
from urllib.parse import quote, urlencode

from harness.php import PHP_VERSION, bcrypt
from harness.workspace import IS_ROOT, SERVER_USER

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
DATES = ("pub_date", "unpub_date", "publishedon")
NEW_RESOURCE = {
    "type": "document", "context_key": "web", "class_key": "MODX\\Revolution\\modDocument",
    "content_type": 1, "content_dispo": 0, "template": 1, "longtitle": "", "description": "",
    "introtext": "", "menutitle": "", "link_attributes": "", "published": 1, "deleted": 0,
    "hidemenu": 0, "isfolder": 0, "show_in_tree": 1, "hide_children_in_tree": 0, "alias_visible": 1,
    "uri_override": 0, "uri": "", "richtext": 1, "searchable": 1, "cacheable": 1,
    **dict.fromkeys(DATES, 0)}
ELEMENT = {"category": 0, "description": "", "locked": 0, "static": 0, "clearCache": 1,
           "propdata": "[]"}
SCRIPT = """
define('MODX_API_MODE', true);
require 'index.php';
$resource = $modx->getObject(MODX\\Revolution\\modResource::class, (int) $argv[1]);
"""


class ManagerEditor:
    def __init__(self, client, tables, site):
        self._client, self._tables, self._site = client, tables, site
        self._headers = {**FORM, "Accept-Language": "en"}
        self._chunk = self._tv = self._group = None

    def furnish(self):
        """Log in, and make the chunk, the TV and the resource group that the actions need."""
        self._log_in()
        self._chunk = self._call("Element/Chunk/Create", **ELEMENT, name="footer",
                                 snippet="<p>First footer</p>")["id"]
        self._tv = self._call("Element/TemplateVar/Create", **self._tv_form("First default"),
                              templates=json.dumps({1: {"id": 1, "access": True}}))["id"]
        self._group = self._call("Security/ResourceGroup/Create", name="Members",
                                 access_contexts="web", access_admin=1)["id"]
        self.save(1, content="<p>Home</p>")

    def create(self, alias, parent):
        rank = self._tables.value("SELECT COUNT(*) FROM {site_content} WHERE parent = ?", parent)
        return self._submit("Resource/Create", {
            **NEW_RESOURCE, "pagetitle": alias.title(), "alias": alias, "parent": parent,
            "menuindex": rank, "content": f"<p>{alias}</p>"}, parent, None)["id"]

    def save(self, resource_id, subtitle=None, **changes):
        row = self._tables.resource(resource_id)
        names = (*NEW_RESOURCE, "id", "pagetitle", "alias", "parent", "menuindex", "content")
        self._submit("Resource/Update", {**{name: row[name] for name in names}, **changes},
                     row["parent"], subtitle or self._tables.subtitle(resource_id))

    def drag(self, resource_id, point, target):
        def nodes(parent):
            return {f"web_{row['id']}": nodes(row["id"]) for row in self._tables.query(
                "SELECT id FROM {site_content} WHERE parent = ? ORDER BY menuindex", parent)}

        self._call("Resource/Sort", source=f"web_{resource_id}", target=f"web_{target}",
                   point=point, activeTarget="", data=quote(json.dumps({"web_0": nodes(0)})))

    def publish(self, resource_id):
        self._call("Resource/Publish", id=resource_id)

    def unpublish(self, resource_id):
        self._call("Resource/Unpublish", id=resource_id)

    def duplicate(self, resource_id, name):
        return self._call("Resource/Duplicate", id=resource_id, name=name, prefixDuplicate="true",
                          duplicate_children=1, published_mode="preserve")["id"]

    def delete(self, resource_id):
        self._call("Resource/Delete", id=resource_id)

    def restore(self, resource_id):
        self._call("Resource/Undelete", id=resource_id)

    def empty_trash(self):
        self._call("Resource/Trash/Purge", ids=self._tables.value(
            "SELECT GROUP_CONCAT(id) FROM {site_content} WHERE deleted"))

    def add_to_group(self, resource_id):
        self._call("Security/ResourceGroup/UpdateResourcesIn", resource=f"web_{resource_id}",
                   resourceGroup=f"n_dg_{self._group}")

    def save_chunk(self, text):
        self._call("Element/Chunk/Update", **ELEMENT, id=self._chunk, name="footer", snippet=text)

    def save_tv(self, default):
        self._call("Element/TemplateVar/Update", **self._tv_form(default), id=self._tv,
                   templates="{}")

    def save_template(self, has_tv):
        [row] = self._tables.query("SELECT id, templatename, content FROM {site_templates}"
                                   " WHERE id = 1")
        self._call("Element/Template/Update", **ELEMENT, **row,
                   tvs=json.dumps({self._tv: {"id": self._tv, "access": has_tv}}))

    def save_setting(self, key, value):
        [row] = self._tables.query("SELECT `key`, xtype, namespace, area FROM {system_settings}"
                                   " WHERE `key` = ?", key)
        self._call("System/Settings/UpdateFromGrid", data=json.dumps({**row, "value": value}))

    def clear_cache(self):
        self._call("System/ClearCache", register="mgr", topic="/clearcache/", media_sources="true",
                   menu="true", action_map="true")

    def refresh_uris(self):
        self._call("System/RefreshUris", register="mgr", topic="/refreshuris/", menu="true")
        self.clear_cache()

    def script_saves(self, resource_id, title):
        self._run_script("$resource->set('pagetitle', $argv[2]); $resource->save();",
                         resource_id, title)

    def script_sets_tv(self, resource_id, value):
        self._run_script("$resource->setTVValue('subtitle', $argv[2]);", resource_id, value)

    def _log_in(self):
        """As the copy's first sudo user, who gets a new password for it."""
        password = secrets.token_hex(16)
        name = self._tables.value("SELECT username FROM {users} WHERE sudo AND active ORDER BY id")
        self._tables.query("UPDATE {users} SET password = ?, hash_class = ? WHERE username = ?",
                           bcrypt(password, 4), "MODX\\Revolution\\Hashing\\modNative", name)
        login = self._client.post("/manager/", urlencode({
            "login_context": "mgr", "username": name, "password": password, "login": 1,
            "modahsh": "", "returnUrl": "/manager/"}), self._headers)
        self._headers["Cookie"] = login.headers.get_all("Set-Cookie")[-1].partition(";")[0]
        # Not the dashboard, whose widgets ask other hosts for news.
        page = self._client.get("/manager/?a=resource/create", self._headers).body.decode()
        token = re.search(r"HTTP_MODAUTH=([\w.]+)", page)
        assert token, f"the manager did not let {name} in:\n{page[:2000]}"
        self._headers["modAuth"] = token[1]

    def _submit(self, processor, fields, former_parent, subtitle):
        default = self._tables.value("SELECT default_text FROM {site_tmplvars} WHERE id = ?",
                                     self._tv)
        dates = {name: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(fields[name]))
                 if fields[name] else "" for name in DATES}
        return self._call(processor, **{
            **fields, **dates, "ta": fields["content"], "parent-cmb": fields["parent"],
            "parent-original": former_parent, "syncsite": 1, "tvs": 1,
            f"tv{self._tv}": subtitle or default})

    @staticmethod
    def _tv_form(default):
        return {**ELEMENT, "name": "subtitle", "caption": "Subtitle", "type": "text", "els": "",
                "display": "default", "rank": 0, "default_text": default}

    def _call(self, processor, **parameters):
        body = urlencode({"action": processor, "HTTP_MODAUTH": self._headers["modAuth"],
                          **parameters})
        response = self._client.post("/connectors/index.php", body, self._headers)
        assert response.body.startswith(b'{"success":true'), f"{processor}: {response.body[:2000]}"
        return response.json()["object"]

    def _run_script(self, code, *arguments):
        subprocess.run(
            [f"/usr/bin/php{PHP_VERSION}", "-r", SCRIPT + code, "--", *map(str, arguments)],
            cwd=self._site.root, user=SERVER_USER.pw_uid if IS_ROOT else None, check=True)
