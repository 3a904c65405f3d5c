"""The headers of answers, Shadow, and the variables for LogFormat."""

import json
import re

import pytest

API = "/api/v1/resources"
ORIGIN = "https://app.example"
TIGHT_LIMITS = "MxHeadlessRateLimitMax 2\nMxHeadlessMaxBodyBytes 4\nMxHeadlessMaxUriBytes 20"
OWN_QUOTA = {"X-RateLimit-Limit": 7, "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 5}


def one_of_each(client, headers=(), **options):
    """Under TIGHT_LIMITS: an admitted request, 414, 413 twice, 422 and 429."""
    return [client.get(f"{API}?limit=500", headers, **options),
            client.get(f"{API}/12345", headers, **options),
            client.post(API, "12345", headers, **options),
            client.post(API, "12345", headers, chunk_size=2, **options),
            client.get(f"{API}?limit=0", headers, **options),
            client.get(API, headers, **options)]


def refusals(client, headers=(), **options):
    answers = one_of_each(client, headers, **options)
    assert [answer.status for answer in answers] == [200, 414, 413, 413, 422, 429]
    return answers[1:]


def php_answers(**wanted):
    return {"X-Stand-In": json.dumps(wanted)}


def items(answer, header):
    return [item.strip() for line in answer.headers.get_all(header, []) for item in line.split(",")]


def test_an_allowed_origin_can_read_every_refusal_and_another_cannot(httpd, site):
    server = httpd(site.main_server(
        f"MxHeadless On\n{TIGHT_LIMITS}\nMxHeadlessCorsOrigins https://other.example, {ORIGIN}"))

    for answer in refusals(server.client, {"Origin": ORIGIN}):
        assert answer.headers.get_all("Access-Control-Allow-Origin") == [ORIGIN]
        assert "Origin" in items(answer, "Vary")
        assert {"Retry-After", *OWN_QUOTA} <= set(items(answer, "Access-Control-Expose-Headers"))
        assert "Access-Control-Allow-Credentials" not in answer.headers
    for number, origin in enumerate([f"{ORIGIN}.test", ORIGIN[:-1], "http://app.example", "*",
                                     f"https://other.example,{ORIGIN}"]):
        for answer in refusals(server.client, {"Origin": origin}, source=f"127.0.1.{number}"):
            assert "Access-Control-Allow-Origin" not in answer.headers, origin


def test_a_star_echoes_any_origin_and_credentials_can_be_allowed(httpd, site):
    server = httpd(site.main_server(
        f"MxHeadless On\n{TIGHT_LIMITS}\nMxHeadlessCorsOrigins *\nMxHeadlessCorsCredentials On"))

    for answer in refusals(server.client, {"Origin": ORIGIN}):
        assert answer.headers["Access-Control-Allow-Origin"] == ORIGIN
        assert answer.headers["Access-Control-Allow-Credentials"] == "true"


def test_header_always_set_reaches_refusals_and_doubles_nothing(httpd, site):
    server = httpd(site.main_server(), modules=["headers"])
    site.htaccess(f"""MxHeadless On\n{TIGHT_LIMITS}
        MxHeadlessCorsOrigins {ORIGIN}
        Header always set Strict-Transport-Security max-age=60
        Header always set Access-Control-Allow-Origin {ORIGIN}
        Header always set Cache-Control max-age=600""")

    for answer in refusals(server.client, {"Origin": ORIGIN}):
        assert answer.headers.get_all("Strict-Transport-Security") == ["max-age=60"]
        assert answer.headers.get_all("Access-Control-Allow-Origin") == [ORIGIN]
        assert answer.headers.get_all("Cache-Control") == ["no-store"]


def test_a_request_id_is_echoed_only_if_php_would(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))

    def request_id(given):
        return server.client.get(f"{API}?limit=0", {"X-Request-ID": given}).headers["X-Request-ID"]

    for valid in ("a.B_3-xy", "z" * 64):
        assert request_id(valid) == valid
    made = [request_id(bad) for bad in ("", "short-7", "z" * 65, "with a space", "кириллица") * 2]
    assert all(re.fullmatch("[0-9a-f]{32}", value) for value in made)
    assert len(set(made)) == len(made)


def test_refusals_keep_the_connection_and_head_gets_no_body(httpd, site, mpm):
    server = httpd(site.main_server("MxHeadless On\nMxHeadlessRateLimitMax 1"))
    targets = [("HEAD", f"{API}?limit=0"), ("HEAD", API), ("HEAD", API), ("GET", API)]
    pipeline = "".join(f"{method} {target} HTTP/1.1\r\nHost: localhost\r\n\r\n"
                       for method, target in targets)

    with server.client.connect() as connection, connection.makefile("rb") as reply:
        connection.sendall(f"{pipeline}GET /assets/site.css HTTP/1.0\r\n\r\n".encode())
        stream = reply.read()

    assert re.findall(rb"HTTP/1.1 (\d+)", stream) == [b"422", b"429", b"429", b"429", b"200"]
    assert stream.count(b'{"type"') == 1


def test_refusals_over_http2_are_the_same(httpd, site):
    server = httpd(site.main_server(
        "MxHeadless On\nMxHeadlessRateLimitMax 1\nProtocols h2c http/1.1"), modules=["http2"])

    admitted, *refused = [server.client.request_http2("GET", API) for _ in range(3)]
    expected = server.client.get(API)

    assert (admitted.status, admitted.quota) == (200, expected.quota)
    assert [(answer.status, answer.body, answer.quota) for answer in refused] == [
        (429, expected.body, expected.quota)] * 2


def test_the_rate_headers_of_php_are_replaced_except_on_its_own_429(httpd, site, mpm):
    server = httpd(site.main_server("MxHeadless On"))

    for number, status in enumerate([200, 304, 401, 500]):
        answer = server.client.get(API, php_answers(status=status, headers=OWN_QUOTA))
        assert (answer.status, *answer.quota[:2]) == (status, 120, 119 - number)
    own = server.client.get(API, php_answers(status=429, headers={**OWN_QUOTA, "Retry-After": 9}))
    assert (own.status, own.quota, own.headers.get_all("Retry-After")) == (429, (7, 0, 5), ["9"])
    assert own.json()["handled_by"] == "api"


def test_an_error_of_httpd_on_a_counted_request_has_the_rate_headers(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))

    answer = server.client.get("/api/v1/.hidden")

    assert (answer.status, answer.quota.remaining) == (403, 119)


@pytest.mark.parametrize("mode, mark", [("On", ""), ("Shadow", "shadow_")])
def test_the_access_log_has_each_verdict(httpd, site, mode, mark):
    server = httpd(site.main_server(f"MxHeadless {mode}\n{TIGHT_LIMITS}"))
    reasons = ["uri_too_long", "body_too_large", "body_too_large", "invalid_query", "rate_limited"]

    for target in (API, f"{API}/12345", f"{API}?limit=0", API, "/about"):
        server.client.get(target)
    server.client.post(API, "12345")
    # Shadow does not read ahead, so it counts this one before it knows the size.
    server.client.post(API, "12345", chunk_size=2, source="127.0.0.2")

    assert sorted(entry[3:] for entry in server.access_log(7)) == sorted(
        [("admitted", "anonymous"), ("-", "-"), *((mark + name, "anonymous") for name in reasons)])


def test_shadow_changes_no_request_and_no_response(httpd, site):
    server = httpd(site.main_server(f"{TIGHT_LIMITS}\nMxHeadlessCorsOrigins *"))

    def observe(mode):
        site.htaccess(f"MxHeadless {mode}")
        answers = [*one_of_each(server.client, {"Origin": ORIGIN}),
                   *(server.client.get(API, php_answers(headers=OWN_QUOTA)) for _ in range(2))]
        # Whether an answer is chunked depends on how PHP's output is read.
        return [(answer.status, answer.body,
                 [pair for pair in answer.headers.items()
                  if pair[0] not in ("Date", "Content-Length", "Transfer-Encoding")])
                for answer in answers]

    assert observe("Shadow") == observe("Off")
    assert site.request_count() == 16


def test_shadow_counts_in_the_bucket_that_on_then_uses(httpd, site):
    server = httpd(site.main_server("MxHeadlessRateLimitMax 2"))
    site.htaccess("MxHeadless Shadow")
    assert server.client.statuses(3, API) == [200] * 3

    site.htaccess("MxHeadless On")

    assert server.client.get(API).status == 429
