"""A quota is spent once for each request of a client, whatever httpd does with it on the way."""

import subprocess

import pytest

from harness import wait_until

API = "/api/v1/resources"
ORIGIN = "https://app.example"
LIMIT_OF_ONE = "MxHeadless On\nMxHeadlessRateLimitMax 1\nMxHeadlessRateLimitWindow 1h"


def put_before_stock_rules(site, rules):
    file = site.root / ".htaccess"
    file.write_text(f"RewriteEngine On\n{rules}\n{file.read_text()}")


def test_a_redirect_spends_no_quota(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 6"))
    put_before_stock_rules(site, "RewriteRule ^(api/.*[^/])$ /$1/ [R=301,L]")

    calls = [(server.client.get(API), server.client.get(f"{API}/")) for _ in range(7)]

    assert {(first.status, first.quota) for first, _ in calls[:6]} == {(301, None)}
    assert [second.status for _, second in calls] == [200] * 6 + [429]


def test_an_error_document_for_a_redirect_is_no_way_round_the_limit(httpd, site):
    server = httpd(site.main_server(f"{LIMIT_OF_ONE}\nErrorDocument 301 /index.php"))
    put_before_stock_rules(site, "RewriteRule ^api/ /elsewhere [R=301,L]")

    assert server.client.statuses(3, API)[1:] == [429, 429]
    assert site.request_count() == 1


def test_an_upgrade_to_http2_spends_one(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nProtocols h2c http/1.1"), modules=["http2"])

    upgraded = subprocess.check_output(
        ["curl", "--disable", "--silent", "--noproxy", "*", "--http2", "--include",
         server.url + API], text=True)

    assert "HTTP/2 200" in upgraded and "x-ratelimit-remaining: 119" in upgraded
    assert "101" in {entry.status for entry in server.access_log(2)}
    assert server.client.get(API).quota.remaining == 118


def test_a_blocked_client_cannot_go_on_trying_passwords(httpd, site):
    config = site.main_server(LIMIT_OF_ONE, "AuthType Basic\nAuthName API\nAuthUserFile /dev/null")
    server = httpd(config.replace("all granted", "valid-user"), expect_log="not found",
                   modules=["auth_basic", "authn_core", "authn_file", "authz_user"])

    tried, refused = [server.client.get(API, {"Authorization": "Basic YTpi"}) for _ in range(2)]

    assert (tried.status, tried.quota.remaining) == (401, 0)
    assert (refused.status, refused.json()["code"]) == (429, "rate_limited")
    assert "WWW-Authenticate" not in refused.headers


def test_an_answer_from_mod_cache_counts_and_is_refused(httpd, site):
    server = httpd(site.main_server("""
        MxHeadless On
        MxHeadlessRateLimitMax 3
        CacheEnable socache /
        CacheSocache shmcb
        SetEnv ap_trust_cgilike_cl"""), modules=["cache", "cache_socache", "socache_shmcb"])
    (site.root / "index.php").write_text(
        "<?php header('Cache-Control: max-age=60'); header('Content-Length: 8');"
        "echo bin2hex(random_bytes(4));")

    answers = [server.client.get(API, {"Origin": ORIGIN}) for _ in range(4)]

    assert [(answer.status, answer.quota.remaining) for answer in answers] == [
        (200, 2), (200, 1), (200, 0), (429, 0)]
    assert answers[0].body == answers[2].body
    assert answers[3].json()["code"] == "rate_limited"


@pytest.mark.parametrize("rules", [
    f"Header set Access-Control-Allow-Origin {ORIGIN}",
    f'<FilesMatch "\\.php$">\nHeader set Access-Control-Allow-Origin {ORIGIN}\n</FilesMatch>',
    "RewriteRule ^ - [E=CORS:1]\n"
    f"Header always set Access-Control-Allow-Origin {ORIGIN} env=CORS",
    "RewriteRule ^api/ - [E=CORS:1]\n"
    f"Header always set Access-Control-Allow-Origin {ORIGIN} env=REDIRECT_CORS",
], ids=["set", "files", "variable", "redirected variable"])
def test_a_refusal_has_the_headers_that_phps_own_would_have(httpd, site, rules):
    server = httpd(site.main_server(f"{LIMIT_OF_ONE}\nMxHeadlessMaxBodyBytes 1"),
                   modules=["headers"])
    put_before_stock_rules(site, rules)

    by_php = server.client.get(API, {"X-Stand-In": '{"status": 429}'})
    refusals = [server.client.get(API, {"Origin": ORIGIN}), server.client.post(API, "12"),
                *(server.client.get(API) for _ in range(3))]

    assert [answer.status for answer in refusals] == [429, 413, 429, 429, 429]
    for answer in [by_php, *refusals]:
        assert answer.headers.get_all("Access-Control-Allow-Origin") == [ORIGIN]


def test_no_refusal_repeats_the_cookie_of_another(httpd, site):
    server = httpd(site.main_server(f"{LIMIT_OF_ONE}\nHeader always set Set-Cookie at=%t"),
                   modules=["headers"])

    assert len({server.client.get(API).headers["Set-Cookie"] for _ in range(4)}) == 4


def test_the_log_can_name_the_client_that_was_counted(httpd, site):
    server = httpd(site.main_server(f"""{LIMIT_OF_ONE}
        MxHeadlessTrustedProxies 127.0.0.1
        CustomLog clients.log "%>s %{{MXHEADLESS_CLIENT}}e\""""))

    server.client.statuses(3, API, {"X-Forwarded-For": "192.0.2.9, [2001:db8::7]:80"})
    server.client.statuses(3, API, {"X-Forwarded-For": "192.0.2.9"}, source="127.0.0.2")

    expected = sorted(f"{status} {client}" for status in (200, 429, 429)
                      for client in ("2001:db8::7", "127.0.0.2"))
    wait_until(lambda: sorted((server.root / "clients.log").read_text().splitlines()) == expected)


def test_a_tenant_cannot_forge_the_logs_variables(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))
    site.htaccess("SetEnv MXHEADLESS_VERDICT rate_limited\nSetEnv MXHEADLESS_IDENTITY somebody")

    for target in (API, "/assets/site.css"):
        server.client.get(target)

    assert {entry[3:] for entry in server.access_log(2)} == {("admitted", "anonymous"), ("-", "-")}
