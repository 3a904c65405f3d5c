"""From a change to the content to its webhook, and what watching costs."""

import random
import statistics
import time

from harness import MariaDb, Receiver, Workspace
from harness.sender import peak_memory_mib, sender_pid, sending, wake

from . import peers
from .measure import print_table

SIZES = (10_000, 100_000)
EDITS = 10
SILENT_CHANGES = 4
IDLE_SECONDS = 60
# With these, a row has as many columns as MODX's.
MORE_COLUMNS = ([f"ADD number{n} int NOT NULL DEFAULT 1700000000" for n in range(20)]
                + [f"ADD text{n} varchar(191) NOT NULL DEFAULT 'Some words'" for n in range(9)])


def fill(database, size):
    """Resources of 4 KB, a hundred to a folder, each with three TV values."""
    database.add_part_tables()
    database.query(f"ALTER TABLE {{site_content}} {', '.join(MORE_COLUMNS)}")
    database.query("INSERT INTO {site_content} (id, parent, uri, published, content) SELECT seq,"
                   " seq DIV 100, CONCAT('section/page-', seq, '.html'), 1, REPEAT(MD5(seq), 128)"
                   f" FROM seq_1_to_{size}")
    # As in MODX, the values are reached through a secondary index.
    database.query("ALTER TABLE {site_tmplvar_contentvalues} DROP PRIMARY KEY,"
                   " ADD id int AUTO_INCREMENT PRIMARY KEY, ADD KEY (contentid)")
    database.query("INSERT INTO {site_tmplvar_contentvalues} (tmplvarid, contentid, value)"
                   f" SELECT seq % 3, seq DIV 3 + 1, MD5(seq) FROM seq_0_to_{3 * size - 1}")


def summary(waits):
    return f"{statistics.median(waits):.2f} s, at worst {max(waits):.2f} s"


class Trial:
    def __init__(self, workspace, mariadb, size):
        self.size, self.choices = size, random.Random(size)
        self.database = workspace.enter_context(mariadb.create_database())
        self.receiver = workspace.enter_context(Receiver())
        self.bystander = workspace.enter_context(Receiver())
        fill(self.database, size)
        self.database.add_subscription(self.receiver.url)
        began = time.monotonic()
        self.server = workspace.enter_context(
            peers.httpd(workspace, sending(self.database, "MxHeadlessManagerEvents On")))
        self.database.wait_until_watched(120)
        self.first_start = time.monotonic() - began

    def delay(self, item):
        """Seconds to the webhook. `item` gives the log row's from an id, or is None for no row."""
        time.sleep(self.size / 20_000 + self.choices.random())
        id, seen = self.choices.randint(1, self.size), len(self.receiver.requests)
        self.database.query("UPDATE {site_content} SET editedon = editedon + 1 WHERE id = ?", id)
        began = time.monotonic()
        if item:
            self.database.add_manager_log("resource_update", item(id))
            wake(self.server)
        return self.receiver.wait_for(seen + 1, timeout=600)[-1].arrived - began

    def delays(self, item, count):
        return summary([self.delay(item) for _ in range(count)])

    def busy_seconds(self):
        return self.database.server.query(
            "SELECT busy_time FROM information_schema.user_statistics WHERE user = %s",
            self.database.user)[0]["busy_time"]

    def idle_share(self):
        time.sleep(self.size / 10_000)
        before = self.busy_seconds()
        time.sleep(IDLE_SECONDS)
        return f"{(self.busy_seconds() - before) / IDLE_SECONDS:.2%}"

    def change_all(self):
        """Meanwhile another subscription gets one row after another."""
        database = self.database
        other = database.add_subscription(self.bystander.url, active=0)
        database.query("UPDATE {site_content} SET editedon = editedon + 1")
        rows = database.count("deliveries") + self.size
        began, waits = time.monotonic(), []
        database.add_manager_log("import", "")
        while database.count("deliveries") < rows + len(waits):
            database.queue(other)
            queued = time.monotonic()
            wake(self.server)
            waits.append(self.bystander.wait_for(len(waits) + 1)[-1].arrived - queued)
            time.sleep(0.05)
        return {"Queueing an event for every resource": f"{time.monotonic() - began:.1f} s",
                "Another receiver's webhook meanwhile": summary(waits)}

    def figures(self):
        return {
            "The first start": f"{self.first_start:.1f} s",
            "A save": self.delays(str, EDITS),
            "A drag, whose log row names nothing": self.delays(lambda id: "unknown", EDITS),
            "A change with no log row": self.delays(None, SILENT_CHANGES if self.size < 50_000
                                                    else 1),
            "The connection's busy time while idle": self.idle_share(),
            **self.change_all(),
            "Peak memory of the child": f"{peak_memory_mib(sender_pid(self.server)):.0f} MiB",
        }


def run():
    columns = []
    with Workspace() as shared:
        mariadb = shared.enter_context(
            MariaDb(shared, ["--userstat", "--innodb-buffer-pool-size=1G"]))
        for size in SIZES:
            with Workspace() as workspace:
                columns.append(Trial(workspace, mariadb, size).figures())
    print_table(["", *(f"{size:,} resources" for size in SIZES)],
                [[name, *(column[name] for column in columns)] for name in columns[0]])
