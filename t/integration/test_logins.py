"""Visitors who are logged in to MODX: each user has a bucket, and a mere cookie gains nothing."""

import json
import secrets
import subprocess

import pytest

from harness import in_parallel, wait_until
from harness.php import PHP_VERSION
from stubs.clock import Clock

API = "/api/v1/resources"
LIMIT = 3
FORGED = 'modx.user.contextTokens|a:1:{s:3:"web";i:66;}'


def serve(httpd, site, database, limit=LIMIT, **options):
    return httpd(site.main_server(f"""
        MxHeadless On
        MxHeadlessRateLimitMax {limit}
        MxHeadlessRateLimitWindow 1h
        MxHeadlessWebhooks Off
        {database.directive}"""), **options)


def cookie(session, name="PHPSESSID"):
    return {"Cookie": f"{name}={session}"}


def identities(server, requests):
    """Whom each set of headers is counted as."""
    mark = secrets.token_hex(4)
    lines = [f"GET {API}/{mark}{number} HTTP/1.1" for number in range(len(requests))]
    for line, headers in zip(lines, requests):
        server.client.get(line.split()[1], headers)

    def logged():
        found = {entry.request: entry.identity for entry in server.access_log()}
        return found.keys() >= set(lines) and [found[line] for line in lines]

    return wait_until(logged)


def block(server):
    """Spend the anonymous quota, so that the early refusal knows the address."""
    while server.client.get(API).status != 429:
        pass


def text(name, value):
    return f'{name}|s:{len(value.encode())}:"{value}";'


def test_a_users_sessions_share_a_bucket_from_the_first_request(httpd, site, any_database):
    server = serve(httpd, site, any_database)
    block(server)
    laptop, phone, neighbour = (cookie(any_database.add_session(web=user)) for user in (7, 7, 8))

    answers = [server.client.get(API, headers)
               for headers in (laptop, phone, neighbour, laptop, phone, neighbour, {})]

    assert [(answer.status, answer.quota.remaining) for answer in answers] == [
        (200, 2), (200, 1), (200, 2), (200, 0), (429, 0), (200, 1), (429, 0)]
    assert server.client.get(API, laptop, source="127.0.0.2").quota.remaining == 2
    assert identities(server, [laptop, neighbour]) == ["session:7", "session:8"]


def test_a_new_logins_parallel_requests_are_all_its_own(httpd, site, database, relay):
    server = serve(httpd, site, database, 40)
    block(server)
    login, relay.delay = cookie(database.add_session(web=7)), 0.1

    assert in_parallel(40, lambda _: server.client.get(API, login).status, 40) == [200] * 40


def test_a_cookie_without_a_login_is_anonymous(httpd, site, any_database):
    add, real = any_database.add_session, any_database.add_session(id="AbCdEf0123", web=7)
    for name, data in {"null": None, "empty": "", "noise": "|||{{{"}.items():
        any_database.insert("session", {"id": name, "access": 0, "data": data})
    sessions = [add(), add(web=0), add(mgr=1), add(shop=2), add(text("search", f'";{FORGED}')),
                add(after=text("search", FORGED)), "null", "empty", "noise", real.lower(),
                real[:-1], f"{real}%00", f'"{real}"', secrets.token_hex(13), "", "' OR '1'='1",
                "%", "ключ", "a" * 4000]
    server = serve(httpd, site, any_database)

    assert identities(server, [cookie(session) for session in [*sessions, real]]) == [
        "anonymous"] * len(sessions) + ["session:7"]


def test_the_cookie_is_the_one_that_php_takes(httpd, site, sqlite):
    users = {"one": 1, "two": 2, "a,b-C": 3, "x" * 191: 4}
    for session, user in users.items():
        sqlite.add_session(id=session, web=user)
    headers = ["PHPSESSID=one; PHPSESSID=two", "a=b;PHPSESSID=two;c", "a=b;;\t PHPSESSID=one",
               "xPHPSESSID=one; PHPSESSIDx=one; PHPSESSID=two", "a=PHPSESSID=one", "phpsessid=one",
               "PHPSESSID; PHPSESSID=one", "PHPSESSID=; PHPSESSID=one", "a=b, PHPSESSID=one",
               "PHPSESSID =one", "PHPSESSID= one", "PHPSESSID=one ; a=b", "PHPSESSID=a%2Cb-C; d=e",
               "PHPSESSID=a,b-C", "PHPSESSID=%6fne", "PHPSESSID=one%2", f"PHPSESSID={'x' * 191}",
               f"PHPSESSID={'x' * 192}"]
    (site.root / "cookie.php").write_text("<?= json_encode($_COOKIE['PHPSESSID'] ?? null);")
    server = serve(httpd, site, sqlite)

    by_php = [users.get(server.client.get("/cookie.php", {"Cookie": header}).json())
              for header in headers]

    assert set(by_php) == {None, 1, 2, 3, 4}
    assert identities(server, [{"Cookie": header} for header in headers]) == [
        f"session:{user}" if user else "anonymous" for user in by_php]


def test_a_login_is_found_after_what_php_keeps_before_it(httpd, site, any_database):
    code = """class Cart { private $note = "Жанна 🙂"; }
        echo json_encode("cart|" . serialize([new Cart, 1.5]));"""
    cart = json.loads(subprocess.check_output([f"/usr/bin/php{PHP_VERSION}", "-n", "-r", code]))
    add = any_database.add_session
    sessions = [add(cart, web=1), add(text("draft", "x" * 65_000), web=2),
                add(after=text("draft", "x" * 1_000_000), web=3),
                add(text("draft", "x" * 66_000), web=4)]

    assert identities(serve(httpd, site, any_database), list(map(cookie, sessions))) == [
        "session:1", "session:2", "session:3", "anonymous"]


def test_a_latin1_site_keeps_utf8_in_its_sessions(httpd, site, database):
    session = database.add_session(text("name", "Жанна"), web=7)
    for column in ("mediumblob", "mediumtext CHARACTER SET latin1"):
        database.query(f"ALTER TABLE {{session}} MODIFY data {column}")

    assert identities(serve(httpd, site, database), [cookie(session)]) == ["session:7"]


@pytest.mark.parametrize("settings, expected", [
    ({"session_name": "shop", "mxheadless_context": "ru"}, ["anonymous", "session:3"]),
    ({"session_name": "", "mxheadless_context": "mgr"}, ["session:2", "anonymous"]),
    ({"mxheadless_session_name": "shop", "mxheadless_context": ""}, ["session:2", "anonymous"]),
    ({"session_handler_class": ""}, ["anonymous", "anonymous"])])
def test_the_sites_settings_name_the_cookie_and_the_context(httpd, site, sqlite, settings,
                                                            expected):
    for key, value in settings.items():
        sqlite.set_setting(key, value)
    session = sqlite.add_session(mgr=1, web=2, ru=3)

    assert identities(serve(httpd, site, sqlite),
                      [cookie(session), cookie(session, "shop")]) == expected


def test_a_setting_of_modxs_own_is_logged_by_its_name(httpd, site, sqlite):
    sqlite.set_setting("session_name", "x" * 101)
    server = serve(httpd, site, sqlite)

    assert identities(server, [cookie(sqlite.add_session(web=7))]) == ["session:7"]
    assert server.wait_for_log("the setting session_name is ignored")


def test_a_key_comes_before_a_login_and_a_dead_one_falls_through(httpd, site, sqlite):
    login = cookie(sqlite.add_session(web=7))
    keys = [sqlite.add_api_key(lookup_id="ab"), sqlite.add_api_key(revoked=1), "mxh_none_x"]

    assert identities(serve(httpd, site, sqlite), [
        {**login, "X-API-Key": key} for key in keys]) == ["api_key:ab", "session:7", "session:7"]


def test_a_session_belongs_to_its_own_database(httpd, site, make_site, database, make_database):
    login = cookie(database.add_session(web=7))
    server = httpd("MxHeadless On\nMxHeadlessWebhooks Off\n" + site.virtual_host(database.directive)
                   + make_site().virtual_host(make_database().directive, name="other"))

    assert identities(server, [login, {**login, "Host": "other"}]) == ["session:7", "anonymous"]


def test_a_logout_takes_effect_within_ten_seconds(httpd, site, database, workspace):
    removed, emptied, kept = (database.add_session(mgr=1, web=user) for user in (7, 8, 9))
    logins, clock = list(map(cookie, (removed, emptied, kept))), Clock(workspace)
    server = serve(httpd, site, database, env=clock.env)
    assert identities(server, logins) == ["session:7", "session:8", "session:9"]

    database.query("DELETE FROM {session} WHERE id = ?", removed)
    database.query("UPDATE {session} SET data = ? WHERE id = ?",
                   'modx.user.contextTokens|a:1:{s:3:"mgr";i:1;}', emptied)
    clock.add(9)

    assert identities(server, logins) == ["anonymous", "anonymous", "session:9"]


def test_many_visitors_at_an_address_lock_out_no_key_and_no_login(httpd, site, database):
    server = serve(httpd, site, database, 100)
    visitors = [database.add_session() for _ in range(150)]
    # PHP has collected these sessions, and the browsers still have the cookies.
    returning = [secrets.token_hex(13) for _ in range(100)]

    for sessions in (returning, visitors, returning):
        in_parallel(len(sessions), lambda n: server.client.get(API, cookie(sessions[n])), 25)

    assert identities(server, [
        cookie(visitors[0]), {"X-API-Key": database.add_api_key(lookup_id="ab")},
        cookie(database.add_session(web=7))]) == ["anonymous", "api_key:ab", "session:7"]
