"""The refusal of a blocked client before httpd reads .htaccess."""

import pytest

from harness import Client, wait_until

API = "/api/v1/resources"
API_PHP = "/assets/components/mxheadless/api.php"
LIMIT_OF_ONE = "MxHeadless On\nMxHeadlessRateLimitMax 1\nMxHeadlessRateLimitWindow 1h"
BROKEN = "Invalid command 'Broken'"


def refusal_with_broken_htaccess(server, site, directives, target, headers=()):
    """A 429 that came while .htaccess would have given 500. A verdict lasts only a second."""
    def attempt():
        site.htaccess(directives)
        server.client.statuses(2, target, headers)
        site.htaccess("Broken")
        answer = server.client.get(target, headers)
        return answer.status == 429 and answer

    server.expect_log(BROKEN)
    return wait_until(attempt, what="a refusal that does not read .htaccess")


def while_blocked(server, request, headers=(), target=API):
    """The status of a request sent right after a refusal, when that verdict is freshest."""
    assert server.client.statuses(3, target, headers)[1:] == [429, 429]
    return request().status


@pytest.mark.parametrize("target", [API, f"{API_PHP}/v1/resources"], ids=["rewrite", "api.php"])
def test_a_blocked_client_is_refused_without_reading_htaccess(httpd, site, mpm, target):
    server = httpd(site.main_server("Header always set X-Frame-Options DENY"), modules=["headers"])
    site.htaccess(LIMIT_OF_ONE)
    server.client.get(target)
    ordinary = server.client.get(target)

    early = refusal_with_broken_htaccess(server, site, LIMIT_OF_ONE, target)

    assert (early.body, early.quota) == (ordinary.body, ordinary.quota)
    assert sorted(early.headers) == sorted(ordinary.headers)
    assert early.headers["X-Frame-Options"] == "DENY"
    wait_until(lambda: server.client.get(target).status == 500, 3, "the verdict to lapse")
    assert {entry[3:] for entry in server.access_log(4) if entry.status == "429"} == {
        ("rate_limited", "anonymous")}


def test_a_client_behind_a_proxy_is_refused_early_too(httpd, site):
    server = httpd(site.main_server("MxHeadlessTrustedProxies 127.0.0.1"))

    early = refusal_with_broken_htaccess(server, site, LIMIT_OF_ONE, API,
                                         {"X-Forwarded-For": "192.0.2.1"})

    assert early.json()["code"] == "rate_limited"


@pytest.mark.parametrize("change", ["MxHeadless Off", "MxHeadlessRateLimitExempt 127.0.0.1"])
def test_a_flood_does_not_keep_an_old_verdict_alive(httpd, site, change):
    server = httpd(site.main_server())
    site.htaccess(LIMIT_OF_ONE)
    assert server.client.statuses(3, API) == [200, 429, 429]

    site.htaccess(f"{LIMIT_OF_ONE}\n{change}")

    assert wait_until(lambda: server.client.get(API).status == 200, 3, "the change to apply")


def test_other_clients_are_not_refused(httpd, site):
    server = httpd(site.main_server(f"{LIMIT_OF_ONE}\nMxHeadlessTrustedProxies 127.0.0.1"))
    get, blocked = server.client.get, {"X-Forwarded-For": "192.0.2.1"}

    assert while_blocked(server, lambda: get(API, {"X-Forwarded-For": "192.0.2.2"}), blocked) == 200
    assert while_blocked(
        server, lambda: get(API, {"X-Forwarded-For": "192.0.2.1, 192.0.2.3"}), blocked) == 200
    assert while_blocked(server, lambda: get(API, blocked, source="127.0.0.2"), blocked) == 200
    assert while_blocked(server, lambda: get(API), blocked) == 200
    # The proxy itself is now the blocked one.
    assert while_blocked(server, lambda: get(API, {"X-Forwarded-For": "192.0.2.4"})) == 200


def test_pages_files_and_other_kinds_of_request_get_their_ordinary_answer(httpd, site):
    server = httpd(site.main_server(f"{LIMIT_OF_ONE}\nMxHeadlessMaxBodyBytes 1"))
    client = server.client

    for page in ("/", "/about", "/assets/site.css", "/api", "/api/v1x", "/api/v2/v1", "/docs/v1"):
        assert while_blocked(server, lambda: client.get(page)) == 200, page
    assert while_blocked(server, lambda: client.request("OPTIONS", API)) == 204
    assert while_blocked(server, lambda: client.get(f"{API}/{'1' * 2048}")) == 414
    assert while_blocked(server, lambda: client.post(API, "12")) == 413


def test_other_hosts_are_not_refused(httpd, site, make_site):
    server = httpd(site.virtual_host(LIMIT_OF_ONE)
                   + make_site().virtual_host(LIMIT_OF_ONE, name="neighbour")
                   + site.virtual_host(name="same-root-off")
                   + site.virtual_host("MxHeadless Shadow", name="same-root-shadow"))

    for host in ("neighbour", "same-root-off", "same-root-shadow"):
        assert while_blocked(server, lambda: Client(server.port, host=host).get(API)) == 200, host


def test_other_sites_of_one_mass_virtual_host_are_not_refused(httpd, workspace, make_site):
    hosts = workspace.directory("hosts")
    for name in ("localhost", "neighbour"):
        site = make_site()
        # Under VirtualDocumentRoot the stock rewrite has no base to go by.
        site.htaccess(f"RewriteBase /\n{LIMIT_OF_ONE}")
        (hosts / name).symlink_to(site.document_root)
    server = httpd(f"VirtualDocumentRoot {hosts}/%0\n"
                   + site.directory().replace(str(site.document_root), str(hosts)),
                   modules=["vhost_alias"])

    assert while_blocked(server, lambda: Client(server.port, host="neighbour").get(API)) == 200


def test_an_aliased_directory_under_the_prefix_is_not_refused(httpd, site, workspace):
    manual = workspace.directory("manual")
    (manual / "index.txt").write_text("manual")
    server = httpd(site.main_server(f"""
        Alias /api/v1/manual "{manual}"
        <Directory "{manual}">
            Require all granted
        </Directory>""", in_directory=LIMIT_OF_ONE), modules=["alias"])

    assert while_blocked(server, lambda: server.client.get("/api/v1/manual/index.txt")) == 200


def test_a_directory_under_the_prefix_that_switches_the_module_off_is_not_refused(httpd, site):
    server = httpd(site.main_server(LIMIT_OF_ONE))
    files = site.root / "api" / "v1" / "files"
    files.mkdir(parents=True)
    (files / ".htaccess").write_text("MxHeadless Off\n")
    (files / "logo.txt").write_text("logo")

    for blocked_at in (API, "/api/v1/"):
        assert while_blocked(server, lambda: server.client.get("/api/v1/files/logo.txt"),
                             target=blocked_at) == 200


def test_a_second_site_in_a_subfolder_is_not_refused(httpd, site, make_site):
    shop = make_site(folder="shop", options={"mxheadless_api_prefix": "/shop/api"})
    shop.htaccess(f"{LIMIT_OF_ONE}\nMxHeadlessPrefix /shop/api")
    (site.root / "shop").symlink_to(shop.root)
    server = httpd(site.main_server(LIMIT_OF_ONE))

    assert while_blocked(server, lambda: server.client.get("/shop/api/v1/resources")) == 200


def test_a_key_is_admitted_from_an_address_whose_anonymous_quota_is_spent(httpd, site, sqlite):
    key = sqlite.add_api_key(rate_limit_max=10)
    server = httpd(site.main_server(f"{LIMIT_OF_ONE}\n{sqlite.directive}"))

    for headers in ({"X-API-Key": key}, {"Authorization": f"Bearer {key}"}):
        assert while_blocked(server, lambda: server.client.get(API, headers)) == 200
