"""A .htaccess as people write it, and what its mistakes do and do not break."""

import pytest

from harness.sender import hosting

API = "/api/v1/resources"
FAILS = r"\.htaccess, line \d+: .*The API there answers 500"


def test_values_mean_what_they_say(httpd, site):
    site.htaccess("MxHeadless On # it's a note\nMxHeadlessMaxBodyBytes 1KB\t#note\n"
                  "MxHeadlessRateLimitMax 1,000 # \"a\nMxHeadlessAllowedContexts en 'a #b' # ru")
    server = httpd(site.main_server())

    assert server.client.get(API).quota.limit == 1000
    assert [server.client.post(API, b"x" * size).status < 400 for size in (1024, 1025)] == [
        True, False]
    assert [server.client.get(f"{API}?context={name}").status
            for name in ("en", "%23b", "ru")] == [200, 200, 422]


def test_a_password_may_look_like_a_comment(httpd, mariadb, make_database, make_tenant):
    database = make_database(password="#a")
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    tenants = [
        make_tenant("login", f"MxHeadlessDatabaseLogin {database.name} {database.user} #a # note"),
        make_tenant("own", directives=f"MxHeadlessDatabase mysql {database.parameters} # note")]
    server = httpd(hosting(mariadb) + "".join(map(str, tenants)))

    assert [server.client.get(API, tenant.host).quota.limit for tenant in tenants] == [77, 77]


@pytest.mark.parametrize("mpm", ["event", "itk"])
def test_a_value_that_cannot_be_used_fails_the_api_alone(httpd, mpm, mariadb, site):
    server = httpd(hosting(mariadb).replace("MxHeadless On", "") + site.virtual_host(),
                   expect_log=[FAILS, "Access denied"])
    mistakes = {
        "MxHeadless hidden": "MxHeadless takes On, Off or Shadow",
        "MxHeadless Shadow\nMxHeadlessMaxBodyBytes 8 hidden": "MxHeadlessMaxBodyBytes takes a size",
        "MxHeadlessTrustedProxies ::1 \"hidden\\\"\"": "which item 2 is not",
        "MxHeadlessTablePrefix": "MxHeadlessTablePrefix: in .htaccess it needs",
        "MxHeadlessTablePrefix\nMxHeadlessDatabaseLogin a b hidden": 'or "" for none',
        "MxHeadlessDatabaseLogin a b hidden words": "a database, a user and a password",
        'MxHeadlessDatabase mysql "pass=hidden"': "MxHeadlessDatabase takes the word modx alone",
        "MxHeadlessDatabase modx /hidden": "MxHeadlessDatabase takes the word modx alone",
    }
    for lines, told in mistakes.items():
        site.htaccess(lines)
        for target in API, "/assets/components/mxheadless/api.php":
            answer = server.client.get(target)
            assert (answer.status, answer.json()["code"]) == (500, "misconfigured"), lines
            assert told in answer.json()["detail"]
            assert b"hidden" not in answer.body and bytes(site.root) not in answer.body
        assert [server.client.get(page).status for page in ("/", "/about/v1", "/assets/site.css")
                ] == [200] * 3

    assert all(request["handled_by"] == "site" for request in site.requests())
    server.wait_for_log(rf"{site.root}/\.htaccess, line \d+: MxHeadless takes On")
    assert "hidden" not in server.error_log()
    site.htaccess("MxHeadless On")
    assert server.client.get(API).status == 200


def test_a_mistake_is_told_by_its_line_and_stays_in_its_folder(httpd, make_tenant):
    tenant = make_tenant("her", "MxHeadless On")
    tenant.add_folder("shop", "MxHeadless On\n\nMxHeadlessDatabase modx")
    server = httpd(str(tenant), expect_log=FAILS)

    assert server.client.get(f"/shop{API}").json()["detail"] == (
        "Line 3 of .htaccess: MxHeadlessDatabase: the server's administrator must first name a "
        "server with MxHeadlessTenantDatabaseServer")
    assert server.client.get(API).status == 200


def test_a_table_prefix_without_its_login_picks_no_tables(httpd, mariadb, database, make_tenant):
    tenant = make_tenant("her", "MxHeadlessTablePrefix other_\nMxHeadlessDatabaseLogin incomplete",
                         database.directive)
    with database.statement_log() as statements:
        server = httpd(hosting(mariadb) + str(tenant), expect_log=FAILS)
        assert server.client.get(API).status == 500
        assert statements() and not any("other_" in statement for statement in statements())


@pytest.mark.parametrize("typed, path", [("/api/v1", API), ("rest/v1/", "/rest/v1"),
                                         ("/v1", "/v1"), ("/apiv1", "/apiv1/v1")])
def test_a_prefix_may_end_in_the_version(httpd, site, typed, path):
    site.htaccess(f"MxHeadless On\nMxHeadlessPrefix {typed}")
    assert httpd(site.main_server()).client.get(path).quota


def test_a_folders_htaccess_limits_that_folders_api(httpd, make_tenant):
    tenant = make_tenant("her")
    for folder in "shop", "old/blog":
        tenant.add_folder(folder, "MxHeadless On\nMxHeadlessRateLimitMax 2")
    (tenant.root / "shop/api/.htaccess").write_text("MxHeadlessRateLimitMax 3")
    (tenant.root / "old/blog/mxheadless").mkdir()
    (tenant.root / "old/blog/mxheadless/api.php").touch()
    server = httpd(str(tenant))

    assert server.client.statuses(4, f"/shop{API}") == [200, 200, 200, 429]
    assert [server.client.get(f"/old/blog{path}").status
            for path in (API, "/mxheadless/api.php", API)] == [200, 200, 429]
    assert not any(server.client.get(path).quota for path in (API, f"/shop/page{API}"))
