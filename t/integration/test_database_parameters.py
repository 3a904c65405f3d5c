"""What the directives' parameters carry beyond apr_dbd's own: any password, TLS, a charset."""

import pytest

from harness import CertificateAuthority, MariaDb
from harness.mariadb import quoted
from harness.sender import hosting

API = "/api/v1/resources"
ODD_PASSWORDS = ["a b", "a;host=b", "a|b,c", "'a' \"b\" #c\\", " я\t\\n$ ", "#a", "'a"]


@pytest.fixture(scope="module")
def tls_mariadb(shared_workspace, authority):
    with MariaDb.with_tls(shared_workspace, authority) as server:
        yield server


def served_limit(server, host="localhost"):
    """77 shows that the database was read."""
    return server.client.get(API, {"Host": host}).quota.limit


def marked(database):
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    return database


def directive(database, more=""):
    password = database.password.replace("'", "''")
    return "MxHeadless On\nMxHeadlessDatabase mysql " + quoted(
        f"{database.server.parameters} dbname={database.name} user={database.user}"
        f" pass='{password}' {more}")


def test_both_directives_take_any_password(httpd, mariadb, make_database, make_tenant):
    tenants = []
    for number, password in enumerate(ODD_PASSWORDS):
        database = marked(make_database(password=password))
        tenants += [make_tenant(f"own{number}", directives=directive(database)),
                    make_tenant(f"login{number}", database.login_directive)]
    server = httpd(hosting(mariadb) + "".join(map(str, tenants)))

    assert [tenant.name for tenant in tenants if served_limit(server, tenant.name) != 77] == []
    assert "password" not in (server.root / "mxheadless" / "my.cnf").read_text()


def test_tls_is_used_and_its_certificate_checked(httpd, workspace, authority, tls_mariadb,
                                                 make_tenant):
    database = marked(workspace.enter_context(tls_mariadb.create_database()))
    tls_mariadb.query(f"ALTER USER {database.account} REQUIRE SSL")
    stranger = CertificateAuthority(workspace).path
    limits = {f"ssl-ca={authority.path}": 77, "ssl=unverified": 77,
              f"ssl=unverified ssl-ca={stranger}": 77, f"ssl-ca={stranger}": 120, "ssl=on": 120,
              "ssl=off": 120}
    server = httpd("".join(
        str(make_tenant(f"site{number}", directives=directive(database, parameters)))
        for number, parameters in enumerate(limits)), expect_log="TLS|SSL|Access denied")

    assert {parameters: served_limit(server, f"site{number}")
            for number, parameters in enumerate(limits)} == limits


def test_a_server_without_tls_is_not_used_in_plain_text(httpd, database, make_tenant):
    tenant = make_tenant("site", directives=directive(marked(database), "ssl=unverified"))
    server = httpd(str(tenant), expect_log="TLS|SSL")

    assert served_limit(server, "site") == 120
    server.wait_for_log("does not (offer|support) it")


@pytest.mark.parametrize("charset, sent", [("latin1", "café"), ("default", "café"),
                                           ("utf8mb4", "cafÃ©")])
def test_text_is_read_in_the_named_charset(httpd, site, database, receiver, charset, sent):
    """A site on latin1 writes UTF-8, which the server takes for two characters."""
    database.queue(database.add_subscription(receiver.url), payload='"cafÃ©"')
    httpd(site.virtual_host(
        directive(database, f"charset={charset}") + "\nMxHeadlessWebhookAllowNetworks 127.0.0.1"))

    assert receiver.wait_for()[0].json() == sent


def test_headers_stay_bound_to_a_url_beyond_ascii_on_latin1(mxheadless, database, receiver):
    flags = [f"--db={database.parameters},charset=latin1"]
    subscription = database.add_subscription(receiver.url + "/cafÃ©")
    mxheadless("edit", subscription, "--header=X-Token: a", *flags)
    database.queue(subscription)

    mxheadless("worker", "--allow-networks=127.0.0.1", *flags)

    assert receiver.wait_for()[0].headers["X-Token"] == "a"
