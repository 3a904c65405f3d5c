"""Tenants that are Unix users of their own: what one of them cannot borrow from another."""

import os

import pytest

from harness.workspace import IS_ROOT, SERVER_USER, hand_over

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="changes the owners of files")

API = "/api/v1/resources"
HER, HIM = 61001, 61002
LOGIN_IGNORED = r"the login in .* is not used"


def limit_of(server, path=API):
    return server.client.get(path).quota.limit


@pytest.mark.parametrize("way", ["link in the root", "link above the root", "hard link",
                                 "linked folder", "linked root", "link within one user"])
def test_a_neighbours_login_cannot_be_linked_to(httpd, mariadb, database, make_site, receiver, way):
    his, hers = make_site(), make_site()
    his.htaccess(f"MxHeadless On\n{database.login_directive}")
    hers.htaccess("MxHeadless On\nMxHeadlessManagerEvents On")
    hand_over(his.root.parent, HER if way == "link within one user" else HIM)
    hand_over(hers.root.parent, HER)
    link, target = hers.root / ".htaccess", his.root / ".htaccess"
    if way == "link above the root":
        link = hers.root.parent / ".htaccess"
    elif way == "linked folder":
        link, target = hers.root / "api", his.root
    elif way == "linked root":
        link, target = hers.root, his.root
        link.rename(link.with_name("former"))
    link.unlink(missing_ok=True)
    if way == "hard link":
        os.link(target, link)
    else:
        link.symlink_to(target)
        os.lchown(link, HER, HER)
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    database.queue(database.add_subscription(receiver.url))

    with database.statement_log() as statements:
        server = httpd(f"""
            MxHeadlessTenantDatabaseServer "{mariadb.parameters}"
            MxHeadlessWebhookAllowNetworks 127.0.0.1
            <Directory "{hers.root.parent}">
                AllowOverride FileInfo
            </Directory>
            {hers.virtual_host()}{his.virtual_host(name="his")}""")
        assert limit_of(server) == 120
        server.wait_for_log(LOGIN_IGNORED)
        assert statements() == []

    assert server.client.get(API, {"Host": "his"}).quota.limit == 77
    receiver.wait_for()
    assert not database.has_table("manager_position")


def test_a_login_counts_in_an_alias_of_its_owner(httpd, mariadb, database, make_site):
    main, hers = make_site(), make_site()
    hers.htaccess(f"RewriteEngine Off\nMxHeadless On\nMxHeadlessPrefix /her/api\n"
                  f"{database.login_directive}")
    hand_over(hers.root.parent, HER)
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    server = httpd(f'MxHeadlessTenantDatabaseServer "{mariadb.parameters}"\n'
                   + main.virtual_host(f'Alias /her "{hers.root}"{hers.directory()}'),
                   modules=["alias"])
    assert limit_of(server, f"/her{API}") == 77


@pytest.mark.parametrize("plugin", ["unix_socket",
                                    "mysql_native_password USING PASSWORD('his') OR unix_socket"])
def test_a_login_that_goes_by_httpds_unix_user_is_refused(httpd, workspace, mariadb, database, site,
                                                          plugin):
    account = f"'{SERVER_USER.pw_name}'@localhost"
    mariadb.query(f"CREATE USER {account} IDENTIFIED VIA {plugin}")
    workspace.callback(mariadb.query, f"DROP USER {account}")
    mariadb.query(f"GRANT ALL ON {database.name}.* TO {account}")
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    site.htaccess(f"MxHeadless On\nMxHeadlessDatabaseLogin {database.name} {SERVER_USER.pw_name} x")
    server = httpd(f'MxHeadlessTenantDatabaseServer "sock={mariadb.socket}"\n{site.virtual_host()}')

    assert limit_of(server) == 120
    server.wait_for_log("goes by httpd's Unix user")

    site.htaccess("")
    server.reload(site.virtual_host(f"""MxHeadless On
        MxHeadlessDatabase mysql "sock={mariadb.socket} dbname={database.name} user=www-data" """))
    assert limit_of(server) == 77, "the administrator may use it"


def test_a_tenant_may_have_a_socket_login_beside_her_password(httpd, mariadb, database, site):
    mariadb.query(f"ALTER USER {database.account} IDENTIFIED VIA unix_socket"
                  f" OR mysql_native_password USING PASSWORD('{database.password}')")
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    site.htaccess(f"MxHeadless On\n{database.login_directive}")
    server = httpd(f'MxHeadlessTenantDatabaseServer "sock={mariadb.socket}"\n{site.virtual_host()}')
    assert limit_of(server) == 77
