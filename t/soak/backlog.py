"""The sender's memory stays flat while it works off a million queued rows."""

import time

from harness import Httpd, MariaDb, Workspace, wait_until
from harness.sender import peak_memory_mib, sender_pid, sending

SMALL, LARGE = 10_000, 1_000_000
MOST_GROWTH_MIB = 5
PAYLOAD = '{"padding":"%s"}' % ("x" * 350)

# httpd as the receiver: the harness's own would take too long, and keeps every request.
ACCEPT_ALL = "RewriteEngine On\nRewriteRule ^ - [R=204]\nMaxKeepAliveRequests 0"


def peak_memory_for(workspace, mariadb, url, rows):
    database = mariadb.create_database()
    database.queue(database.add_subscription(url), rows, payload=PAYLOAD)

    def is_worked_off():
        return not database.query("SELECT id FROM {deliveries} WHERE status = 'pending' LIMIT 1")

    began = time.monotonic()
    with Httpd(workspace, sending(database)) as server:
        wait_until(is_worked_off, 900, "the outbox to empty", interval=0.25)
        seconds = time.monotonic() - began
        memory = peak_memory_mib(sender_pid(server))
    server.check_log()
    delivered = database.count("deliveries", "status = 'delivered'")
    print(f"  {rows} rows queued: {delivered} delivered in {seconds:.0f} s,"
          f" peak resident memory {memory:.1f} MiB")
    return memory if delivered == rows else None


def run():
    with Workspace() as workspace:
        mariadb = workspace.enter_context(MariaDb(workspace))
        receiver = workspace.enter_context(
            Httpd(workspace, ACCEPT_ALL, with_module=False, log_access=False))
        small, large = (peak_memory_for(workspace, mariadb, receiver.url, rows)
                        for rows in (SMALL, LARGE))
    return bool(small and large) and large - small < MOST_GROWTH_MIB
