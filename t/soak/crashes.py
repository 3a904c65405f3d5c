"""100,000 rows go through 200 kills and reloads, and none is lost."""

import collections
import random

from harness import Httpd, MariaDb, Receiver, Workspace
from harness.sender import disturb, sending, wake

ROWS = 100_000
DISTURBANCES = {"killed senders": 90, "killed servers": 10, "reloads": 100}


def run():
    chance = random.Random(1)
    plan = list(collections.Counter(DISTURBANCES).elements())
    chance.shuffle(plan)
    share = ROWS // len(plan)

    with Workspace() as workspace:
        database = workspace.enter_context(MariaDb(workspace)).create_database()
        receiver = workspace.enter_context(Receiver())
        subscription = database.add_subscription(receiver.url)
        server = workspace.enter_context(
            Httpd(workspace, sending(database, "MxHeadlessWebhookTimeout 3s")))

        # Rows are queued in shares, so that every disturbance meets a sender at work.
        for kind in plan:
            received = len(receiver.requests)
            database.queue(subscription, share)
            wake(server)
            receiver.wait_for(received + chance.randrange(1, share // 2), 30)
            disturb(server, kind)
        database.wait_until_all_delivered(120)
        server.stop()
        server.check_log()

        arrivals = collections.Counter(receiver.delivery_ids())
        rows = {row["id"] for row in database.query("SELECT id FROM {deliveries}")}
        lost = len(rows - arrivals.keys())
        miscounted = database.count("deliveries", "attempts <> 1")

    print("  " + ", ".join(f"{count} {kind}" for kind, count in DISTURBANCES.items()))
    print(f"  {len(rows)} rows, {lost} lost, {miscounted} charged with an extra attempt")
    print(f"  {arrivals.total() - len(arrivals)} repeats;"
          f" the most arrivals of one row: {max(arrivals.values())}")
    return len(rows) == ROWS and arrivals.keys() == rows and not miscounted
