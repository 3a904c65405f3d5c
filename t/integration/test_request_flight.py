"""Requests that wait for PHP: how many may, and that none keeps its place."""

import collections
import contextlib
import os
import signal

import pytest

from harness import in_parallel, wait_until
from harness.sender import STATUS_PAGE
from harness.turnstile import Turnstile

API = "/api/v1/resources"
# Of the 64 workers, 48 may wait, and 42 for one site's anonymous callers.
ALL_WORKERS = {"prefork": "StartServers 64\nMaxSpareServers 64",
               "event": "StartServers 4", "worker": "StartServers 4"}


def in_flight(server):
    return server.client.metrics()["mxheadless_requests_in_flight"]


def await_in_flight(server, count):
    wait_until(lambda: in_flight(server) == count, what=f"{count} requests in flight")


@pytest.mark.parametrize("mpm", ["event", "worker", "prefork"])
def test_a_crowd_leaves_workers_for_a_neighbour(httpd, site, make_tenant, sqlite, mpm):
    key, neighbour = sqlite.add_api_key(), make_tenant("neighbour")
    (neighbour.root / "logo.txt").write_text("logo")
    server = httpd(f"{ALL_WORKERS[mpm]}\n{STATUS_PAGE}MxHeadless On\n"
                   f"{site.virtual_host(sqlite.directive)}{neighbour}")

    with Turnstile(site) as turnstile:
        crowd = [turnstile.get(server.client, API, source=f"127.0.1.{n}") for n in range(1, 241)]
        wait_until(lambda: sum(visitor.done() for visitor in crowd) == 240 - 42, 20)

        assert server.client.get("/logo.txt", neighbour.host).status == 200
        assert server.client.get(API, neighbour.host).status == 200
        verified = turnstile.get(server.client, API, {"X-API-Key": key})
        await_in_flight(server, 43)

    assert collections.Counter(visitor.result().status for visitor in crowd) == {200: 42, 503: 198}
    assert verified.result().status == 200
    await_in_flight(server, 0)


def test_a_build_of_32_at_a_time_is_never_refused(httpd, site, mpm):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 300"))

    assert set(in_parallel(300, lambda _: server.client.get(API).status)) == {200}


def test_a_refusal_is_a_problem_and_spends_no_quota(httpd, site):
    server = httpd(STATUS_PAGE + site.main_server("MxHeadless On"))
    site.htaccess("MxHeadlessMaxConcurrent 1")

    with Turnstile(site) as turnstile:
        held = turnstile.get(server.client, API)
        await_in_flight(server, 1)
        refusal = server.client.get(API)
        assert server.client.get("/about").status == 200
    held.result()

    assert (refusal.status, refusal.headers["Retry-After"], refusal.quota) == (503, "1", None)
    assert refusal.headers["Content-Type"].startswith("application/problem+json")
    assert (refusal.json()["code"], refusal.json()["instance"]) == ("overloaded", API)
    assert [server.client.get(API).quota.remaining for _ in range(50)] == list(range(118, 68, -1))
    assert [entry.verdict for entry in server.access_log() if entry.status == "503"] == [
        "overloaded"]


@pytest.mark.parametrize("own", ["", "MxHeadlessMaxConcurrent 0", "MxHeadlessMaxConcurrent 9"])
def test_a_ceiling_bounds_a_tenant(httpd, site, own):
    server = httpd(STATUS_PAGE + site.main_server(
        "MxHeadless On\nMxHeadlessCeiling MxHeadlessMaxConcurrent 1"))
    site.htaccess(own)

    with Turnstile(site) as turnstile:
        turnstile.get(server.client, API)
        await_in_flight(server, 1)
        assert server.client.get(API).status == 503


def test_shadow_only_reports(httpd, site):
    server = httpd(STATUS_PAGE + site.main_server("MxHeadless Shadow\nMxHeadlessMaxConcurrent 1"))

    with Turnstile(site) as turnstile:
        turnstile.get(server.client, API)
        await_in_flight(server, 1)
        assert server.client.get(API).status == 200

    wait_until(lambda: "shadow_overloaded" in {entry.verdict for entry in server.access_log()})


@pytest.mark.parametrize("mpm", ["event", "worker", "prefork", "itk"])
@pytest.mark.parametrize("mishap", ["killed child", "aborted client", "reload"])
def test_no_place_is_leaked(httpd, site, mpm, mishap):
    server = httpd(STATUS_PAGE + site.main_server("MxHeadless On\nMxHeadlessMaxConcurrent 1"),
                   expect_log=["signal (Killed|9)", "killed successively", "AH01075"])

    with Turnstile(site) as turnstile, server.client.connect() as connection:
        [(name, value)] = turnstile.headers.items()
        connection.sendall(f"GET {API} HTTP/1.1\r\nHost: localhost\r\n{name}: {value}\r\n\r\n"
                           .encode())
        wait_until(site.request_count)
        if mishap == "killed child":
            children = set(server.child_pids())
            for pid in children:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            wait_until(lambda: children.isdisjoint(server.child_pids()))
            await_in_flight(server, 0)
        elif mishap == "reload":
            server.graceful()
            assert server.client.get(API).status == 503

    wait_until(lambda: server.client.get(API).status == 200, what="the place to be free")
