"""init: what it prints, and that httpd runs a site on it."""

import pytest

from bench.peers import Nginx
from harness import Client

API = "/api/v1/resources"
ALWAYS = ["MxHeadlessCache On", "CGIPassAuth On", "MxHeadlessManagerEvents On"]


def directives(text):
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]


def init(mxheadless, site, *flags):
    return mxheadless("init", "--modx", site.root, *flags, check=True).stdout


@pytest.mark.parametrize("flags, mode", [([], "On"), (["--shadow"], "Shadow")])
def test_a_plain_site(mxheadless, database, site, flags, mode):
    assert directives(init(mxheadless, site, *flags)) == [
        "<IfModule mod_mxheadless.c>", f'<Directory "{site.root}">', f"MxHeadless {mode}",
        "MxHeadlessDatabase modx", *ALWAYS, "</Directory>", "</IfModule>"]


def test_what_a_site_computes_is_spelled_out(mxheadless, database, site):
    config = site.root / "core" / "config" / "config.inc.php"
    config.write_text(config.read_text() + """$config_options = [
        'mxheadless_max_fields' => 7, 'mxheadless_max_limit' => getenv('LIMIT') ?: 25];""")
    assert [line for line in directives(init(mxheadless, site)) if "Max" in line] == [
        "MxHeadlessMaxLimit 25"]

    config.write_text(config.read_text() + "$database_password = getenv('PASSWORD');")
    options = {"cwd": site.root, "env": {"PASSWORD": database.password}}
    refused = mxheadless("init", **options)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "computes $database_password" in refused.stderr and "--with-password" in refused.stderr
    assert database.password in mxheadless("init", "--with-password", **options).stdout


def test_the_site_outlasts_the_modules_removal(mxheadless, database, site, httpd):
    site.htaccess(init(mxheadless, site, "--htaccess"))
    server = httpd(site.virtual_host(init(mxheadless, site)), with_module=False)
    assert [server.client.get(path).status for path in ("/about", API)] == [200, 200]


def test_a_proxy_on_this_machine_is_noticed(mxheadless, workspace, database, site, httpd):
    database.set_setting("mxheadless_trusted_proxies", "192.0.2.0/24")
    server = httpd(site.virtual_host())
    nginx = workspace.enter_context(Nginx(workspace, f"""location / {{
        proxy_pass {server.url}; proxy_set_header X-Forwarded-For $remote_addr; }}"""))
    assert "TrustedProxies" not in init(mxheadless, site, f"--url={server.url}")
    assert "cannot look for a proxy" in mxheadless("init", cwd=site.root).stderr

    text = init(mxheadless, site, f"--url={nginx.url}")
    assert "MxHeadlessTrustedProxies 192.0.2.0/24 127.0.0.1 ::1" in directives(text)
    server.reload(site.virtual_host(text))
    assert [Client(nginx.port).get(API, source=f"127.0.0.{number}").quota.remaining
            for number in (2, 3, 2)] == [119, 119, 118]


def test_a_proxy_that_hides_is_noticed_by_the_module(mxheadless, workspace, database, site, httpd):
    server = httpd(site.virtual_host("MxHeadless Shadow"))
    nginx = workspace.enter_context(Nginx(workspace, f"""location / {{ proxy_pass_header Server;
        proxy_pass {server.url}; proxy_set_header X-Forwarded-For $remote_addr; }}"""))
    assert "MxHeadlessTrustedProxies 127.0.0.1 ::1" in directives(
        init(mxheadless, site, f"--url={nginx.url}"))

    server.reload(site.virtual_host("MxHeadless On"))
    assert "proxy at" in mxheadless("doctor", f"--url={nginx.url}", cwd=site.root).stdout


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
    assert "MxHeadlessMaxFields" not in text and "MxHeadlessRateLimitMax" not in text


def test_the_sites_text_stays_text(mxheadless, sqlite, site):
    sqlite.add_subscription("http://127.0.0.2:9/", name="x\nInclude /etc/x\n" + "y" * 80 + "\\ z")
    sqlite.add_subscription("http://127.0.0.2:10/")
    sqlite.add_subscription("http://127.0.0.3:9/", active=0)
    text = init(mxheadless, site)
    assert directives(text)[-4:-1] == [
        "MxHeadlessManagerEvents On", "MxHeadlessWebhookAllowNetworks 127.0.0.2", "</Directory>"]
    assert "\\\n" not in text

    site.configure(sqlite, {"mxheadless_allowed_contexts": "${SECRET}"})
    result = mxheadless("init", "--modx", site.root)
    assert (result.returncode, result.stdout) == (1, "")
    assert "MxHeadlessAllowedContexts holds ${" in result.stderr


def test_a_password_that_no_directive_can_hold(mxheadless, make_database, make_site):
    site = make_site(make_database(password="hunter2${x}"))
    assert "hunter2" not in init(mxheadless, site)
    result = mxheadless("init", "--with-password", "--modx", site.root)
    assert (result.returncode, result.stdout) == (1, "")
    assert "holds ${" in result.stderr and "hunter2" not in result.stderr


def assert_site_works(server, database, receiver, subscription):
    assert server.client.get("/api/v1/resources?fields=a,b,c").status == 422
    assert server.client.get("/api/v1/resources?fields=a,b").status == 200
    database.wait_for_delivery(database.queue(subscription), status="delivered")
    assert len(receiver.requests) == 1


@pytest.mark.parametrize("flags",
                         ["", "--with-password", "--htaccess", "--htaccess --with-password"])
def test_httpd_runs_on_the_output(mxheadless, make_database, make_site, receiver, httpd, flags):
    database = make_database(prefix="shop_", password="hunter2 b;c|d,e='\"\\\\n#$я ")
    subscription = database.add_subscription(receiver.url)
    site = make_site(database, options={"mxheadless_max_fields": 2})
    text = init(mxheadless, site, *flags.split())
    assert ("hunter2" in text) == ("--with-password" in flags)

    if "--htaccess" in flags:
        assert " # CGIPassAuth On\n" in text
        assert " # MxHeadlessWebhookAllowNetworks 127.0.0.1\n" in text
        site.htaccess(text)
        text = (f'MxHeadlessTenantDatabaseServer "{database.server.parameters}"\n'
                "MxHeadlessWebhookAllowNetworks 127.0.0.1")
    assert_site_works(httpd(site.virtual_host(text)), database, receiver, subscription)


def test_a_path_with_wildcards(mxheadless, sqlite, make_site, httpd):
    site = make_site(sqlite, folder='my "site" [1]*')
    root = str(site.root).replace('"', '\\"')
    server = httpd(f'{site.directory()}DocumentRoot "{root}"\n{init(mxheadless, site)}')
    assert server.client.get("/api/v1/health").headers["X-RateLimit-Limit"] == "120"
