"""The fixed window: who shares one, and what it admits."""

import collections
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Client, in_parallel, wait_until

API = "/api/v1/resources"
API_PHP = "/assets/components/mxheadless/api.php"


@pytest.fixture(params=["shared-memory", "memcached"])
def store(request):
    """The directives that choose where counts are kept."""
    if request.param == "shared-memory":
        return ""
    return (f"MxHeadlessMemcached {request.getfixturevalue('memcached').address}\n"
            "MxHeadlessMemcachedTimeout 10s")


def statuses_through_proxy(server, *forwarded_for):
    return [server.client.get(API, {"X-Forwarded-For": value}).status for value in forwarded_for]


def test_parallel_requests_reach_php_exactly_as_often_as_the_limit(httpd, site, mpm, store):
    server = httpd(site.main_server(f"MxHeadless On\nMxHeadlessRateLimitMax 100\n{store}"))

    answers = in_parallel(400, lambda _: server.client.get(API))

    assert collections.Counter(answer.status for answer in answers) == {200: 100, 429: 300}
    assert site.request_count() == 100
    assert sorted(a.quota.remaining for a in answers if a.status == 200) == list(range(100))
    assert {a.quota.remaining for a in answers if a.status == 429} == {0}
    assert len({answer.quota.reset for answer in answers}) == 1


def test_the_count_outlives_recycled_children(httpd, site):
    server = httpd(site.main_server("""
        MxHeadless On
        MxHeadlessRateLimitMax 100
        MinSpareServers 8
        MaxConnectionsPerChild 35"""), mpm="prefork")
    first_children = set(server.child_pids())

    statuses = in_parallel(400, lambda _: server.client.get(API).status, workers=8)

    assert collections.Counter(statuses) == {200: 100, 429: 300}
    assert site.request_count() == 100
    assert first_children - set(server.child_pids())


def test_a_graceful_restart_keeps_the_count(httpd, site, mpm, store):
    server = httpd(site.main_server(f"MxHeadless On\nMxHeadlessRateLimitMax 3\n{store}"))
    before = [server.client.get(API).quota for _ in range(2)]

    server.reload()

    assert server.client.get(API).quota == (3, 0, before[0].reset)
    assert server.client.get(API).status == 429


def test_a_reload_that_raises_the_limit_frees_a_blocked_client_at_once(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 1"))
    assert server.client.statuses(3, API) == [200, 429, 429]

    server.reload(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 3"))

    assert server.client.statuses(3, API) == [200, 200, 429]


def test_fifty_reloads_under_load_fail_no_request_and_lose_no_count(httpd, site, mpm):
    server = httpd(site.main_server("""
        MxHeadless On
        MxHeadlessRateLimitMax 100000
        MxHeadlessRateLimitWindow 1h"""), expect_log="scoreboard is full")
    answers, done = [], threading.Event()

    def keep_asking():
        while not done.is_set() and len(answers) < 50000:
            try:
                answers.append(server.client.get(API))
            except ConnectionError:
                pass  # An exiting child may close a connection that it has not read from.

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for _ in range(50):
                served = len(answers)
                server.graceful()
                wait_until(lambda: len(answers) > served, 30, "an answer after the reload")
        finally:
            done.set()
    for client in clients:
        client.result()

    assert {answer.status for answer in answers} == {200}
    assert sorted(100000 - a.quota.remaining for a in answers) == list(range(1, len(answers) + 1))


def test_a_killed_server_starts_and_reloads_with_no_cleaning_up(httpd, site, mpm):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 2"))
    assert server.client.statuses(3, API) == [200, 200, 429]

    server.kill()
    server.start()
    server.graceful()

    assert server.client.statuses(3, API) == [200, 200, 429]


def test_a_window_has_one_reset_and_waiting_retry_after_gets_in(httpd, site, store):
    server = httpd(site.main_server(
        f"MxHeadless On\nMxHeadlessRateLimitMax 2\nMxHeadlessRateLimitWindow 2\n{store}"))
    windows = collections.defaultdict(list)

    def has_crossed_a_window():
        answer = server.client.get(API)
        windows[answer.quota.reset].append((answer.status, answer.quota.remaining))
        return len(windows) > 1 and answer.status == 429 and answer

    refusal = wait_until(has_crossed_a_window, 30, "a refusal in a second window", 0.05)
    time.sleep(int(refusal.headers["Retry-After"]))

    assert server.client.get(API).status == 200
    assert refusal.headers["Retry-After"] in ("1", "2")
    resets = list(windows)
    assert all(later - earlier >= 2 for earlier, later in zip(resets, resets[1:]))
    for seen in windows.values():
        assert seen == ([(200, 1), (200, 0)] + [(429, 0)] * len(seen))[:len(seen)]


def test_the_default_is_120_a_minute_from_the_first_request(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))

    before = int(time.time())
    limit, remaining, reset = server.client.get(API).quota

    assert (limit, remaining) == (120, 119)
    # The server's coarse clock may be a tick behind.
    assert before + 59 <= reset <= time.time() + 60


def test_both_entrances_unknown_paths_and_bad_queries_spend_one_quota(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 5"))
    targets = [API, f"{API_PHP}/v1/health", f"{API_PHP}?route=health", "/api/v1/unknown",
               f"{API}?limit=0", "/api/v1"]

    answers = [server.client.get(target) for target in targets]

    assert [(answer.status, answer.quota.remaining) for answer in answers] == [
        (200, 4), (200, 3), (200, 2), (404, 1), (422, 0), (429, 0)]


def test_oversize_requests_are_not_counted(httpd, site):
    server = httpd(site.main_server(
        "MxHeadless On\nMxHeadlessMaxBodyBytes 4\nMxHeadlessMaxUriBytes 20"))

    refusals = [server.client.get(f"{API}/12345"), server.client.post(API, "12345"),
                server.client.post(API, "12345", chunk_size=2)]

    assert [(answer.status, answer.quota) for answer in refusals] == [
        (414, None), (413, None), (413, None)]
    assert server.client.get(API).quota.remaining == 119


def test_static_files_and_pages_are_not_counted(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 2"))

    answers = [server.client.get(target) for target in ["/assets/site.css"] * 200 + ["/", "/about"]]

    assert {(answer.status, answer.quota) for answer in answers} == {(200, None)}
    assert server.client.get(API).quota.remaining == 1


def test_preflights_have_their_own_bucket_of_ten_times_the_limit(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 4"))

    def preflight():
        return server.client.request("OPTIONS", API, {"Origin": "https://app.example"}).status

    assert [(preflight(), server.client.get(API).status) for _ in range(4)] == [(204, 200)] * 4
    assert server.client.get(API).status == 429
    assert [preflight() for _ in range(37)] == [204] * 36 + [429]


@pytest.mark.parametrize("maximum", [0, -1])
def test_no_maximum_admits_all_and_sends_the_headers_of_php(httpd, site, maximum):
    server = httpd(site.main_server(f"MxHeadless On\nMxHeadlessRateLimitMax {maximum}"))
    began = int(time.time())

    answers = [server.client.get(API) for _ in range(125)]

    assert {(answer.status, *answer.quota[:2]) for answer in answers} == {(200, 0, 0)}
    assert began - 1 <= answers[-1].quota.reset <= time.time()


def test_with_the_limiter_off_the_headers_of_php_stand_and_other_limits_hold(httpd, site):
    server = httpd(site.main_server(
        "MxHeadless On\nMxHeadlessRateLimit Off\nMxHeadlessRateLimitMax 1"))
    own = {"X-RateLimit-Limit": 7, "X-RateLimit-Remaining": 6, "X-RateLimit-Reset": 5}

    assert [server.client.get(API).quota for _ in range(2)] == [None, None]
    assert server.client.get(API, {"X-Stand-In": json.dumps({"headers": own})}).quota == (7, 6, 5)
    assert server.client.get(f"{API}?limit=0").status == 422


def test_a_site_is_its_document_root_and_prefix_whatever_the_host(httpd, site, make_site, store):
    other = make_site()
    server = httpd(f"MxHeadless On\nMxHeadlessRateLimitMax 9\n{store}\n"
                   + site.virtual_host(name="one") + site.virtual_host(name="alias")
                   + site.virtual_host("MxHeadlessPrefix /rest", name="prefixed")
                   + other.virtual_host(name="two"))
    requests = [("one", API), ("alias", API), ("invented", API), ("two", API),
                ("prefixed", "/rest/v1")]

    assert [Client(server.port, host=host).get(target).quota.remaining
            for host, target in requests] == [8, 7, 6, 8, 8]


def test_a_site_name_joins_the_counts_of_two_roots(httpd, site, make_site):
    server = httpd("MxHeadless On\nMxHeadlessSiteName shop\n"
                   + site.virtual_host(name="blue") + make_site().virtual_host(name="green"))

    assert [Client(server.port, host=host).get(API).quota.remaining
            for host in ("blue", "green")] == [119, 118]


def test_a_full_table_never_frees_a_blocked_client(httpd, site):
    server = httpd(site.main_server("""
        MxHeadless On
        MxHeadlessCounters 64
        MxHeadlessRateLimitMax 2
        MxHeadlessRateLimitWindow 1h
        MxHeadlessTrustedProxies 127.0.0.1"""))
    assert statuses_through_proxy(server, *["192.0.2.1"] * 3) == [200, 200, 429]

    # A bad query is counted, yet costs no PHP.
    flood = [server.client.get(f"{API}?limit=0", {"X-Forwarded-For": f"2001:db8:{number:x}::1"})
             for number in range(1000)]

    assert {(answer.status, answer.quota.remaining) for answer in flood} == {(422, 1)}
    # An Origin takes the request past the early refusal, to the table itself.
    assert server.client.get(API, {"X-Forwarded-For": "192.0.2.1", "Origin": "null"}).status == 429
    assert statuses_through_proxy(server, *["192.0.2.2"] * 3) == [200, 200, 429]
