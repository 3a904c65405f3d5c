"""MxHeadlessDatabase modx: the login comes from the site's own files, and follows them."""

import html
import os

import pytest

from harness import CertificateAuthority, MariaDb, wait_until
from harness.caching import await_hit, caching
from harness.sender import STATUS_PAGE, hosting
from harness.workspace import IS_ROOT, SERVER_USER
from stubs.clock import Clock

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="tenants are Unix users of their own")

API = "/api/v1/resources"
HER = 61001
TWO_LINES = "MxHeadless On\nMxHeadlessDatabase modx"
CLOCK_JUMP = "it is slow"
ODD_PASSWORD = " a;b|c,'d' \"e\" #\\ $f я\n"


def marked(database, limit=77):
    """Its limit shows that a database was read."""
    database.set_setting("mxheadless_rate_limit_max_requests", limit)
    return database


def limit_of(server, tenant, path=API):
    return server.client.get(path, tenant.host).quota.limit


def status_page(server):
    return html.unescape(server.client.get("/status").body.decode())


@pytest.mark.parametrize("mpm", ["event", "prefork", "itk"])
def test_two_lines_serve_a_site_whose_login_nobody_else_can_read(
        httpd, mpm, mariadb, make_database, make_tenant, receiver):
    hers = make_tenant("her", TWO_LINES, f"AssignUserID #{HER} #{HER}" * (mpm == "itk"), owner=HER,
                       home_mode=0o750 if mpm == "itk" else 0o711)
    database = marked(make_database(prefix="shop_", password=ODD_PASSWORD))
    key = database.add_api_key(rate_limit_max=5000)
    database.queue(database.add_subscription(receiver.url))
    hers.install_modx(database, core=hers.home / "moved core")
    (hers.home / "moved core").chmod(0o700)
    server = httpd(hosting(mariadb) + str(hers))

    assert limit_of(server, hers) == 77
    assert server.client.get(API, {**hers.host, "X-API-Key": key}).quota.limit == 5000
    receiver.wait_for()

    server.reload()
    database.queue(database.add_subscription(receiver.url))
    assert server.client.post(API, "{}", hers.host).status < 500
    receiver.wait_for(2)


def test_the_directory_is_the_sections_or_the_document_root_or_the_one_named(
        httpd, mariadb, make_database, make_tenant):
    one, two = (make_tenant(name, owner=HER) for name in ("one", "two"))
    named = make_tenant("named", directives="MxHeadlessDatabase modx ${ROOT}/modx", owner=HER)
    for folder in "shop", "blog", "modx":
        one.add_folder(folder, "")
    places = [(one, ""), (two, ""), (one, "shop"), (one, "modx")]
    for number, (tenant, folder) in enumerate(places, 1):
        tenant.install_modx(marked(make_database(), number), folder=folder)
    server = httpd(f"""
        {TWO_LINES}
        <Directory "{one.root}/shop">
            MxHeadlessDatabase modx
        </Directory>
        {one}{two}{named}""", start=False, expect_log="httpd-.*/config.core.php: No such file")
    (server.root / "modx").symlink_to(one.root / "modx")
    server.start()

    assert [limit_of(server, one), limit_of(server, two), limit_of(server, one, f"/shop{API}"),
            limit_of(server, named)] == [1, 2, 3, 4]


def test_a_site_of_roots_is_read_as_httpds_user_and_served_without_a_visitor(
        httpd, database, make_tenant, receiver):
    site = make_tenant("site", directives=f"{TWO_LINES}\nMxHeadlessWebhookAllowNetworks 127.0.0.1")
    database.queue(database.add_subscription(receiver.url))
    config = site.install_modx(database)
    for path in site.root, config:
        os.chown(path, 0, SERVER_USER.pw_gid)
    server = httpd(str(site))
    server.wait_for_log("cannot read .*config.inc.php: Permission denied")

    config.chmod(0o640)
    receiver.wait_for()


def test_sites_in_folders_have_their_own_files(httpd, mariadb, make_database, make_tenant):
    hers = make_tenant("her", TWO_LINES, owner=HER, home_mode=0o750)
    os.chown(hers.home, HER, SERVER_USER.pw_gid)
    hers.add_folder("shop", f"MxHeadlessTablePrefix left_over_\n{TWO_LINES}")
    hers.install_modx(marked(make_database()))
    hers.install_modx(marked(make_database(), 88), folder="shop")
    server = httpd(hosting(mariadb) + str(hers))

    assert [limit_of(server, hers, path) for path in (API, f"/shop{API}")] == [77, 88]


def test_config_options_stand_between_the_defaults_and_system_settings(httpd, mariadb, database,
                                                                       make_tenant):
    hers = make_tenant("her", TWO_LINES, owner=HER)
    database.set_setting("mxheadless_max_include_depth", 1)
    hers.install_modx(database, """$config_options = array(
        'mxheadless_max_fields' => 2, 'mxheadless.max_include_depth' => '3',
        'mxheadless_allowed_contexts' => implode(',', ['web', 'en']));""")
    server = httpd(hosting(mariadb) + str(hers))
    statuses = {"fields=a,b": 200, "fields=a,b,c": 422, "include=a": 200, "include=a.b": 422,
                "include=" + ",".join("abcdefghijk"): 422, "context=en": 200}

    assert {query: server.client.get(f"{API}?{query}", hers.host).status
            for query in statuses} == statuses


def test_changed_files_take_effect_and_a_login_that_fails_is_shown(
        httpd, workspace, mariadb, make_database, make_tenant, receiver):
    database, other = marked(make_database()), marked(make_database(prefix="new_"), 88)
    subscription = database.add_subscription(receiver.url)
    hers, clock = make_tenant("her", TWO_LINES, owner=HER), Clock(workspace)
    hers.install_modx(database)
    server = httpd(STATUS_PAGE + hosting(mariadb) + str(hers), env=clock.env,
                   expect_log=["Access denied", CLOCK_JUMP])
    assert limit_of(server, hers) == 77

    def after_nine_seconds(condition):
        clock.add(9)
        wait_until(lambda: limit_of(server, hers) and condition(), interval=0.1)

    hers.install_modx(database, database_password="new secret")
    after_nine_seconds(lambda: f"cannot be reached: Access denied for user '{database.user}'"
                       in status_page(server))
    server.wait_for_log(f"Access denied for user '{database.user}'")
    assert "new secret" not in server.error_log() + status_page(server)

    row = database.queue(subscription)
    mariadb.query(f"ALTER USER {database.account.replace('%', '%%')} IDENTIFIED BY %s",
                  "new secret")
    after_nine_seconds(lambda: database.delivery(row)["status"] == "delivered")
    assert "cannot be reached" not in status_page(server)

    row = other.queue(other.add_subscription(receiver.url))
    hers.install_modx(other)
    after_nine_seconds(lambda: limit_of(server, hers) == 88)
    other.wait_for_delivery(row, status="delivered")


def test_stored_answers_end_with_a_write_and_with_a_move(httpd, workspace, site, database,
                                                         make_database):
    other, clock = make_database(), Clock(workspace)
    database.add_resource(pagetitle="Old")
    other.add_resource(pagetitle="New")
    database.directive = "MxHeadlessDatabase modx"
    server = httpd(caching(site, database), env=clock.env, expect_log=CLOCK_JUMP)
    await_hit(server.client, f"{API}/1")

    server.client.post("/connectors/index.php", "id=1&pagetitle=Edited")
    assert b"Edited" in server.client.get(f"{API}/1").body

    await_hit(server.client, f"{API}/1")
    site.configure(other)
    clock.add(3)
    wait_until(lambda: b"New" in await_hit(server.client, f"{API}/1").body)


def test_a_latin1_site_announces_the_uri_that_modx_serves(httpd, mariadb, database, make_tenant,
                                                          receiver):
    database.add_part_tables()
    for table in "site_content", "deliveries":
        database.query(f"ALTER TABLE {{{table}}} CONVERT TO CHARACTER SET latin1")
    database.add_subscription(receiver.url)
    hers = make_tenant("her", f"{TWO_LINES}\nMxHeadlessManagerEvents On", owner=HER)
    hers.install_modx(database, database_dsn=database.dsn.replace("utf8mb4", "latin1"))
    server = httpd(hosting(mariadb) + str(hers))
    limit_of(server, hers)
    database.wait_until_watched()

    database.add_manager_log("resource_create", database.add_resource("cafÃ©.html"))
    server.client.post(API, "{}", hers.host)

    assert receiver.wait_for()[0].json()["data"]["uri"] == "café.html"


def test_tls_is_as_the_driver_options_ask(httpd, workspace, authority, make_tenant):
    secure = workspace.enter_context(MariaDb.with_tls(workspace, authority))
    database = marked(secure.create_database())
    secure.query(f"ALTER USER {database.account} REQUIRE X509")
    client = authority.issue()
    files = {"ca": authority.path, "other": CertificateAuthority(workspace).path,
             "cert": client.path, "key": client.key, "0a1b2c3d.0": authority.path}
    own = ("PDO::MYSQL_ATTR_SSL_CERT => __DIR__ . '/cert', "
           "PDO::MYSQL_ATTR_SSL_KEY => __DIR__ . '/key', ")
    limits = {own + "PDO::MYSQL_ATTR_SSL_CA => __DIR__ . '/ca'": 77,
              own + "PDO::MYSQL_ATTR_SSL_CAPATH => __DIR__": 77,
              own + "1009 => true, 1014 => false": 77,
              own + "PDO::MYSQL_ATTR_SSL_CA => __DIR__ . '/other'": 120,
              "PDO::MYSQL_ATTR_SSL_CA => __DIR__ . '/ca'": 120}
    tenants = {options: make_tenant(f"her{number}", TWO_LINES, owner=HER + number)
               for number, options in enumerate(limits)}
    for options, tenant in tenants.items():
        config = tenant.install_modx(database, f"$driver_options = [{options}];")
        for name, path in files.items():
            tenant.write(config.with_name(name), path.read_text(), 0o600)
    server = httpd(hosting(secure) + "".join(map(str, tenants.values())),
                   expect_log="TLS|SSL|Access denied")

    assert {options: limit_of(server, tenant) for options, tenant in tenants.items()} == limits
