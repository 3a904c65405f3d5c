"""adopt, and what the module tells it."""

import signal
import subprocess

import pytest

from harness import wait_until
from harness.product import COMMAND
from harness.workspace import IS_ROOT, hand_over, hand_to_server_user

HEALTH = "/api/v1/health"
PROBE = {"MxHeadless-Probe": "1"}
LIMITER, CACHE = "mxheadless_rate_limit_enabled", "mxheadless_cache_enabled"

# As MODX and the package do: the settings come from a copy in a file, and show in the headers.
PACKAGE = """<?php
require __DIR__ . '/core/stand-in/bootstrap.php';
$copy = MODX_CORE_PATH . 'cache/system_settings/config.cache.php';
if (!file_exists($copy)) {
    $pdo = new PDO($database_dsn, $database_user, $database_password);
    $rows = $pdo->query('SELECT * FROM modx_system_settings')->fetchAll(PDO::FETCH_KEY_PAIR);
    file_put_contents($copy, json_encode($rows));
}
$settings = json_decode(file_get_contents($copy), true);
if ($settings['mxheadless_rate_limit_enabled'] ?? $settings['mxheadless.rate_limit.enabled'] ?? 1) {
    header('X-RateLimit-Limit: 120');
}
header('Cache-Control: ' . ($settings['mxheadless_cache_enabled'] ? 'public, max-age=300'
                                                                  : 'private, no-store'));
serve_api('plugin', raw_path());
"""


def settings_copy(site):
    return site.root / "core" / "cache" / "system_settings" / "config.cache.php"


def install_package(site, database):
    database.set_setting(LIMITER, 1)
    database.set_setting(CACHE, 1)
    (site.root / "index.php").write_text(PACKAGE)
    settings_copy(site).parent.mkdir(parents=True)
    hand_to_server_user(site.root)


def switches(database):
    rows = database.query("SELECT * FROM {system_settings} WHERE `key` LIKE 'mxheadless%'")
    return {row["key"]: row["value"] for row in rows}


def php_at_work(server):
    headers = server.client.get(HEALTH, PROBE).headers
    return "php-counted" in headers["MxHeadless-Probe"], "public" in headers["Cache-Control"]


@pytest.fixture
def serve(request, httpd, site):
    database = request.getfixturevalue(
        "any_database" if "any_database" in request.fixturenames else "sqlite")
    install_package(site, database)
    return lambda directives="MxHeadless On": httpd(
        site.main_server(f"{database.directive}\n{directives}"))


@pytest.fixture
def adopt(mxheadless, site):
    return lambda *flags: mxheadless("adopt", *flags, cwd=site.root)


def test_there_and_back(any_database, site, serve, adopt):
    server = serve()
    config = site.root / "core" / "config" / "config.inc.php"
    config.write_text(config.read_text() + f"define('MODX_HTTP_HOST', '127.0.0.1:{server.port}');")
    assert php_at_work(server) == (True, True)

    result = adopt()
    assert (result.returncode, result.stderr) == (0, "")
    assert "a limit of 120.\nSwitched off the package's rate limiter and cache." in result.stdout
    assert [line[:22] for line in result.stdout.splitlines() if line.startswith("-")] == [
        "- Remove the cron line"]
    assert php_at_work(server) == (False, False)
    assert "off already" in adopt().stdout

    assert adopt("--undo").returncode == 0
    assert php_at_work(server) == (True, True)


def test_going_back_leaves_off_a_cache_that_was_off(sqlite, serve, adopt):
    url = f"--url={serve().url}"
    assert adopt(url).returncode == adopt("--undo").returncode == 0
    sqlite.set_setting(CACHE, 0)
    assert "the package's rate limiter.\n" in adopt(url).stdout
    assert adopt("--undo").returncode == 0
    assert switches(sqlite) == {LIMITER: "1", CACHE: "0"}


@pytest.mark.parametrize("key", ["mxheadless.rate_limit.enabled", None])
def test_a_setting_with_an_old_name_or_no_row(sqlite, serve, adopt, key):
    sqlite.query("DELETE FROM {system_settings} WHERE `key` = ?", LIMITER)
    if key:
        sqlite.set_setting(key, 1)
    assert adopt(f"--url={serve().url}").returncode == 0
    assert switches(sqlite) == {key or LIMITER: "0", CACHE: "0"}


def test_nothing_changes_until_the_module_is_seen_to_count(sqlite, site, serve, adopt, workspace):
    server = serve("")
    site.htaccess("MxHeadless On\nMxHeadlessRateLimitMax lots")
    server.expect_log("MxHeadlessRateLimitMax takes")
    assert "HTTP 500" in adopt(f"--url={server.url}").stderr
    for htaccess, cause in [
        ("", "not answering"),
        ("MxHeadless Shadow", "in Shadow"),
        ("MxHeadless On\nMxHeadlessRateLimit Off", "did not count"),
        ("MxHeadless On\nMxHeadlessRateLimitExempt 127.0.0.1", "did not count"),
        ("MxHeadless On\nMxHeadlessRateLimitMax 0", "any number"),
        ("MxHeadless On\nMxHeadlessRateLimitMax 1", "HTTP 429"),
    ]:
        site.htaccess(htaccess)
        assert server.client.get(HEALTH).headers["X-RateLimit-Limit"]
        result = adopt(f"--url={server.url}")
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr
    assert "Give it with --url" in adopt().stderr
    assert "No answer" in adopt(f"--url=http://127.0.0.1:{workspace.reserve_port()}").stderr
    assert switches(sqlite) == {LIMITER: "1", CACHE: "1"}


def test_the_module_must_know_the_keys_quotas(sqlite, site, serve, adopt, httpd):
    result = adopt(f"--url={httpd(site.main_server('MxHeadless On')).url}")
    assert result.returncode == 1 and "MxHeadlessDatabase modx" in result.stderr


def test_a_copy_is_not_adopted_at_the_originals_address(sqlite, serve, adopt, mxheadless, make_site,
                                                        make_database):
    server = serve()
    assert php_at_work(server) == (True, True)
    url = f"--url={server.url}"
    database = make_database()
    copy = make_site(database)
    install_package(copy, database)

    result = mxheadless("adopt", url, "--timeout=2s", cwd=copy.root)
    assert result.returncode == 1 and "the settings are as they were" in result.stderr
    assert adopt(url).returncode == 0
    assert "none is at work" in mxheadless("adopt", url, cwd=copy.root).stderr
    assert switches(database) == {LIMITER: "1", CACHE: "1"}


@pytest.mark.skipif(not IS_ROOT, reason="changes the owners of files")
@pytest.mark.parametrize("is_cleared", [True, False], ids=["cleared by hand", "interrupted"])
def test_a_cache_that_is_another_users(sqlite, site, serve, is_cleared):
    server = serve()
    hand_over(site.root, "daemon")
    hand_to_server_user(settings_copy(site).parent)
    for file in sqlite.path.parent, *sqlite.path.parent.iterdir():
        file.chmod(0o777)

    with subprocess.Popen([COMMAND, "adopt", f"--url={server.url}"], cwd=site.root, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as command:
        assert "cannot remove" in command.stderr.readline()
        assert "Clear Cache" in command.stderr.readline()
        if is_cleared:
            settings_copy(site).unlink()
        else:
            command.send_signal(signal.SIGINT)
        wait_until(lambda: command.poll() is not None, 30, "adopt to end")
    assert command.returncode == (0 if is_cleared else 1)
    assert set(switches(sqlite).values()) == {"0" if is_cleared else "1"}


def test_only_a_probe_is_answered(sqlite, site, serve):
    client = serve("").client
    forwarded = {**PROBE, "X-Forwarded-For": "192.0.2.1"}
    for htaccess, headers, words in [
        ("MxHeadless On", {}, None),
        ("MxHeadless On", forwarded, "on, counted, settings, untrusted-proxy, php-counted"),
        ("MxHeadless Shadow\nMxHeadlessRateLimitMax 1\nMxHeadlessTrustedProxies 127.0.0.1",
         forwarded, "shadow, counted, settings, php-counted"),
    ]:
        site.htaccess(htaccess)
        response = client.get(HEALTH, headers)
        assert response.headers.get("MxHeadless-Probe") == words
        assert response.headers["X-RateLimit-Limit"] == "120"
    assert "MxHeadless-Probe" not in client.get("/about", PROBE).headers
