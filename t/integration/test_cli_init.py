"""init: what it prints, and that httpd runs a site on it."""

import re
from pathlib import Path

import pytest

DEFAULT_LIMITS = [
    "MxHeadlessMaxLimit 100", "MxHeadlessMaxOffset 100000", "MxHeadlessMaxFields 50",
    "MxHeadlessMaxIncludeRelations 10", "MxHeadlessMaxIncludeDepth 2",
    "MxHeadlessAllowedContexts web,mgr"]


def directives(text):
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]


def init(mxheadless, site, *flags):
    return mxheadless("init", "--modx", site.root, *flags, check=True).stdout


def test_a_plain_site(mxheadless, database, site):
    assert directives(init(mxheadless, site)) == [
        f'<Directory "{site.root}">', "MxHeadless On",
        f'MxHeadlessDatabase mysql "{database.server.parameters},dbname={database.name},'
        f'user={database.user},pass={database.password}"',
        "MxHeadlessTablePrefix modx_", "CGIPassAuth On", *DEFAULT_LIMITS,
        "MxHeadlessManagerEvents On", "</Directory>"]


def test_system_settings_are_left_to_be_followed(mxheadless, sqlite, make_site):
    site = make_site(sqlite, options={
        "mxheadless_max_limit": 25, "mxheadless_max_fields": "7", "mxheadless_api_prefix": "/rest/",
        "mxheadless_allowed_contexts": "web, ru", "mxheadless_rate_limit_max_requests": 9,
        "mxheadless_cors_enabled": True})
    sqlite.set_setting("mxheadless_max_fields", 12)
    sqlite.set_setting("mxheadless_rate_limit_max_requests", 60)
    sqlite.set_setting("mxheadless_cors_allowed_origins", "https://app.example")

    text = init(mxheadless, site)
    assert {"MxHeadlessMaxLimit 25", "MxHeadlessAllowedContexts web,ru", "MxHeadlessPrefix /rest",
            "MxHeadlessCorsOrigins https://app.example"} <= set(directives(text))
    assert "    # MxHeadlessMaxFields 12\n" in text and text.count("MxHeadlessMaxFields") == 1
    assert "MxHeadlessRateLimitMax" not in text


def test_the_sites_text_stays_text(mxheadless, sqlite, site):
    sqlite.add_subscription("http://127.0.0.2:9/", name="x\nInclude /etc/x\n" + "y" * 80 + "\\ z")
    sqlite.add_subscription("http://127.0.0.2:10/")
    sqlite.add_subscription("http://127.0.0.3:9/", active=0)
    text = init(mxheadless, site)
    assert directives(text)[-3:] == [
        "MxHeadlessManagerEvents On", "MxHeadlessWebhookAllowNetworks 127.0.0.2", "</Directory>"]
    assert "\\\n" not in text

    site.configure(sqlite, {"mxheadless_allowed_contexts": "${SECRET}"})
    result = mxheadless("init", "--modx", site.root)
    assert (result.returncode, result.stdout) == (1, "")
    assert "MxHeadlessAllowedContexts holds ${" in result.stderr


def test_htaccess_needs_a_password_that_it_can_carry(mxheadless, make_database, make_site):
    site = make_site(make_database(password="hunter2;x"))
    result = mxheadless("init", "--htaccess", "--modx", site.root)
    assert (result.returncode, result.stdout) == (1, "")
    assert "change the password" in result.stderr and "hunter2" not in result.stderr


def assert_site_works(server, database, receiver, subscription):
    assert server.client.get("/api/v1/resources?fields=a,b,c").status == 422
    assert server.client.get("/api/v1/resources?fields=a,b").status == 200
    database.wait_for_delivery(database.queue(subscription), status="delivered")
    assert len(receiver.requests) == 1


@pytest.mark.parametrize("password", ["q\"u'o\\\\t#e=$\\", "a b;c|d,e='\"\\n#${x}\tя "],
                         ids=["quoted", "option file"])
def test_httpd_runs_on_the_output(mxheadless, workspace, make_database, make_site, receiver, httpd,
                                  password):
    database = make_database(prefix="shop_", password=password)
    subscription = database.add_subscription(receiver.url.replace("127.0.0.1", "localhost"))
    site = make_site(database, options={"mxheadless_max_fields": 2})
    text = init(mxheadless, site)

    home = workspace.directory("mysql")
    if " " in password:
        *section, include = re.findall(r"# {5}(.*)", text.replace("/etc/mysql", str(home)))
        Path(include.removeprefix("!include ")).write_text("\n".join(section) + "\n")
        (home / "my.cnf").write_text(include + "\n")
    server = httpd(site.virtual_host(text), env={"MYSQL_HOME": str(home)})
    assert_site_works(server, database, receiver, subscription)


def test_a_path_with_wildcards(mxheadless, sqlite, make_site, httpd):
    site = make_site(sqlite, folder='my "site" [1]*')
    root = str(site.root).replace('"', '\\"')
    server = httpd(f'{site.directory()}DocumentRoot "{root}"\n{init(mxheadless, site)}')
    assert server.client.get("/api/v1/health").headers["X-RateLimit-Limit"] == "120"


def test_a_tenant_runs_on_the_output(mxheadless, make_database, make_site, receiver, httpd):
    database = make_database(password="q\"u'o\\t#e")
    subscription = database.add_subscription(receiver.url)
    site = make_site(database, options={"mxheadless_max_fields": 2})
    text = init(mxheadless, site, "--htaccess")
    assert "\n# CGIPassAuth On\n" in text
    assert text.endswith("\n# MxHeadlessWebhookAllowNetworks 127.0.0.1\n")

    site.htaccess(text)
    server = httpd(site.main_server(
        f'MxHeadlessTenantDatabaseServer "{database.server.parameters}"\n'
        "MxHeadlessWebhookAllowNetworks 127.0.0.1"))
    assert_site_works(server, database, receiver, subscription)
