"""Each recipe runs from the manual's own text, with only its paths and servers replaced."""

import re
import shutil
import subprocess

import pytest

from bench.peers import Nginx
from harness import Client, wait_until
from harness.product import CHECKOUT
from harness.sender import hosting

API = "/api/v1/resources"
TENANT = (CHECKOUT / "conf" / "examples" / "tenant.htaccess").read_text() + "MxHeadlessWebhooks On"


def recipe(title, replacements=()):
    """The code blocks under a heading."""
    text = (CHECKOUT / "docs" / "recipes.md").read_text().split(f"\n## {title}\n")[1]
    for original, local in dict(replacements).items():
        assert original in text
        text = text.replace(original, str(local))
    return re.findall(r"^```\w+\n(.*?)^```", text.split("\n## ")[0], re.M | re.S)


@pytest.fixture
def behind_nginx(workspace, httpd, site):
    """behind_nginx(directives) gives a client of nginx, before a site that admits one request."""
    def start(directives=""):
        server = httpd(start=False)
        location, trust = recipe("nginx in front", {"http://127.0.0.1:8080": server.url})
        server.configure(trust + site.virtual_host(
            f"MxHeadless On\nMxHeadlessRateLimitMax 1\n{directives}"))
        server.start()
        return Client(workspace.enter_context(Nginx(workspace, location)).port)
    return start


def test_behind_nginx_each_visitor_has_a_limit(behind_nginx):
    client = behind_nginx()
    assert client.statuses(2, API, source="127.0.0.2") == [200, 429]
    assert client.get(API, {"X-Forwarded-For": "192.0.2.1"}, source="127.0.0.2").status == 429
    assert client.get(API, source="127.0.0.3").status == 200


def test_fail2ban_finds_the_visitor_who_goes_on(behind_nginx, workspace, database):
    log = workspace.directory("log") / "api.log"
    directive, rule, jail = recipe("fail2ban", {"/var/log/apache2/api.log": log})
    client = behind_nginx(directive + database.directive)
    key = {"X-API-Key": database.add_api_key()}
    client.get("/about", source="127.0.0.3")
    assert client.statuses(2, API, key, source="127.0.0.3") == [200, 429]
    assert client.statuses(3, API, {"X-Forwarded-For": "192.0.2.1"},
                           source="127.0.0.2") == [200, 429, 429]
    wait_until(lambda: log.read_text().count("\n") == 5)

    etc = workspace.root / "fail2ban"
    shutil.copytree("/etc/fail2ban", etc, ignore=shutil.ignore_patterns("jail.d", "*.local"))
    (etc / "jail.d").mkdir()
    (etc / "filter.d" / "mxheadless.conf").write_text(rule)
    (etc / "jail.d" / "mxheadless.conf").write_text(jail)
    found = subprocess.check_output(["/usr/bin/fail2ban-regex", "--out=ip", log,
                                     etc / "filter.d" / "mxheadless.conf"], text=True)
    assert found.split() == ["127.0.0.2"] * 2
    dump = subprocess.check_output(["/usr/bin/fail2ban-client", "-c", etc, "-d"], text=True)
    assert f"'addlogpath', '{log}'" in dump and "['start', 'mxheadless']" in dump


@pytest.fixture
def make_tenant_site(make_database, make_site, receiver):
    def make():
        database = make_database()
        database.add_subscription(receiver.url)
        site = make_site(database)
        site.htaccess(TENANT)
        return site, database
    return make


def assert_only_the_other_sends(server, stopped, other):
    """A write through the other's API is sent at once, and the row before it would have been."""
    row = stopped.queue(1)
    server.client.post(API, "{}", {"Host": "stopped"})
    for _ in range(2):
        assert server.client.post(API, "{}", {"Host": "other"}).status == 201
        other.wait_until_all_delivered()
    assert stopped.delivery(row)["attempts"] == 0
    return row


def test_a_suspended_site_serves_and_sends_nothing(httpd, mariadb, make_tenant_site):
    (site, database), (other, other_database) = make_tenant_site(), make_tenant_site()
    [section] = recipe("Suspension", {"/var/www/example": site.document_root})

    def configuration(directives=""):
        return (hosting(mariadb) + site.virtual_host(directives, name="stopped")
                + other.virtual_host(name="other"))

    server = httpd(configuration(), expect_log="AH01630")
    assert server.client.post(API, "{}", {"Host": "stopped"}).status == 201
    database.wait_until_all_delivered()

    server.reload(configuration(section))
    assert server.client.get("/about", {"Host": "stopped"}).status == 403
    row = assert_only_the_other_sends(server, database, other_database)

    server.reload(configuration())
    assert server.client.post(API, "{}", {"Host": "stopped"}).status == 201
    database.wait_for_delivery(row, status="delivered")


def test_a_staging_copy_is_limited_and_sends_nothing(httpd, mariadb, make_tenant_site):
    (copy, database), (live, live_database) = make_tenant_site(), make_tenant_site()
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    [section] = recipe("A staging copy", {"/var/www/staging": copy.document_root})
    server = httpd(hosting(mariadb) + section + copy.virtual_host(name="stopped")
                   + live.virtual_host(name="other"))

    assert server.client.get(API, {"Host": "stopped"}).quota.limit == 77
    assert_only_the_other_sends(server, database, live_database)
