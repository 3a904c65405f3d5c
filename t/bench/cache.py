"""Answering a repeated read, behind MODX's stock .htaccess."""

import functools

from harness import Client, MariaDb, PhpFpm, Site, Workspace, in_parallel
from harness.caching import await_hit

from . import peers
from .measure import in_rounds, median, print_table, run_wrk

TARGET = "/api/v1/resources"
UNLIMITED = 2_000_000_000
SMALL, LARGE, MANY = 4096, 500_000, 10_000
REFERENCE = "mod_cache_socache with mod_evasive"
ON = f"MxHeadless On\nMxHeadlessCache On\nMxHeadlessRateLimitMax {UNLIMITED}\n"
SOCACHE = """
CacheEnable socache /
CacheSocache shmcb:answers(67108864)
SetEnv ap_trust_cgilike_cl
"""
SOCACHE_MODULES = ["cache", "cache_socache", "socache_shmcb"]


def make_site(workspace, php, size, control):
    site = Site(workspace, php)
    (site.root / "index.php").write_text(f"""<?php
        $body = str_repeat('x', {size});
        header('Content-Type: application/json; charset=utf-8');
        header('Content-Length: {size}');
        header('Cache-Control: {control}');
        header('ETag: "' . hash('sha256', $body) . '"');
        echo $body;""")
    return site


def load(port, servers, urls=1):
    client = Client(port, host=f"127.0.0.1:{port}")
    in_parallel(urls, lambda n: client.get(f"{TARGET}/{n}"), workers=4)
    result = run_wrk(f"http://127.0.0.1:{port}{TARGET}", servers, vary=("paths", urls))
    assert result.admitted == result.requests
    return result


def ours(php, mariadb, size=SMALL, urls=1, in_htaccess=False):
    with Workspace() as workspace:
        database = workspace.enter_context(mariadb.create_database())
        site = make_site(workspace, php, size, "private, no-store")
        site.htaccess(ON * in_htaccess)
        server = workspace.enter_context(peers.httpd(
            workspace, site.main_server(ON * (not in_htaccess) + database.directive)))
        await_hit(server.client, TARGET)
        return load(server.port, [server, php, mariadb], urls)


def apache(php, config, size=SMALL, is_static=False, **options):
    """`config` is text, or a peer's function."""
    with Workspace() as workspace:
        site = make_site(workspace, php, size, "public, max-age=300")
        if is_static:
            (site.root / TARGET[1:]).mkdir(parents=True)
            (site.root / TARGET[1:] / "0").write_text("x" * size)
        config = config(workspace) if callable(config) else config
        server = workspace.enter_context(
            peers.httpd(workspace, site.main_server(config), with_module=False, **options))
        return load(server.port, [server, php])


def in_front(php, make_proxy):
    with Workspace() as workspace:
        site = make_site(workspace, php, SMALL, "public, max-age=300")
        origin = workspace.enter_context(
            peers.httpd(workspace, site.main_server(), with_module=False))
        proxy = workspace.enter_context(make_proxy(workspace, origin.port))
        return load(proxy.port, [proxy, origin, php])


def nginx(workspace, origin):
    return peers.Nginx(workspace,
                       f"location / {{ proxy_cache api; proxy_pass http://127.0.0.1:{origin}; }}",
                       f"proxy_cache_path {workspace.directory('answers')} keys_zone=api:8m;")


def run():
    with Workspace() as workspace:
        php = workspace.enter_context(PhpFpm(workspace))
        own = functools.partial(functools.partial, ours, php,
                                workspace.enter_context(MariaDb(workspace)))
        other = functools.partial(functools.partial, apache, php)
        results = in_rounds({
            REFERENCE: other(lambda room: SOCACHE + peers.mod_evasive(room, UNLIMITED),
                             modules=SOCACHE_MODULES),
            "mod_cache_socache alone": other(SOCACHE, modules=SOCACHE_MODULES),
            "A static file": other("", is_static=True),
            "mod_mxheadless": own(),
            "mod_mxheadless, in .htaccess": own(in_htaccess=True),
            f"mod_mxheadless, {MANY:,} URLs": own(urls=MANY),
            "An empty module, in PHP's place": other(peers.floor("answer")),
            "An empty module, before the rewrite rules": other(peers.floor("early")),
            "nginx proxy_cache": functools.partial(in_front, php, nginx),
            "Varnish": functools.partial(in_front, php, peers.Varnish),
            "500 KB: a static file": other("", LARGE, is_static=True),
            "500 KB: mod_mxheadless": own(LARGE),
        })
    costs = {name: median(loads, "microseconds") for name, loads in results.items()}
    print_table(["Who answers", "Requests/s", "CPU µs each", "Against the first"], [
        [name, f"{median(loads, 'rate'):,.0f}", f"{costs[name]:.1f}",
         "" if "KB" in name else f"{costs[REFERENCE] / costs[name]:.2f}×"]
        for name, loads in results.items()])
