"""What the cache stores, to whom it gives it, and what a hit looks like."""

import gzip

import pytest

from harness import Client, wait_until
from harness.caching import HIT, STORED, await_hit, caching, outcome, php_gives
from harness.turnstile import Turnstile

LIST = "/api/v1/resources"
PAGE = "/api/v1/resources/1"
ORIGIN = "https://app.example"
OF_ONE_RESPONSE = {"Date", "Age", "Cache-Status", "X-Request-ID", "X-CSRF-Token",
                   "X-RateLimit-Remaining"}


@pytest.fixture
def serve(httpd, site, sqlite):
    """serve(*directives) starts a server whose cache is at work, and has not seen PAGE."""
    sqlite.add_resource("about", pagetitle="About")
    sqlite.add_resource("draft", pagetitle="Draft", published=0)

    def start(*directives, in_directory="", **options):
        server = httpd(caching(site, sqlite, *directives, in_directory=in_directory), **options)
        await_hit(server.client, f"{LIST}?warm")
        return server

    return start


def lasting_headers(answer):
    return sorted(pair for pair in answer.headers.items() if pair[0] not in OF_ONE_RESPONSE)


def figures(server):
    return {name.split('result="')[1][:-2]: count for name, count in server.client.metrics().items()
            if name.startswith("mxheadless_cache_requests_total") and count}


@pytest.mark.parametrize("mpm", ["event", "worker", "prefork", "itk"])
def test_a_repeated_read_is_answered_without_php_and_counted(serve, site, mpm):
    server = serve()
    before = site.request_count()

    miss, *hits = [server.client.get(PAGE, {"X-Request-ID": f"request-{n}"}) for n in range(9)]

    assert (outcome(miss), {outcome(hit) for hit in hits}) == (STORED, {HIT})
    assert site.request_count() == before + 1
    for number, hit in enumerate(hits, 1):
        assert (hit.status, hit.body, lasting_headers(hit)) == (200, miss.body,
                                                                lasting_headers(miss))
        assert hit.quota.remaining == miss.quota.remaining - number
        assert hit.headers.get_all("X-Request-ID") == [f"request-{number}"]
        assert hit.headers.get_all("Cache-Control") == ["no-cache"]
        assert int(hit.headers["Age"]) < 10 and "X-CSRF-Token" not in hit.headers


def test_a_client_over_its_limit_gets_no_hit(serve):
    server = serve("MxHeadlessRateLimitMax 30")

    answers = [server.client.get(PAGE, source="127.0.0.2") for _ in range(32)]

    assert [answer.status for answer in answers] == [200] * 30 + [429] * 2


def test_head_and_conditional_requests_fill_the_cache_and_are_answered_from_it(serve, site):
    client = serve().client
    etag = client.get(PAGE, {"Cookie": "a=b"}).headers["ETag"]
    before = site.request_count()

    conditional = [client.get(PAGE, {"If-None-Match": etag}) for _ in range(2)]
    heads = [client.request("HEAD", LIST) for _ in range(2)]
    page, listing = client.get(PAGE, {"If-None-Match": '"other"'}), client.get(LIST)

    assert [(a.status, outcome(a), a.body, a.headers["ETag"]) for a in conditional] == [
        (304, STORED, b"", etag), (304, HIT, b"", etag)]
    assert [(a.status, outcome(a), int(a.headers["Content-Length"])) for a in heads] == [
        (200, STORED, len(listing.body)), (200, HIT, len(listing.body))]
    assert [(a.status, outcome(a)) for a in (page, listing)] == [(200, HIT)] * 2
    assert site.request_count() == before + 2


def test_whatever_can_change_an_answer_has_an_entry_of_its_own(serve, site):
    server = serve('SetEnvIf X-Secure on HTTPS=on\nMxHeadlessMaxLimit 5', modules=["setenvif"])
    requests = [(LIST, {}), (f"{LIST}/", {}), (f"{LIST}?a=1&b=2", {}), (f"{LIST}?b=2&a=1", {}),
                (f"{LIST}?limit=6", {}), (f"{LIST}?limit=7", {}), ("/api/v1/pages/about", {}),
                (LIST, {"X-Context": "mgr"}), (LIST, {"Origin": ORIGIN}),
                (LIST, {"Origin": f"{ORIGIN}.test"}), (LIST, {"Host": "other"}),
                (LIST, {"Host": "localhost:81"}), (LIST, {"X-Secure": "on"})]

    misses, hits = ([server.client.get(*request) for request in requests] for _ in range(2))

    assert {outcome(answer) for answer in misses} == {STORED}
    assert {outcome(answer) for answer in hits} == {HIT}
    assert [(a.body, lasting_headers(a)) for a in hits] == [
        (a.body, lasting_headers(a)) for a in misses]
    assert server.client.get(LIST, {"Accept": "text/html"}).status == 406
    assert outcome(server.client.get(LIST, {"Accept": "application/json"})) == HIT


@pytest.mark.parametrize("headers", [
    {"Cookie": "PHPSESSID=editor"}, {"Authorization": "Bearer x"}, {"X-API-Key": "x"},
    {"X-Office": "by header"}, {"X-Office": "by variable"}])
def test_a_caller_with_a_credential_shares_nothing(serve, headers):
    client = serve('RequestHeader set X-API-Key x "expr=%{HTTP:X-Office} == \'by header\'"',
                   'SetEnvIf X-Office variable HTTP_X_API_KEY=x',
                   modules=["headers", "setenvif"]).client

    answers = [client.get(LIST, given) for given in (headers, {}, headers, {})]

    assert [len(answer.json()["data"]) for answer in answers] == [2, 1, 2, 1]
    assert [outcome(answer) for answer in answers] == [
        "mxheadless; fwd=bypass; detail=credential", STORED,
        "mxheadless; fwd=bypass; detail=credential", HIT]


@pytest.mark.parametrize("rule", [
    "<Location /api>\nRequire ip 127.0.0.1\n</Location>",
    "<Files index.php>\nRequire ip 127.0.0.1\n</Files>",
    "RewriteEngine On\nRewriteCond %{REMOTE_ADDR} !=127.0.0.1\nRewriteRule ^/index.php - [F]"],
    ids=["path", "script", "rewrite"])
def test_a_hit_comes_after_every_access_check(serve, rule):
    server = serve(rule, expect_log="client denied")
    await_hit(server.client, PAGE)

    assert server.client.get(PAGE, source="127.0.0.2").status == 403


def test_filters_treat_a_hit_as_a_miss(serve):
    server = serve(modules=["headers", "deflate", "filter", "substitute"], in_directory="""
        <Files index.php>
            Header append X-Added once
            Header always edit X-Package $ -edited
            Header always set X-Client expr=%{REMOTE_ADDR}
        </Files>
        AddOutputFilterByType SUBSTITUTE;DEFLATE application/json
        Substitute s/About/About+/n""")
    wanted = php_gives(padding=500)

    miss, hit = [server.client.get(PAGE, {"Accept-Encoding": "gzip", **wanted}) for _ in range(2)]
    plain = server.client.get(PAGE, source="127.0.0.2")

    assert [outcome(answer) for answer in (miss, hit, plain)] == [STORED, HIT, HIT]
    assert (hit.body, lasting_headers(hit)) == (miss.body, lasting_headers(miss))
    assert gzip.decompress(hit.body) == plain.body and b'"About+"' in plain.body
    assert [plain.headers.get_all(name) for name in ("X-Added", "X-Package", "X-Client")] == [
        ["once"], ["1-edited"], ["127.0.0.2"]]


def test_what_httpd_added_for_one_visitor_is_not_stored(serve, site):
    server = serve()
    site.htaccess("RewriteCond %{REMOTE_ADDR} =127.0.0.2\nRewriteRule ^ - [CO=seen:1:localhost]")

    first, second = [server.client.get(PAGE, source=f"127.0.0.{n}") for n in (2, 3)]

    assert (outcome(first), first.headers["Set-Cookie"][:6]) == (STORED, "seen=1")
    assert (outcome(second), second.headers["Set-Cookie"]) == (HIT, None)


@pytest.mark.parametrize("wanted, reason", [
    ({"status": 500}, "status"), ({"cut": True}, "etag"), ({"headers": {"ETag": '"1"'}}, "etag"),
    ({"headers": {"Set-Cookie": "a=b"}}, "cookie"), ({"headers": {"Vary": "User-Agent"}}, "vary"),
    ({"headers": {"Cache-Control": "public, max-age=300"}}, "package_cache"),
    ({"padding": 1048576}, "size")])
def test_a_doubtful_or_large_answer_passes_whole_and_is_not_stored(serve, wanted, reason):
    client = serve().client

    passed = client.get(PAGE, php_gives(**wanted))

    assert outcome(passed) == f"mxheadless; fwd=uri-miss; detail={reason}"
    assert passed.body == client.get(PAGE, {"Cookie": "a=b", **php_gives(**wanted)}).body
    assert outcome(client.get(PAGE)) == STORED


def test_an_answer_of_a_php_that_crashed_is_not_stored(serve):
    client = serve(expect_log="AH01067|AH01075").client

    assert client.get(PAGE, php_gives(padding=100000, cut="crash")).status >= 500
    assert outcome(client.get(PAGE)) == STORED


def test_an_answer_of_a_megabyte_is_stored_and_given_over_http2(serve):
    client = serve("Protocols h2c http/1.1", modules=["http2"]).client

    miss = client.request_http2("GET", PAGE, php_gives(padding=1048000))

    for hit in client.request_http2("GET", PAGE), client.get(PAGE):
        assert (outcome(hit), hit.body) == (HIT, miss.body)


@pytest.mark.parametrize("way", ["mod_php", "action"])
def test_other_ways_to_php_are_cached_too(httpd, workspace, make_site, site, sqlite, way):
    sqlite.add_resource()
    if way == "mod_php":
        site = type(site)(workspace, None, sqlite)
        server = httpd(caching(site, sqlite), mpm="prefork", modules=["php"])
    else:
        config = caching(site, sqlite, "Action wrapped /wrapper.php",
                         "<Files index.php>\nSetHandler wrapped\n</Files>",
                         "<Location /index.php>\nSetHandler wrapped\n</Location>")
        (site.root / "wrapper.php").write_text("<?php require 'index.php';")
        server = httpd(config, modules=["actions"])

    hit = await_hit(server.client, PAGE)

    assert server.client.get(PAGE, {"If-None-Match": hit.headers["ETag"]}).status == 304
    assert hit.body == server.client.get(PAGE, {"Cookie": "a=b"}).body
    assert hit.headers.get_all("Cache-Control") == ["no-cache"]


def test_of_many_requests_for_a_missing_entry_one_goes_to_php(serve, site, mpm):
    server = serve()
    before = site.request_count()

    with Turnstile(site) as turnstile:
        requests = [turnstile.get(server.client, PAGE) for _ in range(12)]
        wait_until(lambda: server.client.metrics()["mxheadless_requests_in_flight"] == 12)

    assert sorted(outcome(request.result()) for request in requests) == [STORED] + [HIT] * 11
    assert site.request_count() == before + 1


def test_those_who_waited_for_an_answer_that_is_not_stored_get_their_own(serve, site):
    server = serve()

    with Turnstile(site) as turnstile:
        requests = [turnstile.get(server.client, f"{LIST}/99") for _ in range(4)]
        wait_until(lambda: server.client.metrics()["mxheadless_requests_in_flight"] == 4)

    assert [request.result().status for request in requests] == [404] * 4


def test_a_hit_is_given_while_the_site_is_overloaded_and_a_refused_write_ends_nothing(serve, site):
    server = serve("MxHeadlessMaxConcurrent 1")
    await_hit(server.client, PAGE)

    with Turnstile(site) as turnstile:
        turnstile.get(server.client, LIST)
        wait_until(lambda: server.client.metrics()["mxheadless_requests_in_flight"] == 1)
        assert outcome(server.client.get(PAGE)) == HIT
        assert server.client.post(LIST, "{}").status == 503

    assert server.client.post("/api/v1/auth/token").status == 200
    assert server.client.post("/api/v1/objects/x", "", php_gives(status=401)).status == 401
    assert server.client.post("/contact").status == 200
    assert await_hit(server.client, PAGE) and figures(server)["miss"] == 3


@pytest.mark.parametrize("settings, reason", [
    ({"cache_enabled": 1}, "package_cache"), ({"enabled": "off"}, "api_disabled"),
    ({"audit_enabled": 1, "audit_log_get": 1}, "audit")])
def test_settings_that_need_php_switch_the_cache_off(httpd, site, sqlite, settings, reason):
    sqlite.add_resource()
    for key, value in settings.items():
        sqlite.set_setting(f"mxheadless_{key}", value)
    server = httpd(caching(site, sqlite))

    assert {outcome(server.client.get(PAGE)) for _ in range(3)} <= {
        f"mxheadless; fwd=bypass; detail={reason}", "mxheadless; fwd=bypass; detail=unconfirmed"}
    wait_until(lambda: server.client.get(PAGE) and reason in figures(server))
    assert "hit" not in figures(server) and "miss" not in figures(server)


@pytest.mark.parametrize("directive", ["MxHeadless Shadow", "MxHeadlessCache Off"])
def test_shadow_stores_and_serves_nothing(serve, site, directive):
    server = serve()
    await_hit(server.client, PAGE)
    site.htaccess(directive)
    before = site.request_count()

    assert {outcome(server.client.get(target)) for target in (PAGE, LIST, LIST)} == {None}
    assert site.request_count() == before + 3


def test_the_figures_give_the_reasons_for_passing(serve):
    server = serve()
    before = figures(server)

    for target in (PAGE, PAGE, PAGE, "/api/v1/health"):
        server.client.get(target)
    server.client.get(PAGE, {"Cookie": "a=b"})
    server.client.request("GET", PAGE, body="x")
    assert outcome(server.client.request("OPTIONS", PAGE)) == "mxheadless; fwd=method"

    assert {name: count - before.get(name, 0) for name, count in figures(server).items()
            if name != "unconfirmed"} == {"hit": 2, "miss": 1, "route": 1, "credential": 1,
                                          "request": 1, "method": 1}
    assert server.client.metrics()["mxheadless_cache_used_bytes"] > 0
    assert b"route: 1, credential: 1" in server.client.get("/status").body


def test_two_sites_with_the_same_host_name_share_nothing(httpd, site, sqlite, make_site, workspace):
    other_database = workspace.enter_context(type(sqlite)(workspace))
    other, port = make_site(other_database), workspace.reserve_port()
    sqlite.add_resource(pagetitle="Mine")
    other_database.add_resource(pagetitle="Hers")
    server = httpd(f"{caching(site, sqlite)}Listen 127.0.0.1:{port}\n<VirtualHost *:{port}>\n"
                   f"{caching(other, other_database)}</VirtualHost>")

    assert [await_hit(client, PAGE).json()["data"][0]["pagetitle"]
            for client in (server.client, Client(port))] == ["Mine", "Hers"]
