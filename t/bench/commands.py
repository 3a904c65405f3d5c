"""The command and the status page on a million rows."""

import time

from harness import Answer, MariaDb, Receiver, Workspace, run_command, wait_until

from . import peers
from .drain import fill
from .measure import print_table

ROWS = 1_000_000
REPLAY = ("UPDATE {deliveries} AS d JOIN {subscriptions} AS s ON s.id = d.subscription_id"
          " SET d.status = 'pending', d.attempts = 0, d.last_error = NULL, d.delivered_on = NULL,"
          " d.next_attempt_on = UNIX_TIMESTAMP(), d.url = s.url, d.secret = s.secret"
          " WHERE d.status = 'failed' AND s.active = 1")
PRUNE = ("DELETE FROM {deliveries} WHERE status = 'delivered'"
         " AND COALESCE(delivered_on, created_on) < UNIX_TIMESTAMP() - 3600")


def time_command(database, *arguments):
    began = time.monotonic()
    run_command(*arguments, *database.flags, timeout=600, check=True)
    return [f"`mxheadless {' '.join(arguments)}`", f"{time.monotonic() - began:.2f}"]


def wait_for_purge(database):
    """InnoDB removes what a transaction left behind only after its commit."""
    database.query("SET GLOBAL innodb_max_purge_lag_wait = 0")


def time_on_fresh_rows(database, url, status, change):
    """The seconds until `change` returns, and until the server has finished with it."""
    database.query("TRUNCATE {deliveries}")
    fill(database, url, 1, ROWS, status)
    wait_for_purge(database)
    began = time.monotonic()
    change()
    returned = time.monotonic()
    wait_for_purge(database)
    purged = time.monotonic()
    assert database.count("deliveries", "status = ?", status) == 0
    return returned - began, purged - began


def compare(database, url, status, statement, *arguments):
    """A subcommand beside the one SQL statement that makes the same change."""
    baselines = time_on_fresh_rows(database, url, status, lambda: database.query(statement))
    times = time_on_fresh_rows(database, url, status, lambda: time_command(database, *arguments))
    return [[f"`mxheadless {' '.join(arguments)}`", until, f"{seconds:.2f}", f"{baseline:.2f}",
             f"{seconds / baseline:.2f}×"]
            for until, seconds, baseline in zip(("It returns", "InnoDB has purged"), times,
                                                baselines)]


def time_status_page(workspace, database):
    server = peers.httpd(workspace, f"""
MxHeadless On
{database.directive}
MxHeadlessWebhookAllowNetworks 127.0.0.1
<Location /status>
    MxHeadlessStatus On
    Require local
</Location>""")
    with server:
        began = time.monotonic()
        wait_until(lambda: f" {ROWS}\n".encode() in server.client.get("/status?metrics").body,
                   600, "the outbox's depth", 0.5)
        counted = time.monotonic() - began
        return [["The status page", f"{server.client.get('/status').seconds:.3f}"],
                ["Until that page has counted the backlog", f"{counted:.0f}"]]


def run():
    with Workspace() as workspace:
        mariadb = workspace.enter_context(MariaDb(
            workspace, ["--innodb-buffer-pool-size=2G", "--innodb-log-file-size=512M"]))
        database = workspace.enter_context(mariadb.create_database())
        silent = workspace.enter_context(Receiver(Answer(silent=True)))
        database.add_subscription(silent.url)
        fill(database, silent.url, 1, ROWS, "failed")

        rows = [time_command(database, "deliveries"),
                time_command(database, "deliveries", "--status=pending")]
        changes = compare(database, silent.url, "failed", REPLAY, "replay", "--failed")
        assert database.count("deliveries", "status = 'pending'") == ROWS
        rows += time_status_page(workspace, database)
        changes += compare(database, silent.url, "delivered", PRUNE, "prune", "--older-than=1h")
        print_table(["Work", "Seconds"], rows)
        print_table(["Change", "Until", "Seconds", "As one statement", "Ratio"], changes)
