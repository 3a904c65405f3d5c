"""Fixtures for the integration tests.

A test's httpd servers stop first, so that they never log the loss of its database, memcached
or receivers, which stop with its workspace.
"""

import contextlib
import functools
import os

import pytest

from harness import (CertificateAuthority, Httpd, MariaDb, Memcached, PhpFpm, Receiver, Relay,
                     Site, Sqlite, Tenant, Workspace, run_command)

pytest.register_assert_rewrite("harness.editor")

DATABASE_FIXTURES = ("any_database", "database", "sqlite")


@pytest.fixture(scope="session")
def shared_workspace():
    with Workspace() as workspace:
        yield workspace


@pytest.fixture(scope="session")
def php(shared_workspace):
    return shared_workspace.enter_context(PhpFpm(shared_workspace))


@pytest.fixture(scope="session")
def mariadb(shared_workspace):
    """A test that has a `database` may freeze or kill this server: teardown revives it."""
    return shared_workspace.enter_context(MariaDb(shared_workspace))


@pytest.fixture(scope="session")
def authority(shared_workspace):
    return CertificateAuthority(shared_workspace)


@pytest.fixture
def workspace():
    with Workspace() as workspace:
        yield workspace


@pytest.fixture(params=["event", "prefork"])
def mpm(request):
    """Runs the test once on each main MPM; `httpd` follows it."""
    return request.param


@pytest.fixture
def make_database(workspace, mariadb):
    return lambda **options: workspace.enter_context(mariadb.create_database(**options))


@pytest.fixture
def database(make_database):
    return make_database()


@pytest.fixture
def relay(workspace, mariadb, database):
    """Stands between httpd and `database`, whose directive then leads to it."""
    relay = workspace.enter_context(Relay(mariadb.port))
    database.directive = database.directive.replace(f"port={mariadb.port}", f"port={relay.port}")
    return relay


@pytest.fixture
def sqlite(workspace):
    return workspace.enter_context(Sqlite(workspace))


@pytest.fixture(params=["database", "sqlite"], ids=["mariadb", "sqlite"])
def any_database(request):
    """Runs the test once on each driver."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def make_site(workspace, php):
    return functools.partial(Site, workspace, php)


@pytest.fixture
def make_tenant(workspace):
    return functools.partial(Tenant, workspace)


@pytest.fixture
def site(request, make_site):
    """The stand-in site, on the test's database if it asks for one."""
    for name in DATABASE_FIXTURES:
        if name in request.fixturenames:
            return make_site(request.getfixturevalue(name))
    return make_site()


@pytest.fixture
def httpd(request, workspace):
    """httpd(config, **options) starts a server, whose log is checked once it has stopped."""
    def finish(server):
        try:
            server.stop()
        finally:
            # pytest shows this beside a failure.
            print(server.error_log()[-8000:])
        server.check_log()

    def make_httpd(config="", *, start=True, expect_log=(), **options):
        if "mpm" in request.fixturenames:
            options.setdefault("mpm", request.getfixturevalue("mpm"))
        if options.get("mpm") == "itk" and os.geteuid() != 0:
            pytest.skip("mpm-itk needs root")
        if "php" in options.get("modules", ()) and os.environ.get("MXH_PRELOAD"):
            pytest.skip("mod_php loads its extensions in a way that the sanitizers refuse")
        server = Httpd(workspace, config, **options)
        server.expect_log(*([expect_log] if isinstance(expect_log, str) else expect_log))
        servers.append(server)
        return server.start() if start else server

    servers = []
    yield make_httpd
    with contextlib.ExitStack() as teardown:
        for server in servers:
            teardown.callback(finish, server)


@pytest.fixture
def make_memcached(workspace):
    return lambda **options: workspace.enter_context(Memcached(workspace, **options))


@pytest.fixture
def memcached(make_memcached):
    return make_memcached()


@pytest.fixture
def make_receiver(workspace):
    return lambda *answer, **options: workspace.enter_context(Receiver(*answer, **options))


@pytest.fixture
def receiver(make_receiver):
    return make_receiver()


@pytest.fixture
def mxheadless(workspace):
    """mxheadless(*arguments) runs the command, by default in a directory with no site."""
    return functools.partial(run_command, cwd=workspace.root)
