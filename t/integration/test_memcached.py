"""Counting across hosts, and what each host does while memcached fails."""

import collections
import hashlib
import itertools
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import in_parallel, wait_until
from harness.mock_memcached import MockMemcached
from stubs.clock import Clock
from stubs.resolver import Resolver

API = "/api/v1/resources"
STATUS_PAGE = "<Location /status>\nMxHeadlessStatus On\nRequire local\n</Location>"
OUTAGE = "this host counts alone"
RECOVERY = "answers again"
COUNT_BASE = 10 ** 9
# What a busy machine may add to a wait.
SLACK = 1
ONE_CHILD = "\nStartServers 1\nServerLimit 1\nMaxRequestWorkers 16"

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


def keys_of(mock):
    """Of the one window that there is."""
    name = min(mock.items, key=len)
    return {"reset": name, "copy": name + b":copy", "count": b"%s:%d" % (name, mock.items[name])}


def metric(server, name, store):
    return server.client.metrics()[f'mxheadless_memcached_{name}{{server="{store.address}"}}']


@pytest.fixture
def mock(workspace):
    return workspace.enter_context(MockMemcached())


@pytest.mark.parametrize("mpms", [("event", "prefork"), ("worker", "itk")], ids="-".join)
def test_two_hosts_admit_exactly_the_limit_between_them(httpd, site, memcached, mpms):
    hosts = [httpd(site.main_server(counting_in(memcached)), mpm=mpm) for mpm in mpms]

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


def test_hosts_that_meet_at_the_end_of_a_window_open_one_new_one(httpd, workspace, site, memcached):
    clock = Clock(workspace)
    hosts = [httpd(site.main_server(counting_in(memcached, limit=50)), env=clock.env) for _ in "12"]
    assert remaining(*hosts) == [49, 48]

    clock.add(3600)
    answers = in_parallel(120, lambda number: hosts[number % 2].client.get(API))

    assert sorted(a.quota.remaining for a in answers if a.status == 200) == list(range(50))
    assert len({answer.quota.reset for answer in answers}) == 1


def test_parallel_clients_each_get_their_own_count(httpd, site, memcached):
    hosts = [httpd(site.main_server(counting_in(memcached))) for _ in "12"]

    def visit(number):
        return remaining(*hosts * (1 + number % 5), source=f"127.2.0.{1 + number}")

    for number, seen in enumerate(in_parallel(48, visit)):
        assert seen == list(range(99, 97 - 2 * (number % 5), -1))


@pytest.mark.parametrize("is_shared", [False, True], ids=["shared-memory", "memcached"])
def test_a_clock_that_steps_back_blocks_nobody_for_longer_than_the_window(
        httpd, workspace, site, memcached, is_shared):
    clock = Clock(workspace)
    clock.add(3600)
    store = counting_in(memcached) if is_shared else "MxHeadless On"
    config = site.main_server(f"{store}\nMxHeadlessRateLimitMax 4\nMxHeadlessRateLimitWindow 60")
    first = httpd(config, env=clock.env)
    second = httpd(config, env=clock.env) if is_shared else first
    assert remaining(second, first) == [3, 2]

    clock.add(-3600)

    assert remaining(first, second) == [1, 0]
    for host in (first, second, second):
        refusal = host.client.get(API)
        assert refusal.status == 429 and 0 < int(refusal.headers["Retry-After"]) <= 60
    clock.add(66)
    assert remaining(first, second) == [3, 2]


def test_a_host_whose_clock_is_behind_carries_no_count_into_the_next_window(
        httpd, workspace, site, memcached):
    clocks = [Clock(workspace), Clock(workspace)]
    ahead, behind = (httpd(site.main_server(counting_in(memcached)), env=clock.env)
                     for clock in clocks)
    assert remaining(ahead, behind, ahead, behind) == [99, 98, 97, 96]
    left = ahead.client.get(API).quota.reset - int(time.time())

    clocks[0].add(left)
    clocks[1].add(left - 3)

    assert remaining(ahead) == [99]
    # It goes on in its old window, or has come over to the new one.
    assert (remaining(behind), remaining(ahead)) in (([94], [98]), ([98], [97]))


def test_an_ipv6_address_is_refused_with_the_reason(httpd, site):
    with pytest.raises(RuntimeError, match="cannot connect over IPv6"):
        httpd(site.main_server("MxHeadlessMemcached [::1]:11211"))


@pytest.mark.parametrize("addresses", [[], ["127.0.0.3", "127.0.0.1"]], ids=["none", "second"])
def test_a_name_is_up_only_once_its_first_ipv4_address_answers(
        httpd, workspace, site, memcached, addresses):
    resolver = Resolver(workspace)
    resolver.add("cache.example", addresses)
    memcached.address = f"cache.example:{memcached.port}"
    server = httpd(site.main_server(counting_in(memcached)), env=resolver.env, expect_log=OUTAGE)
    remaining(server)
    wait_until(lambda: resolver.look_ups("cache.example") >= 3, what="a second probe")
    assert metric(server, "up", memcached) == 0 and not server.log_lines(RECOVERY)

    resolver.add("cache.example", ["127.0.0.1"])

    server.wait_for_log(RECOVERY)
    wait_until(lambda: remaining(server, source=next(new_addresses))
               and memcached.stats()["curr_items"], interval=0.05)


def test_a_slow_resolver_holds_no_request_up(httpd, workspace, site, memcached):
    resolver = Resolver(workspace)
    resolver.add("cache.example", ["127.0.0.1"], delay=0.2 + SLACK + 0.1)
    memcached.address = f"cache.example:{memcached.port}"
    server = httpd(site.main_server(counting_in(memcached, timeout="200ms")) + ONE_CHILD,
                   env=resolver.env, expect_log=OUTAGE)

    def is_counted():
        assert server.client.get(API, source=next(new_addresses)).seconds < 0.2 + SLACK
        return memcached.stats()["curr_items"]

    assert wait_until(is_counted, what="shared counting", interval=0.05)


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
        form = f"mxh:[0-9a-f]{{40}}:3600:{hashlib.sha1(bucket).hexdigest()}"
        assert any(re.fullmatch(form, name.decode()) for name in mock.items)


def test_a_window_that_the_first_release_opened_is_shared(httpd, site, mock):
    server = httpd(site.main_server(counting_in(mock) + "\nMxHeadlessSiteName example"))
    client = hashlib.sha1(b"anonymous:127.0.0.1").hexdigest()
    name = f"mxh:{hashlib.sha1(b'example').hexdigest()}:3600:{client}".encode()
    reset = int(time.time()) + 1000
    mock.items = {name: reset, b"%s:%d" % (name, reset): COUNT_BASE + 40}

    assert server.client.get(API).quota == (100, 59, reset)
    assert mock.items[b"%s:%d" % (name, reset)] == COUNT_BASE + 41


def test_a_request_costs_one_command_and_a_refusal_next_to_none(httpd, site, memcached, mpm):
    server = httpd(site.main_server(counting_in(memcached, limit=101)))
    server.client.get(API)
    opened, connections = memcached.commands(), memcached.stats()["total_connections"]

    assert opened == 3
    assert server.client.statuses(100, API) == [200] * 100
    # A slow run meets a recheck of the reset.
    counted = memcached.commands()
    assert 100 <= counted - opened <= 102
    began = time.monotonic()
    assert server.client.statuses(100, API, {"Origin": "null"}) == [429] * 100
    assert memcached.commands() - counted <= 1 + 4 * (time.monotonic() - began)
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


@pytest.mark.parametrize("evicted", ["reset", "copy", "count"])
def test_the_eviction_of_any_key_opens_no_second_window(httpd, workspace, site, mock, evicted):
    clock = Clock(workspace)
    early, late = (httpd(site.main_server(counting_in(mock)), env=clock.env) for _ in "12")
    reset = early.client.get(API).quota.reset
    assert remaining(early, early) == [98, 97]

    del mock.items[keys_of(mock)[evicted]]
    clock.add(600)

    quotas = [host.client.get(API).quota for host in (late, early, late)]
    assert {quota.reset for quota in quotas} == {reset}
    # A lost count is known only to the host that saw it.
    assert [quota.remaining for quota in quotas] == (
        [99, 96, 95] if evicted == "count" else [96, 95, 94])


def test_a_host_puts_back_a_reset_that_is_lost_with_its_copy(httpd, workspace, site, mock):
    clock = Clock(workspace)
    early, late = (httpd(site.main_server(counting_in(mock)), env=clock.env) for _ in "12")
    reset = early.client.get(API).quota.reset

    keys = keys_of(mock)
    del mock.items[keys["reset"]], mock.items[keys["copy"]]
    clock.add(10)

    assert [host.client.get(API).quota for host in (early, late)] == [
        (100, 98, reset), (100, 97, reset)]


def test_hosts_come_together_after_a_whole_window_is_lost(httpd, workspace, site, memcached):
    clock = Clock(workspace)
    early, late = (httpd(site.main_server(counting_in(memcached)), env=clock.env) for _ in "12")
    assert remaining(early, early, early) == [99, 98, 97]

    memcached.ask("flush_all")
    clock.add(600)
    reset = late.client.get(API).quota.reset

    assert [host.client.get(API).quota for host in (early, late)] == [
        (100, 96, reset), (100, 95, reset)]


@pytest.mark.parametrize("value", ["7", "text"])
def test_a_server_comes_back_whatever_the_probes_key_holds(httpd, site, memcached, value):
    memcached.ask(f"set mxh:probe 0 0 {len(value)}\r\n{value}")
    server = httpd(site.main_server(counting_in(memcached, timeout="100ms")), expect_log=OUTAGE)
    memcached.freeze()
    wait_until(lambda: remaining(server) and not metric(server, "up", memcached))

    memcached.thaw()

    assert server.wait_for_log(RECOVERY)


def test_a_host_that_stalls_keeps_its_answers_and_its_server(httpd, site, mock):
    server = httpd(site.main_server(counting_in(mock, timeout="2s")) + ONE_CHILD)
    server.client.get(API)
    # Other hosts have counted meanwhile.
    mock.items[keys_of(mock)["count"]] += 10
    asked = mock.commands
    mock.is_open.clear()

    with ThreadPoolExecutor() as clients:
        answers = [clients.submit(remaining, server) for _ in range(3)]
        wait_until(lambda: mock.commands > asked)
        server.freeze()
        time.sleep(2.1)
        mock.is_open.set()
        server.thaw()

    assert sorted(answer.result() for answer in answers) == [[86], [87], [88]]
    assert metric(server, "errors_total", mock) == 0


def test_one_late_answer_is_no_outage_however_many_wait_for_it(httpd, site, mock, mpm):
    server = httpd(site.main_server(counting_in(mock, timeout="1s")))
    mock.is_open.clear()
    answers = in_parallel(6, lambda _: server.client.get(API))
    assert {answer.status for answer in answers} == {200}
    assert max(answer.seconds for answer in answers) < 1 + SLACK

    assert metric(server, "up", mock) == 1
    mock.is_open.set()
    stored = len(mock.items)
    remaining(server, source=next(new_addresses))
    assert len(mock.items) > stored


def test_an_answer_that_drips_holds_no_request_up(httpd, site, mock):
    def drip():
        for _ in range(100):
            time.sleep(0.05)
            yield b"1"

    server = httpd(site.main_server(counting_in(mock, timeout="200ms")))
    mock.reply = drip()

    answer = server.client.get(API)

    assert answer.status == 200 and answer.seconds < 0.2 + SLACK


@pytest.mark.parametrize("mpm", ["worker", "itk"])
def test_the_other_mpms_limit_alone_through_each_failure_and_go_back(httpd, site, mock, mpm):
    server = httpd(site.main_server(counting_in(mock, limit=5, timeout="300ms")), mpm=mpm,
                   expect_log=OUTAGE)

    for reply, hangs_up in (JUNK["silence"], JUNK["cut-reply"], JUNK["http"]):
        source, mock.reply, mock.hangs_up = next(new_addresses), reply, hangs_up
        answers = [server.client.get(API, source=source) for _ in range(20)]
        assert [answer.status for answer in answers] == [200] * 5 + [429] * 15
        assert max(answer.seconds for answer in answers) < 0.3 + SLACK
        wait_until(lambda: not metric(server, "up", mock))

        mock.reply, mock.hangs_up = None, False
        wait_until(lambda: metric(server, "up", mock))

    source, mock.items, mock.forgets = next(new_addresses), {}, 3
    assert [remaining(server, source=source) for _ in "123"] == [[4], [3], [2]]
    assert COUNT_BASE + 3 in mock.items.values()


@pytest.mark.parametrize("forgets", [1, 2, 3, 10 ** 6])
def test_items_that_vanish_as_they_are_stored_cause_no_loop(httpd, site, mock, forgets):
    mock.forgets = forgets
    server = httpd(site.main_server(counting_in(mock, limit=5)), expect_log=OUTAGE)

    answers = [server.client.get(API) for _ in range(3)]
    answers += [server.client.get(API) for _ in range(4)]

    assert [(answer.status, answer.quota.remaining) for answer in answers] == [
        (200, 4), (200, 3), (200, 2), (200, 1), (200, 0), (429, 0), (429, 0)]
    assert mock.commands < 70
    assert (COUNT_BASE + 5 in mock.items.values()) == (forgets <= 3)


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
    "number-for-all": (b"7\r\n", False),
    "stored-for-all": (b"STORED\r\n", False),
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
    server = httpd(site.main_server(counting_in(mock, timeout="500ms")) + ONE_CHILD,
                   expect_log=OUTAGE)
    mock.reply = b""
    assert set(in_parallel(8, lambda _: server.client.get(API).status)) == {200}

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
