"""Directives: where they go, how they may be typed, and what a bad one is told."""

import re
import time

import pytest

from harness import Client

API = "/api/v1/resources"
LIMIT_OF_TWO = "MxHeadless On\nMxHeadlessRateLimitMax 2"

# For each directive, a pattern for what its message must say, and bad arguments.
BAD_VALUES = {
    "MxHeadless": ("On, Off or Shadow", ["", "Maybe", "On Off"]),
    "MxHeadlessPrefix": ("path such as /api", ["", "/a b", "/api?x", "https://a.example/api",
                                               "/" + "a" * 300]),
    "MxHeadlessRateLimit": ("On or Off", ["", "120", "Shadow"]),
    "MxHeadlessRateLimitMax": ("whole number", ["", "many", "1.5", "10 20", "120/min", "0x10",
                                                "4294967297", "9" * 30]),
    "MxHeadlessRateLimitWindow": ("time from 1s", ["", "0", "-1", "soon", "500ms", "5x",
                                                   "9" * 19, "5124095576030432h"]),
    "MxHeadlessRateLimitExempt": ("list|CIDR", ["", "localhost", "192.0.2.0/33", "192.0.2.256",
                                                "192.0.2.0/", "192.0.2.0/-1"]),
    "MxHeadlessTrustedProxies": ("list|CIDR", ["", "*", "192.0.2.1 proxy.example", "::/129"]),
    "MxHeadlessIPv6Prefix": ("1 to 128", ["0", "129", "wide"]),
    "MxHeadlessMaxBodyBytes": ("K, M or G", ["-1", "big", "9" * 30]),
    "MxHeadlessMaxUriBytes": ("whole number", ["-1"]),
    "MxHeadlessMaxLimit": ("whole number from 1", ["0"]),
    "MxHeadlessMaxOffset": ("whole number", ["-1"]),
    "MxHeadlessMaxFields": ("whole number", ["all"]),
    "MxHeadlessMaxIncludeRelations": ("whole number", ["-1"]),
    "MxHeadlessMaxIncludeDepth": ("whole number", ["deep"]),
    "MxHeadlessAllowedContexts": ("list", [""]),
    "MxHeadlessCorsOrigins": ("list|origins such as", ["", "app.example", "https://*.example",
                                                       "https://app.example/path"]),
    "MxHeadlessCorsCredentials": ("On or Off", ["include"]),
    "MxHeadlessTablePrefix": ("prefix such as|letters", ["", "a`b", "a;b", "a" * 100]),
    "MxHeadlessDatabaseLogin": ("a database, a user and a password", ["", "a b", "a b c d"]),
    "MxHeadlessWebhooks": ("On or Off", ["sometimes"]),
    "MxHeadlessWebhookMaxAttempts": ("whole number from 1", ["0"]),
    "MxHeadlessManagerEvents": ("On or Off", ["all"]),
    "MxHeadlessDatabase": ("mysql", ["", "mysql", 'pgsql "dbname=a"']),
    "MxHeadlessSiteName": ("1 to 200", ["", "a" * 201]),
    "MxHeadlessCeiling": ("directive|whole number", ["", "Nothing 1", "MxHeadlessRateLimitMax",
                                                     "MxHeadlessRateLimitMax many"]),
    "MxHeadlessCounters": ("whole number", ["0", "9999999999"]),
    "MxHeadlessStateDirectory": ("path of a directory", ["", "/" + "a" * 2000]),
    "MxHeadlessMemcached": ("list|host:port", ["", "127.0.0.1:0", "127.0.0.1:65536", "127.0.0.1:x",
                                               "memcache://127.0.0.1", "/" + "s" * 200]),
    "MxHeadlessMemcachedTimeout": ("time from 1ms", ["0", "fast", "1h"]),
    "MxHeadlessWebhookAllowPrivate": ("On or Off", ["10.0.0.0/8"]),
    "MxHeadlessWebhookAllowNetworks": ("CIDR", ["On"]),
    "MxHeadlessWebhookCAFile": ("existing file", ["missing.pem", "."]),
    "MxHeadlessWebhookTimeout": ("time from", ["0", "never"]),
    "MxHeadlessWebhookConcurrency": ("1 to 256", ["", "0", "8 0", "1 2 3"]),
}
FOR_THE_ADMINISTRATOR = [
    'MxHeadlessTenantDatabaseServer "host=127.0.0.1"',
    "MxHeadlessSiteName other", "MxHeadlessCeiling MxHeadlessRateLimitMax 5",
    "MxHeadlessCounters 64", "MxHeadlessMemcached /missing.sock", "MxHeadlessMemcachedTimeout 5",
    "MxHeadlessWebhookAllowPrivate On", "MxHeadlessWebhookAllowNetworks 10.0.0.0/8",
    "MxHeadlessWebhookCAFile httpd.conf", "MxHeadlessWebhookTimeout 5",
    "MxHeadlessWebhookConcurrency 2", "MxHeadlessStatus On", "MxHeadlessCatcher caught",
    "MxHeadlessStateDirectory state",
]


@pytest.fixture
def complaint(httpd):
    """complaint(config) is the message of `httpd -t`, or "" if it accepts the configuration."""
    server = httpd(start=False)

    def check(config):
        server.configure(config)
        result = server.check_config()
        assert result.returncode in (0, 1), (config, result)
        return result.stderr if result.returncode else ""

    return check


def test_a_bad_value_is_told_the_directive_and_what_it_accepts(complaint):
    messages = {(name, value): complaint(f"{name} {value}")
                for name, (_, values) in BAD_VALUES.items() for value in values}

    assert {(name, value): message for (name, value), message in messages.items()
            if not re.search(rf"{name}\b.*({BAD_VALUES[name][0]})", message)} == {}


def test_a_section_that_would_miss_an_entrance_is_told_why(complaint):
    for section, argument in [("Location", "/api"), ("LocationMatch", "^/api"),
                              ("Files", "index.php"), ("If", "true")]:
        message = complaint(f"<{section} {argument}>\nMxHeadless On\n</{section}>")
        assert re.search(f"MxHeadless .*<{section}.*entrances", message), section


def test_other_misplaced_directives_are_named(complaint):
    in_host = "<VirtualHost *:80>\nMxHeadlessCounters 64\n</VirtualHost>"

    assert "MxHeadlessCounters" in complaint(in_host)
    assert "<Location>" in complaint("MxHeadlessStatus On")
    assert "<Location>" in complaint("MxHeadlessCatcher caught")
    assert "MxHeadlessTenantDatabaseServer" in complaint("MxHeadlessDatabaseLogin db user secret")


def test_a_password_that_needs_quotes_is_explained_but_not_shown(complaint):
    for password in ("open;sesame", "open|sesame", "open,sesame", "open sesame"):
        message = complaint(f'MxHeadlessDatabase mysql "dbname=modx user=modx pass={password}"')
        assert "MxHeadlessDatabase" in message and "single quotes" in message, password
        assert "sesame" not in message


def test_usual_spellings_are_accepted(complaint):
    assert complaint("""
        mxheadless on
        MXHEADLESS "SHADOW"
        MxHeadlessRateLimit off
        MxHeadlessMaxBodyBytes 5368709120
        MxHeadlessTrustedProxies 10.0.0.1,10.0.0.2 , "fd00::/8" ::1 \\
            0.0.0.0/0
        MxHeadlessCorsOrigins http://localhost:3000 https://app.example/
        MxHeadlessTablePrefix ""
        MxHeadlessMemcached localhost 127.0.0.1:11211, /run/memcached.sock
        MxHeadlessMemcachedTimeout 20
        MxHeadlessMemcachedTimeout 20ms
        MxHeadlessMemcachedTimeout 1s
        MxHeadlessWebhookTimeout 1500ms
        MxHeadlessWebhookConcurrency 1
        MxHeadlessWebhookConcurrency 8 256
        MxHeadlessDatabase mysql "host=localhost, dbname=modx; user=modx pass=a=b"
        """) == ""


def test_times_take_the_suffixes_of_httpd(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))
    times = {"90": 90, "45s": 45, "2mi": 120, "1m": 60, "3min": 180, "1h": 3600, "30000ms": 30,
             '"75"': 75, "2H": 7200}

    for number, (typed, seconds) in enumerate(times.items()):
        site.htaccess(f"MxHeadlessRateLimitWindow {typed}")
        before = int(time.time())
        reset = server.client.get(API, source=f"127.0.1.{number}").quota.reset
        assert before - 1 <= reset - seconds <= time.time(), typed


def test_lists_take_spaces_commas_quotes_and_further_lines(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))

    for typed in ("en ru", "en,ru", "en, ru,", '"en, ru"', "'en' \"ru\"", "en\tru",
                  "en\nMxHeadlessAllowedContexts ru"):
        site.htaccess(f"MxHeadlessAllowedContexts {typed}")
        assert [server.client.get(f"{API}?context={name}").status
                for name in ("en", "ru", "web")] == [200, 200, 422], typed


def test_a_prefix_may_have_or_lack_its_slashes(httpd, site):
    server = httpd(site.main_server("MxHeadless On"))

    for typed, path in [("/rest", "/rest/v1"), ("/rest/", "/rest/v1"), ("rest", "/rest/v1"),
                        ("/rest//", "/rest/v1"), ('"/a/b"', "/a/b/v1"), ("/", "/v1")]:
        site.htaccess(f"MxHeadlessPrefix {typed}")
        assert server.client.get(path).quota, typed
        assert not server.client.get(API).quota, typed


def test_the_module_is_off_until_it_is_switched_on(httpd, site):
    server = httpd(site.main_server("MxHeadlessRateLimitMax 1"))

    answers = [server.client.get(f"{API}?limit=0") for _ in range(2)]

    assert [(answer.status, answer.quota) for answer in answers] == [(200, None)] * 2


@pytest.mark.parametrize("place", ["server", "host", "directory", "htaccess"])
def test_limits_hold_on_both_entrances_from_any_place(httpd, site, place):
    def at(name):
        return LIMIT_OF_TWO if name == place else ""

    site.htaccess(at("htaccess"))
    server = httpd(f"{at('server')}\n{site.virtual_host(at('host'), at('directory'))}")

    assert [server.client.get(target).status
            for target in [API, "/assets/components/mxheadless/api.php"] * 2] == [
                200, 200, 429, 429]


def test_each_value_comes_from_its_innermost_directive(httpd, site):
    site.htaccess("MxHeadlessRateLimitMax 4")
    server = httpd("""
        MxHeadless On
        MxHeadlessRateLimitMax 1
        MxHeadlessMaxLimit 1
        MxHeadlessMaxOffset 1
        MxHeadlessMaxFields 1
        MxHeadlessAllowedContexts outer
        """ + site.virtual_host(
        "MxHeadlessRateLimitMax 2\nMxHeadlessMaxLimit 2\nMxHeadlessMaxOffset 0",
        "MxHeadlessRateLimitMax 3\nMxHeadlessMaxLimit 3\nMxHeadlessAllowedContexts inner"))

    answer = server.client.get(f"{API}?limit=9&offset=9&context=inner")

    assert answer.quota.limit == 4
    assert [answer.json()["get"][name] for name in ("limit", "offset")] == ["3", "0"]
    assert server.client.get(f"{API}?fields=a,b").status == 422
    assert server.client.get(f"{API}?context=outer").status == 422


def test_one_host_can_opt_out_and_leaves_the_others_alone(httpd, site, make_site):
    server = httpd(f"{LIMIT_OF_TWO}\n" + site.virtual_host("MxHeadless Off", name="off")
                   + make_site().virtual_host(name="on"))

    assert Client(server.port, host="off").statuses(3, API) == [200, 200, 200]
    assert Client(server.port, host="on").statuses(3, API) == [200, 200, 429]


@pytest.mark.parametrize("overrides", [
    "AllowOverride All",
    "AllowOverrideList " + " ".join(line.split()[0] for line in FOR_THE_ADMINISTRATOR),
], ids=["all", "listed"])
def test_htaccess_cannot_give_the_directives_of_the_administrator(httpd, site, overrides):
    server = httpd(site.main_server(in_directory=overrides), expect_log=r"\.htaccess: MxHeadless")

    for line in FOR_THE_ADMINISTRATOR:
        site.htaccess(line)
        assert server.client.get(API).status == 500, line
        assert server.log_lines(rf"\.htaccess: {line.split()[0]}\b"), line


def test_htaccess_needs_allow_override_file_info(httpd, site):
    server = httpd(site.main_server(in_directory="AllowOverride Limit"))
    (site.root / ".htaccess").write_text("MxHeadless On\n")

    assert server.client.get("/index.php").status == 500
    assert server.wait_for_log("MxHeadless not allowed here")
