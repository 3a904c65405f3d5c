"""The body limit, for bodies with and without a stated length."""

import hashlib
import json
import random
import socket

import pytest

from harness import wait_until
from harness.client import Http2Upload

API = "/api/v1/resources"
API_PHP = "/assets/components/mxheadless/api.php/v1/resources"
CHUNKED = f"POST {API} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
TOO_LARGE = (b'{"type":"about:blank","title":"Payload Too Large","status":413,'
             b'"detail":"Request body too large","instance":"/api/v1/resources"}')


def upload_http2(client, target, body, headers=()):
    with Http2Upload(client, target, headers) as upload:
        upload.send_data(body, last=True)
        return upload.answer()


# Each returns the body of the answer.
SENDERS = {
    "length": lambda client, target, body: client.post(target, body).body,
    "chunked": lambda client, target, body: client.post(target, body, chunk_size=1000).body,
    "http2": upload_http2,
    "http2-length": lambda client, target, body: upload_http2(
        client, target, body, {"content-length": len(body)}),
}


def noise(size):
    return random.Random(size).randbytes(size)


def arrived_whole(answer, body):
    return (answer.status, answer.json().get("body_sha256")) == (
        201, hashlib.sha256(body).hexdigest())


@pytest.mark.parametrize("send", SENDERS.values(), ids=SENDERS)
def test_a_body_up_to_the_limit_arrives_whole_and_a_larger_one_never_starts_php(httpd, site, send):
    server = httpd(site.main_server("MxHeadless On\nProtocols h2c http/1.1"), modules=["http2"])

    for limit, sizes in [(1024, [0, 1, 1024]), (0, [0]), (65536, [65535, 65536]),
                         (1048576, [65537, 300000, 1048576])]:
        site.htaccess(f"MxHeadlessMaxBodyBytes {limit}")
        for target in (API, API_PHP):
            for size in sizes:
                seen = json.loads(send(server.client, target, noise(size)))
                assert seen["body_sha256"] == hashlib.sha256(noise(size)).hexdigest(), size
            served = site.request_count()
            assert send(server.client, target, noise(limit + 1)) == TOO_LARGE, limit
            assert site.request_count() == served


def test_chunks_of_any_size_arrive_whole_on_one_connection(httpd, site, mpm):
    server = httpd(site.main_server("MxHeadless On"))

    with server.client.connect() as connection:
        for size, chunk_size in [(3000, 1), (200000, 200000), (70000, 7), (10, 10)]:
            answer = server.client.post(API, noise(size), chunk_size=chunk_size,
                                        connection=connection)
            assert arrived_whole(answer, noise(size)), chunk_size
        assert server.client.get(API, connection=connection).quota.remaining == 115


def test_chunk_extensions_and_trailers_are_not_part_of_the_body(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessMaxBodyBytes 5"))

    answer = server.client.send(CHUNKED + b"5;note=extension\r\nhello\r\n0\r\nX-Sum: 1\r\n\r\n")

    assert arrived_whole(answer, b"hello")


def test_a_small_stated_length_does_not_excuse_a_chunked_body(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessMaxBodyBytes 4"))

    assert server.client.post(API, "12345", {"Content-Length": 1}, chunk_size=5).status == 413


def test_the_limit_holds_for_every_method_but_not_outside_the_api(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessMaxBodyBytes 4"))

    for method in ("GET", "PUT", "PATCH", "DELETE", "OPTIONS"):
        for chunk_size in (None, 2):
            answer = server.client.request(method, API, body="12345", chunk_size=chunk_size)
            assert answer.status == 413, (method, chunk_size)
    assert server.client.post("/contact", "12345").json()["body_length"] == 5


def test_a_refusal_does_not_wait_for_the_upload(httpd, site):
    server = httpd(site.main_server("""
        MxHeadless On
        MxHeadlessMaxBodyBytes 100
        MxHeadlessRateLimitMax 1
        Timeout 60"""))

    def withheld(target, **headers):
        answer = server.client.request(
            "POST", target, {name.replace("_", "-"): value for name, value in headers.items()})
        return answer.status, answer.headers["Connection"]

    assert withheld(API, Content_Length=101) == (413, "close")
    assert withheld(API, Content_Length=101, Expect="100-continue") == (413, "close")
    assert withheld(API, Content_Length=2 ** 62) == (413, "close")
    assert server.client.send(CHUNKED + b"65\r\n" + b"x" * 101 + b"\r\n").status == 413
    assert withheld(f"{API}?limit=0", Content_Length=100) == (422, "close")
    assert withheld(API, Content_Length=100) == (429, "close")
    assert withheld(API, Transfer_Encoding="chunked") == (429, "close")
    assert site.request_count() == 0


def test_a_chunked_upload_that_expects_100_continue_is_told_to(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))

    with server.client.connect() as connection:
        connection.sendall(CHUNKED[:-2] + b"Expect: 100-continue\r\n\r\n")
        assert connection.recv(25, socket.MSG_WAITALL) == b"HTTP/1.1 100 Continue\r\n\r\n"
        answer = server.client.send(b"5\r\nhello\r\n0\r\n\r\n", connection=connection)

    assert arrived_whole(answer, b"hello")


def test_malformed_chunks_get_one_refusal_and_never_start_php(httpd, site, mpm):
    server = httpd(site.main_server("MxHeadless On"))
    bodies = {b"zz\r\nhello\r\n0\r\n\r\n": 400, b"5\r\nhello\r\n-1\r\n": 400,
              b"2\r\nhello\r\n0\r\n\r\n": 400, b"5\nhello\n0\n\n": 400,
              b"f" * 20 + b"\r\nhello": 413}

    for body, status in bodies.items():
        with server.client.connect() as connection, connection.makefile("rb") as reply:
            connection.sendall(CHUNKED + body)
            answer = reply.read()
        assert answer.startswith(b"HTTP/1.1 %d " % status), body
        assert answer.count(b"HTTP/1.1 ") == 1, body
    assert site.request_count() == 0


def test_malformed_chunks_are_no_way_round_the_limit_through_an_error_document(httpd, site):
    server = httpd(site.main_server(
        "MxHeadless On\nMxHeadlessRateLimitMax 2\nErrorDocument 400 /index.php"))

    for _ in range(6):
        server.client.send(CHUNKED + b"zz\r\n")

    assert site.request_count() <= 2


def test_a_stalled_or_abandoned_chunked_body_never_starts_php(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nTimeout 1"))

    with server.client.connect() as connection:
        connection.sendall(CHUNKED + b"5\r\nhello\r\n")
    stalled = server.client.send(CHUNKED + b"5\r\nhello\r\n5\r\nwo")

    assert stalled.status == 408
    assert {entry.status for entry in server.access_log(2)} <= {"400", "408"}
    assert site.request_count() == 0


def test_a_stalled_http2_body_never_starts_php(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nProtocols h2c\nTimeout 1"), modules=["http2"])

    with Http2Upload(server.client, API) as upload:
        upload.send_data(b"hello")
        [entry] = server.access_log(1)

    assert entry.status in ("400", "408")
    assert site.request_count() == 0


def test_a_cancelled_or_understated_http2_body_never_reaches_php(httpd, site):
    server = httpd(site.main_server(
        "MxHeadless On\nMxHeadlessMaxBodyBytes 100\nProtocols h2c http/1.1"), modules=["http2"])
    # mod_proxy's complaints about the body that broke its stated length.
    server.expect_log("AH01095", "AH01075")

    with Http2Upload(server.client, f"{API}?cancelled") as cancelled, \
            Http2Upload(server.client, API, {"content-length": 10}) as understated, \
            Http2Upload(server.client, API) as whole:
        cancelled.send_data(b"hello")
        # A request in between gives the server time to begin on these.
        assert server.client.get("/assets/site.css").status == 200
        cancelled.cancel()
        understated.send_data(b"x" * 1000, last=True)
        whole.send_data(b"x" * 100, last=True)
        understated.answer()
        whole.answer()
    server.stop()

    assert [seen["body_length"] for seen in site.requests() if seen["body_length"]] == [100]
    assert not any("cancelled" in seen["get"] for seen in site.requests())


def test_a_lower_limit_of_httpd_itself_still_holds(httpd, site):
    server = httpd(site.main_server("MxHeadless On\nLimitRequestBody 100"))

    assert arrived_whole(server.client.post(API, noise(100), chunk_size=10), noise(100))
    assert server.client.post(API, noise(101), chunk_size=10).status == 413
    assert site.request_count() == 1


def test_a_large_body_leaves_no_temporary_file(httpd, site, workspace):
    spool = workspace.directory("spool")
    server = httpd(site.main_server("MxHeadless On"), env={"TMPDIR": str(spool)})

    assert arrived_whole(server.client.post(API, noise(500000), chunk_size=9000), noise(500000))
    assert server.client.post(API, noise(1048577), chunk_size=9000).status == 413
    assert wait_until(lambda: not list(spool.iterdir()), what="an empty directory")
