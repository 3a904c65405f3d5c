"""doctor: each fault is named, with its remedy on the next line."""

import re
import time

import pytest

from harness import Answer


@pytest.fixture
def doctor(mxheadless, database, site):
    """doctor(*flags) gives the warnings and problems of a site that starts out healthy."""
    def run(*flags):
        result = mxheadless("doctor", "--modx", site.root, *flags)
        findings = re.findall(r"^(?:warning|PROBLEM) .*\n {9}\S.*", result.stdout, re.M)
        problems = sum(finding.startswith("PROBLEM") for finding in findings)
        assert result.stdout.endswith(
            f"Problems: {problems}. Warnings: {len(findings) - problems}.\n")
        assert (result.returncode, result.stderr) == (min(problems, 1), "")
        return findings

    database.set_setting("mxheadless_rate_limit_enabled", 0)
    return run


def assert_findings(findings, *patterns):
    assert len(findings) == len(patterns), findings
    for finding, pattern in zip(findings, patterns):
        assert re.search(pattern, finding, re.S), finding


def test_a_healthy_site(doctor, database, receiver):
    subscription = database.add_subscription(receiver.url, ["site.refreshed", "shop.created"])
    database.queue(subscription)
    database.queue(subscription, created_on=5, next_attempt_on=int(time.time()) + 60)
    assert doctor("--allow-networks=127.0.0.1") == []
    assert [request.json()["type"] for request in receiver.requests] == ["webhook.ping"]


def test_database(doctor, database):
    database.query("DROP TABLE {api_keys}")
    database.server.query(f"REVOKE UPDATE ON {database.name}.* FROM {database.account}")
    assert_findings(doctor(), "warning.*api_keys.*Install", "PROBLEM.*denied.*Grant .* UPDATE")

    database.query("ALTER TABLE {deliveries} DROP last_error")
    assert_findings(doctor(), "PROBLEM.*last_error.*upgrade", "api_keys")

    database.server.query(f"DROP USER {database.account}")
    assert_findings(doctor(), "PROBLEM.*Access denied.*config file")


def test_settings(doctor, database, site):
    database.set_setting("mxheadless_rate_limit_enabled", 1)
    database.set_setting("mxheadless_webhook_allow_private_urls", 1)
    database.set_setting("mxheadless_trusted_proxies", "proxy.example")
    database.query("CREATE TABLE modx_context_setting SELECT 'mxheadless_max_offset' AS `key`")
    config = site.root / "core" / "config" / "config.inc.php"
    config.write_text(config.read_text() + """$config_options = [
        'mxheadless_max_fields' => 7, 'mxheadless_max_limit' => getenv('LIMIT') ?: 25];""")
    assert_findings(
        doctor(),
        "PROBLEM.*still counting.*mxheadless_rate_limit_enabled to 0",
        "ignores mxheadless_webhook_allow_private_urls.*MxHeadlessWebhookAllowNetworks",
        "PROBLEM.*mxheadless_trusted_proxies.*CIDR",
        "mxheadless_max_offset is set for a context",
        "mxheadless_max_limit.*cannot see.*MxHeadlessMaxLimit 25")


def test_sessions_that_httpd_cannot_read(doctor, database):
    database.set_setting("session_handler_class", "")
    assert_findings(doctor(), "warning.*anonymous: sessions are files.*modSessionHandler")

    database.set_setting("session_handler_class", "Shop\\RedisSessions")
    assert_findings(doctor(), "warning.*anonymous, unless Shop.RedisSessions uses")

    database.set_setting("session_handler_class", "modSessionHandler")
    database.set_setting("session_name", "x" * 101)
    assert_findings(doctor(), "PROBLEM +session_name in the system settings")


def test_cache_that_never_expires(doctor, database):
    database.set_setting("mxheadless_cache_enabled", 1)
    database.set_setting("mxheadless_cache_ttl", 0)
    assert_findings(doctor(), "PROBLEM.*cannot be kept fresh.*mxheadless_cache_ttl is 0.*above 0")

    database.set_setting("mxheadless_cache_enabled", 0)
    assert doctor() == []


def test_subscriptions(doctor, database, workspace, receiver, make_receiver):
    guarded = make_receiver(host="127.0.0.2")
    moved = make_receiver(Answer(308, {"Location": "/hook/?token=hunter2"}))
    database.add_subscription(receiver.url, ["resources.*", "resources.saved"])
    database.add_subscription(guarded.url)
    database.add_subscription("ftp://127.0.0.1/")
    database.add_subscription(moved.url)
    database.add_subscription(make_receiver(Answer(401)).url)
    database.add_subscription(f"http://127.0.0.1:{workspace.reserve_port()}/")
    database.add_subscription(guarded.url, ["never"], active=0)
    assert_findings(
        doctor("--allow-networks=127.0.0.1"),
        r"resources\.\*.*never match.*resources.created,resources.updated,resources.deleted",
        "resources.saved.*never match",
        r"warning.*subscription 1 .*would miss site.refreshed.*--events='\*'",
        "subscription 2 .*guard refuses.*MxHeadlessWebhookAllowNetworks 127.0.0.2",
        "subscription 3 .*must start with http",
        rf"PROBLEM.*subscription 4 .*308: redirects to {moved.url}/\?token=\*\*\*\n",
        "warning.*subscription 5 .*HTTP 401",
        "PROBLEM +No answer from subscription 6")
    assert guarded.connections == []


def test_backlog(doctor, database):
    subscription = database.add_subscription("http://127.0.0.1:9/", active=0)
    database.queue(subscription, 3, created_on=int(time.time()) - 600)
    database.queue(subscription, next_attempt_on=int(time.time()) - 600)
    database.queue(subscription, 2, status="failed")
    assert_findings(doctor(), "PROBLEM.*stalled: 4 deliveries", "2 deliveries failed.*replay")


@pytest.mark.parametrize("directives, patterns", [
    ("MxHeadless On", []),
    ("MxHeadless On\nMxHeadlessRateLimit Off", ["warning.*did not count"]),
    ("MxHeadless Shadow", ["PROBLEM.*in Shadow.*MxHeadless On"]),
    ("MxHeadless On\nMxHeadlessPrefix /other", ["PROBLEM.*not answering.*prefix"]),
], ids=["on", "uncounted", "shadow", "wrong prefix"])
def test_url(doctor, site, httpd, directives, patterns):
    server = httpd(site.main_server(directives))
    assert_findings(doctor("--url", f"{server.url}/"), *patterns)


def test_url_follows_the_sites_prefix(doctor, database, site, httpd):
    database.set_setting("mxheadless_api_prefix", "/rest")
    server = httpd(site.main_server(f"MxHeadless On\n{database.directive}"))
    assert doctor("--url", server.url) == []


def test_url_that_redirects_with_a_body(doctor, httpd):
    server = httpd("Redirect / https://www.example.com/", modules=["alias"])
    assert_findings(doctor("--url", server.url), "redirects to https://www.example.com/api/v1/")


def test_url_is_not_fooled_by_phps_refusal(doctor, workspace, make_receiver):
    php = make_receiver(Answer(414, {"Cache-Control": "no-store, no-cache, must-revalidate",
                                     "X-RateLimit-Limit": "120"}))
    assert_findings(doctor("--url", php.url, "--timeout=300ms"), "not answering")
    assert_findings(doctor(f"--url=http://127.0.0.1:{workspace.reserve_port()}"), "No answer from")
