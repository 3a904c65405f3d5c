"""URLs as people type and paste them."""

import base64

import pytest


def subscribe(mxheadless, database, url):
    return mxheadless("subscribe", "--name=x", f"--url={url}", "--allow-private", *database.flags)


@pytest.mark.parametrize("typed, target", [
    (" HTTP://{}/Hook\r\n", "/Hook"),
    ("\u00a0http://{}/hook\u200b", "/hook"),
    ('"http://{}/hook"', "/hook"),
    ("'< http://{}/hook >'", "/hook"),
    ("«http://{}/hook»", "/hook"),
    ("http://{}", "/"),
    ("http://{}?a=b c", "/?a=b%20c"),
    ("http://{}/my hook?a=b c+d", "/my%20hook?a=b%20c+d"),
    ("http://{}/хук?я=%D1%8F", "/%D1%85%D1%83%D0%BA?%D1%8F=%D1%8F"),
    ("http://{}/a%2Fb%2f/100%", "/a%2Fb%2f/100%"),
    ("http://{}/'{{a}}?'{{a}}", "/'%7Ba%7D?%27{a}"),
    ("http:\\\\{}\\api\\hook?a=\\", "/api/hook?a=\\"),
    ("http://{}\\@127.0.0.2/", "/@127.0.0.2/"),
    ("http://{}/hook#part two?x", "/hook"),
    ("http://{}/a/./b/../../../hook?c/../d", "/hook?c/../d"),
], ids=range(15))
def test_it_is_requested_as_by_a_browser(mxheadless, sqlite, receiver, typed, target):
    host = f"127.0.0.1:{receiver.port}"
    assert subscribe(mxheadless, sqlite, typed.format(host)).returncode == 0
    mxheadless("ping", 1, "--allow-networks=127.0.0.1", *sqlite.flags, check=True)
    [request] = receiver.requests
    assert (request.headers["Host"], request.target) == (host, target)


@pytest.mark.parametrize("typed, host", [
    ("LocalHost", "localhost"), ("Пример.localhost", "xn--e1afmkfd.localhost")])
def test_names_and_logins(mxheadless, sqlite, receiver, typed, host):
    result = subscribe(mxheadless, sqlite, f"http://Me:p%40ss@{typed}:{receiver.port}/")
    assert (result.returncode, result.stderr) == (0, "")
    mxheadless("ping", 1, "--allow-networks=127.0.0.1", *sqlite.flags, check=True)
    [request] = receiver.requests
    assert request.headers["Host"] == f"{host}:{receiver.port}"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"Me:p@ss").decode()


@pytest.mark.parametrize("url", [
    "http://127.0.0.1:9", "https://127.0.0.1:443/A?b=%2F", "http://[::1]:9/hook"])
def test_a_clean_one_is_stored_as_it_is(mxheadless, sqlite, url):
    assert f"url: {url}\n" in subscribe(mxheadless, sqlite, url).stdout


@pytest.mark.parametrize("typed, cause", [
    ("localhost/hook", "must start with http://"),
    ("http:/localhost/hook", "must start with http://"),
    ('"http://localhost/hook', "must start with http://"),
    ("http://localhost/hook>", "stray quote or bracket"),
    ("http:// localhost/", "a space"),
    ("http://localhost/a\nb", "control character"),
    ("http://localhost:99999/", "port is malformed"),
    ("http://me:hunter2#@localhost/", "port is malformed"),
    ("http://\u0301я.localhost/", "cannot be written in ASCII"),
    ("http://localhost:0/", "port"),
    ("http://localhost/a/%2E%2e/b", "write it as a dot"),
    ("http://localhost/\udcff", "not valid UTF-8"),
    ("http://localhost/" + "я" * 400, "once it is percent-encoded"),
], ids=range(13))
def test_it_is_refused_with_the_reason(mxheadless, sqlite, typed, cause):
    sqlite.add_subscription("http://localhost/")
    for result in (subscribe(mxheadless, sqlite, typed),
                   mxheadless("edit", 1, f"--url={typed}", *sqlite.flags)):
        assert result.returncode == 2 and cause in result.stderr
        assert "hunter2" not in result.stderr
    assert sqlite.query("SELECT url FROM {subscriptions}") == [{"url": "http://localhost/"}]
