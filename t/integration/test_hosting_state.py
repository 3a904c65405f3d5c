"""Tenants' sites go on sending with no visitor: after a stop, and after their files change."""

import os
import time

import pytest

from harness import Client, wait_until
from harness.sender import STATUS_PAGE, hosting

API = "/api/v1/resources"
WEEK = 7 * 86400


def remembered(server):
    return list((server.root / "mxheadless" / "sites").glob("?" * 40))


@pytest.fixture
def subscription(database, receiver):
    return database.add_subscription(receiver.url)


@pytest.fixture
def tenant(make_tenant, database):
    return make_tenant("her", database.login_directive)


def visit_once(server, tenant, path=API):
    server.client.get(path, tenant.host)
    server.access_log(1)
    return wait_until(lambda: remembered(server), what="the site to be remembered")


def assert_sends(database, subscription):
    database.wait_for_delivery(database.queue(subscription), status="delivered")


def test_a_site_goes_on_after_a_stop_and_no_secret_is_kept(httpd, mpm, mariadb, database, site,
                                                           subscription):
    site.htaccess(database.login_directive)
    server = httpd(STATUS_PAGE + hosting(mariadb) + site.virtual_host())
    server.client.get("/assets/site.css")
    [file] = wait_until(lambda: remembered(server))
    server.stop()
    database.queue(subscription, next_attempt_on=int(time.time()) + 3600)

    server.start()

    assert_sends(database, subscription)
    pending = f'mxheadless_outbox_pending{{site="{site.document_root}:/api"}}'
    wait_until(lambda: server.client.metrics().get(pending) == 1)
    assert site.request_count() == 0
    assert database.password not in file.read_text() and database.user not in file.read_text()


def test_a_site_in_a_folder_behind_tls_goes_on_too(httpd, workspace, authority, mariadb, database,
                                                   make_tenant, subscription):
    port = workspace.reserve_port()
    tenant = make_tenant("localhost", directives=authority.issue().directives())
    tenant.add_folder("my shop", database.login_directive)
    server = httpd(f"Listen 127.0.0.1:{port}\n{hosting(mariadb)}"
                   + str(tenant).replace("*:*", f"*:{port}"), modules=["ssl"])
    Client(port, tls=authority.client_context()).get("/my%20shop/")
    wait_until(lambda: remembered(server))

    server.restart()

    assert_sends(database, subscription)


@pytest.mark.parametrize("change", ["chmod", "rewritten", "removed for a while"])
def test_a_site_goes_on_after_its_file_is_touched(httpd, mariadb, database, tenant, subscription,
                                                  change):
    server = httpd(f"{hosting(mariadb)}{tenant}")
    visit_once(server, tenant)
    file = tenant.root / ".htaccess"
    knocks = len(server.access_log())

    if change == "chmod":
        file.chmod(0o664)
    elif change == "rewritten":
        file.write_text(f"# Mine.\n{file.read_text()}")
    else:
        file.rename(tenant.root / "away")
        wait_until(lambda: not mariadb.query(
            "SELECT 1 FROM information_schema.processlist WHERE user = %s", database.user))
        (tenant.root / "away").rename(file)

    assert server.access_log(knocks + 1)[knocks].request.startswith("OPTIONS /mxheadless-check ")
    assert_sends(database, subscription)


def test_a_changed_login_is_followed(httpd, mariadb, make_database, tenant, receiver):
    new = make_database()
    server = httpd(f"{hosting(mariadb)}{tenant}")
    visit_once(server, tenant)

    (tenant.root / ".htaccess").write_text(new.login_directive)

    assert_sends(new, new.add_subscription(receiver.url))
    assert len(remembered(server)) == 1


def test_a_strangers_knock_in_a_folder_does_not_speak_for_the_site(httpd, mariadb, database, tenant,
                                                                   subscription):
    tenant.add_folder("blog", "MxHeadless Off")
    server = httpd(f"{hosting(mariadb)}{tenant}")
    visit_once(server, tenant)

    knock = server.client.request("OPTIONS", "/blog/", {**tenant.host, "X-MxHeadless-Check": "1 1"})

    assert (knock.status, knock.body) == (204, b"")
    for _ in range(2):
        assert_sends(database, subscription)


def test_a_site_is_remembered_for_a_week_from_its_last_visitor(httpd, mariadb, database, tenant,
                                                               make_tenant, make_database):
    gone = make_tenant("gone", make_database().login_directive)
    server = httpd(f"{hosting(mariadb)}{tenant}{gone}")
    [kept] = visit_once(server, tenant)
    server.client.get(API, gone.host)
    [dropped] = wait_until(lambda: set(remembered(server)) - {kept})
    server.stop()
    (gone.root / ".htaccess").unlink()
    long_ago = int(time.time()) - WEEK
    os.utime(kept, (0, long_ago + 86400))
    os.utime(dropped, (0, long_ago - 1))
    inode = kept.stat().st_ino

    server.start()

    wait_until(lambda: kept.stat().st_ino != inode and kept.stat().st_mtime == long_ago + 86400,
               what="the file to be written anew, with its old time")
    assert remembered(server) == [kept]


def test_a_remembered_port_that_is_no_longer_ours_is_left_alone(httpd, mariadb, database, tenant,
                                                                subscription, make_receiver):
    stranger = make_receiver()
    server = httpd(f"{hosting(mariadb)}{tenant}")
    [file] = visit_once(server, tenant)
    server.stop()
    file.with_name("0" * 40).write_text(
        file.read_text().replace(f":{server.port}/", f":{stranger.port}/"))

    server.start()

    for _ in range(2):
        assert_sends(database, subscription)
    assert not stranger.connections


def test_a_state_directory_that_cannot_be_used_stops_nothing(httpd, mariadb, database, tenant,
                                                             subscription):
    server = httpd(f"MxHeadlessStateDirectory httpd.conf/state\n{hosting(mariadb)}{tenant}")

    server.wait_for_log("cannot use the state directory")
    assert server.client.get(API, tenant.host).quota.limit == 120
    assert_sends(database, subscription)
