"""A request is decided once, by whichever way httpd leads it to PHP."""

import pytest

API = "/api/v1/resources"
API_PHP = "/assets/components/mxheadless/api.php"
LIMIT_OF_THREE = "MxHeadless On\nMxHeadlessRateLimitMax 3"
COUNTED_ONCE = [(200, 2), (200, 1), (200, 0), (429, 0)]


def four_answers(server, target):
    answers = [server.client.get(target) for _ in range(4)]
    return [(answer.status, answer.quota and answer.quota.remaining) for answer in answers]


def test_an_error_document_after_the_rewrite_counts_once(httpd, site, mpm):
    server = httpd(site.main_server(f"""{LIMIT_OF_THREE}
        ProxyErrorOverride On
        ErrorDocument 404 /missing-page
        ErrorDocument 429 /missing-page"""))

    answers = [server.client.get("/api/v1/unknown") for _ in range(4)]

    assert [(answer.status, answer.quota.remaining) for answer in answers] == [
        (404, 2), (404, 1), (404, 0), (429, 0)]
    assert answers[-1].json()["code"] == "rate_limited"


def test_a_path_that_reaches_php_only_as_an_error_document_is_counted(httpd, site):
    server = httpd(site.main_server("ErrorDocument 404 /index.php"))
    site.htaccess(LIMIT_OF_THREE)

    answers = four_answers(server, f"{API}/a%2Fb")

    assert [remaining for _, remaining in answers] == [2, 1, 0, 0]
    assert answers[-1][0] == 429
    assert site.request_count() == 3


def test_error_documents_do_not_replace_refusals(httpd, site):
    pages = "\n".join(f"ErrorDocument {status} /index.php" for status in (413, 414, 422, 429))
    server = httpd(site.main_server(f"""{pages}
        MxHeadless On
        MxHeadlessRateLimitMax 1
        MxHeadlessMaxBodyBytes 1"""))

    refusals = [server.client.post(API, "12"), server.client.post(API, "12", chunk_size=1),
                server.client.get(f"{API}/{'1' * 2048}"), server.client.get(f"{API}?limit=0"),
                server.client.get(API)]

    assert [answer.json()["status"] for answer in refusals] == [413, 413, 414, 422, 429]
    assert site.request_count() == 0


@pytest.mark.parametrize("routing, limit_seen", [
    ("FallbackResource /index.php", "100"),
    # httpd gives an error document no query.
    ("ErrorDocument 404 /index.php", None),
], ids=["fallback-resource", "error-document"])
def test_a_site_without_mod_rewrite_is_limited(httpd, site, routing, limit_seen):
    (site.root / ".htaccess").write_text(f"{routing}\n{LIMIT_OF_THREE}\n")
    server = httpd(site.main_server(in_directory="AllowOverride All"))

    answers = [server.client.get(f"{API}?limit=500") for _ in range(4)]

    assert [answer.quota.remaining for answer in answers] == [2, 1, 0, 0]
    assert answers[-1].status == 429
    assert [seen["get"].get("limit") for seen in site.requests()] == [limit_seen] * 3


def test_a_chunked_body_survives_fallback_resource(httpd, site):
    (site.root / ".htaccess").write_text("FallbackResource /index.php\nMxHeadless On\n")
    server = httpd(site.main_server(in_directory="AllowOverride All"))

    assert server.client.post(API, "x" * 100000, chunk_size=999).json()["body_length"] == 100000


WAYS_INTO_API_PHP = {
    "htaccess-prefix": (API, "", f"RewriteRule ^api/(.*)$ {API_PHP}?route=/$1 [L,QSA]"),
    "htaccess-route": ("/rest/resources", "",
                       f"RewriteRule ^rest/(.*)$ {API_PHP}?route=/$1 [L,QSA]"),
    "htaccess-path-info": ("/rest/resources", "", f"RewriteRule ^rest/(.*)$ {API_PHP}/$1 [L]"),
    "host-passthrough": ("/rest/resources", f"RewriteRule ^/rest/(.*)$ {API_PHP}/$1 [PT]", ""),
    "host-rewrite": ("/rest/resources",
                     f"RewriteRule ^/rest/(.*)$ {API_PHP}?route=/$1 [L,QSA]", ""),
    "alias": ("/rest/resources", f"Alias /rest SITE{API_PHP}", ""),
    "fallback-resource": ("/rest?route=resources", "", f"FallbackResource {API_PHP}"),
}


@pytest.mark.parametrize("target, in_host, in_htaccess", WAYS_INTO_API_PHP.values(),
                         ids=WAYS_INTO_API_PHP)
def test_a_rewrite_into_api_php_is_limited(httpd, site, target, in_host, in_htaccess):
    (site.root / ".htaccess").write_text(f"RewriteEngine On\n{in_htaccess}\n")
    server = httpd(site.main_server(
        f"{LIMIT_OF_THREE}\nRewriteEngine On\n{in_host.replace('SITE', str(site.root))}",
        in_directory="AllowOverride All"), modules=["alias"])
    target += "&" if "?" in target else "?"

    clamped = server.client.get(f"{target}limit=500")

    assert clamped.json()["route"] == "resources.list"
    assert (clamped.quota and clamped.quota.remaining, clamped.json()["get"]["limit"]) == (2, "100")
    assert server.client.post(target, "x" * 1048577, chunk_size=9000).status == 413
    assert server.client.post(target, "x" * 99000, chunk_size=9000).json()["body_length"] == 99000
    assert server.client.statuses(3, f"{target}limit=0") == [422, 429, 429]
    assert site.request_count() == 2


def test_a_host_with_proxy_pass_match_is_limited(httpd, site, php):
    backend = php.handler.removeprefix("proxy:")
    server = httpd(site.main_server(f"""{LIMIT_OF_THREE}
        ProxyPassMatch "^/(.*\\.php(/.*)?)$" "{backend}{site.root}/" """))

    assert four_answers(server, f"{API_PHP}?route=resources") == COUNTED_ONCE


def test_a_site_in_a_subfolder_is_limited_under_its_own_prefix(httpd, make_site):
    site = make_site(folder="shop", options={"mxheadless_api_prefix": "/shop/api"})
    site.htaccess(f"{LIMIT_OF_THREE}\nMxHeadlessPrefix /shop/api/")
    server = httpd(site.main_server())

    assert four_answers(server, f"/shop{API}") == COUNTED_ONCE
    assert server.client.get(f"/shop{API_PHP}/v1").json()["instance"] == "/shop/api/v1"


def test_a_raw_path_under_the_prefix_is_counted_where_httpd_resolves_it_to_index_php(httpd, site):
    server = httpd(site.main_server(LIMIT_OF_THREE))

    assert four_answers(server, "/api/v1/pages/../../../index.php") == COUNTED_ONCE


def test_queries_are_checked_on_the_routes_and_methods_that_run_the_parser(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimit Off"))
    read = {"GET", "HEAD"}
    elements = "contexts chunks templates snippets tvs categories content_types".split()
    expected = {
        **dict.fromkeys(["/resources", "/resources/", "/objects/a"], read | {"POST"}),
        **dict.fromkeys(["/resources/1", "/objects/a/1"], read | {"PUT", "PATCH", "DELETE"}),
        **dict.fromkeys(["/pages", "/pages/a/b", *(f"/{name}{item}" for name in elements
                                                   for item in ("", "/1"))], read),
        **dict.fromkeys(["", "/health", "/schema", "/docs", "/meta/openapi.json", "/auth/token",
                         "/contexts/web/settings", "/custom", "/objects", "/objects/a/1/x",
                         "/resourcesx", "/chunks/1/x"], set()),
    }
    methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]

    for entrance in ("/api/v1", f"{API_PHP}/v1"):
        assert {path: {method for method in methods if server.client.request(
            method, f"{entrance}{path}?limit=0").status == 422} for path in expected} == expected


def test_a_clamp_changes_only_the_value_that_php_will_read(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))
    query = "a=%7e+b&limit=900&&offset={}&%6Cimit={}&z"

    seen = server.client.get(f"{API_PHP}?route=resources&" + query.format(100001, "%3500")).json()

    assert seen["query_string"] == "route=resources&" + query.format(100000, 100)


def test_a_path_too_long_for_a_file_name_gets_the_apis_414(httpd, site):
    server = httpd(site.main_server(), expect_log="AH00127")
    site.htaccess("MxHeadless On")
    root = len(str(site.document_root))

    for size in [*range(4088 - root, 4100 - root), 8000]:
        for start in (f"{API}/", f"{API_PHP}{API}/"):
            path = start.ljust(size, "a")
            answer = server.client.get(path)

            assert answer.status == 414
            assert answer.json()["instance"] == path.removeprefix(API_PHP)
    assert server.client.get("/news/v1/".ljust(8000, "a")).status == 403
    site.htaccess("")
    assert server.client.get(f"{API}/".ljust(8000, "a")).status == 403


def test_a_permitted_path_near_the_longest_file_name_counts_once(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessMaxUriBytes 8000"),
                   expect_log="AH00127")
    root = len(str(site.document_root))

    answers = [server.client.get(f"{API}/".ljust(size - root, "a")) for size in range(4088, 4100)]

    assert [answer.quota.remaining for answer in answers] == list(range(119, 107, -1))
