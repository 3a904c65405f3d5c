"""Invented ids and wrong secrets cost their sender, and nobody else."""

import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.measure import cpu_seconds
from harness import in_parallel, wait_until
from harness.php import bcrypt
from stubs.clock import Clock

# Counted like any request, but answered without PHP.
CHEAP = "/api/v1/resources?limit=0"
ADMITTED, REFUSED = 422, 429
ELSEWHERE = "127.0.0.2"
# The invented ids that an address may send, and the seconds after which it may send one more.
ALLOWANCE, INTERVAL = 20, 2
ROOM_FOR_300 = ("ServerLimit 5\nStartServers 5\nThreadsPerChild 64\nMaxRequestWorkers 320\n"
                "MaxSpareThreads 320")

INVENTED = {
    "key": lambda: {"X-API-Key": f"mxh_{secrets.token_hex(8)}_{secrets.token_hex(16)}"},
    "cookie": lambda: {"Cookie": f"PHPSESSID={secrets.token_hex(13)}"},
}
REAL = {
    "key": lambda database: {"X-API-Key": database.add_api_key()},
    "cookie": lambda database: {
        "Cookie": f"PHPSESSID={database.add_session(web=1 + database.count('session'))}"},
}


def serve(httpd, site, database, directives="", is_blocked=True, **options):
    """The sender is off, so that every query on the server is a request's."""
    server = httpd(site.main_server(f"""
        MxHeadless On
        MxHeadlessRateLimitMax 2
        MxHeadlessRateLimitWindow 1h
        MxHeadlessMaxLimit 100
        MxHeadlessWebhooks Off
        {database.directive}
        {directives}"""), **options)
    if is_blocked:
        assert server.client.statuses(3, CHEAP) == [ADMITTED, ADMITTED, REFUSED]
    return server


def status(server, headers, **options):
    return server.client.get(CHEAP, headers, **options).status


def selects(mariadb):
    return int(mariadb.query("SHOW GLOBAL STATUS LIKE 'Com_select'")[0]["Value"])


def with_wrong_secret(key):
    return {"X-API-Key": key[:-32] + secrets.token_hex(16)}


@pytest.mark.parametrize("kind", INVENTED)
def test_a_blocked_address_that_invents_ids_does_not_wait(httpd, site, database, relay, kind):
    server = serve(httpd, site, database, expect_log="it is slow")
    relay.delay, began = 0.4, time.monotonic()

    answers = in_parallel(250, lambda _: server.client.get(CHEAP, INVENTED[kind]()), 50)

    assert {answer.status for answer in answers} == {REFUSED}
    # A few more may be slow for the machine's load.
    assert sum(answer.seconds > relay.delay for answer in answers) < (
        2 * ALLOWANCE + (time.monotonic() - began) / INTERVAL)


@pytest.mark.parametrize("kind, other_kind", [("key", "cookie"), ("cookie", "key")])
def test_past_its_allowance_an_address_causes_no_query_and_harms_only_itself(
        httpd, site, database, mariadb, workspace, kind, other_kind):
    known, clock = REAL[kind](database), Clock(workspace)
    server = serve(httpd, site, database, env=clock.env)
    assert status(server, known) == ADMITTED
    in_parallel(2 * ALLOWANCE, lambda _: status(server, INVENTED[kind]()), 10)
    before, began = selects(mariadb), time.monotonic()

    assert {status(server, INVENTED[kind]()) for _ in range(200)} == {REFUSED}

    assert selects(mariadb) - before <= 2 + time.monotonic() - began
    assert status(server, REAL[kind](database), source=ELSEWHERE) == ADMITTED
    assert status(server, REAL[other_kind](database)) == ADMITTED
    assert status(server, known) == ADMITTED
    clock.add(INTERVAL + 1)
    assert status(server, REAL[kind](database)) == ADMITTED


@pytest.mark.parametrize("kind", INVENTED)
def test_real_credentials_and_a_repeated_false_one_leave_the_allowance(httpd, site, database, kind):
    server, dead = serve(httpd, site, database), INVENTED[kind]()
    real = [REAL[kind](database) for _ in range(ALLOWANCE + 5)]

    assert set(in_parallel(100, lambda _: status(server, dead), 50)) == {REFUSED}
    assert in_parallel(len(real), lambda n: status(server, real[n]), 5) == [ADMITTED] * len(real)


def test_strikes_at_one_site_do_not_count_at_another(httpd, site, make_site, database,
                                                     make_database):
    other = make_database()
    server = httpd("MxHeadless On\nMxHeadlessWebhooks Off\n" + site.virtual_host(database.directive)
                   + make_site().virtual_host(other.directive, name="other"))
    in_parallel(3 * ALLOWANCE, lambda _: status(server, INVENTED["key"]()), 30)

    headers = {"Host": "other", "X-API-Key": other.add_api_key(rate_limit_max=500)}

    assert server.client.get(CHEAP, headers).quota.limit == 500


def test_wrong_secrets_do_not_keep_a_key_from_its_owner(httpd, site, database):
    key = database.add_api_key(cost=8, rate_limit_max=500)
    server = serve(httpd, site, database)
    guesses, done = [], threading.Event()

    def keep_guessing():
        while not done.wait(0.01) and len(guesses) < 3000:
            guesses.append(status(server, with_wrong_secret(key)))

    with ThreadPoolExecutor(4) as pool:
        guessers = [pool.submit(keep_guessing) for _ in range(4)]
        try:
            wait_until(lambda: len(guesses) > 40, 30, "the guesses")
            answer = server.client.get(f"{CHEAP}&owner", {"X-API-Key": key}, source=ELSEWHERE)
        finally:
            done.set()
    for guesser in guessers:
        guesser.result()

    assert answer.quota[:2] == (500, 499)
    assert set(guesses) == {REFUSED}
    assert {entry.identity for entry in server.access_log(3 + len(guesses) + 1)} == {
        "anonymous", f"api_key:{key.split('_')[1]}"}


def test_many_keys_that_arrive_together_are_not_refused_for_bcrypts_queue(httpd, site, database):
    # Checking them all would take ten seconds or so.
    secret_hash = bcrypt("secret", 10)
    database.run_together(*(
        ("INSERT INTO {api_keys} (lookup_id, secret_hash) VALUES (?, ?)", f"k{number}", secret_hash)
        for number in range(300)))
    server = serve(httpd, site, database, ROOM_FOR_300, is_blocked=False)

    answers = in_parallel(
        300, lambda n: server.client.get(CHEAP, {"X-API-Key": f"mxh_k{n}_secret"}), 300)

    assert {(answer.status, answer.quota.remaining) for answer in answers} == {(ADMITTED, 1)}


def test_a_secret_is_believed_only_until_bcrypt_has_judged_it(httpd, site, database, workspace):
    database.insert("api_keys", {"lookup_id": "ab", "secret_hash": "$2y$14$" + "." * 53,
                                 "rate_limit_max": 500})
    clock = Clock(workspace)
    server = serve(httpd, site, database, env=clock.env)

    def limit_in_a_hurry(secret):
        """The request's patience ends while bcrypt runs."""
        with ThreadPoolExecutor(1) as pool:
            cpu_before = cpu_seconds(server)
            asked = pool.submit(server.client.get, CHEAP, {"X-API-Key": f"mxh_ab_{secret}"})
            wait_until(lambda: asked.done() or cpu_seconds(server) > cpu_before + 0.1)
            clock.add(1)
            return asked.result().quota.limit

    assert limit_in_a_hurry("wrong") == 500
    assert server.access_log(4)[3].identity == "unverified:api_key:ab"
    wait_until(lambda: status(server, {"X-API-Key": "mxh_ab_wrong"}) == REFUSED, 30, "bcrypt")
    assert limit_in_a_hurry("another") == 2
