"""A private MariaDB server, and one site's database on it."""

import contextlib
import itertools
import os
import pwd
import secrets
import subprocess

import pymysql

from .database import Database
from .server import Server, accepts_connections
from .workspace import IS_ROOT, SERVER_USER, hand_to_server_user

# Recognised through the unix socket, so the server has no account without a password.
ADMINISTRATOR = pwd.getpwuid(os.geteuid()).pw_name


def quoted(text):
    """As one argument of a directive."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class MariaDb(Server):
    """Defaults to latin1, as old hosts do, so that a forgotten SET NAMES shows.

    `options` go last on the command line, where they override the settings for speed.
    """

    def __init__(self, workspace, options=()):
        super().__init__(workspace, "mariadb")
        self.port = workspace.reserve_port()
        self.socket = self.root / "socket"
        self.parameters = f"host=127.0.0.1,port={self.port}"
        self._numbers = itertools.count(1)
        self._options = [
            "--no-defaults", f"--datadir={self.root}/data", f"--tmpdir={self.root}",
            *([f"--user={SERVER_USER.pw_name}"] if IS_ROOT else []),
            "--character-set-server=latin1", "--skip-name-resolve", "--innodb-log-file-size=32M",
            "--innodb-flush-log-at-trx-commit=2", "--debug-no-sync", *options]
        setup = subprocess.run(
            ["/usr/bin/mariadb-install-db", *self._options, "--skip-test-db",
             f"--auth-root-socket-user={ADMINISTRATOR}"], capture_output=True, text=True)
        if setup.returncode:
            raise RuntimeError(f"mariadb-install-db failed:\n{setup.stdout}{setup.stderr}")

    @classmethod
    def with_tls(cls, workspace, authority):
        certificate = authority.issue()
        hand_to_server_user(certificate.key)
        return cls(workspace, [f"--ssl-ca={authority.path}", f"--ssl-cert={certificate.path}",
                               f"--ssl-key={certificate.key}"])

    def command(self):
        return ["/usr/sbin/mariadbd", *self._options, f"--socket={self.socket}",
                "--bind-address=127.0.0.1", f"--port={self.port}"]

    def is_ready(self):
        return accepts_connections(self.socket)

    def revive(self):
        """Undo a freeze or a kill."""
        if self.is_running():
            self.thaw()
        else:
            self.start()

    def connect(self, database=None):
        """A pymysql connection with all rights."""
        return pymysql.connect(
            unix_socket=str(self.socket), user=ADMINISTRATOR, database=database,
            charset="utf8mb4", autocommit=True, read_timeout=120,
            cursorclass=pymysql.cursors.DictCursor)

    def query(self, sql, *values):
        """Run a statement outside any site's database, with %s placeholders."""
        with contextlib.closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall())

    def create_database(self, prefix="modx_", password=None):
        """A site's tables and a user of their own; as a context manager, dropped on exit."""
        name = f"site{next(self._numbers)}"
        return MariaDbDatabase(self, name, password or secrets.token_hex(8), prefix)


class MariaDbDatabase(Database):
    driver = "mysql"
    placeholder = "%s"

    def __init__(self, server, name, password, prefix):
        self.server, self.name, self.user, self.password = server, name, name, password
        self.account = f"'{name}'@'%'"
        self.parameters = f"{server.parameters},user={name},pass={password},dbname={name}"
        self.login_directive = f"MxHeadlessDatabaseLogin {name} {name} {quoted(password)}"
        self.host = "127.0.0.1"
        self.dsn = f"mysql:host={self.host};port={server.port};dbname={name};charset=utf8mb4"
        server.query(f"CREATE DATABASE {name}")
        server.query("CREATE USER %s@'%%' IDENTIFIED BY %s", name, password)
        server.query(f"GRANT ALL ON {name}.* TO {self.account}")
        super().__init__(prefix)

    def __exit__(self, *exception):
        self.server.revive()
        self.server.query(f"DROP USER IF EXISTS {self.account}")
        self.server.query(f"KILL USER {self.user}")
        self.server.query(f"DROP DATABASE IF EXISTS {self.name}")

    def connect(self):
        """A connection of the caller's own, to hold a lock or a transaction."""
        return self.server.connect(self.name)

    @contextlib.contextmanager
    def statement_log(self):
        """Gives a function that lists what the site's user has run since."""
        def statements():
            return [row["argument"] for row in self.server.query(
                "SELECT argument FROM mysql.general_log WHERE user_host LIKE %s"
                " AND command_type IN ('Query', 'Prepare', 'Execute')", f"{self.user}[%")]

        self.server.query("TRUNCATE mysql.general_log")
        self.server.query("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON")
        try:
            yield statements
        finally:
            self.server.query("SET GLOBAL general_log = OFF")

    def _run(self, sql, values):
        if values:
            sql = sql.replace("%", "%%").replace("?", "%s")
        # A connection per statement survives the server's restarts and the tests' threads.
        with contextlib.closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall()), cursor.lastrowid

    def _sequence(self, count):
        return f"seq_1_to_{count}"
