"""Each file in conf/ is loaded as it stands, with only its paths and servers replaced."""

import time

import pytest

from harness import in_parallel, wait_until
from harness.product import CHECKOUT, MODULE

CONF = CHECKOUT / "conf"
EXAMPLES = sorted(path.name for path in (CONF / "examples").iterdir())
API = "/api/v1/resources"


@pytest.fixture
def localise(site, php, mariadb, database, memcached):
    """The text of an example, for this test's site and servers."""
    replacements = {
        "*:80": "*:${PORT}",
        "/var/www/example": site.document_root,
        "/var/www": site.document_root.parent,
        "/run/php/php8.2-fpm.sock": php.socket,
        "host=localhost": mariadb.parameters,
        "cache.example.com:11211": memcached.address,
    }

    def localised(name):
        text = (CONF / "examples" / name).read_text()
        for original, local in replacements.items():
            text = text.replace(original, str(local))
        return text
    return localised


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(httpd, site, database, memcached, localise, name):
    database.set_setting("mxheadless_rate_limit_max_requests", 5000)
    if name == "status.conf":
        assert b"mod_mxheadless" in httpd(localise(name)).client.get("/mxheadless-status").body
        return
    if name in ("shared-host.conf", "tenant.htaccess"):
        server = httpd(localise("shared-host.conf"))
        assert "X-RateLimit-Limit" not in server.client.get(API).headers
        site.htaccess(localise("tenant.htaccess"))
    else:
        server = httpd(localise(name) + "MxHeadlessMemcachedTimeout 5s")

    response = server.client.get(f"{API}?limit=101", {"Authorization": "Bearer x"})
    assert response.headers["X-RateLimit-Limit"] == {
        "one-site.conf": "5000", "memcached.conf": "120",
        "shared-host.conf": "600", "tenant.htaccess": "600"}[name]
    assert response.json()["get"]["limit"] == "100"
    assert response.json()["headers"]["authorization"] == "Bearer x"
    assert (memcached.stats()["curr_items"] > 0) == (name == "memcached.conf")


def test_one_site_from_subscription_to_refusal(httpd, site, database, receiver, mxheadless,
                                               localise):
    """scripts/check-package runs this on the installed files."""
    database.set_setting("mxheadless_rate_limit_max_requests", 1)
    subscribed = mxheadless("subscribe", f"--modx={site.root}", "--name=front-end",
                            f"--url={receiver.url}", "--secret=shared")
    assert subscribed.returncode == 0, subscribed.stderr
    server = httpd("MxHeadlessWebhookAllowNetworks 127.0.0.1\n" + localise("one-site.conf"))

    assert [server.client.post(API, "{}").status for _ in range(2)] == [201, 429]
    [webhook] = receiver.wait_for()
    assert webhook.is_signed_with("shared")
    database.wait_for_delivery(webhook.delivery_id, status="delivered")
    listing = mxheadless("deliveries", f"--modx={site.root}", "--status=delivered")
    assert "resources.created" in listing.stdout


def test_the_load_file(httpd):
    text = (CONF / "mxheadless.load").read_text()
    local = text.replace("/usr/lib/apache2/modules/mod_mxheadless.so", str(MODULE))
    assert local != text
    server = httpd(local + "MxHeadless On", with_module=False, start=False)
    assert server.check_config().returncode == 0


def test_the_shipped_configuration_names_the_state_directory(httpd, workspace, sqlite):
    state = workspace.root / "state"
    text = (CONF / "mxheadless.conf").read_text().replace("/var/lib/mxheadless", str(state))
    httpd(text + sqlite.directive)
    assert (state / "sites").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", ["one-site.conf", "shared-host.conf"])
def test_the_examples_are_harmless_without_the_module(httpd, site, localise, name):
    site.htaccess(localise("tenant.htaccess"))
    server = httpd(localise(name) + localise("status.conf"), with_module=False)
    assert server.client.get(API).status == 200


def test_the_hosters_example_bounds_the_window_and_requests_in_flight(httpd, site, localise):
    site.htaccess("MxHeadless On\nMxHeadlessRateLimitWindow 30d\nMxHeadlessMaxConcurrent 1000")
    server = httpd(localise("shared-host.conf").replace("MaxConcurrent 16", "MaxConcurrent 1"))
    assert server.client.get(API).quota.reset <= time.time() + 600

    slow = {"X-Stand-In": '{"delay": 0.2}'}
    wait_until(lambda: 503 in in_parallel(2, lambda _: server.client.get(API, slow).status))
