"""Load, CPU time and tables."""

import dataclasses
import math
import os
import re
import statistics
import subprocess
from pathlib import Path

from harness.server import process_states

HERE = Path(__file__).parent
ROUNDS = 3


@dataclasses.dataclass
class Load:
    requests: int
    admitted: int
    seconds: float
    cpu_seconds: float

    @property
    def rate(self):
        return self.requests / self.seconds

    @property
    def microseconds(self):
        """The servers' CPU time for one request."""
        return 1e6 * self.cpu_seconds / self.requests


def cpu_seconds(*servers):
    """User and system time of the servers' processes, those that have exited too."""
    ticks = 0
    for server in servers:
        for pid in process_states(server.pid):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def wrk_command(url, seconds, headers=(), vary=None):
    """`vary` is (what, how many): see vary.lua."""
    return ["wrk", "-t1", "-c32", f"-d{seconds}s", *(f"-H{header}" for header in headers),
            *(["-s", HERE / "vary.lua", url, "--", *map(str, vary)] if vary else [url])]


def run_wrk(url, servers, seconds=3, **options):
    before = cpu_seconds(*servers)
    output = subprocess.check_output(wrk_command(url, seconds, **options), text=True)
    spent = cpu_seconds(*servers) - before
    requests = int(re.search(r"(\d+) requests in", output)[1])
    refused = re.search(r"Non-2xx or 3xx responses: (\d+)", output)
    rate = float(re.search(r"Requests/sec:\s*([\d.]+)", output)[1])
    return Load(requests, requests - int(refused[1] if refused else 0), requests / rate, spent)


def in_rounds(trials, rounds=ROUNDS):
    """Runs each trial once a round, so that the machine's drift falls on all alike."""
    results = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            results[name].append(trial())
    return results


def median(results, attribute):
    return statistics.median(getattr(result, attribute) for result in results)


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]


def print_table(heading, rows):
    print()
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
