"""A million delivered rows do not slow a claim."""

import statistics
import time

from harness import Httpd, MariaDb, Receiver, Workspace
from harness.sender import sender_pid, sending, wake

DELIVERED = 1_000_000
SAMPLES = 300


def rows_read(mariadb):
    return int(mariadb.query("SHOW GLOBAL STATUS LIKE 'Rows_read'")[0]["Value"])


def measure(workspace, mariadb, history):
    """The median delay from wake-up to arrival, and the rows that the database reads for it."""
    database = mariadb.create_database()
    receiver = workspace.enter_context(Receiver())
    subscription = database.add_subscription(receiver.url)
    if history:
        database.queue(subscription, history, status="delivered", attempts=1, delivered_on=1)

    delays = []
    with Httpd(workspace, sending(database)) as server:
        sender_pid(server)
        read_before = rows_read(mariadb)
        for count in range(1, SAMPLES + 1):
            database.queue(subscription)
            woken = time.monotonic()
            wake(server)
            delays.append(receiver.wait_for(count)[-1].arrived - woken)
        reads = (rows_read(mariadb) - read_before) / SAMPLES
    server.check_log()

    delay = statistics.median(delays)
    print(f"  beside {history} delivered rows: median {delay * 1000:.1f} ms from wake-up to"
          f" arrival, {reads:.1f} rows read for each delivery")
    return delay, reads


def run():
    with Workspace() as workspace:
        mariadb = workspace.enter_context(MariaDb(workspace))
        short_delay, short_reads = measure(workspace, mariadb, 0)
        long_delay, long_reads = measure(workspace, mariadb, DELIVERED)
    return long_reads < 2 * short_reads and long_delay < 2 * short_delay + 0.005
