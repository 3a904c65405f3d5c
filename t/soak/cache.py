"""A small cache goes through kills and reloads under reads and writes, and no answer is wrong."""

import collections
import contextlib
import hashlib
import http.client
import json
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import Httpd, MariaDb, PhpFpm, Site, Workspace, wait_until
from harness.caching import HIT, await_hit, caching, outcome, php_gives

ROUNDS = 60
PAGE = "/api/v1/resources/1"
LOST = (ConnectionError, http.client.HTTPException)


class Trial:
    def __init__(self, server):
        self.server, self.done = server, threading.Event()
        self.version = 0
        self.seen = collections.Counter()

    def read(self, chance):
        while not self.done.is_set():
            number, oldest = int(chance.expovariate(1 / 8)), self.version
            try:
                answer = self.server.client.get(f"{PAGE}?n={number}",
                                                php_gives(padding=number * 9973))
                body = answer.json() if answer.status == 200 else None
            except (*LOST, json.JSONDecodeError):
                # A killed child cuts its responses short, which a client can tell.
                continue
            if body:
                is_right = (answer.headers["ETag"] == f'"{hashlib.sha256(answer.body).hexdigest()}"'
                            and body["links"][2] == f"{PAGE}?n={number}"
                            and int(body["data"][0]["pagetitle"]) >= oldest)
                self.seen["wrong" if not is_right else "hits" if outcome(answer) == HIT
                          else "from PHP"] += 1

    def write(self):
        with contextlib.suppress(*LOST):
            body = json.dumps({"pagetitle": self.version + 1})
            self.version += self.server.client.request("PATCH", PAGE, body=body).status == 200

    def disturb(self, chance):
        if chance.randrange(4):
            with contextlib.suppress(ProcessLookupError):
                os.kill(chance.choice(self.server.child_pids()), signal.SIGKILL)
        else:
            self.server.graceful()

    def await_hits(self, count):
        goal = self.seen["hits"] + count
        wait_until(lambda: self.seen["hits"] >= goal, 30, "hits")


def run():
    chance = random.Random(1)
    with Workspace() as workspace:
        database = workspace.enter_context(MariaDb(workspace)).create_database()
        database.add_resource(pagetitle="0")
        site = Site(workspace, workspace.enter_context(PhpFpm(workspace)), database, record=False)
        config = caching(site, database, "MxHeadlessCacheSize 2M", "MxHeadlessRateLimitMax 0")
        server = workspace.enter_context(Httpd(workspace, config, log_access=False))
        server.expect_log("exit signal Killed", "killed successively", "scoreboard is full")
        await_hit(server.client, PAGE)
        trial = Trial(server)
        with ThreadPoolExecutor(8) as pool, contextlib.ExitStack() as ending:
            ending.callback(trial.done.set)
            readers = [pool.submit(trial.read, random.Random(n)) for n in range(8)]
            for _ in range(ROUNDS):
                trial.write()
                trial.await_hits(chance.randrange(1, 200))
                trial.disturb(chance)
                trial.await_hits(100)
        for reader in readers:
            reader.result()
        wait_until(lambda: not server.client.metrics()["mxheadless_requests_in_flight"],
                   what="every place to be free")
        server.stop()
        server.check_log()

    print(f"  {ROUNDS} kills and reloads, {trial.version} writes; {trial.seen['hits']} hits,"
          f" {trial.seen['from PHP']} answers from PHP, {trial.seen['wrong']} wrong")
    return not trial.seen["wrong"]
