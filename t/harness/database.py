"""A site's tables behind one interface, and its SQLite form."""

import contextlib
import json
import re
import secrets
import sqlite3
import time

from .php import bcrypt
from .product import STAND_IN
from .server import wait_until
from .workspace import hand_to_server_user

TABLES = {
    "subscriptions": "mxheadless_webhook_subscriptions",
    "deliveries": "mxheadless_webhook_deliveries",
    "trouble": "mxheadless_subscription_trouble",
    **{name: f"mxheadless_{name}" for name in (
        "api_keys", "oauth_clients", "oauth_tokens", "api_log", "announced", "manager_position",
        "subscription_extras")},
    **{name: name for name in (
        "system_settings", "session", "users", "user_attributes", "site_content", "manager_log",
        "site_tmplvar_contentvalues", "document_groups", "site_htmlsnippets", "site_snippets",
        "site_templates", "site_tmplvars", "site_tmplvar_templates", "categories", "content_type",
        "context", "context_setting", "access_resource_groups")},
}
TABLE_MARK = re.compile(r"\{(%s)\}" % "|".join(TABLES))
CHEAPEST_BCRYPT = 4


class Database:
    """SQL takes ? placeholders, and names tables by the keys of TABLES: {deliveries}.

    Each add_ method takes further columns as keywords.
    """

    host = name = user = password = ""

    def __init__(self, prefix):
        self.prefix = prefix
        self.directive = f'MxHeadlessDatabase {self.driver} "{self.parameters}"'
        self.flags = [f"--db-driver={self.driver}", f"--db={self.parameters}"]
        if prefix != "modx_":
            self.directive += f"\nMxHeadlessTablePrefix {prefix}"
            self.flags.append(f"--table-prefix={prefix}")
        self.load(STAND_IN / "schema" / f"{self.driver}.sql")
        # With the package's cache on, every new row would wait for it.
        self.set_setting("mxheadless_cache_enabled", 0)
        self.set_setting("session_handler_class", "MODX\\Revolution\\modSessionHandler")

    def __enter__(self):
        return self

    def load(self, path):
        """Run the statements of a file."""
        for statement in path.read_text().replace("modx_", self.prefix).split(";")[:-1]:
            self.query(statement)

    def add_part_tables(self):
        """Add the tables of TV values, resource groups, elements, contexts and access rules."""
        self.load(STAND_IN / "schema" / "parts.sql")

    def expand(self, sql):
        """Put the real table names into a statement."""
        return TABLE_MARK.sub(lambda mark: self.prefix + TABLES[mark[1]], sql)

    def query(self, sql, *values):
        """Run any statement; returns its rows as dictionaries."""
        return self._run(self.expand(sql), values)[0]

    def run_together(self, *statements):
        """Run statements, each a tuple of SQL and its values, in one transaction."""
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("BEGIN" if self.driver == "mysql" else "BEGIN IMMEDIATE")
            for sql, *values in statements:
                cursor.execute(self.expand(sql).replace("?", self.placeholder), values)
            connection.commit()

    def count(self, table, where="1 = 1", *values):
        return self.query(f"SELECT COUNT(*) AS n FROM {{{table}}} WHERE {where}", *values)[0]["n"]

    def has_table(self, table):
        listing = ("SHOW TABLES" if self.driver == "mysql"
                   else "SELECT name FROM sqlite_master WHERE type = 'table'")
        return any(self.prefix + TABLES[table] in row.values() for row in self.query(listing))

    def insert(self, table, columns, count=1):
        """Insert `count` equal rows in one statement; the id returned is for a single row."""
        names = ", ".join(f"`{name}`" for name in columns)
        marks = ", ".join("?" * len(columns))
        rows = f"VALUES ({marks})" if count == 1 else f"SELECT {marks} FROM {self._sequence(count)}"
        sql = self.expand(f"INSERT INTO {{{table}}} ({names}) {rows}")
        return self._run(sql, tuple(columns.values()))[1]

    def _add(self, table, columns, count=1):
        return self.insert(table, {"created_on": int(time.time()), **columns}, count)

    def set_setting(self, key, value):
        """Set a MODX system setting by its full key."""
        self.query("REPLACE INTO {system_settings} (`key`, `value`) VALUES (?, ?)", key, str(value))

    def add_subscription(self, url, events=("*",), secret="test-secret", **columns):
        """`events` is a list of names, or else the column's exact value."""
        events = json.dumps(events) if isinstance(events, (list, tuple)) else events
        return self._add("subscriptions", {
            "name": "test", "url": url, "events": events, "secret": secret, **columns})

    def queue(self, subscription, count=1, **columns):
        """Queue deliveries with the URL and secret of the subscription that has this id."""
        [target] = self.query("SELECT url, secret FROM {subscriptions} WHERE id = ?", subscription)
        return self._add("deliveries", {
            "subscription_id": subscription, "event": "resources.updated",
            "payload": '{"type":"resources.updated"}', **target, **columns}, count)

    def delivery(self, delivery_id):
        return self.query("SELECT * FROM {deliveries} WHERE id = ?", delivery_id)[0]

    def wait_for_delivery(self, delivery_id, timeout=10, **columns):
        """Wait until a row has these values, and return it."""
        def matching_row():
            row = self.delivery(delivery_id)
            return columns.items() <= row.items() and row

        return wait_until(matching_row, timeout, f"delivery {delivery_id} to have {columns}")

    def wait_until_all_delivered(self, timeout=30):
        wait_until(lambda: not self.count("deliveries", "status <> 'delivered'"), timeout,
                   "every row to be delivered", interval=0.05)

    def make_due(self, delivery_id):
        """Skip the wait for a row's next attempt."""
        self.query("UPDATE {deliveries} SET next_attempt_on = ? WHERE id = ?",
                   int(time.time()) - 1, delivery_id)

    def pass_time(self, seconds):
        """Move the outbox's times back, which to a sender with no claim is time going on."""
        self.run_together(
            ("UPDATE {deliveries} SET created_on = created_on - ?,"
             " next_attempt_on = next_attempt_on - ? WHERE status <> 'delivered'",
             seconds, seconds),
            *[("UPDATE {trouble} SET time = time - ? WHERE time > ?", seconds, seconds)]
            * bool(self.has_table("trouble")))

    def wait_until_watched(self, timeout=10):
        """Wait until the first start has recorded the content, so that changes give events."""
        wait_until(lambda: self.has_table("announced")
                   and self.count("announced", "kind = -1 AND id = 1 AND digest = 3"),
                   timeout, "the content to be recorded", interval=0.03)

    def add_api_key(self, cost=CHEAPEST_BCRYPT, **columns):
        """Returns the credential: mxh_<lookup_id>_<secret>."""
        secret = secrets.token_hex(16)
        row = {"lookup_id": secrets.token_hex(8), "secret_hash": bcrypt(secret, cost), **columns}
        self._add("api_keys", row)
        return f"mxh_{row['lookup_id']}_{secret}"

    def add_oauth_client(self, **columns):
        return self._add("oauth_clients", {
            "client_id": secrets.token_hex(8),
            "client_secret_hash": bcrypt(secrets.token_hex(16), CHEAPEST_BCRYPT), **columns})

    def add_oauth_token(self, client, cost=CHEAPEST_BCRYPT, **columns):
        """Returns the credential: mxt_<token_id>_<secret>."""
        secret = secrets.token_hex(16)
        row = {"token_id": secrets.token_hex(8), "token_hash": bcrypt(secret, cost),
               "client_id": client, "expires_on": int(time.time()) + 3600, **columns}
        self._add("oauth_tokens", row)
        return f"mxt_{row['token_id']}_{secret}"

    def add_session(self, before="", after="", id=None, **logins):
        """Returns its id. `logins` are users by context; `before` and `after` are more text."""
        id = id or secrets.token_hex(13)
        members = "".join(f's:{len(key)}:"{key}";i:{user};' for key, user in logins.items())
        data = f"{before}modx.user.contextTokens|a:{len(logins)}:{{{members}}}{after}"
        self.insert("session", {"id": id, "access": int(time.time()), "data": data})
        return id

    def add_user(self, username="admin", active=1, sudo=1, **attributes):
        """Returns the id."""
        self.load(STAND_IN / "schema" / "users.sql")
        user = self.count("users") + 1
        self.insert("users", {"id": user, "username": username, "active": active, "sudo": sudo})
        self.insert("user_attributes", {"internalKey": user, **attributes})
        return user

    def add_resource(self, uri="about", **columns):
        return self.insert("site_content", {"uri": uri, "published": 1, **columns})

    def add_manager_log(self, action, item, count=1, **columns):
        return self.insert("manager_log", {
            "user": 1, "occurred": time.strftime("%Y-%m-%d %H:%M:%S"), "action": action,
            "classKey": "MODX\\Revolution\\modDocument", "item": str(item), **columns}, count)


class Sqlite(Database):
    driver = "sqlite3"
    placeholder = "?"

    def __init__(self, workspace, prefix="modx_"):
        self.path = workspace.directory("sqlite") / "site.db"
        self.parameters = str(self.path)
        self.dsn = f"sqlite:{self.path}"
        self._connection = self.connect()
        # In this mode a test that polls a table does not lock the sender out.
        self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        super().__init__(prefix)
        hand_to_server_user(self.path.parent)

    def __exit__(self, *exception):
        self._connection.close()

    def connect(self):
        """A connection of the caller's own, to hold a lock or a transaction."""
        connection = sqlite3.connect(self.path, 10, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        return connection

    def _run(self, sql, values):
        cursor = self._connection.execute(sql, values)
        return [dict(row) for row in cursor], cursor.lastrowid

    def _sequence(self, count):
        return ("(WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers"
                f" LIMIT {count}) SELECT n FROM numbers)")
