"""Receivers fail, throttle and return at random, through kills and reloads, and no row is lost."""

import collections
import random
import time

from harness import Answer, Httpd, MariaDb, Receiver, Workspace
from harness.sender import disturb, sending, wake

RECEIVERS = 12
MINUTES = 600
MOODS = ["well", "well", "busy", "closed", "throttling", "silent"]


class Moody:
    """Keeps each mood for up to an hour."""

    def __init__(self, workspace, database, chance):
        self.accepted = collections.Counter()
        self.requests = self._allowance = self._minutes_left = 0
        self._chance, self._mood = chance, "well"
        self._port = workspace.reserve_port()
        self._receiver = Receiver(self._answer, port=self._port).__enter__()
        self.subscription = database.add_subscription(self._receiver.url)

    def _answer(self, request):
        self.requests += 1
        self._allowance -= 1
        if self._mood == "silent":
            return Answer(silent=True)
        if self._mood == "throttling" and self._allowance < 0:
            return Answer(429, {"Retry-After": "60"})
        if self._mood in ("busy", "closed"):
            return Answer(503)
        self.accepted[request.delivery_id] += 1
        return Answer()

    def take_mood(self, mood):
        if self._mood == "closed" != mood:
            self._receiver = Receiver(self._answer, port=self._port).__enter__()
        elif mood == "closed" != self._mood:
            self._receiver.stop()
        self._mood = mood

    def pass_minute(self):
        self._allowance, self._minutes_left = 3, self._minutes_left - 1
        if self._minutes_left <= 0:
            self._minutes_left = self._chance.randrange(1, 60)
            self.take_mood(self._chance.choice(MOODS))


def pass_minute(database, server):
    """Gives attempts time to end first: moving a claim's time would make it lapse."""
    time.sleep(0.3)
    database.pass_time(61)
    wake(server)


def run():
    chance, disturbances = random.Random(1), collections.Counter()

    with Workspace() as workspace:
        database = workspace.enter_context(MariaDb(workspace)).create_database()
        receivers = [Moody(workspace, database, chance) for _ in range(RECEIVERS)]
        server = workspace.enter_context(
            Httpd(workspace, sending(database, "MxHeadlessWebhookTimeout 150ms")))

        for _ in range(MINUTES):
            for number, receiver in enumerate(receivers):
                receiver.pass_minute()
                # The quiet ones lose rows for good, and depend on the catch-up.
                if chance.random() < (0.9 if number % 2 else 0.03):
                    database.queue(receiver.subscription, chance.randrange(1, 8))
            pass_minute(database, server)
            if chance.random() < 0.1:
                kind = chance.choice(["killed senders", "killed servers", "reloads"])
                disturbances[kind] += 1
                disturb(server, kind)

        # A row whose last attempt timed out comes back with its subscription's next success.
        for receiver in receivers:
            receiver.take_mood("well")
            database.queue(receiver.subscription)
        minutes = 0
        while database.count("deliveries", "status <> 'delivered'") and minutes < 10:
            pass_minute(database, server)
            minutes += 1
            time.sleep(3)
        server.stop()
        server.check_log()

        accepted = sum((receiver.accepted for receiver in receivers), collections.Counter())
        rows = {row["id"] for row in database.query("SELECT id FROM {deliveries}")}
        pauses = len(server.log_lines("is paused"))
        caught_up = sum(int(line.rpartition(" ")[2]) for line in server.log_lines("is back;"))
        for receiver in receivers:
            receiver.take_mood("closed")

    print("  " + ", ".join(f"{count} {kind}" for kind, count in sorted(disturbances.items())))
    print(f"  {len(rows)} rows, {len(rows - accepted.keys())} lost,"
          f" {accepted.total() - len(accepted)} repeats,"
          f" {sum(receiver.requests for receiver in receivers)} requests")
    print(f"  {pauses} pauses, {caught_up} rows caught up;"
          f" the last arrived {minutes} min after the receivers' return")
    return accepted.keys() == rows and pauses > 0 and caught_up > 0
