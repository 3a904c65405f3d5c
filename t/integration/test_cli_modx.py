"""--modx: finding a site's database from its own PHP files."""

import os
import pwd
import shutil
import subprocess

import pytest

from harness import CertificateAuthority, MariaDb
from harness.site import php_literal
from harness.workspace import IS_ROOT, hand_over

needs_root = pytest.mark.skipif(not IS_ROOT, reason="changes the owners of files")
EMPTY = (0, "No subscriptions\n", "")


def config_file(site):
    return site.root / "core" / "config" / "config.inc.php"


def append(path, code):
    path.write_text(path.read_text() + code + "\n")


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def test_the_site_is_found_at_or_above(mxheadless, any_database, site):
    assert outcome(mxheadless("subscriptions", cwd=site.root / "assets" / "components")) == EMPTY
    assert outcome(mxheadless("subscriptions", "--modx", f"{site.root}/",
                              env={"MXHEADLESS_DB": "not this"})) == EMPTY


def test_the_site_is_found_from_a_renamed_manager_and_a_moved_core(mxheadless, sqlite, site):
    core = site.root.parent / "private"
    append(config_file(site), f"define('MODX_BASE_PATH', {php_literal(f'{site.root}/')});")
    (site.root / "core").rename(core)
    (site.root / "office" / "templates").mkdir(parents=True)
    for folder in site.root, site.root / "office":
        (folder / "config.core.php").write_text(f"<?php define('MODX_CORE_PATH', '{core}/');")

    for folder in site.root / "office" / "templates", core / "stand-in":
        assert f'<Directory "{site.root}">' in mxheadless("init", cwd=folder).stdout


def test_a_copy_is_not_taken_for_the_site_that_its_base_path_names(mxheadless, sqlite, site,
                                                                   make_site):
    append(config_file(site), f"define('MODX_BASE_PATH', '{make_site().root}/');")
    assert f'<Directory "{site.root}">' in mxheadless("init", cwd=site.root).stdout


def test_both_files_run_in_one_process(mxheadless, database, site):
    (site.root / ".env").write_text(f"NAME={database.name}\nPASSWORD={database.password}\n")
    (site.root / "config.core.php").write_text(
        "<?php $_ENV = parse_ini_file('.env', false, INI_SCANNER_RAW);\n"
        "putenv('PASSWORD=' . $_ENV['PASSWORD']);\n"
        "function env($name) { return $_ENV[$name]; }\n")
    (site.root / "core" / "vendor").mkdir()
    (site.root / "core" / "vendor" / "autoload.php").write_text(
        "<?php spl_autoload_register(function () { class Tables { const PREFIX = 'modx_'; } });")
    append(config_file(site), f"""
        $database_dsn = 'mysql:host=127.0.0.1;port={database.server.port};dbname=' . env('NAME');
        $database_password = getenv('PASSWORD'); $table_prefix = Tables::PREFIX;""")
    assert outcome(mxheadless("subscriptions", cwd=site.root / "assets")) == EMPTY


def test_no_site(mxheadless):
    result = mxheadless("subscriptions")
    assert result.returncode == 1 and "--modx=DIR" in result.stderr
    assert "No such file" in mxheadless("subscriptions", "--modx=missing").stderr


@pytest.mark.parametrize("password", ["plain", "a b;c|d,e='\"\\$#${x}\tпароль ", ""],
                         ids=["plain", "odd", "empty"])
def test_only_the_sites_password_counts(mxheadless, workspace, make_database, make_site, password):
    database = make_database(prefix="shop_")
    database.server.query("ALTER USER %s@'%%' IDENTIFIED BY %s", database.user, password)
    database.password = password
    home = workspace.directory("home")
    (home / ".my.cnf").write_text("[client]\npassword=stray\nuser=stray\n")

    result = mxheadless("subscriptions", "--modx", make_site(database).root,
                        env={"MYSQL_PWD": "stray", "HOME": str(home)})
    assert outcome(result) == EMPTY


@pytest.mark.parametrize("dsn", [
    "mysql:host=127.0.0.1:{port};dbname={name}",
    "mysql:host=localhost; port={closed}; dbname={name};",
    "mysql:unix_socket={socket};dbname={name}",
    "mysql:dbname={name}",
])
def test_the_server_is_the_one_that_pdo_reaches(mxheadless, workspace, database, make_site, dsn):
    database.dsn = dsn.format(port=database.server.port, socket=database.server.socket,
                              name=database.name, closed=workspace.reserve_port())
    ini = workspace.directory("ini")
    socket = ini / "none" if "127" in dsn or "socket" in dsn else database.server.socket
    (ini / "socket.ini").write_text(f"pdo_mysql.default_socket = {socket}\n")
    env = {"PHP_INI_SCAN_DIR": f":{ini}"}

    subprocess.run(["php", "-r", "new PDO(...array_slice($argv, 1));", database.dsn, database.user,
                    database.password], env={**os.environ, **env}, check=True)
    assert outcome(mxheadless("subscriptions", cwd=make_site(database).root, env=env)) == EMPTY


def test_tls_is_used_where_the_driver_options_ask(mxheadless, workspace, authority, make_site):
    server = workspace.enter_context(MariaDb.with_tls(workspace, authority))
    database = server.create_database()
    server.query(f"ALTER USER {database.account} REQUIRE SSL")
    site = make_site(database)
    shutil.copy(authority.path, site.root / "ca.pem")
    stranger = f"PDO::MYSQL_ATTR_SSL_CA => '{CertificateAuthority(workspace).path}'"

    for options, connects in [
        ("", False), ("PDO::MYSQL_ATTR_SSL_CA => 'ca.pem'", True), (stranger, False),
        (f"{stranger}, PDO::MYSQL_ATTR_SSL_VERIFY_SERVER_CERT => false", True),
    ]:
        append(config_file(site), f"$driver_options = [{options}];")
        for subcommand in "subscriptions", "worker":
            result = mxheadless(subcommand, cwd=site.root / "assets")
            assert (result.returncode == 0) == connects, (options, result.stderr)


def test_a_site_on_latin1_reads_what_the_command_writes(mxheadless, database, make_site):
    database.dsn = database.dsn.replace("utf8mb4", "latin1")
    site = make_site(database)
    mxheadless("subscribe", "--name=café", "--url=http://127.0.0.1:9/", cwd=site.root, check=True)
    assert database.query("SELECT name FROM {subscriptions}") == [{"name": "cafÃ©"}]
    assert " café " in mxheadless("subscriptions", cwd=site.root).stdout


def test_nothing_is_left_in_the_temporary_directory(mxheadless, workspace, database, site):
    temporary = workspace.directory("temporary")
    for subcommand in "subscriptions", "worker":
        mxheadless(subcommand, cwd=site.root, env={"TMPDIR": str(temporary)}, check=True)
    assert list(temporary.iterdir()) == []


def test_files_are_evaluated_as_php_would(mxheadless, database, site):
    moved = site.root.parent / "private"
    (site.root / "core").rename(moved)
    (site.root / "config.core.php").write_text(
        "\ufeff<?php define('MODX_CORE_PATH', dirname(__DIR__) . '/private/');\n"
        "define('MODX_CONFIG_KEY', 'live'); ?>\nstray\n")
    (moved / "config" / "config.inc.php").rename(moved / "config" / "shared.php")
    (moved / "config" / "live.inc.php").write_text(
        "<?php declare(strict_types=1);\n"
        "require dirname(__FILE__) . '/shared.php';\n"
        "echo \"dbase\\0wrong\\0\", $undefined; fwrite(STDERR, 'stray'); ob_start();\n"
        "$database_password = MODX_CONFIG_KEY === 'live' ? getenv('SITE_PASSWORD') : '';\n")
    flags = ["subscriptions", "--modx", site.root]
    assert outcome(mxheadless(*flags, env={"SITE_PASSWORD": database.password})) == EMPTY
    assert "Access denied" in mxheadless(*flags).stderr


@pytest.mark.parametrize("code, cause", [
    ("$database_password = 'x' 'hunter2';", "ParseError on line"),
    ("throw new Exception('hunter2');", "Exception on line"),
    ("require '/missing/file.php';", "/missing/file.php"),
    ("die('hunter2');", "exits early"),
    ("$database_dsn = 'sqlsrv:server=x';", "not for MySQL"),
    ("$database_user = 'me,pass=x';", "denied for user 'me,pass=x'"),
    ("$database_dsn = 'mysql:host=127.0.0.1';", "names no database"),
    ("$table_prefix = 'x` --';", "$table_prefix"),
])
def test_a_broken_config_names_its_fault(mxheadless, database, site, code, cause):
    append(config_file(site), code)
    result = mxheadless("subscriptions", "--modx", site.root)
    assert result.returncode == 1
    assert cause in result.stderr and "hunter2" not in result.stderr


def test_missing_php(mxheadless, site):
    result = mxheadless("subscriptions", "--modx", site.root, env={"PATH": str(site.root)})
    assert result.returncode == 1 and "install php-cli" in result.stderr


@needs_root
@pytest.mark.parametrize("owners, runners", [
    (("www-data", "daemon", "root"), ("www-data", "www-data")),
    (("root", "www-data", "daemon"), ("www-data", "www-data")),
    (("root", "root", "www-data"), ("nobody", "www-data")),
    (("root", "root", "root"), ("nobody", "nobody")),
])
def test_root_becomes_the_first_owner_on_its_way(mxheadless, workspace, sqlite, site, owners,
                                                 runners):
    reports = workspace.directory("reports")
    reports.chmod(0o777)
    files = (site.root / "config.core.php", config_file(site))
    for path in files:
        append(path, f"file_put_contents({php_literal(str(reports / path.name))}, "
                     "__FILE__ . \"\\n\" . file_get_contents('/proc/self/status'));")
    for path, owner in zip((site.root, *files), owners):
        os.chown(path, pwd.getpwnam(owner).pw_uid, 0)
    if set(owners) == {"root"}:
        site.root.chmod(0o700)

    assert outcome(mxheadless("subscriptions", "--modx", site.root, extra_groups=[0, 4])) == EMPTY
    for path, runner in zip(files, map(pwd.getpwnam, runners)):
        file, *lines = (reports / path.name).read_text().splitlines()
        status = {name: values for name, *values in map(str.split, lines)}
        assert file == str(path)
        assert (status["Uid:"], status["Gid:"], status["Groups:"]) == (
            [str(runner.pw_uid)] * 4, [str(runner.pw_gid)] * 4, [str(runner.pw_gid)])


@needs_root
@pytest.mark.parametrize("way", ["linked file", "core path", "linked site"])
def test_root_does_not_follow_a_tenant_to_a_neighbours_config(mxheadless, database, site, make_site,
                                                              way):
    hand_over(site.root, "daemon")
    config_file(site).chmod(0o600)
    tenant = make_site()
    if way == "linked file":
        config_file(tenant).unlink()
        config_file(tenant).symlink_to(config_file(site))
    elif way == "core path":
        (tenant.root / "config.core.php").write_text((site.root / "config.core.php").read_text())
    else:
        shutil.rmtree(tenant.root)
        tenant.root.symlink_to(site.root)
        hand_over(tenant.root.parent, "www-data")

    result = mxheadless("init", "--htaccess", "--modx", tenant.root)

    assert (result.returncode, result.stdout) == (1, "")
    assert "Permission denied" in result.stderr


@needs_root
def test_root_lends_a_tenants_config_none_of_its_rights(mxheadless, any_database, site):
    """The config names a neighbour's database, with a login or a file that only root can use."""
    neighbour = any_database
    subscription = neighbour.add_subscription("http://127.0.0.1:9/", name="private")
    if neighbour.driver == "mysql":
        dsn = f"mysql:unix_socket={neighbour.server.socket};dbname={neighbour.name}"
        append(config_file(site), f"$database_dsn = '{dsn}'; $database_user = 'root';")
    else:
        neighbour.path.parent.chmod(0o700)
    hand_over(site.root, "daemon")

    for arguments in ["subscriptions"], ["disable", subscription]:
        result = mxheadless(*arguments, cwd=site.root)
        assert (result.returncode, result.stdout) == (1, "")
        assert "denied" in result.stderr
    assert neighbour.count("subscriptions", "active = 1") == 1
