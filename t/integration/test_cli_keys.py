"""keys and quota."""

import json

import pytest

API = "/api/v1/resources"


@pytest.fixture
def run(mxheadless, any_database):
    return lambda *arguments: mxheadless(*arguments, *any_database.flags)


def quotas(run):
    return {key["key"]: (key["max"], key["window"])
            for key in json.loads(run("keys", "--json").stdout)}


def test_keys_and_clients_are_listed_without_secrets(run, any_database):
    assert run("keys").stdout == "No API keys or OAuth clients\n"
    any_database.add_api_key(lookup_id="a1", name="build\x1b[2J", rate_limit_max=5000,
                             rate_limit_window=0, last_used_on=86400)
    any_database.add_api_key(lookup_id="a2", name="old", expires_on=5)
    any_database.add_api_key(lookup_id="a3", name="stolen", revoked=1, expires_on=5)
    client = any_database.add_oauth_client(client_id="app", name="Приложение", rate_limit_window=9)
    any_database.add_oauth_token(client, last_used_on=60)

    table = run("keys").stdout
    assert "\x1b" not in table and "$2y$" not in table
    assert [line.split()[:2] + line.split()[-5:] for line in table.splitlines()[1::3]] == [
        ["a1", "api_key", "active", "5000", "-", "1970-01-02", "00:00:00"],
        ["app", "oauth_client", "active", "-", "9", "1970-01-01", "00:01:00"]]
    assert json.loads(run("keys", "--json").stdout)[1:3] == [
        {"key": key, "kind": "api_key", "name": name, "state": state, "max": None, "window": None,
         "last_used_on": None, "expires_on": 5}
        for key, name, state in [("a2", "old", "expired"), ("a3", "stolen", "revoked")]]


def test_a_key_is_named_in_any_way(run, any_database):
    whole = any_database.add_api_key(lookup_id="ab12", name="Build server")
    any_database.add_api_key(lookup_id="cd34", name="Build server", revoked=1)
    any_database.add_oauth_client(client_id="it's", name="ab12")
    for limit, typed in enumerate([" AB12 ", whole, "api_key:ab12", "build server"], 1):
        assert run("quota", typed, f"--max={limit}").returncode == 0
        assert quotas(run) == {"ab12": (limit, None), "cd34": (None, None), "it's": (None, None)}

    assert run("quota", "it's", "--max=7", "--window=2min").stdout == (
        "it's (ab12) may make 7 requests in 120 s, from each address\n")
    assert "number of requests in 120 s" in run("quota", "it's", "--max=Site").stdout
    assert quotas(run)["it's"] == (None, 120)
    assert "it is revoked" in run("quota", "cd34", "--max=1").stderr


def test_an_unclear_key_changes_nothing(run, any_database):
    for name in "twin", "twin", "":
        any_database.add_api_key(name=name)
    for typed, cause in [("twin", "several"), ("", "no such"), ("mxh_ffff_hunter2", "no such")]:
        result = run("quota", typed, "--max=5")
        assert result.returncode == 1 and cause in result.stderr and "hunter2" not in result.stderr
    assert set(quotas(run).values()) == {(None, None)}


def test_a_build_server_gets_its_limit(mxheadless, database, site, httpd):
    key = database.add_api_key(name="build")
    mxheadless("quota", "build", "--max=5000", cwd=site.root, check=True)
    client = httpd(site.main_server(f"MxHeadless On\n{database.directive}")).client
    assert client.get(API).headers["X-RateLimit-Limit"] == "120"
    assert client.get(API, {"X-API-Key": key}).headers["X-RateLimit-Limit"] == "5000"
