"""Draining an outbox on MariaDB, beside the serial baseline."""

import functools
import statistics
import sys
import time

from harness import (CertificateAuthority, MariaDb, Workspace, read_vectors, run_command,
                     wait_until)
from harness.server import Server, accepts_connections

from . import peers
from .measure import HERE, in_rounds, print_table

PAYLOAD = read_vectors("events.jsonl")[0]["payload"]


class SlowReceiver(Server):
    def __init__(self, workspace, seconds):
        super().__init__(workspace, "receiver")
        self.port, self.seconds = workspace.reserve_port(), seconds
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        return [sys.executable, HERE / "slow_receiver.py", self.port, self.seconds]

    def is_ready(self):
        return accepts_connections(self.port)


def fill(database, url, subscriptions, rows, status="pending"):
    """Interleaves the subscriptions, as events do."""
    database.query(
        "INSERT INTO {deliveries} (subscription_id, event, payload, url, secret, status,"
        f" created_on) SELECT 1 + seq MOD {subscriptions}, 'resources.updated', ?, ?, 'secret', ?,"
        f" UNIX_TIMESTAMP() - 86400 FROM seq_1_to_{rows}", PAYLOAD, f"{url}/hook", status)


def by_thread(database, rows, ca_file):
    config = f"MxHeadless On\n{database.directive}\nMxHeadlessWebhookAllowNetworks 127.0.0.1\n"
    with Workspace() as workspace:
        server = peers.httpd(workspace, f"{config}MxHeadlessWebhookCAFile {ca_file}")
        began = time.monotonic()
        with server, database.connect() as connection, connection.cursor() as cursor:
            pending = database.expand("SELECT 1 FROM {deliveries} WHERE status = 'pending' LIMIT 1")
            wait_until(lambda: not cursor.execute(pending), 600, "the drain", 0.05)
            return time.monotonic() - began


def by_worker(database, rows, ca_file):
    began = time.monotonic()
    run_command("worker", *database.flags, f"--limit={rows}", "--allow-networks=127.0.0.1",
                f"--ca-file={ca_file}", timeout=600, check=True)
    return time.monotonic() - began


def serially(database, rows, ca_file):
    began = time.monotonic()
    peers.run_serial_sender(database, ca_file)
    return time.monotonic() - began


def drain(mariadb, ca_file, send, url, subscriptions, rows, delivered=0):
    """Rows a second, the sender's start included."""
    with mariadb.create_database() as database:
        if delivered:
            fill(database, url, subscriptions, delivered, "delivered")
        fill(database, url, subscriptions, rows)
        seconds = send(database, rows, ca_file)
        assert database.count("deliveries", "status = 'delivered' AND attempts = 1") == rows
        return rows / seconds


def report(heading, results):
    rates = {name: statistics.median(values) for name, values in results.items()}
    first = next(iter(rates.values()))
    print_table([heading, "Rows/s", "Against the first row"],
                [[name, f"{rate:,.0f}", f"{rate / first:.2f}×"] for name, rate in rates.items()])


def run():
    with Workspace() as workspace:
        enter = workspace.enter_context
        mariadb = enter(MariaDb(workspace, ["--innodb-buffer-pool-size=2G",
                                            "--innodb-log-file-size=512M"]))
        authority = CertificateAuthority(workspace)
        certificate = authority.issue()
        plain = enter(peers.Nginx(workspace, "return 200;"))
        secure = enter(peers.Nginx(
            workspace, f"ssl_certificate {certificate.path};"
            f" ssl_certificate_key {certificate.key}; return 200;", tls=True))
        slow = enter(SlowReceiver(workspace, 0.05))
        trial = functools.partial(functools.partial, drain, mariadb, authority.path)

        for heading, url, subscriptions, serial_rows, rows in (
                ("An instant HTTP receiver, 8 subscriptions", plain.url, 8, 8000, 60_000),
                ("An instant HTTPS receiver, 8 subscriptions", secure.url, 8, 1000, 60_000),
                ("50 ms receivers, 20 subscriptions", slow.url, 20, 60, 12_000)):
            report(heading, in_rounds({
                "The serial baseline": trial(serially, url, subscriptions, serial_rows),
                "The thread in httpd": trial(by_thread, url, subscriptions, rows),
                "mxheadless worker": trial(by_worker, url, subscriptions, rows),
            }))
        report("The backlog", in_rounds({
            f"{rows:,} rows": trial(by_thread, plain.url, 8, rows)
            for rows in (100_000, 1_000_000)}, rounds=1))
        report("Delivered rows in the table", in_rounds({
            f"{rows:,}": trial(by_thread, plain.url, 8, 100_000, rows)
            for rows in (100_000, 1_000_000)}))
