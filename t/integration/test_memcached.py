"""Counting across hosts, and what each host does while memcached fails."""

import collections
import hashlib
import itertools
import time

import pytest

from harness import in_parallel, wait_until
from harness.mock_memcached import MockMemcached

API = "/api/v1/resources"
STATUS_PAGE = "<Location /status>\nMxHeadlessStatus On\nRequire local\n</Location>"
OUTAGE = "this host counts alone"
RECOVERY = "answers again"
# What a busy machine may add to a wait.
SLACK = 1

new_addresses = (f"127.1.{number // 250}.{1 + number % 250}" for number in itertools.count())


def counting_in(*stores, limit=100, timeout="10s"):
    return f"""
        MxHeadless On
        MxHeadlessRateLimitMax {limit}
        MxHeadlessRateLimitWindow 1h
        MxHeadlessMemcached {", ".join(store.address for store in stores)}
        MxHeadlessMemcachedTimeout {timeout}
        {STATUS_PAGE}"""


def remaining(*hosts, **options):
    return [host.client.get(API, **options).quota.remaining for host in hosts]


def count_together(first, second):
    before, after = remaining(first, second, source=next(new_addresses))
    return after == before - 1


def round_trips(memcached):
    stats = memcached.stats()
    return sum(stats[name] for name in ("cmd_get", "cmd_set", "incr_hits", "incr_misses"))


def metric(server, name, store):
    return server.client.metrics()[f'mxheadless_memcached_{name}{{server="{store.address}"}}']


@pytest.fixture
def mock(workspace):
    return workspace.enter_context(MockMemcached())


def test_two_hosts_admit_exactly_the_limit_between_them(httpd, site, memcached):
    hosts = [httpd(site.main_server(counting_in(memcached)), mpm=mpm)
             for mpm in ("event", "prefork")]

    answers = in_parallel(1000, lambda number: hosts[number % 2].client.get(API))

    assert collections.Counter(answer.status for answer in answers) == {200: 100, 429: 900}
    assert site.request_count() == 100
    assert sorted(a.quota.remaining for a in answers if a.status == 200) == list(range(100))
    assert len({answer.quota.reset for answer in answers}) == 1


def test_a_host_that_joins_late_shows_the_same_reset_in_each_window(httpd, site, memcached):
    config = site.main_server(counting_in(memcached, limit=4) + "\nMxHeadlessRateLimitWindow 3")
    first, second = httpd(config), httpd(config)
    opened = first.client.get(API).quota.reset
    windows = collections.defaultdict(list, {opened: [3]})
    wait_until(lambda: time.time() > opened - 1.9, what="the next second")
    hosts = itertools.cycle([second, first])

    def has_filled_another_window():
        answer = next(hosts).client.get(API)
        if answer.status == 200:
            windows[answer.quota.reset].append(answer.quota.remaining)
        assert answer.quota.reset in windows
        return answer.quota.reset != opened and answer.status == 429

    wait_until(has_filled_another_window, 30, "a second window to fill", 0.05)
    resets = list(windows)
    assert all(later - earlier >= 3 for earlier, later in zip(resets, resets[1:]))
    assert all(seen == [3, 2, 1, 0][:len(seen)] for seen in windows.values())


def test_hosts_agree_on_servers_and_sockets_in_whatever_order(httpd, site, make_memcached):
    stores = [make_memcached(), make_memcached(unix_socket=True), make_memcached()]
    hosts = [httpd(site.main_server(counting_in(*order))) for order in (stores, stores[::-1])]

    assert all(count_together(*hosts) for _ in range(45))
    assert all(store.stats()["curr_items"] for store in stores)


def test_one_dead_server_leaves_the_clients_of_the_other_shared(httpd, site, make_memcached):
    living, dead = make_memcached(), make_memcached(unix_socket=True)
    hosts = [httpd(site.main_server(counting_in(living, dead)), expect_log=OUTAGE) for _ in "12"]
    dead.kill()

    outcomes = {tuple(remaining(*hosts, *hosts, source=next(new_addresses))) for _ in range(30)}

    assert outcomes == {(99, 98, 97, 96), (99, 99, 98, 98)}
    assert (metric(hosts[0], "up", living), metric(hosts[0], "up", dead)) == (1, 0)


def test_a_bucket_is_named_as_php_names_it(httpd, site, mock, sqlite):
    key = sqlite.add_api_key(lookup_id="abc")
    server = httpd(site.main_server(f"{counting_in(mock)}\n{sqlite.directive}"))

    server.client.get(API)
    server.client.get(API, {"X-API-Key": key})

    for bucket in (b"anonymous:127.0.0.1", b"api_key:abc:127.0.0.1"):
        assert any(hashlib.sha1(bucket).hexdigest().encode() in name for name in mock.items)


def test_an_open_window_costs_one_round_trip_and_a_refusal_none(httpd, site, memcached, mpm):
    server = httpd(site.main_server(counting_in(memcached, limit=101)))
    server.client.get(API)
    opened, connections = round_trips(memcached), memcached.stats()["total_connections"]

    assert server.client.statuses(100, API) == [200] * 100
    assert round_trips(memcached) - opened == 100
    assert server.client.statuses(100, API, {"Origin": "null"}) == [429] * 100
    assert round_trips(memcached) - opened <= 101
    assert memcached.stats()["total_connections"] - connections < 50


def test_a_window_of_thirty_days_is_shared_too(httpd, site, memcached):
    config = site.main_server(counting_in(memcached) + "\nMxHeadlessRateLimitWindow 720h")

    assert count_together(httpd(config), httpd(config))


def test_the_count_outlives_a_full_stop_of_httpd(httpd, site, memcached):
    server = httpd(site.main_server(counting_in(memcached, limit=2)))
    first = server.client.get(API).quota

    server.restart()

    assert server.client.get(API).quota == (2, 0, first.reset)
    assert server.client.get(API).status == 429


@pytest.mark.parametrize("fail, recover", [("freeze", "thaw"), ("kill", "start")])
def test_hosts_limit_alone_through_an_outage_and_go_back_by_themselves(
        httpd, site, memcached, mpm, fail, recover):
    config = site.main_server(counting_in(memcached, limit=20, timeout="1s"))
    first, second = hosts = [httpd(config, expect_log=OUTAGE) for _ in "12"]
    assert remaining(*hosts * 3) == [19, 18, 17, 16, 15, 14]

    getattr(memcached, fail)()
    answers = [second.client.get(API) for _ in range(200)]

    assert [(a.status, a.quota.remaining) for a in answers] == [
        *((200, 13 - number) for number in range(14)), *[(429, 0)] * 186]
    assert len({answer.quota.reset for answer in answers}) == 1
    assert sum(answer.seconds >= 1 for answer in answers) <= 3
    assert max(answer.seconds for answer in answers) < 1 + SLACK
    assert remaining(first) == [14]
    assert metric(second, "up", memcached) == 0

    getattr(memcached, recover)()
    wait_until(lambda: count_together(*hosts), 5, "shared counting", 0.05)
    assert second.client.get(API, {"Origin": "null"}).status == 429
    assert (len(second.log_lines(OUTAGE)), len(second.log_lines(RECOVERY))) == (1, 1)


def test_a_restart_of_memcached_gives_no_new_quota(httpd, site, memcached):
    hosts = [httpd(site.main_server(counting_in(memcached)), expect_log=OUTAGE) for _ in "12"]
    # Many at once, so that every kept connection is there to go stale.
    in_parallel(40, lambda number: remaining(hosts[number % 2], source="127.0.0.2"))
    assert remaining(*hosts * 2) == [99, 98, 97, 96]

    memcached.restart()

    wait_until(lambda: count_together(*hosts), 5, "shared counting", 0.05)
    assert remaining(*hosts[::-1] * 2) == [95, 94, 93, 92]


def test_httpd_starts_without_memcached_and_finds_it_later(httpd, site, memcached):
    memcached.kill()
    hosts = [httpd(site.main_server(counting_in(memcached, limit=2)), expect_log=OUTAGE)
             for _ in "12"]
    assert [host.client.statuses(3, API) for host in hosts] == [[200, 200, 429]] * 2

    memcached.start()

    assert wait_until(lambda: count_together(*hosts), 5, "shared counting", 0.05)


def test_an_evicted_count_is_put_back(httpd, site, memcached):
    hosts = [httpd(site.main_server(counting_in(memcached))) for _ in "12"]
    reset = hosts[0].client.get(API).quota.reset
    assert remaining(*hosts[::-1] * 2) == [98, 97, 96, 95]

    memcached.ask("flush_all")

    assert [host.client.get(API).quota for host in hosts] == [(100, 94, reset), (100, 93, reset)]


@pytest.mark.parametrize("forgets", [1, 2, 10 ** 6])
def test_items_that_vanish_as_they_are_stored_cause_no_loop(httpd, site, mock, forgets):
    mock.forgets = forgets
    server = httpd(site.main_server(counting_in(mock, limit=5)), expect_log=OUTAGE)

    answers = [server.client.get(API) for _ in range(3)]
    total = sum(mock.items.values())
    answers += [server.client.get(API) for _ in range(4)]

    assert [(answer.status, answer.quota.remaining) for answer in answers] == [
        (200, 4), (200, 3), (200, 2), (200, 1), (200, 0), (429, 0), (429, 0)]
    assert mock.commands < 70
    assert sum(mock.items.values()) - total == (2 if forgets <= 2 else 0)


JUNK = {
    "silence": (b"", False),
    "hang-up": (b"", True),
    "cut-reply": (b"NOT_FO", True),
    "cut-number": (b"7", True),
    "http": (b"HTTP/1.1 400 Bad Request\r\n\r\n", False),
    "binary": (bytes(range(256)) * 40 + b"\r\n", False),
    "empty-line": (b"\r\n", False),
    "server-error": (b"SERVER_ERROR out of memory\r\n", False),
    "negative": (b"-1\r\n", False),
    "text-after-digits": (b"220 mail.example ESMTP\r\n", False),
}


@pytest.mark.parametrize("reply, hangs_up", JUNK.values(), ids=JUNK)
def test_junk_leaves_the_host_limiting_alone(httpd, site, mock, reply, hangs_up):
    server = httpd(site.main_server(counting_in(mock, limit=20, timeout="1s")), expect_log=OUTAGE)
    assert remaining(server, server) == [19, 18]

    mock.reply, mock.hangs_up = reply, hangs_up
    answers = [server.client.get(API) for _ in range(200 if reply == b"" else 40)]

    assert [(a.status, a.quota.remaining) for a in answers[:19]] == [
        *((200, 17 - number) for number in range(18)), (429, 0)]
    assert {answer.status for answer in answers[19:]} == {429}
    assert sum(answer.seconds >= 1 for answer in answers) <= 3
    assert metric(server, "errors_total", mock) >= 1
    assert len(server.log_lines(OUTAGE)) == 1

    mock.reply, mock.hangs_up, stored = None, False, len(mock.items)
    wait_until(lambda: remaining(server, source=next(new_addresses)) and len(mock.items) > stored,
               5, "shared counting", 0.05)


def test_a_server_that_swallowed_every_connection_is_used_again(httpd, site, mock):
    # Lost packets leave calls that never return, even once the server answers new connections.
    server = httpd(site.main_server(f"""{counting_in(mock, timeout="500ms")}
        StartServers 1
        ServerLimit 1
        MaxRequestWorkers 16"""), expect_log=OUTAGE)
    mock.reply = b""
    assert set(in_parallel(16, lambda _: server.client.get(API).status)) == {200}

    mock.reply = None

    wait_until(lambda: remaining(server, source=next(new_addresses)) and mock.items,
               5, "shared counting", 0.05)


def test_httpd_reloads_and_stops_promptly_while_memcached_is_frozen(httpd, site, memcached, mpm):
    server = httpd(site.main_server(counting_in(memcached, timeout="500ms")), expect_log=OUTAGE)
    in_parallel(16, lambda _: remaining(server))
    memcached.freeze()
    in_parallel(16, lambda _: remaining(server))

    began = time.monotonic()
    server.reload()

    assert time.monotonic() - began < 5
    assert remaining(server) == [67]
    # httpd would kill a stuck child after some nine seconds, and log that it had to.
    assert server.stop() < 3
