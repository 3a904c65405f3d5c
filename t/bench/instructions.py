"""Instructions that a limiter adds to a static request that it admits.

Callgrind counts the request's thread in `httpd -X` over two run lengths. The difference leaves out
starting, stopping and the first request's look-ups.
"""

import re
import time

from harness import Site, Sqlite, Workspace

from . import peers
from .measure import print_table

SHORT_RUN, LONG_RUN = 100, 600
LIMIT = 1000
API, PAGE = "/api/v1/resources", "/news/page.html"
ON = f"MxHeadless On\nMxHeadlessRateLimitMax {LIMIT}\n"
QUERY = "?limit=12&page=3&sort=-publishedon&fields=id,pagetitle,uri&include=parent"
LONG_QUERY = QUERY + "".join(f"&filter[id][in][]={number}" for number in range(1000, 1360))

# The rows that the PHP package installs, of those that the module reads.
INSTALLED_SETTINGS = {
    "api_prefix": "/api", "rate_limit_enabled": 1, "rate_limit_max_requests": 120,
    "rate_limit_window_seconds": 60, "max_body_bytes": 1048576, "max_uri_bytes": 2048,
    "trusted_proxies": "", "cache_enabled": 1, "cache_ttl": 300, "cors_enabled": 0,
    "cors_allowed_origins": "", "cors_allow_credentials": 0, "webhook_max_attempts": 5,
    "webhook_worker_limit": 50, "webhook_allow_private_urls": 0, "context": "web",
    "enabled": 1, "audit_enabled": 0, "audit_log_get": 0,
}


def static_site(workspace):
    """A site whose API and page are plain files, so that PHP does not drown the difference."""
    site = Site(workspace, None)
    for target in (API, PAGE):
        path = site.root / target[1:]
        path.parent.mkdir(parents=True)
        path.write_text("{}")
    return site


def install_settings(database):
    for key, value in INSTALLED_SETTINGS.items():
        database.set_setting(f"mxheadless_{key}", value)
    database.set_setting("session_name", "")
    return database


def count_run(workspace, config, target, headers, requests, with_module):
    output = workspace.directory("callgrind") / "out"
    server = peers.httpd(
        workspace, f"MaxKeepAliveRequests 0\nKeepAliveTimeout 60\n{config}", mpm="prefork",
        with_module=with_module, arguments=["-X"],
        prefix=["valgrind", "--tool=callgrind", "--separate-threads=yes", "--vgdb=no",
                f"--callgrind-out-file={output}"])
    server.timeout = 120
    with server, server.client.connect() as connection:
        for _ in range(requests):
            response = server.client.get(target, headers, connection=connection)
            assert response.status == 200, response.status
            # A request that is already there when httpd looks for it takes another path.
            time.sleep(0.002)
        if headers and with_module:
            anonymous = server.client.get(target, connection=connection).quota
            assert anonymous.remaining > LIMIT - SHORT_RUN / 2, "the credential was not accepted"
    counts = output.with_name("out-01").read_text()
    return int(re.search(r"^summary: (\d+)", counts, re.MULTILINE)[1]), response


def count(workspace, config, target, headers=(), with_module=True, limit=None):
    """Instructions for one request. `limit` is the quota that the responses must show."""
    (short, _), (long, response) = (
        count_run(workspace, config, target, headers, requests, with_module)
        for requests in (SHORT_RUN, LONG_RUN))
    assert limit is None or response.headers["X-RateLimit-Limit"] == str(limit)
    return (long - short) / (LONG_RUN - SHORT_RUN)


def run():
    with Workspace() as workspace:
        site = static_site(workspace)
        database = install_settings(workspace.enter_context(Sqlite(workspace)))
        key = (("X-API-Key", database.add_api_key(rate_limit_max=LIMIT + 1)),)
        login = (("Cookie", f"theme=dark; PHPSESSID={database.add_session(web=7)}"),)
        # The sender's polling would only make callgrind's threads take turns.
        with_database = f"{ON}{database.directive}\nMxHeadlessWebhooks Off\n"
        bare, rows = {}, []

        def add(name, config, target=API, headers=(), htaccess="", **options):
            if (target, headers) not in bare:
                bare[target, headers] = count(workspace, site.main_server(), target, headers, False)
            if htaccess:
                site.htaccess(htaccess)
            total = count(workspace, site.main_server(config), target, headers, **options)
            if htaccess:
                site.htaccess("")
            rows.append([name, f"{total - bare[target, headers]:,.0f}",
                         f"{bare[target, headers]:,.0f}"])

        site.htaccess("")
        add("Three constant response headers alone", peers.floor("headers"), with_module=False)
        add("The same, and an idle thread", peers.floor("thread"), with_module=False)
        for peer in (peers.mod_evasive, peers.mod_qos, peers.mod_security):
            add(peer.__name__, peer(workspace, LIMIT), with_module=False)
        add("mod_mxheadless, anonymous", ON, limit=LIMIT)
        add("mod_mxheadless, anonymous, with MODX's settings", with_database, limit=LIMIT)
        add("mod_mxheadless, a cached key", with_database, headers=key, limit=LIMIT + 1)
        add("mod_mxheadless, logged in", with_database, headers=login, limit=LIMIT)
        add("mod_mxheadless, a query of five parameters", ON, API + QUERY, limit=LIMIT)
        add("mod_mxheadless, a query of 8 KB", ON, API + LONG_QUERY, limit=LIMIT)
        add("mod_mxheadless, two lines in .htaccess", "", htaccess=ON, limit=LIMIT)
        add("A page outside the API", ON, PAGE)
        add("A page outside the API, with a database", with_database, PAGE)
        add("A page where the module is off", "", PAGE)
        print_table(["Who admits", "Instructions added", "To a request of"], rows)
