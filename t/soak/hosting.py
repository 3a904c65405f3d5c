"""A shared host of 500 tenants: joining, delivering, and 200 graceful restarts under load."""

import collections
import itertools
import re
import threading
import time
from pathlib import Path

from harness import Httpd, MariaDb, Receiver, Tenant, Workspace, in_parallel, wait_until
from harness.server import count_connections, count_entries

TENANTS = 500
TROUBLED = 20
ROWS_EACH = 10
RESTARTS = 200
WARM_UP_RESTARTS = 20
LOAD_THREADS = 4
SERVICE_CONNECTIONS = 16
# Above one child's own threads: the service and its helpers.
MOST_THREADS = 64
MEMORY_GROWTH_KIB = 2048
API = "/api/v1/resources"

Held = collections.namedtuple("Held", "memory_kib descriptors shared_mappings semaphores")


def held_by(pid):
    memory = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return Held(int(memory[1]), count_entries(pid, "fd"),
                sum(line.split()[1].endswith("s") for line in mappings),
                len(Path("/proc/sysvipc/sem").read_text().splitlines()) - 1)


class Repeating(threading.Thread):
    """Calls `action` over and over, for as long as its with block lasts."""

    def __init__(self, action, pause=0):
        super().__init__(daemon=True)
        self._action, self._pause, self._done = action, pause, threading.Event()

    def __enter__(self):
        self.start()

    def __exit__(self, *exception):
        self._done.set()
        self.join()

    def run(self):
        while not self._done.wait(self._pause):
            self._action()


class Host:
    def __init__(self, workspace):
        self.mariadb = workspace.enter_context(MariaDb(workspace, ["--table-open-cache=4000"]))
        self.receiver = workspace.enter_context(Receiver())
        databases = [self.mariadb.create_database() for _ in range(TENANTS)]
        self.names = [database.name for database in databases]
        self.subscriptions = {database: database.add_subscription(
            f"{self.receiver.url}/{database.name}") for database in databases[TROUBLED:]}
        logins = [database.login_directive if database in self.subscriptions
                  else database.login_directive.replace(database.password, "wrong")
                  for database in databases]
        hosts = "".join(
            str(Tenant(workspace, name, f"MxHeadless On\nMxHeadlessRateLimitMax 1000000\n{login}"))
            for name, login in zip(self.names, logins))
        self.httpd = Httpd(workspace, f"""
            ServerLimit 64
            MxHeadlessTenantDatabaseServer "{self.mariadb.parameters}"
            MxHeadlessWebhookAllowNetworks 127.0.0.1
            MxHeadlessCeiling MxHeadlessRateLimitMax 100000
            {hosts}""", log_access=False)
        self.httpd.expect_log("Access denied", "is slow; the last known settings")
        began = time.monotonic()
        workspace.enter_context(self.httpd)
        self.start_seconds = time.monotonic() - began

    def queue_rows(self):
        for database, subscription in self.subscriptions.items():
            database.queue(subscription, ROWS_EACH)

    def arrived(self):
        return len({(request.target, request.delivery_id) for request in self.receiver.requests})

    def wait_for_rows(self, batches):
        wanted = batches * ROWS_EACH * len(self.subscriptions)
        wait_until(lambda: self.arrived() == wanted, 120, f"{wanted} webhooks", interval=0.1)

    def threads(self):
        return max(count_entries(child, "task") for child in self.httpd.child_pids())


def join_and_deliver(host):
    host.queue_rows()
    threads, connections = [], []
    began = time.monotonic()
    with Repeating(lambda: threads.append(host.threads()), 0.05), Repeating(
            lambda: connections.append(count_connections(host.mariadb.port)), 0.02):
        in_parallel(TENANTS, lambda n: host.httpd.client.get(API, {"Host": host.names[n]}), 8)
        host.wait_for_rows(1)
        seconds = time.monotonic() - began
        time.sleep(5)
    complaints = len(host.httpd.log_lines("Access denied"))
    print(f"{TENANTS} tenants, {TROUBLED} with a wrong password: "
          f"httpd started in {host.start_seconds:.2f} s\n"
          f"  all joined and {host.arrived()} webhooks arrived in {seconds:.1f} s\n"
          f"  most database connections: {max(connections)}\n"
          f"  most threads in a child (16 of them serve requests): {max(threads)}\n"
          f"  log lines about wrong passwords: {complaints}")
    return (max(connections) <= SERVICE_CONNECTIONS and max(threads) <= MOST_THREADS
            and complaints <= 2 * TROUBLED)


def restart_under_load(host):
    names, outcomes = itertools.cycle(host.names), []

    def visit(_):
        try:
            outcomes.append(host.httpd.client.get(API, {"Host": next(names)}).status)
        except OSError as error:
            outcomes.append(type(error).__name__)

    def restart(times):
        for _ in range(times):
            host.httpd.graceful()
            time.sleep(0.1)
        host.httpd.reload()
        return held_by(host.httpd.pid)

    def remaining():
        response = host.httpd.client.get(API, {"Host": host.names[-1]}, source="127.0.0.2")
        return response.headers["X-RateLimit-Reset"], int(response.headers["X-RateLimit-Remaining"])

    with Repeating(lambda: in_parallel(200, visit, LOAD_THREADS)):
        reset, left = remaining()
        before = restart(WARM_UP_RESTARTS)
        count_survived = remaining() == (reset, left - 1) or time.time() >= int(reset)
        host.queue_rows()
        began = time.monotonic()
        after = restart(RESTARTS)
        seconds = time.monotonic() - began
    host.wait_for_rows(2)

    tally = collections.Counter(outcomes)
    print(f"{RESTARTS} graceful restarts in {seconds:.0f} s, after {WARM_UP_RESTARTS} to warm up\n"
          f"  responses meanwhile, by status: {dict(tally)}\n"
          f"  {host.arrived()} webhooks arrived in all, "
          f"{len(host.receiver.requests) - host.arrived()} of them twice")
    for name, first, last in zip(Held._fields, before, after):
        print(f"  the parent's {name}: {first} before, {last} after")
    return (set(tally) == {200} and count_survived and after[1:3] == before[1:3]
            and after.memory_kib - before.memory_kib <= MEMORY_GROWTH_KIB
            # The list of semaphores is the machine's, so others may add a few.
            and after.semaphores - before.semaphores < RESTARTS // 10)


def stop_and_start(host):
    host.httpd.stop()
    host.queue_rows()
    began = time.monotonic()
    host.httpd.start()
    host.wait_for_rows(3)
    print(f"after a stop and start, with no visitor, all sent in {time.monotonic() - began:.1f} s")
    return True


def run():
    with Workspace() as workspace:
        host = Host(workspace)
        try:
            results = [join_and_deliver(host), restart_under_load(host), stop_and_start(host)]
            host.httpd.stop()
            host.httpd.check_log()
        except (AssertionError, TimeoutError) as error:
            print(error)
            return False
        return all(results)
