"""Tenants' logins in .htaccess: joining the sender, leaving it, and all that is out of reach."""

import pytest

from harness import wait_until
from harness.workspace import hand_to_server_user

API = "/api/v1/resources"
ADMINISTRATORS_DIRECTIVES = [
    'MxHeadlessTenantDatabaseServer "host=127.0.0.1"',
    "MxHeadlessSiteName another-site",
    "MxHeadlessCeiling MxHeadlessRateLimitMax 9999",
    "MxHeadlessCounters 1024",
    "MxHeadlessStateDirectory /tmp/another",
    "MxHeadlessMemcached /tmp/another.socket",
    "MxHeadlessMemcachedTimeout 10s",
    "MxHeadlessWebhookAllowPrivate On",
    "MxHeadlessWebhookAllowNetworks 127.0.0.1",
    "MxHeadlessWebhookCAFile /etc/passwd",
    "MxHeadlessWebhookTimeout 600",
    "MxHeadlessWebhookConcurrency 256",
    "MxHeadlessStatus On",
    "MxHeadlessCatcher /tmp",
]
MISTAKE = r"\.htaccess, line \d+: "
HTACCESS_ERROR = r"core:alert.*\.htaccess: "


@pytest.fixture
def hosting(mariadb):
    """The lines with which a hoster lets tenants log in, and reach the tests' receivers."""
    return (f'MxHeadlessTenantDatabaseServer "{mariadb.parameters}"\n'
            "MxHeadlessWebhookAllowNetworks 127.0.0.1\n")


def joined(database):
    return f"MxHeadless On\n{database.login_directive}\n"


def wait_until_left(database):
    """The sender keeps a connection for each of its sites while it has few."""
    wait_until(lambda: not database.server.query(
        "SELECT id FROM information_schema.processlist WHERE user = %s", database.user),
        what="the sender to let go of the database")


def limit_of(server, host="localhost", headers=None):
    response = server.client.get(API, {"Host": host, **(headers or {})})
    return int(response.headers["X-RateLimit-Limit"])


def test_a_login_joins_at_the_first_request(httpd, mpm, hosting, site, database, receiver):
    server = httpd(hosting + site.virtual_host())
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    row = database.queue(database.add_subscription(receiver.url))
    site.htaccess(joined(database))

    assert limit_of(server) == 77
    database.wait_for_delivery(row, status="delivered")
    assert server.client.post(API, "{}").status == 201
    backlog, mutation = receiver.wait_for(2)
    assert backlog.delivery_id == row
    assert mutation.json()["type"] == "resources.created" and mutation.is_signed_with("test-secret")


def test_a_page_outside_the_api_joins_too(httpd, hosting, site, database, receiver):
    site.htaccess(joined(database))
    row = database.queue(database.add_subscription(receiver.url))
    httpd(hosting + site.virtual_host()).client.get("/assets/site.css")
    database.wait_for_delivery(row, status="delivered")


def test_a_table_prefix_may_stand_before_the_login(httpd, hosting, site, make_database, receiver):
    database = make_database(prefix="shop_", password="host=a=b'c`d#e")
    site.htaccess(f"<IfModule mod_mxheadless.c>\nMxHeadlessTablePrefix shop_\n{joined(database)}"
                  "</IfModule>")
    row = database.queue(database.add_subscription(receiver.url))
    httpd(hosting + site.virtual_host()).client.get(API)
    database.wait_for_delivery(row, status="delivered")


def test_a_changed_login_takes_effect(httpd, hosting, site, make_database, receiver):
    old, new = make_database(), make_database()
    new.set_setting("mxheadless_rate_limit_max_requests", 77)
    old_subscription = old.add_subscription(receiver.url)
    first = old.queue(old_subscription)
    site.htaccess(joined(old))
    server = httpd(hosting + site.virtual_host())
    assert limit_of(server) == 120
    old.wait_for_delivery(first, status="delivered")

    site.htaccess(joined(new))
    assert limit_of(server) == 77
    wait_until_left(old)
    stranded = old.queue(old_subscription)
    row = new.queue(new.add_subscription(receiver.url))
    server.client.post(API)
    new.wait_for_delivery(row, status="delivered")
    assert old.delivery(stranded)["status"] == "pending"


def test_a_mended_password_takes_effect_at_once(httpd, hosting, site, database, receiver):
    site.htaccess(f"MxHeadless On\nMxHeadlessDatabaseLogin {database.name} {database.user} wrong")
    row = database.queue(database.add_subscription(receiver.url))
    server = httpd(hosting + site.virtual_host())
    assert server.client.get(API).status == 200
    server.wait_for_log("Access denied")

    site.htaccess(joined(database))
    server.client.get(API)
    database.wait_for_delivery(row, status="delivered")


@pytest.mark.parametrize("change", ["login removed", "file deleted", "MxHeadless Off",
                                    "MxHeadless Shadow", "MxHeadlessWebhooks Off"])
def test_a_tenant_leaves_the_sender(httpd, hosting, site, database, receiver, change):
    subscription = database.add_subscription(receiver.url)
    first = database.queue(subscription)
    site.htaccess(joined(database))
    server = httpd(hosting + site.virtual_host())
    server.client.get(API)
    database.wait_for_delivery(first, status="delivered")

    if change == "file deleted":
        (site.root / ".htaccess").unlink()
    elif change == "login removed":
        site.htaccess("MxHeadless On")
    else:
        site.htaccess(joined(database) + change)
        server.client.get("/")
    wait_until_left(database)

    row = database.queue(subscription)
    server.client.post("/")
    with pytest.raises(TimeoutError):
        receiver.wait_for(2, timeout=0.4)

    site.htaccess(joined(database))
    server.client.get(API)
    database.wait_for_delivery(row, status="delivered")


def test_a_tenant_stays_joined_through_a_reload(httpd, hosting, site, database, receiver):
    subscription = database.add_subscription(receiver.url)
    first = database.queue(subscription)
    site.htaccess(joined(database))
    server = httpd(hosting + site.virtual_host())
    server.client.get(API)
    database.wait_for_delivery(first, status="delivered")

    server.reload()
    database.wait_for_delivery(database.queue(subscription), status="delivered")


@pytest.mark.parametrize("change", ["host removed", "overrides withdrawn"])
def test_the_hoster_can_dismiss_a_tenant(httpd, hosting, site, make_site, make_database,
                                         receiver, change):
    leaving, staying, other_site = make_database(), make_database(), make_site()
    subscription = leaving.add_subscription(receiver.url)
    first = leaving.queue(subscription)
    site.htaccess(joined(leaving))
    other_site.htaccess(joined(staying))
    common = hosting + other_site.virtual_host(name="staying.example")
    server = httpd(common + site.virtual_host())
    server.client.get(API)
    leaving.wait_for_delivery(first, status="delivered")

    server.reload(common if change == "host removed"
                  else common + site.virtual_host(in_directory="AllowOverride None"))
    stranded = leaving.queue(subscription)
    row = staying.queue(staying.add_subscription(receiver.url))
    server.client.get(API, {"Host": "staying.example"})
    staying.wait_for_delivery(row, status="delivered")
    wait_until_left(leaving)
    assert leaving.delivery(stranded)["status"] == "pending"


def test_a_login_needs_the_administrators_server(httpd, site):
    site.htaccess("MxHeadless On\nMxHeadlessDatabaseLogin shop shop secret")
    server = httpd(site.virtual_host())
    assert server.client.get(API).status == 500
    server.wait_for_log(MISTAKE + ".*MxHeadlessTenantDatabaseServer")


def test_a_table_prefix_cannot_carry_sql(httpd, hosting, site):
    server = httpd(hosting + site.virtual_host(), expect_log=[MISTAKE, "Access denied"])
    prefixes = ["other.modx_", "x`; DROP TABLE y; --", "x' OR '1", "x/**/", "%s", "a b", "x" * 33]
    for prefix in prefixes:
        site.htaccess(f'MxHeadlessDatabaseLogin shop shop secret\nMxHeadlessTablePrefix "{prefix}"')
        assert "TablePrefix takes letters" in server.client.get(API).json()["detail"], prefix


def test_a_tenant_cannot_pick_tables_in_the_administrators_database(httpd, site, sqlite):
    site.htaccess("MxHeadlessTablePrefix other_")
    server = httpd(site.virtual_host(f"MxHeadless On\n{sqlite.directive}"))
    assert server.client.get(API).status == 500
    server.wait_for_log(MISTAKE + "MxHeadlessTablePrefix.*MxHeadlessDatabaseLogin")


def test_a_table_prefix_goes_when_its_login_is_overridden(httpd, hosting, make_site, make_database):
    shared, own = make_database(), make_database(prefix="other_")
    shared.set_setting("mxheadless_rate_limit_max_requests", 11)
    shared.query("CREATE TABLE other_system_settings LIKE {system_settings}")
    shared.query("INSERT INTO other_system_settings (`key`, `value`)"
                 " VALUES ('mxheadless_rate_limit_max_requests', 99)")
    site = make_site(folder="shop", options={"mxheadless_api_prefix": "/shop/api"})
    (site.document_root / ".htaccess").write_text(f"{joined(own)}MxHeadlessTablePrefix other_\n")
    hand_to_server_user(site.document_root)
    server = httpd(hosting + site.virtual_host(f"""
        <Directory "{site.root}">
            MxHeadlessPrefix /shop/api
            MxHeadlessWebhooks Off
            {shared.directive}
        </Directory>"""))
    assert server.client.get(f"/shop{API}").headers["X-RateLimit-Limit"] == "11"


@pytest.mark.parametrize("overrides", ["AllowOverride All", "AllowOverrideList " + " ".join(
    line.split()[0] for line in ADMINISTRATORS_DIRECTIVES)], ids=["all", "list"])
def test_the_administrators_directives_are_refused_in_htaccess(httpd, site, overrides):
    server = httpd(site.virtual_host("MxHeadless On", overrides), expect_log=HTACCESS_ERROR)
    for directive in ADMINISTRATORS_DIRECTIVES:
        (site.root / ".htaccess").write_text(directive + "\n")
        assert server.client.get("/").status == 500, directive
        assert server.log_lines(HTACCESS_ERROR + directive.split()[0] + r"\b")


def test_a_tenant_cannot_vary_a_limit_by_request(httpd, site):
    server = httpd(site.virtual_host("MxHeadless On", "AllowOverride All"),
                   expect_log=HTACCESS_ERROR + "MxHeadlessPrefix")
    for section, argument in ("If", "true"), ("Files", "api.php"), ("Limit", "GET"):
        site.htaccess(f"<{section} {argument}>\nMxHeadlessPrefix /other\n</{section}>")
        assert server.client.get(API).status == 500, section


def test_satisfy_any_does_not_skip_the_limits(httpd, site):
    site.htaccess("Satisfy Any\nAllow from all\nRequire all granted")
    server = httpd(site.virtual_host("MxHeadless On\nMxHeadlessCeiling MxHeadlessRateLimitMax 1",
                                     "AllowOverride All"), modules=["access_compat"])
    assert [server.client.get(API).status for _ in range(2)] == [200, 429]


def test_a_tenant_cannot_reach_a_private_receiver(httpd, mariadb, make_site, make_database,
                                                  receiver):
    """Not by the MODX setting, and not on the connection that a permitted site left open."""
    permitted, tenant = make_database(), make_database()
    tenant.set_setting("mxheadless_webhook_allow_private_urls", 1)
    tenant_site = make_site()
    tenant_site.htaccess(joined(tenant))
    first = permitted.queue(permitted.add_subscription(receiver.url))
    server = httpd(
        f'MxHeadlessTenantDatabaseServer "{mariadb.parameters}"\n' + tenant_site.virtual_host()
        + make_site().virtual_host(
            f"MxHeadless On\n{permitted.directive}\nMxHeadlessWebhookAllowNetworks 127.0.0.1",
            name="permitted.example"))
    permitted.wait_for_delivery(first, status="delivered")

    row = tenant.queue(tenant.add_subscription(receiver.url))
    server.client.get(API)
    assert tenant.wait_for_delivery(row, attempts=1)["status"] != "delivered"
    assert len(receiver.requests) == 1


def test_tenants_share_no_counters_settings_or_verdicts(httpd, hosting, make_site, make_database):
    owner, neighbour = make_database(), make_database()
    owner.set_setting("mxheadless_rate_limit_max_requests", 2)
    key = {"X-API-Key": owner.add_api_key(rate_limit_max=5000)}
    sites = {"owner.example": make_site(), "neighbour.example": make_site(),
             "guesser.example": make_site()}
    sites["owner.example"].htaccess(joined(owner))
    sites["neighbour.example"].htaccess(joined(neighbour))
    sites["guesser.example"].htaccess(
        f"MxHeadless On\nMxHeadlessDatabaseLogin {owner.name} {owner.user} guess")
    server = httpd(hosting + "".join(site.virtual_host(name=name) for name, site in sites.items()),
                   expect_log="Access denied")

    assert limit_of(server, "owner.example", key) == 5000
    statuses = [server.client.get(API, {"Host": "owner.example"}).status for _ in range(3)]
    assert statuses == [200, 200, 429]
    for host in "neighbour.example", "guesser.example":
        response = server.client.get(API, {"Host": host, **key})
        assert response.status == 200
        assert response.headers["X-RateLimit-Remaining"] == "119"


def test_site_names_keep_tenants_in_one_document_root_apart(httpd, make_site):
    """Without a name, a copied prefix would make them one site."""
    owner = make_site(folder="owner", options={"mxheadless_api_prefix": "/owner/api"})
    neighbour = make_site()
    for site in owner, neighbour:
        site.htaccess("MxHeadless On\nMxHeadlessPrefix /owner/api\nMxHeadlessRateLimitMax 2")
    neighbour.root.rename(owner.document_root / "neighbour")
    (owner.document_root / "neighbour/assets/components/mxheadless/api.php").write_text("")
    server = httpd(owner.virtual_host("".join(
        f'<Directory "{owner.document_root}/{name}">\nMxHeadlessSiteName {name}\n</Directory>\n'
        for name in ("owner", "neighbour"))))

    entry = "/neighbour/assets/components/mxheadless/api.php/v1/resources"
    assert [server.client.get(entry).status for _ in range(3)] == [200, 200, 429]
    assert server.client.get(f"/owner{API}").headers["X-RateLimit-Remaining"] == "1"
