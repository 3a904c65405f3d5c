"""The command and the status page on a million rows."""

import time

from harness import Answer, MariaDb, Receiver, Workspace, run_command, wait_until

from . import peers
from .drain import fill
from .measure import print_table

ROWS = 1_000_000


def time_command(database, *arguments):
    began = time.monotonic()
    run_command(*arguments, *database.flags, timeout=600, check=True)
    return [f"`mxheadless {' '.join(arguments)}`", f"{time.monotonic() - began:.2f}"]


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
                time_command(database, "deliveries", "--status=pending"),
                time_command(database, "replay", "--failed")]
        assert database.count("deliveries", "status = 'pending'") == ROWS
        rows += time_status_page(workspace, database)

        database.query("TRUNCATE {deliveries}")
        fill(database, silent.url, 1, ROWS, "delivered")
        database.query("UPDATE {deliveries} SET delivered_on = created_on")
        rows.append(time_command(database, "prune", "--older-than=1h"))
        assert database.count("deliveries") == 0
        print_table(["Work", "Seconds"], rows)
