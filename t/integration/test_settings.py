"""A site's MODX system settings, and what holds while its database does not answer."""

import contextlib
import time

import pytest

from harness import Client, in_parallel, wait_until

API = "/api/v1/resources"
ORIGIN = "https://app.example"
NO_SENDER = "MxHeadless On\nMxHeadlessWebhooks Off"
MANY_FIELDS = f"{API}?fields=" + ",".join(f"f{number}" for number in range(60))
# The promised second, and one more for a busy machine to run the client and PHP.
LONGEST_WAIT = 2
OUTAGE = "the last known settings and keys stand"


def store(database, **settings):
    for name, value in settings.items():
        database.set_setting(f"mxheadless_{name}", value)


def count_waits(answers):
    """A request that waits for a dead database does so for most of a second."""
    return sum(answer.seconds > 0.7 for answer in answers)


def test_every_setting_applies_from_the_first_request(httpd, site, any_database):
    store(any_database, api_prefix="/rest/", rate_limit_max_requests=50,
          rate_limit_window_seconds=600, trusted_proxies="127.0.0.1", max_body_bytes=4,
          max_uri_bytes=20, max_limit=5, max_offset=6, max_fields=1, max_include_relations=1,
          max_include_depth=1, allowed_contexts="en", cors_enabled=1, cors_allowed_origins=ORIGIN,
          cors_allow_credentials=1)
    site.configure(options={"mxheadless_api_prefix": "/rest"})
    server = httpd(site.main_server(f"MxHeadless On\n{any_database.directive}"))
    client, api, before = server.client, "/rest/v1/resources", int(time.time())

    first = client.get(f"{api}?limit=9&offset=9&context=en")

    assert first.quota[:2] == (50, 49)
    assert before - 1 <= first.quota.reset - 600 <= time.time()
    assert [first.json()["get"][name] for name in ("limit", "offset")] == ["5", "6"]
    assert client.get(api, {"X-Forwarded-For": "192.0.2.1"}).quota.remaining == 49
    assert client.get(API).quota is None
    assert client.get(f"{api}/123").status == 414
    for query in ("fields=a,b", "include=a,b", "include=a.b", "context=web"):
        assert client.get(f"{api}?{query}").status == 422, query
    refusal = client.post(api, "12345", {"Origin": ORIGIN})
    assert refusal.status == 413
    assert refusal.headers["Access-Control-Allow-Origin"] == ORIGIN
    assert refusal.headers["Access-Control-Allow-Credentials"] == "true"


def test_parallel_first_requests_all_follow_the_settings(httpd, site, database, mpm):
    store(database, rate_limit_max_requests=10)
    server = httpd(site.main_server(f"MxHeadless On\n{database.directive}"))

    answers = in_parallel(30, lambda _: server.client.get(API))

    assert {answer.quota.limit for answer in answers} == {10}
    assert site.request_count() == 10


def test_a_directive_beats_a_setting_which_beats_the_default(httpd, site, sqlite):
    store(sqlite, rate_limit_max_requests=50, max_limit=5, max_offset=6)
    site.htaccess("MxHeadlessMaxLimit 100")
    server = httpd(site.main_server(f"{NO_SENDER}\nMxHeadlessRateLimitMax 120\n{sqlite.directive}"))

    answer = server.client.get(f"{API}?limit=500&offset=500")

    assert answer.quota.limit == 120
    assert [answer.json()["get"][name] for name in ("limit", "offset")] == ["100", "6"]
    assert server.client.get(f"{API}/{'1' * 2048}").status == 414


def test_a_query_limit_that_nothing_gives_is_left_to_php(httpd, site, sqlite):
    server = httpd(site.main_server(f"{NO_SENDER}\n{sqlite.directive}"))
    query = "&limit=500&offset=200000&context=en&include=a.b.c" + ",r" * 10

    answer = server.client.get(MANY_FIELDS + query)

    assert answer.json()["query_string"].endswith(query)
    assert server.client.get(f"{API}?limit=0").status == 422


def test_dotted_names_are_read_unless_the_present_name_is_there(httpd, site, any_database):
    for key, value in {"rate_limit.max_requests": 50, "max_limit": 5, "max_offset": 6,
                       "cors.enabled": 1, "cors.allowed_origins": ORIGIN}.items():
        any_database.set_setting(f"mxheadless.{key}", value)
    store(any_database, max_offset=7)
    server = httpd(site.main_server(f"{NO_SENDER}\n{any_database.directive}"))

    answer = server.client.get(f"{API}?limit=9&offset=9")
    refusal = server.client.get(f"{API}?limit=0", {"Origin": ORIGIN})

    assert answer.quota.limit == 50
    assert [answer.json()["get"][name] for name in ("limit", "offset")] == ["5", "7"]
    assert refusal.headers["Access-Control-Allow-Origin"] == ORIGIN


def test_values_are_taken_as_owners_type_them(httpd, site, sqlite):
    store(sqlite, rate_limit_max_requests=" 50\r\n", allowed_contexts="en ,\r\nru\n",
          trusted_proxies="10.0.0.1\r\n127.0.0.1 ,", cors_enabled=" Yes",
          cors_allow_credentials="no", cors_allowed_origins=f"https://other.example\n{ORIGIN}/ ")
    server = httpd(site.main_server(f"{NO_SENDER}\n{sqlite.directive}"))

    admitted = server.client.get(f"{API}?context=ru", {"X-Forwarded-For": "192.0.2.1"})
    refusal = server.client.get(f"{API}?context=web", {"Origin": ORIGIN})

    assert [(a.status, *a.quota[:2]) for a in (admitted, refusal)] == [(200, 50, 49), (422, 50, 49)]
    assert refusal.headers["Access-Control-Allow-Origin"] == ORIGIN
    assert "Access-Control-Allow-Credentials" not in refusal.headers


@pytest.mark.parametrize("switch", ["0", "false", "no", "", None])
def test_origins_count_only_while_cors_is_enabled(httpd, site, sqlite, switch):
    store(sqlite, cors_allowed_origins="*", **({} if switch is None else {"cors_enabled": switch}))
    server = httpd(site.main_server(f"{NO_SENDER}\n{sqlite.directive}"))

    refusal = server.client.get(f"{API}?limit=0", {"Origin": ORIGIN})

    assert (refusal.status, refusal.headers["Access-Control-Allow-Origin"]) == (422, None)


@pytest.mark.parametrize("setting, expected", [
    ({"rate_limit_enabled": 0}, [(200, 1, 0), (429, 1, 0)]),
    ({"rate_limit_window_seconds": 0}, [(200, 1, 0)] * 2),
    ({"rate_limit_max_requests": 0}, [(200, 0, 0)] * 2),
], ids=["php-limiter-off", "window-0", "maximum-0"])
def test_settings_that_switch_off_the_limiter_of_php(httpd, site, sqlite, setting, expected):
    store(sqlite, **{"rate_limit_max_requests": 1, **setting})
    server = httpd(site.main_server(f"{NO_SENDER}\n{sqlite.directive}"))

    answers = [server.client.get(API) for _ in range(2)]

    assert [(answer.status, *answer.quota[:2]) for answer in answers] == expected


def test_changes_apply_within_ten_seconds_and_a_bad_value_is_logged_once(httpd, site, database):
    store(database, rate_limit_max_requests="plenty", max_limit=5, max_offset=6,
          trusted_proxies="proxy.example")
    server = httpd(site.main_server(f"{NO_SENDER}\n{database.directive}"), mpm="prefork")

    def limit_and_offset():
        answer = server.client.get(f"{API}?limit=9&offset=9")
        assert answer.quota.limit == 120
        return [answer.json()["get"][name] for name in ("limit", "offset")]

    assert limit_and_offset() == ["5", "6"]
    store(database, max_limit=7)
    database.query("DELETE FROM {system_settings} WHERE `key` = 'mxheadless_max_offset'")

    wait_until(lambda: limit_and_offset() == ["7", "9"], 10, "the changes", 0.2)
    for name in ("mxheadless_rate_limit_max_requests", "mxheadless_trusted_proxies"):
        assert len(server.wait_for_log(name)) == 1


def test_the_first_request_after_ten_quiet_seconds_sees_changes(httpd, site, database):
    store(database, max_limit=5)
    key = {"X-API-Key": database.add_api_key(rate_limit_max=50)}
    server = httpd(site.main_server(f"{NO_SENDER}\n{database.directive}"))
    assert server.client.get(API, key).quota.limit == 50

    store(database, max_limit=7)
    database.query("UPDATE {api_keys} SET revoked = 1")
    # Polling would itself refresh what is cached.
    time.sleep(10)
    answer = server.client.get(f"{API}?limit=9", key)

    assert (answer.quota.limit, answer.json()["get"]["limit"]) == (120, "7")


@contextlib.contextmanager
def frozen(database):
    database.server.freeze()
    try:
        yield
    finally:
        database.server.thaw()


@contextlib.contextmanager
def locked(database):
    with contextlib.closing(database.connect()) as connection, connection.cursor() as cursor:
        cursor.execute(database.expand("LOCK TABLES {system_settings} WRITE, {api_keys} WRITE"))
        yield


@contextlib.contextmanager
def login_refused(database):
    database.server.query(f"ALTER USER {database.account} ACCOUNT LOCK")
    yield
    database.server.query(f"ALTER USER {database.account} ACCOUNT UNLOCK")


@contextlib.contextmanager
def without_tables(database):
    database.query("RENAME TABLE {system_settings} TO away1, {api_keys} TO away2")
    yield
    database.query("RENAME TABLE away1 TO {system_settings}, away2 TO {api_keys}")


@pytest.mark.parametrize("outage", [frozen, locked, login_refused, without_tables])
def test_with_nothing_known_directives_and_defaults_hold_until_the_database_is_back(
        httpd, site, database, outage):
    store(database, rate_limit_max_requests=500, max_fields=70)
    key = {"X-API-Key": database.add_api_key(rate_limit_max=900)}

    with outage(database):
        server = httpd(site.main_server(
            f"{NO_SENDER}\nMxHeadlessMaxIncludeDepth 1\n{database.directive}"), expect_log=OUTAGE)
        answers = [server.client.get(f"{MANY_FIELDS}&context=en&limit=500", key) for _ in range(30)]
        by_directive = server.client.get(f"{API}?include=a.b")

    assert [(a.status, *a.quota[:2]) for a in answers] == [(200, 120, 119 - n) for n in range(30)]
    assert answers[-1].json()["get"]["limit"] == "500"
    assert by_directive.status == 422
    assert max(answer.seconds for answer in answers) < LONGEST_WAIT
    assert count_waits(answers) <= 3
    wait_until(lambda: server.client.get(API).quota.limit == 500, 10, "the settings", 0.1)
    wait_until(lambda: server.client.get(API, key).quota.limit == 900, 10, "the key", 0.1)
    assert 1 <= len(server.log_lines(OUTAGE)) <= 2
    assert database.password not in server.error_log()


def test_a_database_that_refuses_connections_leaves_every_query_to_php(httpd, site, workspace):
    server = httpd(site.main_server(f"""{NO_SENDER}
        MxHeadlessRateLimitMax 20
        MxHeadlessDatabase mysql "host=127.0.0.1 port={workspace.reserve_port()} dbname=modx"
        """))

    answers = [server.client.get(f"{MANY_FIELDS}&limit=0") for _ in range(21)]

    assert [answer.status for answer in answers] == [200] * 20 + [429]
    assert count_waits(answers) <= 3
    assert len(server.wait_for_log(OUTAGE)) == 1


def test_the_last_known_settings_and_keys_stand_through_every_outage(
        httpd, make_site, make_database):
    databases = {outage: make_database() for outage in (locked, login_refused, without_tables)}
    databases[frozen] = make_database()
    keys, hosts = {}, ""
    for number, database in enumerate(databases.values()):
        store(database, rate_limit_max_requests=5000, max_fields=2)
        keys[f"site{number}"] = {"X-API-Key": database.add_api_key(rate_limit_max=9000)}
        hosts += make_site().virtual_host(database.directive, name=f"site{number}")
    server = httpd(f"{NO_SENDER}\n{hosts}", expect_log=OUTAGE)

    def ask_every_site():
        answers = [Client(server.port, host=host).get(f"{API}?fields=a,b,c", headers)
                   for host, key in keys.items() for headers in ({}, key)]
        assert [(a.status, a.quota.limit) for a in answers] == [(422, 5000), (422, 9000)] * 4
        return answers

    def ask_for(seconds):
        answers, deadline = [], time.monotonic() + seconds
        wait_until(lambda: answers.extend(ask_every_site()) or time.monotonic() > deadline,
                   seconds + 30, interval=0.1)
        return answers

    ask_every_site()
    with contextlib.ExitStack() as outages:
        # The sites share a server, so it freezes only once the other three have been noticed.
        for outage in (locked, login_refused, without_tables):
            outages.enter_context(outage(databases[outage]))
        answers = ask_for(6)
        outages.enter_context(frozen(databases[frozen]))
        answers += ask_for(9)
        server.graceful()
        answers += ask_every_site()
        stopping = server.stop()

    assert max(answer.seconds for answer in answers) < LONGEST_WAIT
    assert count_waits(answers) <= 4
    assert stopping < 3
