"""Admitting static requests through each interface, and as clients and sites grow tenfold."""

import functools
from pathlib import Path

from harness import MariaDb, Workspace

from . import peers
from .instructions import API, LONG_QUERY, install_settings, static_site
from .measure import in_rounds, median, print_table, run_wrk

LIMIT = 100_000_000
ON = f"MxHeadless On\nMxHeadlessRateLimitMax {LIMIT}\n"
TRUSTING = f"{ON}MxHeadlessTrustedProxies 127.0.0.1\nMxHeadlessRateLimitWindow 1h\n"


def load(site, config, target=API, htaccess="", others=(), seconds=3, mpm="event", **options):
    site.htaccess(htaccess)
    with Workspace() as workspace, peers.httpd(workspace, config, mpm=mpm) as server:
        result = run_wrk(server.url + target, [server, *others], seconds, **options)
        assert result.admitted == result.requests
        return result


def report(heading, results):
    """Each row beside the first."""
    first = median(next(iter(results.values())), "microseconds")
    print_table([heading, "Requests/s", "CPU µs each", "Against the first row"], [
        [name, f"{median(loads, 'rate'):,.0f}", f"{median(loads, 'microseconds'):.1f}",
         f"{median(loads, 'microseconds') / first:.2f}×"] for name, loads in results.items()])


def compare_interfaces(workspace, site):
    mariadb = workspace.enter_context(MariaDb(workspace))
    database = install_settings(mariadb.create_database())
    key = [f"X-API-Key: {database.add_api_key(cost=10)}"]
    login = [f"Cookie: theme=dark; PHPSESSID={database.add_session(web=7)}"]

    def trial(config, **options):
        return functools.partial(load, site, site.main_server(config), **options)

    report("Event MPM", in_rounds({
        "Off": trial(""),
        "For the host": trial(ON),
        "In .htaccess": trial("", htaccess=ON),
        "A cached key": trial(ON + database.directive, headers=key, others=[mariadb]),
        "Logged in": trial(ON + database.directive, headers=login, others=[mariadb]),
        "A tenant's login and a cached key": trial(
            f'MxHeadlessTenantDatabaseServer "{mariadb.parameters}"',
            htaccess=ON + database.login_directive, headers=key, others=[mariadb]),
    }))
    report("Prefork MPM", in_rounds({
        "Off": trial("", mpm="prefork"),
        "For the host": trial(ON, mpm="prefork"),
    }))
    report("A query of 8 KB", in_rounds({
        "Off": trial("", target=API + LONG_QUERY),
        "For the host": trial(ON, target=API + LONG_QUERY),
    }))


def compare_growth(site):
    def clients(count, seconds):
        result = load(site, site.main_server(f"{TRUSTING}MxHeadlessCounters 2097152",
                                             "AllowOverride None"),
                      seconds=seconds, vary=("clients", count))
        assert result.requests > count, "the run was too short to meet every client"
        return result

    def sites(count):
        hosts = "".join(site.virtual_host(f"{ON}MxHeadlessSiteName site{number}",
                                          name=f"site{number}.example") for number in range(count))
        return load(site, hosts, vary=("hosts", count))

    report("Clients, with no .htaccess", in_rounds({
        "100,000": lambda: clients(100_000, 15),
        "1,000,000": lambda: clients(1_000_000, 75),
        "1": lambda: clients(1, 15),
    }, rounds=1))
    report("Sites", in_rounds({
        str(count): functools.partial(sites, count) for count in (50, 500, 1)}))


def shared_bytes(counters):
    with Workspace() as workspace, peers.httpd(workspace, f"MxHeadlessCounters {counters}") as host:
        lines = map(str.split, Path(f"/proc/{host.pid}/maps").read_text().splitlines())
        spans = (fields[0].split("-") for fields in lines if fields[1] == "rw-s")
        return sum(int(end, 16) - int(start, 16) for start, end in spans)


def run():
    print(f"\nNo request is refused: the limit is {LIMIT:,}.")
    with Workspace() as workspace:
        site = static_site(workspace)
        compare_interfaces(workspace, site)
        compare_growth(site)
    size = (shared_bytes(2_000_000) - shared_bytes(1_000_000)) / 1_000_000
    print(f"Shared memory: {size:.1f} bytes a counter")
