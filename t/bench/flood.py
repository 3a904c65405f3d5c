"""Refusing one client's flood, with a limit of 120 a minute."""

import collections
import functools
from pathlib import Path

from harness import MariaDb, Memcached, PhpFpm, Site, Workspace

from . import peers
from .instructions import install_settings
from .measure import in_rounds, median, print_table, run_wrk

LIMIT = 120
TARGET = "/api/v1/resources"
ON = f"MxHeadless On\nMxHeadlessRateLimitMax {LIMIT}\n"
REFERENCE = "mod_evasive"


def flood_httpd(php, config="", htaccess="", memcached=False, vary=None, **options):
    """`config` is text, or a peer's function."""
    with Workspace() as workspace:
        site = Site(workspace, php)
        site.htaccess(htaccess)
        servers = [php]
        if callable(config):
            config, options["with_module"] = config(workspace, LIMIT), False
        if memcached:
            servers.append(workspace.enter_context(Memcached(workspace)))
            config += f"MxHeadlessMemcached {servers[-1].address}\n"
        server = workspace.enter_context(
            peers.httpd(workspace, site.main_server(config), **options))
        return run_wrk(server.url + TARGET, [server, *servers], vary=vary)


def flood_nginx():
    with Workspace() as workspace:
        root = workspace.directory("empty")
        (root / "page").touch()
        server = workspace.enter_context(peers.Nginx(
            workspace, f"root {root}; location / {{ limit_req zone=api burst={LIMIT - 1} nodelay;"
            " limit_req_status 429; try_files /page =404; }",
            f"limit_req_zone $binary_remote_addr zone=api:1m rate={LIMIT}r/m;"))
        return run_wrk(server.url + TARGET, [server])


def compare_false_credentials(workspace, php):
    """Beside a refusal that a cookie of no meaning keeps on the ordinary path."""
    mariadb = workspace.enter_context(MariaDb(workspace))
    database = install_settings(mariadb.create_database())
    queries = collections.Counter()

    def selects():
        return int(mariadb.query("SHOW GLOBAL STATUS LIKE 'Com_select'")[0]["Value"])

    def flood(name, **options):
        with Workspace() as own:
            server = own.enter_context(peers.httpd(own, Site(own, php).main_server(
                f"{ON}{database.directive}\nMxHeadlessWebhooks Off")))
            # This spends the quota, and then the allowance of failed look-ups.
            run_wrk(server.url + TARGET, [], 1, **options)
            before = selects()
            load = run_wrk(server.url + TARGET, [server, php, mariadb], **options)
            queries[name] += selects() - before
            assert not load.admitted
            return load

    # Each runs wrk's script, which slows the client.
    results = in_rounds({name: functools.partial(flood, name, **options) for name, options in {
        "No credential": {"headers": ["Cookie: theme=dark"], "vary": ("nothing", 1)},
        "An invented key each time": {"vary": ("keys", 1_000_000)},
        "An invented cookie each time": {"vary": ("cookies", 1_000_000)},
    }.items()})
    first = median(results["No credential"], "microseconds")
    print_table(["A blocked client sends", "Requests/s", "CPU µs each", "Against the first row",
                 "Queries/s"], [
        [name, f"{median(loads, 'rate'):,.0f}", f"{median(loads, 'microseconds'):.1f}",
         f"{median(loads, 'microseconds') / first:.2f}×",
         f"{queries[name] / sum(load.seconds for load in loads):.1f}"]
        for name, loads in results.items()])


def report(results):
    costs = {name: median(loads, "microseconds") for name, loads in results.items()}
    rows = []
    for name, loads in results.items():
        least, most = (pick(load.admitted for load in loads) for pick in (min, max))
        rows.append([name, f"{median(loads, 'rate'):,.0f}", f"{costs[name]:.1f}",
                     f"{costs[REFERENCE] / costs[name]:.2f}×",
                     f"{least:,}" if least == most else f"{least:,} to {most:,}"])
    print_table(["Who refuses", "Requests/s", "CPU µs each", f"Against {REFERENCE}", "Admitted"],
                rows)
    return costs


def run():
    with Workspace() as workspace:
        php = workspace.enter_context(PhpFpm(workspace))
        trial = functools.partial(functools.partial, flood_httpd, php)
        print("\nEvent MPM")
        costs = report(in_rounds({
            "mod_security": trial(peers.mod_security),
            "mod_qos": trial(peers.mod_qos),
            REFERENCE: trial(peers.mod_evasive),
            "mod_mxheadless, for the host": trial(ON),
            "mod_mxheadless, in .htaccess": trial(htaccess=ON),
            "mod_mxheadless, with memcached": trial(ON, memcached=True),
            "mod_mxheadless, a new path each time": trial(ON, vary=("paths", 1_000_000)),
            "httpd's floor": trial(peers.floor("refuse"), with_module=False),
            "nginx limit_req": flood_nginx,
        }))
        print("Prefork MPM")
        report(in_rounds({
            REFERENCE: trial(peers.mod_evasive, mpm="prefork"),
            "mod_mxheadless, for the host": trial(ON, mpm="prefork"),
            "mod_mxheadless, in .htaccess": trial(htaccess=ON, mpm="prefork"),
        }))
        compare_false_credentials(workspace, php)
    return costs


def draw(costs, path):
    """A bar chart of refusals for each second of CPU time."""
    rates = {name: 1e6 / cost for name, cost in costs.items()}
    shapes = []
    for row, (name, rate) in enumerate(rates.items()):
        top, width = 44 + 28 * row, 380 * rate / max(rates.values())
        colour = "#1a73e8" if name.startswith("mod_mxheadless") else "#9aa0a6"
        shapes += [f'<text x="290" y="{top + 15}" text-anchor="end">{name}</text>',
                   f'<rect x="300" y="{top}" width="{width:.0f}" height="20" fill="{colour}"/>',
                   f'<text x="{306 + width:.0f}" y="{top + 15}">{rate:,.0f}</text>']
    Path(path).write_text("\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{56 + 28 * len(rates)}"'
        ' font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="16" y="26" font-weight="bold">Refusals for each second of CPU time</text>',
        *shapes, "</svg>", ""]))
