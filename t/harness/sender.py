"""Switches httpd's sender on, and watches the sending child from outside."""

import os
import re
import signal
from pathlib import Path

from .server import wait_until

DATABASE_TROUBLE = "webhooks wait for the database"
MANAGER_TROUBLE = "manager events wait"
STATUS_PAGE = "<Location /status>\nMxHeadlessStatus On\nRequire local\n</Location>\n"
WAKE_LOCATION = "<Location /wake>\nRequire all granted\n</Location>"


def sending(database, *directives):
    """Configuration that delivers a database's outbox to receivers on 127.0.0.1."""
    return "\n".join(["MxHeadless On", database.directive, "LogLevel mxheadless:info",
                      "MxHeadlessWebhookAllowNetworks 127.0.0.1", WAKE_LOCATION, *directives])


def hosting(mariadb):
    """The lines with which a hoster lets tenants log in, and reach receivers on 127.0.0.1."""
    return (f'MxHeadlessTenantDatabaseServer "{mariadb.parameters}"\n'
            "MxHeadlessWebhookAllowNetworks 127.0.0.1\nMxHeadless On\n")


def watching(database, *directives):
    """Configuration that queues an event for each change to the content, and sends none."""
    return sending(database, "MxHeadlessManagerEvents On", "MxHeadlessWebhooks Off", *directives)


def wake(server):
    """End a request that may have written a row."""
    assert server.client.post("/wake").status in (200, 404)


def senders(server):
    """The pid of each process that has hosted the service, oldest first."""
    return [int(pid) for pid in re.findall(r"\] \w+ (\d+) sends webhooks", server.error_log())]


def sender_pid(server, timeout=10):
    """The child that sends now; waits for one to take over."""
    def living():
        return set(senders(server)[-1:]).intersection(server.child_pids())

    return wait_until(living, timeout, "a child to send webhooks").pop()


def kill_sender(server):
    pid = sender_pid(server)
    os.kill(pid, signal.SIGKILL)
    server.expect_log(f"child pid {pid} exit signal Killed", "children are killed successively")
    wait_until(lambda: pid not in server.child_pids(), what="the sender to die")


def disturb(server, kind):
    if kind == "killed senders":
        kill_sender(server)
    elif kind == "killed servers":
        server.kill()
        server.start()
    else:
        server.graceful()


def peak_memory_mib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) / 1024


def memory_probe_env():
    """For httpd: AddressSanitizer would otherwise hold on to all freed memory."""
    options = os.environ.get("ASAN_OPTIONS", "detect_leaks=0")
    return {"ASAN_OPTIONS": f"{options}:quarantine_size_mb=0"}
