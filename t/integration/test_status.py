"""The status page and its metrics: what they show, and who may see them."""

import base64
import hashlib
import html.parser
import re
import subprocess
import time

import pytest

from bench.peers import Nginx
from harness import Answer, Client, wait_until

API = "/api/v1/resources"
STATUS = "<Location /status>\nMxHeadlessStatus On\nRequire ip 127.0.0.1\n</Location>\n"
LOCAL_STATUS = STATUS.replace("ip 127.0.0.1", "local")
FORWARDING = "proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;"
SHOP = "MxHeadless On\nMxHeadlessSiteName shop\nMxHeadlessWebhookAllowNetworks 127.0.0.1\n"
TITLE = b"mod_mxheadless status"
MARKUP = "<script>alert(1)</script><img/src=x>&amp;"
PROXY_NOTICE = "sends X-Forwarded-For but is not a trusted proxy"


class Page(html.parser.HTMLParser):
    """The status page's elements, its text, and the cells of each table row."""

    def __init__(self, server):
        super().__init__()
        self.tags, self.attributes, self.rows, self.text = set(), [], [], ""
        self._in_cell = False
        self.feed(server.client.get("/status").body.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell = self._in_cell and tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    def row_after(self, heading):
        """The row under the one that has this cell, by that row's cells."""
        at = next(index for index, row in enumerate(self.rows) if heading in row)
        return dict(zip(self.rows[at], self.rows[at + 1]))


def metrics(server):
    """Each sample's value, by its name without the common prefix and with its labels."""
    lines = server.client.get("/status?metrics").body.decode().split("\n")[:-1]
    samples = [line.removeprefix("mxheadless_").rsplit(" ", 1) for line in lines if line[0] != "#"]
    assert len(dict(samples)) == len(samples), "a series is repeated"
    return {name: float(value) for name, value in samples}


def wait_for_metric(server, name, value):
    wait_until(lambda: metrics(server).get(name) == value, 15, f"{name} to be {value}", 0.05)


def assert_promtool_passes(server):
    check = subprocess.run(["promtool", "check", "metrics"], capture_output=True,
                           input=server.client.get("/status?metrics").body)
    assert check.returncode == 0, check.stderr


def send_one_of_each_refusal(server):
    """Under a limit of 3: 2 admitted, and 414, 413, 422 and 429 once, twice, once and 4 times."""
    server.client.get(f"{API}/{'x' * 3000}")
    for _ in range(2):
        server.client.post(API, b"x" * 101)
    server.client.get(f"{API}?include=a.b.c.d")
    for _ in range(6):
        server.client.get(API)
    server.client.get("/assets/site.css")


def test_requests_are_counted_by_verdict(httpd, mpm, site):
    server = httpd(STATUS + site.virtual_host(
        SHOP + "MxHeadlessRateLimitMax 3\nMxHeadlessMaxBodyBytes 100"))
    send_one_of_each_refusal(server)
    server.graceful()

    figures = metrics(server)
    for verdict, count in [("admitted", 2), ("uri_too_long", 1), ("body_too_large", 2),
                           ("rate_limited", 4), ("invalid_query", 1)]:
        assert figures[f'requests_total{{site="shop",verdict="{verdict}"}}'] == count
    assert figures["counters_used"] == 1 and figures["counters_capacity"] == 262144
    assert Page(server).row_after("Admitted") == {
        "": "Requests", "Admitted": "2", "URI too long (414)": "1", "Body too large (413)": "2",
        "Rate limited (429)": "4", "Invalid query (422)": "1", "Overloaded (503)": "0",
        "Misconfigured (500)": "0"}


def test_what_shadow_would_have_refused(httpd, site):
    server = httpd(STATUS + site.virtual_host(
        SHOP + "MxHeadless Shadow\nMxHeadlessRateLimitMax 3\nMxHeadlessMaxBodyBytes 100"))
    send_one_of_each_refusal(server)

    figures = metrics(server)
    for verdict, count in [("uri_too_long", 1), ("body_too_large", 2), ("rate_limited", 4),
                           ("invalid_query", 1)]:
        assert figures[f'shadow_refusals_total{{site="shop",verdict="{verdict}"}}'] == count
        assert figures[f'requests_total{{site="shop",verdict="{verdict}"}}'] == 0
    assert ["Shadow would refuse", "", "1", "2", "4", "1", "0", "0"] in Page(server).rows


def test_blocked_clients_are_listed_until_their_window_ends(httpd, site, sqlite):
    key = sqlite.add_api_key(rate_limit_max=1, rate_limit_window=5)
    server = httpd(STATUS + site.virtual_host(
        f"{SHOP}{sqlite.directive}\nMxHeadlessRateLimitMax 1\nMxHeadlessTrustedProxies 127.0.0.1"))
    for headers in [{"X-Forwarded-For": "192.0.2.7"}] * 3 + [{"X-Forwarded-For": "192.0.2.8"}]:
        server.client.get(API, headers)
    assert [server.client.get(API, {"X-API-Key": key}).status for _ in range(2)] == [200, 429]

    page = Page(server)
    assert ["192.0.2.7", "anonymous", "1"] in [row[:3] for row in page.rows]
    assert "127.0.0.1" in page.text and "192.0.2.8" not in page.text
    assert key.rpartition("_")[2] not in page.text
    wait_for_metric(server, 'blocked_clients{site="shop"}', 1)
    assert "127.0.0.1" not in Page(server).text


def test_the_health_of_memcached(httpd, site, memcached):
    server = httpd(STATUS + site.virtual_host(
        f"{SHOP}MxHeadlessMemcached {memcached.address}\nMxHeadlessMemcachedTimeout 2s"),
        expect_log="memcached")
    label = f'{{server="{memcached.address}"}}'
    server.client.get(API)
    assert (metrics(server)[f"memcached_up{label}"],
            metrics(server)[f"memcached_errors_total{label}"]) == (1, 0)

    memcached.kill()
    wait_until(lambda: server.client.get(API) and metrics(server)[f"memcached_up{label}"] == 0)
    assert metrics(server)[f"memcached_errors_total{label}"] >= 1
    assert "down: this host counts alone" in Page(server).text
    assert_promtool_passes(server)


def test_the_outbox(httpd, site, database, make_receiver):
    now = int(time.time())
    working, broken = make_receiver(), make_receiver(Answer(503))
    database.queue(database.add_subscription(working.url), 3, created_on=now - 100)
    failing = database.add_subscription(broken.url)
    database.queue(failing, attempts=4)
    database.queue(failing, attempts=3, created_on=now - 500)
    database.queue(failing, 4, next_attempt_on=now + 3600)
    server = httpd(STATUS + site.virtual_host(SHOP + database.directive))

    for outcome, count in ("delivered", 3), ("retried", 1), ("failed", 1):
        wait_for_metric(
            server, f'delivery_attempts_total{{site="shop",outcome="{outcome}"}}', count)
    wait_for_metric(server, 'outbox_pending{site="shop"}', 1)
    figures, elapsed = metrics(server), time.time() - now + 1
    assert 499 <= figures['outbox_oldest_age_seconds{site="shop"}'] <= 500 + elapsed
    assert 297 <= figures['delivery_delay_seconds_sum{site="shop"}'] <= 3 * (100 + elapsed)
    assert figures['delivery_delay_seconds_count{site="shop"}'] == 3

    page = Page(server)
    shown = page.row_after("Webhooks pending")
    assert (shown["Webhooks pending"], shown["Delivered"], shown["Failed for good"]) == (
        "1", "3", "1")
    assert f"subscription {failing}: HTTP 503" in page.text
    assert database.password not in page.text and "test-secret" not in page.text
    assert_promtool_passes(server)


def test_a_site_whose_prefix_is_in_modx_is_listed_once(httpd, make_site, sqlite, receiver):
    sqlite.set_setting("mxheadless_api_prefix", "/content")
    site = make_site(sqlite, options={"mxheadless_api_prefix": "/content"})
    sqlite.add_subscription(receiver.url)
    server = httpd(STATUS + site.virtual_host(
        f"MxHeadless On\n{sqlite.directive}\nMxHeadlessWebhookAllowNetworks 127.0.0.1"))
    assert server.client.post("/content/v1/resources", "{}").status == 201

    name = f"{site.document_root}:/content"
    wait_for_metric(server, f'delivery_attempts_total{{site="{name}",outcome="delivered"}}', 1)
    assert set(re.findall(r'site="(.*?)"', " ".join(metrics(server)))) == {name}


def test_a_tenants_text_stays_text(httpd, site, make_site, database, mariadb, make_receiver):
    receiver = make_receiver(Answer(raw=b"HTTP/1.1 302 <b>\xff\r\nLocation: /%s\xff\r\n"
                                        b"Content-Length: 0\r\n\r\n" % MARKUP.encode()))
    database.queue(database.add_subscription(receiver.url, name=MARKUP))
    site.htaccess(f"MxHeadless On\nMxHeadlessPrefix /a'b&amp;\n{database.login_directive}")
    impostor = make_site()
    impostor.htaccess("MxHeadless On\nMxHeadlessDatabaseLogin shop <iframe/src=x> secret")
    server = httpd(f"""
        {STATUS}
        MxHeadlessTenantDatabaseServer "{mariadb.parameters}"
        MxHeadlessWebhookAllowNetworks 127.0.0.1
        {site.virtual_host()}
        {impostor.virtual_host(name="impostor")}""", expect_log="Access denied")
    server.client.get("/a'b&amp;/v1")
    server.client.get(API, {"Host": "impostor"})

    wait_until(lambda: "HTTP 302" in (text := Page(server).text) and "Access denied" in text)
    page = Page(server)
    assert "alert(1)" in page.text and "<iframe/src=x>" in page.text and ":/a'b&amp;" in page.text
    assert not page.tags & {"script", "img", "iframe", "b"}
    assert "secret" not in page.text
    assert_promtool_passes(server)


def test_odd_directory_names_make_valid_labels(httpd, workspace):
    homes = workspace.directory("homes")
    long_name = "я" * 120
    names = ['quote"back\\slash', "line\nbreak", "not-utf-8-\udcff", "not-utf-8-\udcfe",
             "<script>", f"{long_name}/a", f"{long_name}/b", f"x{long_name}/c"]
    for name in names:
        (homes / name).mkdir(parents=True)
    server = httpd(start=False)
    hosts = "".join(
        f"<VirtualHost *:*>\nServerName host{number}\n"
        f"DocumentRoot '{homes}/${{NAME{number}}}'\n</VirtualHost>\n"
        for number in range(len(names)))
    server.env.update({f"NAME{number}": name for number, name in enumerate(names)})
    server.configure(f'{STATUS}MxHeadless On\n<Directory "{homes}">\nRequire all granted\n'
                     f"</Directory>\n{hosts}")
    server.start()
    for number in range(len(names)):
        assert server.client.get(API, {"Host": f"host{number}"}).headers["X-RateLimit-Limit"]

    admitted = [count for name, count in metrics(server).items() if '"admitted"' in name]
    assert sum(admitted) == len(names)
    assert "script" not in Page(server).tags
    assert_promtool_passes(server)


def test_the_page_stands_alone(httpd):
    server = httpd(STATUS)
    response = server.client.get("/status")
    assert response.headers["Content-Type"] == "text/html; charset=utf-8"
    assert response.headers["Cache-Control"] == "no-store"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    page = Page(server)
    assert [value for name, value in page.attributes if name in ("href", "src")] == ["?metrics"]
    assert re.search(r"Version \d+\.\d+", page.text)
    assert "No site has had an API request yet" in page.text

    assert server.client.get("/status?metrics=").headers["Content-Type"].startswith("text/plain")
    assert server.client.request("HEAD", "/status").status == 200
    assert server.client.post("/status").status == 405
    assert_promtool_passes(server)


def test_an_untrusted_local_proxy_is_named_once(httpd, mpm, site, make_site):
    trusting = make_site()
    server = httpd(STATUS + site.virtual_host(SHOP) + trusting.virtual_host(
        "MxHeadless On\nMxHeadlessSiteName blog\nMxHeadlessTrustedProxies 127.0.0.9", name="blog"))
    server.client.get(API, source="127.0.0.9")
    assert metrics(server)['untrusted_proxy{site="shop"}'] == 0
    for number in range(20):
        for host in "localhost", "blog":
            server.client.get(API, {"Host": host, "X-Forwarded-For": f"192.0.2.{number}"},
                              source="127.0.0.9")

    [notice] = server.log_lines(PROXY_NOTICE)
    assert "shop: 127.0.0.9" in notice and "MxHeadlessTrustedProxies" in notice
    assert Page(server).text.count("127.0.0.9 has sent X-Forwarded-For") == 1
    figures = metrics(server)
    assert (figures['untrusted_proxy{site="shop"}'], figures['untrusted_proxy{site="blog"}']) == (
        1, 0)


@pytest.mark.parametrize("place", [".htaccess", "server"])
def test_the_note_goes_once_the_proxy_is_trusted(httpd, site, place):
    trust = "MxHeadlessTrustedProxies 127.0.0.1"
    server = httpd(STATUS + site.virtual_host(SHOP))
    server.client.get(API, {"X-Forwarded-For": "192.0.2.1"})
    assert metrics(server)['untrusted_proxy{site="shop"}'] == 1

    if place == "server":
        server.reload(STATUS + site.virtual_host(f"{SHOP}\n{trust}"))
    else:
        site.htaccess(trust)
        server.client.get(API, {"X-Forwarded-For": "192.0.2.1"})

    assert metrics(server)['untrusted_proxy{site="shop"}'] == 0
    assert "X-Forwarded-For" not in Page(server).text


def test_the_page_is_closed_until_its_location_has_a_require(httpd, site):
    site.htaccess("Require all granted")
    server = httpd(site.main_server(in_directory="AllowOverride All") + """
        <Location />
            Require all granted
        </Location>
        <Location /status>
            MxHeadlessStatus On
        </Location>""")
    assert [server.client.get(path).status for path in ("/status", "/status?metrics")] == [403, 403]
    assert server.log_lines("closed until its <Location> has a Require")


def behind_nginx(workspace, server, lines=FORWARDING):
    location = f"location / {{ proxy_pass {server.url}; {lines} }}"
    return Client(workspace.enter_context(Nginx(workspace, location)).port)


@pytest.mark.parametrize("lines", [
    FORWARDING,
    FORWARDING + "proxy_http_version 1.1;",
    "proxy_set_header X-Real-IP $remote_addr; proxy_http_version 1.1;",
    "",
], ids=["recipe", "HTTP/1.1", "X-Real-IP", "bare"])
def test_a_visitor_behind_a_local_proxy_is_not_local(httpd, workspace, lines):
    server = httpd(LOCAL_STATUS + "MxHeadlessTrustedProxies 127.0.0.1", expect_log="AH01630")
    visitor = behind_nginx(workspace, server, lines)

    for path in "/status", "/status?metrics":
        for headers in {}, {"X-Forwarded-For": "127.0.0.1"}:
            response = visitor.get(path, headers)
            assert response.status == 403 and b"through a proxy" in response.body
    assert TITLE in server.client.get("/status").body


def test_the_address_that_mod_remoteip_finds_is_the_one_judged(httpd, workspace):
    server = httpd(STATUS.replace("127.0.0.1", "127.0.0.7") + "RemoteIPHeader X-Forwarded-For\n"
                   "RemoteIPInternalProxy 127.0.0.1", modules=["remoteip"], expect_log="AH01630")
    visitor = behind_nginx(workspace, server)
    assert [visitor.get("/status", source=f"127.0.0.{n}").status for n in (7, 8)] == [200, 403]


@pytest.mark.parametrize("other_rule, direct_status", [("", 401), ("Require local", 200)])
def test_a_password_guards_the_page(httpd, workspace, other_rule, direct_status):
    users = workspace.directory("users") / "htpasswd"
    users.write_bytes(b"ops:{SHA}" + base64.b64encode(hashlib.sha1(b"secret").digest()))
    server = httpd(f"""
        <Location /status>
            MxHeadlessStatus On
            AuthType Basic
            AuthName status
            AuthUserFile {users}
            {other_rule}
            Require valid-user
        </Location>""", modules=["auth_basic", "authn_core", "authn_file", "authz_user"])
    proxied = behind_nginx(workspace, server)
    assert server.client.get("/status").status == direct_status
    assert proxied.get("/status").status == 401
    login = {"Authorization": b"Basic " + base64.b64encode(b"ops:secret")}
    for client in server.client, proxied:
        assert TITLE in client.get("/status", login).body


def test_the_page_belongs_in_a_location(httpd):
    server = httpd(start=False)
    for config in "MxHeadlessStatus On", "<Directory /srv>\nMxHeadlessStatus On\n</Directory>":
        server.configure(config)
        check = server.check_config()
        assert check.returncode != 0 and "<Location>" in check.stderr


@pytest.mark.parametrize("htaccess", [
    "Satisfy Any\nAllow from all\nRequire all granted",
    "RewriteEngine On\nRewriteRule ^ /status [L]",
    "RewriteEngine On\nRewriteRule ^ mxheadless:page [L]",
    "SetHandler mxheadless-status",
    "SetHandler mxheadless:page",
    "ErrorDocument 404 /status\nErrorDocument 403 /status",
    "DirectoryIndex /status",
    "FallbackResource /status",
    "Options +Includes\nSetOutputFilter INCLUDES",
], ids=lambda htaccess: htaccess.split("\n")[-1])
def test_a_tenant_cannot_open_the_page(httpd, site, htaccess):
    """The rule rests on a variable, which a tenant can set before passing the request on."""
    (site.root / ".htaccess").write_text(f"SetEnvIf Host . OPERATOR\n{htaccess}\n")
    (site.root / "include.html").write_text('<!--#include virtual="/status" -->')
    config = site.main_server(in_directory="AllowOverride All") + """
        SetEnvIf Remote_Addr ^127.0.0.2$ OPERATOR
        <Location /status>
            MxHeadlessStatus On
            Require env OPERATOR REDIRECT_OPERATOR
        </Location>"""
    server = httpd(config, modules=["access_compat", "include", "setenvif"],
                   expect_log=["AH01630", "AH00124", "include:error"])
    assert TITLE in server.client.get("/status", source="127.0.0.2").body
    for path in "/status", "/", "/missing", "/include.html":
        assert TITLE not in server.client.get(path).body, path
