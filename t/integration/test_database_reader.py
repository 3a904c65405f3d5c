"""The reader of sites' files: what a tenant cannot make it do, and who can reach it."""

import html
import os
import signal
from pathlib import Path

import pytest

from harness import Relay, Site, wait_until
from harness.sender import STATUS_PAGE, hosting, sender_pid
from harness.tenant import readers
from harness.workspace import IS_ROOT, SERVER_USER, hand_over

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="tenants are Unix users of their own")

API = "/api/v1/resources"
HER, HIM = 61001, 61002
TWO_LINES = "MxHeadless On\nMxHeadlessDatabase modx"
UNREACHED = "webhooks wait for the database|the last known settings"


@pytest.fixture
def database(database):
    """Its limit shows that it was read."""
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    return database


def limit_of(server, tenant, path=API):
    return server.client.get(path, tenant.host).quota.limit


def await_reason(server, tenant, reason):
    def section():
        page = html.unescape(server.client.get("/status").body.decode())
        return "".join(part for part in page.split("<section>") if f"<h2>{tenant.root}" in part)

    wait_until(lambda: "cannot be reached" in section(), what=f"a failure of {tenant.name}")
    assert reason in section()


def sockets_of(pid):
    names = set()
    for path in Path(f"/proc/{pid}").glob("fd/*"):
        try:
            names.add(os.readlink(path))
        except PermissionError:
            pytest.skip("another user's descriptors take CAP_SYS_PTRACE")
        except FileNotFoundError:
            pass
    return {name for name in names if name.startswith("socket:")}


def link(path, target, owner=HER):
    path.unlink(missing_ok=True)
    path.symlink_to(target)
    os.lchown(path, owner, owner)


def test_files_that_cannot_be_used_are_refused_with_the_reason(httpd, workspace, mariadb, database,
                                                               make_tenant):
    his = make_tenant("his", TWO_LINES, owner=HIM)
    secret = his.install_modx(database)
    public = his.write(secret.with_name("public.php"), secret.read_text())
    trace = workspace.directory("trace") / "trace"
    trace.parent.chmod(0o777)

    def write(code):
        return lambda config: config.write_text(f"{config.read_text()}{code}")

    def fifo(config):
        config.unlink()
        os.mkfifo(config)

    faults = [
        ("Permission denied", lambda config: link(config, secret)),
        ("belongs neither to the site's account nor to root", lambda config: link(config, public)),
        ("is not a regular file", lambda config: link(config, "/dev/zero")),
        ("a link on the way is another user's", lambda config: link(config, "/etc/passwd", HIM)),
        ("is not a regular file", fifo),
        ("is too large", lambda config: os.truncate(config, 1 << 40)),
        ("No such file", Path.unlink),
        ("config.inc.php computes $database_password at line 9",
         write(f"touch('{trace}'); $database_password = getenv('P');")),
        ("is not for MySQL", write(f"$database_dsn = 'sqlite:{trace}';")),
        ("$table_prefix must be letters", write("$table_prefix = 'other`.`modx_';")),
        ("charset= takes", write("$database_dsn = \"mysql:dbname=a;charset=utf8, @a = 1\";")),
        ("Permission denied", write(f"$driver_options = [PDO::MYSQL_ATTR_SSL_KEY => '{secret}'];")),
    ]
    tenants = [make_tenant(f"her{number}", TWO_LINES, owner=HER) for number in range(len(faults))]
    for tenant, (_, spoil) in zip(tenants, faults):
        spoil(tenant.install_modx(database))
    server = httpd(STATUS_PAGE + hosting(mariadb) + "".join(map(str, [*tenants, his])),
                   expect_log=UNREACHED)

    for tenant, (reason, _) in zip(tenants, faults):
        assert limit_of(server, tenant) == 120, reason
        await_reason(server, tenant, reason)
    assert limit_of(server, his) == 77
    assert not trace.exists() and database.password not in server.error_log()


@pytest.mark.parametrize("way", ["linked folder", "linked root", "folder of root's", "his folder"])
def test_a_neighbours_directory_is_not_read_for_her(httpd, mariadb, database, make_tenant, way):
    his, hers = make_tenant("his", TWO_LINES, owner=HIM), make_tenant("her", owner=HER,
                                                                      home_mode=0o711)
    config = his.install_modx(database)
    if way == "folder of root's":
        hand_over(his.root, 0)
        config.chmod(0o644)
    if way == "his folder":
        his.root.rename(hers.root / "shop")
    elif way == "linked root":
        hers.root.rename(hers.home / "former")
        link(hers.root, his.root)
    else:
        link(hers.root / "shop", his.root)
    server = httpd(STATUS_PAGE + hosting(mariadb) + str(hers), expect_log=UNREACHED)

    assert limit_of(server, hers, API if way == "linked root" else f"/shop{API}") == 120
    await_reason(server, hers, "belongs neither" if way == "his folder" else "a link leads")


def test_the_hosters_server_stands_whatever_the_dsn_names(httpd, mariadb, database, make_tenant):
    hers = make_tenant("her", TWO_LINES, owner=HER)
    with Relay(mariadb.port) as other:
        hers.install_modx(database, database_dsn=(
            f"mysql:host=127.0.0.1;port={other.port};unix_socket=/missing;dbname={database.name}"))
        assert limit_of(httpd(hosting(mariadb) + str(hers)), hers) == 77
        assert not other.accepted


def test_files_cannot_borrow_the_login_of_httpds_user(httpd, mariadb, database, make_tenant):
    account = f"'{SERVER_USER.pw_name}'@localhost"
    mariadb.query(f"CREATE USER {account} IDENTIFIED VIA unix_socket")
    try:
        mariadb.query(f"GRANT ALL ON {database.name}.* TO {account}")
        hers = make_tenant("her", directives=TWO_LINES, owner=HER)
        hers.install_modx(database, database_user=SERVER_USER.pw_name, database_dsn=(
            f"mysql:unix_socket={mariadb.socket};dbname={database.name}"))
        server = httpd(STATUS_PAGE + str(hers), expect_log=UNREACHED)

        assert limit_of(server, hers) == 120
        await_reason(server, hers, "goes by httpd's Unix user")
    finally:
        mariadb.query(f"DROP USER {account}")


@pytest.mark.parametrize("neighbour", ["mod_php", "itk"])
def test_no_child_that_runs_a_tenants_code_can_ask(httpd, workspace, mariadb, database, neighbour):
    site = Site(workspace, None, database)
    site.htaccess(TWO_LINES)
    server = httpd(f"LogLevel mxheadless:info\n{hosting(mariadb)}{site.virtual_host()}",
                   **({"mpm": "itk"} if neighbour == "itk"
                      else {"mpm": "prefork", "modules": ["php"]}))
    assert server.client.get(API).quota.limit == 77
    service = sender_pid(server)
    keeper = int(Path(f"/proc/{service}/stat").read_text().rpartition(")")[2].split()[1])
    asking = sockets_of(service) & sockets_of(server.pid)

    assert len(asking) == 2, "the reader's socket, and the command's"
    wait_until(lambda: {pid for pid in server.child_pids() if asking & sockets_of(pid)}
               == {keeper, service}, what="every child to have closed it")


def test_the_reader_holds_nothing_of_httpds_and_is_replaced(httpd, mariadb, database, make_tenant):
    hers = make_tenant("her", TWO_LINES, owner=HER)
    hers.install_modx(database)
    server = httpd(hosting(mariadb) + str(hers))
    [first] = wait_until(lambda: readers(server))
    wait_until(lambda: len(os.listdir(f"/proc/{first}/fd")) == 4)

    os.kill(first, signal.SIGKILL)
    server.wait_for_log("the reader of sites' files has ended")
    wait_until(lambda: limit_of(server, hers) == 77)

    server.reload()
    wait_until(lambda: len(readers(server)) == 1)
