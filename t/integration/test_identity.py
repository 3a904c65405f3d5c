"""API keys and OAuth tokens: whose quota a request spends, and what a flood of bad ones costs."""

import collections
import os
import resource
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Client, in_parallel, read_vectors, wait_until
from harness.php import bcrypt

API = "/api/v1/resources"
# Counted like any request, but answered without PHP.
CHEAP = f"{API}?limit=0"
ANONYMOUS = 3


def configuration(database):
    """The sender is off, so that every query on the server is a request's."""
    return f"""
        MxHeadless On
        MxHeadlessRateLimitMax {ANONYMOUS}
        MxHeadlessRateLimitWindow 1h
        MxHeadlessMaxLimit 100
        MxHeadlessWebhooks Off
        {database.directive}"""


def quota(server, credential, **options):
    return server.client.get(CHEAP, {"X-API-Key": credential}, **options).quota


def id_of(credential):
    return credential.split("_")[1]


def invented_key():
    return f"mxh_{secrets.token_hex(8)}_{secrets.token_hex(16)}"


def with_wrong_secret(credential):
    return credential[:-32] + secrets.token_hex(16)


def server_status(mariadb, name):
    return int(mariadb.query("SHOW GLOBAL STATUS LIKE %s", name)[0]["Value"])


def cpu_seconds(server):
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
              for pid in server.child_pids()]
    return sum(int(stat[11]) + int(stat[12]) for stat in fields) / os.sysconf("SC_CLK_TCK")


def bcrypt_cpu_seconds(cost):
    """Measured on this machine, so that CPU time can be read as a number of runs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    bcrypt("secret", 11)
    return (resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before) * 2 ** (cost - 11)


def test_credentials_are_found_in_every_form_that_php_finds_them(httpd, site, any_database):
    database, cases = any_database, read_vectors("credentials.jsonl")
    # Every row that a sloppy parser could match exists. Two secrets for one id need two rounds.
    client = database.add_oauth_client(rate_limit_max=1000)
    for name, secret in {"ab": "cd", "a": "1", "b": "2"}.items():
        database.add_api_key(lookup_id=name, secret_hash=bcrypt(secret, 4), rate_limit_max=1000)
        database.add_oauth_token(client, token_id=name, token_hash=bcrypt(secret, 4))
    server = httpd(site.main_server(configuration(database)))
    expected = {}

    for number, case in enumerate(cases):
        headers = {"Authorization": case["authorization"], "X-API-Key": case["x_api_key"]}
        server.client.get(f"{API}/{number}", {k: v for k, v in headers.items() if v is not None})
        found = [f"{kind}:{pair[0]}"
                 for kind, pair in (("oauth_token", case["oauth"]), ("api_key", case["api_key"]))
                 if pair and pair[1] in ("cd", "1", "2")]
        expected[f"GET {API}/{number} HTTP/1.1"] = (found + ["anonymous"])[0]

    assert {entry.request: entry.identity for entry in server.access_log(len(cases))} == expected


def test_ids_match_as_the_collation_does_and_secrets_may_hold_anything(httpd, site, database):
    database.add_api_key(lookup_id="ab", secret_hash=bcrypt("c d", 4), rate_limit_max=50)
    database.add_api_key(lookup_id="Cd", secret_hash=bcrypt("c_d", 4), rate_limit_max=60)
    server = httpd(site.main_server(configuration(database)))

    assert [quota(server, key)[:2] for key in (
        "mxh_ab _c d", "mxh_AB_c d", "mxh_cd_c_d", "mxh_CD_c_d")] == [
            (50, 49), (50, 48), (60, 59), (60, 58)]
    assert {entry.identity for entry in server.access_log(4)} == {"api_key:ab", "api_key:Cd"}


def test_a_row_overrides_limit_and_window_apart_and_null_or_zero_inherit(httpd, site, any_database):
    overrides = {(9, 600): (9, 600), (9, None): (9, 3600), (0, 600): (ANONYMOUS, 600),
                 (None, 0): (ANONYMOUS, 3600)}
    server = httpd(site.main_server(configuration(any_database)))

    for (most, window), (limit, seconds) in overrides.items():
        columns = {"rate_limit_max": most, "rate_limit_window": window}
        # Each is made after the server has started, and used at once.
        for credential in (any_database.add_api_key(**columns),
                           any_database.add_oauth_token(any_database.add_oauth_client(**columns))):
            before, found = int(time.time()), quota(server, credential)
            assert found[:2] == (limit, limit - 1), (columns, credential)
            assert before - 1 <= found.reset - seconds <= time.time()


def test_a_build_with_a_key_runs_beside_anonymous_callers_at_its_address(httpd, site, database):
    key = database.add_api_key(rate_limit_max=5000)
    server = httpd(site.main_server(f"MxHeadless On\n{database.directive}"))

    keyed = in_parallel(
        1000, lambda _: server.client.get(API, {"Authorization": f"Bearer {key}"}).status, 8)

    assert collections.Counter(keyed) == {200: 1000}
    assert server.client.statuses(121, API) == [200] * 120 + [429]


def test_a_key_is_limited_at_each_address_even_where_the_site_is_unlimited(httpd, site, sqlite):
    key = {"X-API-Key": sqlite.add_api_key(rate_limit_max=2)}
    server = httpd(site.main_server(f"MxHeadless On\nMxHeadlessRateLimitMax 0\n{sqlite.directive}"))

    assert server.client.statuses(3, API, key) == [200, 200, 429]
    assert server.client.statuses(3, API, key, source="127.0.0.2") == [200, 200, 429]
    assert server.client.statuses(3, API) == [200, 200, 200]


def test_a_new_token_is_no_new_quota(httpd, site, database):
    client, other_client = (database.add_oauth_client(rate_limit_max=9) for _ in range(2))
    server = httpd(site.main_server(configuration(database)))
    owners = [(client, None), (client, None), (client, 7), (client, 7), (client, 8),
              (other_client, 7)]

    assert [quota(server, database.add_oauth_token(owner, user_id=user)).remaining
            for owner, user in owners] == [8, 7, 8, 7, 8, 8]


def test_dead_credentials_and_cookies_are_anonymous_and_reach_php(httpd, site, database):
    client, past = database.add_oauth_client(rate_limit_max=9), int(time.time()) - 5
    dead = [database.add_api_key(revoked=1), database.add_api_key(expires_on=past),
            database.add_api_key(secret_hash=""), database.add_api_key(secret_hash="$2y$04$short"),
            database.add_oauth_token(client, revoked=1),
            database.add_oauth_token(client, expires_on=past),
            "mxh_' OR '1'='1_x", "mxh_\\_x", "mxh_%_x", "mxh_ключ_x", f"mxh_{'a' * 4000}_x",
            database.add_api_key()[:-32] + "b" * 4000]
    server = httpd(site.main_server(f"MxHeadless On\n{database.directive}"))

    answers = [server.client.get(API, {"X-API-Key": credential}) for credential in dead]
    answers.append(server.client.get(API, {"Cookie": f"PHPSESSID={secrets.token_hex(13)}"}))

    assert [(answer.status, *answer.quota[:2]) for answer in answers] == [
        (200, 120, 119 - number) for number in range(len(answers))]


def test_a_dead_token_falls_through_to_the_key(httpd, site, database):
    token = database.add_oauth_token(database.add_oauth_client(rate_limit_max=9), revoked=1)
    key = database.add_api_key(rate_limit_max=50, expires_on=0)
    server = httpd(site.main_server(configuration(database)))

    answer = server.client.get(API, {"Authorization": f"Bearer {token}", "X-API-Key": key})

    assert answer.quota.limit == 50


def test_a_key_belongs_to_its_own_database(httpd, site, make_site, database, make_database):
    key, other = database.add_api_key(rate_limit_max=50), make_database(prefix="shop_")
    other_key = other.add_api_key(lookup_id=id_of(key), rate_limit_max=60)
    server = httpd(site.virtual_host(configuration(database))
                   + make_site().virtual_host(configuration(other), name="other"))

    assert [Client(server.port, host=host).get(API, {"X-API-Key": credential}).quota.limit
            for credential in (key, other_key) for host in ("localhost", "other")] == [
                50, ANONYMOUS, ANONYMOUS, 60]


def test_invented_keys_and_wrong_secrets_gain_no_quota_and_spend_none(httpd, site, database):
    key = database.add_api_key(rate_limit_max=50)
    server = httpd(site.main_server(configuration(database)))

    def statuses(make_key, source):
        return [server.client.get(API, {"X-API-Key": make_key()}, source=source).status
                for _ in range(10)]

    assert statuses(invented_key, "127.0.0.2") == [200] * 3 + [429] * 7
    assert quota(server, key)[:2] == (50, 49)
    assert statuses(lambda: with_wrong_secret(key), "127.0.0.1") == [200] * 3 + [429] * 7
    assert quota(server, key)[:2] == (50, 48)


def test_a_mistyped_secret_does_not_lock_out_the_right_one(httpd, site, database):
    key = database.add_api_key(rate_limit_max=50)
    mistyped = with_wrong_secret(key)
    server = httpd(site.main_server(configuration(database)))

    assert {quota(server, mistyped).limit for _ in range(20)} == {ANONYMOUS}
    assert quota(server, key).limit == 50


def test_parallel_first_requests_verify_a_key_once_and_all_get_its_quota(httpd, site, database):
    key = database.add_api_key(cost=10, rate_limit_max=500)
    server = httpd(site.main_server(configuration(database)))
    quota(server, invented_key())
    cpu_before = cpu_seconds(server)

    quotas = in_parallel(50, lambda _: quota(server, key)[:2], workers=50)

    assert sorted(quotas) == [(500, remaining) for remaining in range(450, 500)]
    # One run, and the cost of fifty requests that wait for it.
    assert cpu_seconds(server) - cpu_before < 10 * bcrypt_cpu_seconds(10)


def test_changes_to_rows_apply_within_ten_seconds_without_another_bcrypt(httpd, site, database):
    client = database.add_oauth_client(rate_limit_max=500)
    raised = database.add_api_key(cost=13, rate_limit_max=500)
    revoked, expired, deleted, rotated = (database.add_api_key(rate_limit_max=500) for _ in "1234")
    token = database.add_oauth_token(client)
    credentials = [raised, revoked, expired, deleted, rotated, token]
    server = httpd(site.main_server(configuration(database)))

    def limits():
        return [quota(server, credential).limit for credential in credentials]

    wait_until(lambda: limits() == [500] * 6 and f"api_key:{id_of(raised)}" in {
        entry.identity for entry in server.access_log()}, 30, "the slow hash to be checked")
    cpu_before = cpu_seconds(server)
    for key, change in [(raised, "rate_limit_max = 900"), (revoked, "revoked = 1"),
                        (expired, "expires_on = 1"),
                        (rotated, f"secret_hash = '{bcrypt('new', 4)}'")]:
        database.query(f"UPDATE {{api_keys}} SET {change} WHERE lookup_id = ?", id_of(key))
    database.query("DELETE FROM {api_keys} WHERE lookup_id = ?", id_of(deleted))
    database.query("UPDATE {oauth_clients} SET rate_limit_max = 700")

    wait_until(lambda: limits() == [900, *[ANONYMOUS] * 4, 700], 10, "the changes", 0.5)
    assert cpu_seconds(server) - cpu_before < 0.7 * bcrypt_cpu_seconds(13)
    assert quota(server, f"mxh_{id_of(rotated)}_new").limit == 500


def test_a_verified_key_costs_no_query_per_request(httpd, site, database, mariadb, mpm):
    key = database.add_api_key(rate_limit_max=500)
    server = httpd(site.main_server(configuration(database)))
    quota(server, key)
    selects, began = server_status(mariadb, "Com_select"), time.monotonic()

    assert {quota(server, key).limit for _ in range(200)} == {500}

    assert server_status(mariadb, "Com_select") - selects <= 4 + time.monotonic() - began
    connections = "SELECT 1 FROM information_schema.processlist WHERE user = %s"
    assert len(mariadb.query(connections, database.user)) == 1


@pytest.mark.parametrize("flood", ["invented-keys", "wrong-secrets"])
def test_a_flood_is_cheap_and_locks_out_no_other_key(httpd, site, database, mariadb, flood):
    verified, *unused = (database.add_api_key(rate_limit_max=500) for _ in range(4))
    flooded = database.add_api_key(cost=10, rate_limit_max=500)
    server = httpd(site.main_server(configuration(database)))
    assert quota(server, verified).limit == 500
    selects, cpu_before = server_status(mariadb, "Com_select"), cpu_seconds(server)
    limits, done = [], threading.Event()

    def keep_guessing():
        while len(limits) < 600 or (not done.is_set() and len(limits) < 5000):
            guesses = ([invented_key()] if flood == "invented-keys"
                       else map(with_wrong_secret, (flooded, verified)))
            limits.extend([quota(server, guess).limit for guess in guesses])

    with ThreadPoolExecutor(20) as pool:
        guessers = [pool.submit(keep_guessing) for _ in range(20)]
        try:
            wait_until(lambda: len(limits) > 60, 30, "the flood to build up")
            during = [quota(server, verified)[:2],
                      *(quota(server, key, source="127.0.0.2")[:2] for key in unused)]
        finally:
            done.set()
    for guesser in guessers:
        guesser.result()

    assert during == [(500, 498), (500, 499), (500, 499), (500, 499)]
    assert set(limits) == {ANONYMOUS}
    assert server_status(mariadb, "Com_select") - selects < len(limits) / 4
    assert cpu_seconds(server) - cpu_before < len(limits) / 10 * bcrypt_cpu_seconds(10)


def test_no_secret_is_logged(httpd, site, database):
    key = database.add_api_key()
    token = database.add_oauth_token(database.add_oauth_client())
    wrong, unknown = with_wrong_secret(key), invented_key()
    server = httpd(site.main_server(f"{configuration(database)}\nLogLevel mxheadless:trace8"))

    for credential in (wrong, key, token):
        quota(server, credential)
    entries = server.access_log(3)
    # A look-up that fails is what the error log speaks of: with a statement, and then a login.
    database.query("DROP TABLE {api_keys}")
    quota(server, unknown)
    server.wait_for_log("api_keys.*doesn't exist")
    database.server.query("ALTER USER %s@'%%' IDENTIFIED BY 'another'", database.user)
    server.restart()
    quota(server, key)
    server.wait_for_log("Access denied")

    assert {entry.identity for entry in entries} == {
        "anonymous", f"api_key:{id_of(key)}", f"oauth_token:{id_of(token)}"}
    for secret in (key[-32:], token[-32:], wrong[-32:], unknown[-32:], database.password):
        assert secret not in f"{server.error_log()}{entries}"
