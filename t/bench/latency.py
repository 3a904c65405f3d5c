"""From the end of a mutation's response to its webhook's arrival."""

import time

from harness import Answer, MariaDb, PhpFpm, Receiver, Site, Workspace

from . import peers
from .drain import fill
from .measure import percentile, print_table

MUTATIONS = 500
BACKLOG = 100_000


def delays(php, mariadb, neighbour=None):
    """`neighbour` is the URL of another subscription, which has a backlog."""
    with Workspace() as workspace:
        database = workspace.enter_context(mariadb.create_database())
        receiver = workspace.enter_context(Receiver())
        site = Site(workspace, php, database, record=False)
        resource = database.add_resource()
        if neighbour:
            database.add_subscription(neighbour, active=0)
            fill(database, neighbour, 1, BACKLOG)
        database.add_subscription(receiver.url)
        server = workspace.enter_context(peers.httpd(workspace, site.main_server(
            f"MxHeadless On\nMxHeadlessRateLimitMax 100000\n{database.directive}\n"
            "MxHeadlessWebhookAllowNetworks 127.0.0.1")))
        waits = []
        for number in range(1, MUTATIONS + 1):
            response = server.client.request("PATCH", f"/api/v1/resources/{resource}", body="{}")
            answered = time.monotonic()
            assert response.status == 200
            waits.append(1000 * (receiver.wait_for(number)[-1].arrived - answered))
            time.sleep(0.01)
        return [f"{percentile(waits, share):.1f}" for share in (0.5, 0.99, 1)]


def run():
    with Workspace() as workspace:
        php = workspace.enter_context(PhpFpm(workspace))
        mariadb = workspace.enter_context(MariaDb(workspace))
        silent = workspace.enter_context(Receiver(Answer(silent=True)))
        closed = f"http://127.0.0.1:{workspace.reserve_port()}"
        print_table(["Beside", "Median ms", "p99 ms", "Worst ms"], [
            ["Nothing", *delays(php, mariadb)],
            [f"{BACKLOG:,} rows for a silent receiver", *delays(php, mariadb, silent.url)],
            [f"{BACKLOG:,} rows for a closed port", *delays(php, mariadb, closed)],
        ])
