"""doctor and ping with a running httpd behind nginx: the true cause, and no flag to repeat it."""

import re
import threading

import pytest

from bench.peers import Nginx
from harness import Answer, Client, wait_until
from harness.control import ANN, Operator, needs_root
from harness.sender import DATABASE_TROUBLE, hosting

API = "/api/v1/resources"
TRUST = "MxHeadlessTrustedProxies 127.0.0.1\n"
ALLOW = "MxHeadlessWebhookAllowNetworks 127.0.0.1\n"


class Clinic:
    def __init__(self, workspace, server, root):
        self.server, self.root = server, root
        self.operator = Operator(workspace, server)
        self.nginx = workspace.enter_context(Nginx(workspace, f"""location / {{
            proxy_pass {server.url};
            proxy_set_header Host $host;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; }}"""))

    def visit(self):
        return Client(self.nginx.port).get(API, source="127.0.0.2").status

    def run(self, *arguments, **options):
        return self.operator(*arguments, f"--modx={self.root}", **options)

    def expect(self, *patterns, probes=True, **options):
        result = self.run("doctor", *[f"--url={self.nginx.url}"] * probes, **options)
        findings = re.findall(r"^(?:warning|PROBLEM) .*\n {9}\S.*", result.stdout, re.M)
        assert len(findings) == len(patterns), result.stdout + result.stderr
        for finding, pattern in zip(findings, patterns):
            assert re.search(pattern, finding, re.S), result.stdout
        assert result.returncode == ("PROBLEM" in result.stdout)
        return result.stdout


@pytest.fixture
def clinic(workspace, httpd, site, database):
    def start(directives, login="MxHeadlessDatabase modx", **options):
        return Clinic(workspace, httpd(site.virtual_host(f"{login}\n{directives}"), **options),
                      site.root)

    database.set_setting("mxheadless_rate_limit_enabled", 0)
    return start


@pytest.mark.parametrize("mpm", ["event", "itk"])
def test_a_receiver_that_httpd_allows_is_no_problem(clinic, database, receiver, make_receiver, mpm):
    database.add_subscription(receiver.url)
    site = clinic(f"MxHeadless On\n{TRUST}{ALLOW}")
    assert "Going by httpd's settings" in site.expect()
    result = site.run("ping", 1)
    assert (result.returncode, result.stderr, len(receiver.requests)) == (0, "", 2)

    guarded = make_receiver(host="127.0.0.2")
    database.add_subscription(guarded.url)
    site.expect("PROBLEM.*guard refuses.*AllowNetworks 127.0.0.2\" from its administrator")
    assert "see MxHeadlessWebhookAllowNetworks" in site.run("ping", 2).stderr
    assert guarded.connections == []
    assert site.run("ping", 2, "--allow-networks=127.0.0.2").returncode == 0


def test_ping_has_httpds_authorities_and_timeout(clinic, database, authority, make_receiver):
    database.add_subscription(make_receiver(certificate=authority.issue("127.0.0.1")).url)
    release = threading.Event()
    database.add_subscription(make_receiver(lambda _: release.wait(10) and Answer()).url)
    site = clinic(f"MxHeadless On\n{ALLOW}MxHeadlessWebhookCAFile {authority.path}\n"
                  "MxHeadlessWebhookTimeout 1s", login=database.directive)
    assert site.run("ping", 1).returncode == 0
    assert "timed out" in site.run("ping", 2).stderr
    release.set()
    site.server.stop()
    result = site.run("ping", 1, "--allow-networks=127.0.0.1")
    assert "not by httpd's settings" in result.stderr and "certificate" in result.stderr
    assert "note     Going by the flags" in site.run("doctor").stdout


def test_a_proxy_that_is_not_trusted(clinic):
    site = clinic("MxHeadless On")
    cause = "PROBLEM.*behind 127.0.0.1 share one rate limit.*MxHeadlessTrustedProxies 127.0.0.1"
    site.expect(cause)
    site.expect(cause, probes=False)
    assert site.operator("check").returncode == 2


def test_shadow(clinic, database, receiver):
    database.set_setting("mxheadless_rate_limit_enabled", 1)
    database.add_subscription(receiver.url)
    site = clinic(f"MxHeadless Shadow\n{TRUST}{ALLOW}")
    site.expect("warning.*no such site.*from a request", "still counting", "guard", probes=False)
    assert site.visit() == 200
    site.expect("PROBLEM.*in Shadow.*MxHeadless On")

    database.set_setting("mxheadless_rate_limit_enabled", 0)
    database.queue(1, created_on=5)
    site.expect("in Shadow", "Nothing limits the API", "stalled.*until the site is On")


def test_failed_rows(clinic, database, receiver):
    database.queue(database.add_subscription(receiver.url), 2, status="failed")
    clinic(f"MxHeadless On\n{TRUST}{ALLOW}").expect("PROBLEM +2 deliveries failed.*replay")


def test_a_database_that_is_read_only(clinic, mariadb):
    site = clinic(f"MxHeadless On\n{TRUST}", expect_log=[DATABASE_TROUBLE, "read-only"])
    mariadb.query("SET GLOBAL read_only = 1")
    try:
        assert "Grant" not in site.expect("PROBLEM.*is read-only.*primary")
    finally:
        mariadb.query("SET GLOBAL read_only = 0")


def test_a_login_that_fails_only_for_httpd(clinic, database):
    site = clinic(f"MxHeadless On\n{TRUST}", expect_log="Access denied",
                  login=database.directive.replace("pass=", "pass=not"))
    assert database.password not in site.expect(
        "PROBLEM +httpd cannot use the database: Access denied.*login in MxHeadlessDatabase")


def test_a_site_with_no_database_and_a_prefix_of_httpds(clinic):
    place = clinic(f"MxHeadless On\n{TRUST}MxHeadlessPrefix /rest", login="")
    place.server.client.get("/rest/v1/health")
    assert "/rest/v1, with a limit" in place.expect("warning.*no database.*MxHeadlessDatabase modx")


def test_a_mistake_in_htaccess(clinic, site):
    place = clinic(f"MxHeadless On\n{TRUST}", expect_log="The API there answers 500")
    site.htaccess("MxHeadlessRateLimitMax many")
    place.expect(r"PROBLEM.*mistake in .*\.htaccess, line \d+: MxHeadlessRateLimitMax takes")
    assert "CRITICAL" in place.operator("check").stdout
    wait_until(lambda: site.htaccess("") or place.operator("check").returncode == 0)


def test_a_site_inside_another_does_not_get_its_settings(clinic, site, make_site, make_database):
    place = clinic(f"MxHeadless On\n{TRUST}{ALLOW}")
    inner = make_site(make_database())
    place.root = inner.root.rename(site.root / "inner")
    core = place.root / "config.core.php"
    core.write_text(core.read_text().replace(str(inner.root), str(place.root)))
    place.expect("warning.*no such site", "still counting", probes=False)


@needs_root
def test_a_tenant_learns_of_the_hosters_ceilings(workspace, httpd, make_tenant, mariadb, database):
    database.set_setting("mxheadless_rate_limit_enabled", 0)
    ann = make_tenant("localhost", "MxHeadlessDatabase modx\nMxHeadlessWebhooks On", owner=ANN)
    ann.install_modx(database)
    place = Clinic(workspace, httpd(
        f"{hosting(mariadb)}{TRUST}MxHeadlessCeiling MxHeadlessWebhooks Off\n"
        f"MxHeadlessCeiling MxHeadlessRateLimitMax 50\n{ann}"), ann.root)
    assert place.visit() == 200
    assert "ceiling for MxHeadlessRateLimitMax is 50" in place.expect(
        "warning.*ceiling keeps MxHeadlessWebhooks at Off", probes=False, user=ANN)
