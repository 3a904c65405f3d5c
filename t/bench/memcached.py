"""Admitting static requests that are counted in memcached, its own CPU time included."""

import functools
import statistics

from harness import Memcached, Workspace

from . import peers
from .instructions import API, static_site
from .measure import in_rounds, median, print_table, run_wrk

ON = """
MxHeadless On
MxHeadlessRateLimitMax 100000000
MxHeadlessTrustedProxies 127.0.0.1
MxHeadlessMemcachedTimeout 1s
"""
SECONDS = 3
ROUNDS = 5


def load(site, mpm, clients, is_on):
    """Both servers are new, so each client's window is opened within the run."""
    with Workspace() as workspace, Memcached(workspace) as memcached:
        config = f"{ON}MxHeadlessMemcached {memcached.address}" if is_on else ""
        with peers.httpd(workspace, site.main_server(config), mpm=mpm) as server:
            result = run_wrk(server.url + API, [server, memcached], SECONDS,
                             vary=("clients", clients))
        assert not server.log_lines("memcached"), "some requests were not counted in memcached"
        assert result.admitted == result.requests > clients
        result.commands = memcached.commands() / result.requests
        return result


def compare(site, mpm, clients):
    off, on = in_rounds({is_on: functools.partial(load, site, mpm, clients, is_on)
                         for is_on in (False, True)}, ROUNDS).values()
    ratios = [counted.microseconds / plain.microseconds for plain, counted in zip(off, on)]
    return [mpm, f"{clients:,}", f"{median(off, 'microseconds'):.1f}",
            f"{median(on, 'microseconds'):.1f}",
            f"{statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})",
            f"{median(on, 'commands'):.2f}"]


def run():
    with Workspace() as workspace:
        site = static_site(workspace)
        print_table(
            ["MPM", "Clients", "Off, CPU µs", "With memcached", "Ratio", "Commands a request"],
            [compare(site, *case) for case in (("event", 1), ("event", 10_000), ("prefork", 1))])
