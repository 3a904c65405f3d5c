"""Who gets into the console, and what the others see and cost."""

import json
import re
import secrets
import socket
import time

import pytest

from harness import wait_until
from harness.console import (AUTHORIZATION, CONSOLE, PASSWORD_MODULES, Visitor,
                             status_with_password)
from harness.sender import hosting

ON = "MxHeadless On\nMxHeadlessConsole On\n"
STATUS = "<Location /status>\nMxHeadlessStatus On\nRequire ip 127.0.0.1\n</Location>"
ADDITION = {"name": "new", "url": "http://127.0.0.1:1/"}


@pytest.fixture
def sqlite(sqlite):
    """A table that appears later would cost the service its connection."""
    sqlite.add_user()
    return sqlite


@pytest.fixture
def server(httpd, site, sqlite):
    sqlite.add_subscription("http://127.0.0.1:1/", name="private-name")
    return httpd(site.main_server(ON + sqlite.directive) + STATUS)


def log_in(database, **user):
    return database.add_session(mgr=database.add_user(**user))


def test_only_an_active_sudo_user_of_the_manager_gets_in(httpd, site, any_database):
    database, now = any_database, int(time.time())
    database.add_subscription("http://127.0.0.1:1/", name="private-name")
    admitted = [log_in(database, **user) for user in (
        {}, {"blocked": 1, "blockeduntil": now - 60}, {"blockedafter": now + 600})]
    server = httpd(site.main_server(ON + database.directive))
    for session in admitted:
        assert "private-name" in Visitor(server, session).open().text()

    stranger = Visitor(server).open()
    assert "MODX manager" in stranger.links and "can reach the site's database" in stranger.text()
    assert "private-name" not in stranger.markup and not stranger.forms
    refused = [log_in(database, **user) for user in (
        {"sudo": 0}, {"active": 0}, {"blocked": 1}, {"blockeduntil": now + 600},
        {"blockedafter": now - 60})]
    forged = 'modx.user.contextTokens|a:1:{s:3:"mgr";i:1;}'
    refused += [database.add_session(web=1), database.add_session(mgr=99), "invented", "' OR 1 --",
                database.add_session(before=f'note|s:{len(forged)}:"{forged}";')]
    for session in refused:
        page = Visitor(server, session).open()
        assert (page.status, page.markup) == (403, stranger.markup)
        assert "Set-Cookie" not in page.headers
    assert not site.request_count()


@pytest.mark.parametrize("end", ["DELETE FROM {session}", "UPDATE {users} SET sudo = 0"])
def test_the_login_is_checked_afresh_for_each_action(server, sqlite, end):
    owner = Visitor(server, log_in(sqlite))
    form = owner.open().form("remove")
    sqlite.query(end)
    assert owner.send(form, "remove").status == 403 and sqlite.count("subscriptions") == 1


def test_an_action_needs_a_post_with_the_token_of_its_session(server, sqlite):
    owner, other = Visitor(server, log_in(sqlite)), Visitor(server, log_in(sqlite))
    form = owner.open().form("remove")
    for token in "", other.open().form("remove")["fields"]["token"]:
        page = owner.send(form, "remove", token=token)
        assert page.status == 403 and "Nothing was done" in page.text("notice")
    owner.open(f"?do=remove&id=1&token={form['fields']['token']}")
    assert owner.request("DELETE").status == 405 and sqlite.count("subscriptions") == 1

    server.restart()
    assert "Removed subscription 1" in owner.send(form, "remove").text("notice")


def test_a_notice_is_shown_to_its_own_session_alone(server, sqlite):
    owner, other = Visitor(server, log_in(sqlite)), Visitor(server, log_in(sqlite))
    token = owner.open().form("rotate")["fields"]["token"]
    assert owner.request("POST", body=f"do=rotate&id=1&token={token}").status == 303
    other.cookies["mxheadless_notice"] = owner.cookies["mxheadless_notice"]
    assert not other.open().text("notice")
    assert owner.open().text("secret") and not owner.open().text("secret")


def test_the_page_is_not_framed_kept_or_fetched_and_loads_nothing(server, sqlite):
    session = log_in(sqlite)
    for page in Visitor(server, session).open(), Visitor(server).open():
        assert page.headers["Cache-Control"] == "no-store"
        for rule in "default-src 'none'", "frame-ancestors 'none'":
            assert rule in page.headers["Content-Security-Policy"]
        assert not page.tags & {"script", "link", "img"} and "{{" not in page.markup
    fetched = Visitor(server, session, headers={"Sec-Fetch-Dest": "empty"}).open()
    assert fetched.status == 403 and "private-name" not in fetched.markup


def test_strangers_run_out_of_look_ups_and_do_not_shut_the_owner_out(server, sqlite):
    owner = Visitor(server, log_in(sqlite))
    assert {owner.open().status for _ in range(25)} == {200}
    statuses = [Visitor(server, secrets.token_hex(13)).open().status for _ in range(60)]
    assert statuses[0] == 403 and statuses.count(429) > 20
    assert owner.open().status == 200
    assert Visitor(server, log_in(sqlite), source="127.0.0.2").open().status == 200


def test_slow_strangers_hold_only_the_sites_places(httpd, site, sqlite):
    server = httpd(site.main_server(f"{ON}{sqlite.directive}\nMxHeadlessMaxConcurrent 1") + STATUS)
    stranger = Visitor(server, "invented", source="127.0.0.2")
    with server.client.connect() as slow:
        slow.sendall(f"POST {CONSOLE} HTTP/1.1\r\nHost: localhost\r\nCookie: PHPSESSID=a\r\n"
                     "Content-Type: application/x-www-form-urlencoded\r\n"
                     "Content-Length: 9\r\n\r\n".encode())
        wait_until(lambda: "Requests in flight 1 " in Visitor(server, path="/status").open().text())
        assert stranger.open().status == 429
    wait_until(lambda: "Requests in flight 0 " in Visitor(server, path="/status").open().text())


def test_the_page_says_when_the_database_is_out_of_reach(httpd, site, database):
    wrong = database.directive.replace(database.password, "wrong")
    server = httpd(site.main_server(ON + wrong), expect_log="Access denied")
    page = Visitor(server, log_in(database)).open()
    assert page.status == 503 and "cannot reach the site's database" in page.text()
    assert database.user not in page.text()


def test_it_is_off_by_default_and_comes_after_the_access_checks(httpd, site, sqlite):
    server = httpd(site.main_server(f"""
        MxHeadless On
        {sqlite.directive}
        <Location {CONSOLE}>
            Require ip 127.0.0.1
        </Location>"""), expect_log="client denied")
    session = log_in(sqlite)
    assert not Visitor(server, session).open().forms and site.request_count() == 1
    site.htaccess("MxHeadlessConsole On")
    assert Visitor(server, session).open().forms
    assert not Visitor(server, session, source="127.0.0.2").open().forms
    for path in "/console", "/api/v1/console", "/other/api/console", "/api/console/":
        assert not Visitor(server, session, path).open().forms


def test_it_follows_the_folder_the_prefix_and_the_cookies_name(httpd, make_site, sqlite):
    sqlite.set_setting("session_name", "shop")
    site = make_site(sqlite, folder="shop")
    server = httpd(site.main_server(sqlite.directive))
    site.htaccess(ON)
    owner = Visitor(server, path="/shop/api/console")
    assert owner.open().links["MODX manager"] == "/shop/manager/"
    owner.cookies["shop"] = log_in(sqlite)
    assert owner.do("add", **ADDITION).text("secret")
    site.htaccess(ON + "MxHeadlessPrefix /shop/data")
    owner.path = "/shop/data/console"
    assert owner.open().forms


@pytest.mark.parametrize("mpm", ["event", "itk"])
def test_tenants_see_nothing_of_each_other_and_a_ceiling_withholds_it(
        mpm, httpd, mariadb, make_database, make_tenant):
    tenants, sessions = [], []
    for name, directives in ("a", ""), ("b", ""), ("c", "MxHeadlessCeiling MxHeadlessConsole Off"):
        database = make_database()
        database.add_subscription("http://127.0.0.1:1/", name=f"name-of-{name}")
        sessions.append(log_in(database))
        tenants.append(make_tenant(name, f"{ON}MxHeadlessDatabase modx", directives, owner=61000))
        tenants[-1].install_modx(database)
    server = httpd(hosting(mariadb) + "".join(map(str, tenants)) + STATUS)
    a, b, c = (Visitor(server, session, headers=tenant.host)
               for session, tenant in zip(sessions, tenants))
    server.client.get("/api/v1/resources", tenants[1].host, source="127.0.0.9")

    wait_until(lambda: "127.0.0.9" in b.open().text("traffic"))
    of_b = Visitor(server, path="/status").open().markup.split(str(tenants[1].root))[1]
    link = re.search(r"\?site=\d+", of_b)[0]
    page = wait_until(lambda: (page := a.open(link)).forms and page)
    assert "name-of-a" in page.text() and "name-of-b" not in page.text()
    assert "127.0.0.9" not in page.text()
    assert Visitor(server, sessions[0], headers=tenants[1].host).open().status == 403
    assert c.open().status == 404


def test_the_administrator_acts_on_any_site_behind_a_password(httpd, workspace, site, sqlite):
    server = httpd(site.main_server(f"MxHeadless On\n{sqlite.directive}")
                   + status_with_password(workspace, "/status"), modules=PASSWORD_MODULES)
    server.client.get("/api/v1/resources")
    administrator = Visitor(server, path="/status", headers=AUTHORIZATION)
    form = administrator.open(administrator.open().links["Console"]).form("add")
    assert administrator.send(form, "add", token="", **ADDITION).status == 403
    assert Visitor(server, path="/status").send(form, "add", **ADDITION).status == 401
    assert not sqlite.count("subscriptions")
    page = administrator.send(form, "add", **ADDITION)
    assert page.text("secret")
    assert "sandbox" in " ".join(page.headers.get_all("Content-Security-Policy"))
    assert administrator.open("?site=1").status == 404


def test_a_caller_without_a_password_only_reads(server, sqlite):
    server.client.get("/api/v1/resources")
    script = Visitor(server, path="/status")
    page = script.open(script.open().links["Console"])
    assert "private-name" in page.text() and "The buttons are off" in page.text()
    assert script.send(page.form("remove"), "remove").status == 403
    assert sqlite.count("subscriptions") == 1


def test_among_tenants_a_caller_without_a_password_sees_no_console(httpd, site, sqlite):
    sqlite.add_subscription("http://127.0.0.1:1/", name="private-name")
    server = httpd('MxHeadlessTenantDatabaseServer "host=127.0.0.1"\n'
                   + site.main_server(ON + sqlite.directive) + STATUS)
    server.client.get("/api/v1/resources")

    answer = server.client.get("/status" + Visitor(server, path="/status").open().links["Console"])

    assert answer.status == 403 and b"password" in answer.body and b"private" not in answer.body


def test_the_socket_takes_nobodys_word_for_the_console(server):
    server.client.get("/api/v1/resources")
    site = int(Visitor(server, path="/status").open().links["Console"].removeprefix("?site="))
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(10)
        line.connect(str(server.root / "mxheadless" / "control"))
        line.sendall(json.dumps({"operation": "console", "site": site - (site >> 63 << 64),
                                 "is_administrator": True, "proof": "0" * 64}).encode())
        line.shutdown(socket.SHUT_WR)
        assert json.load(line.makefile()) == {"error": "the question is not the console's own"}
