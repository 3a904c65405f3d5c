"""A graceful reload from another build of the module into this one."""

import os
import shutil
import subprocess

import pytest

from harness import Answer, in_parallel
from harness.product import BUILD, CHECKOUT, MODULE
from harness.sender import sending

API = "/api/v1/resources"
FIRST_RELEASE = "0d7a5f3"
SETTINGS = "src/settings/settings"

pytestmark = pytest.mark.skipif(bool(os.environ.get("MXH_PRELOAD")),
                                reason="the other build has no sanitizers")


def compile_module(source):
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "apr-1", "apr-util-1", "libcurl", "libcrypto",
         "jansson"], text=True).split()
    files = [path for path in source.rglob("*.c") if "cli" not in path.parts]
    subprocess.run(["gcc", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,--build-id",
                    '-DVERSION="0"', "-Isrc", "-I/usr/include/apache2", *files, *flags,
                    "-o", "module.so"], cwd=source, check=True)
    return source / "module.so"


def replace_once(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def with_one_more_setting(source):
    """It comes first, so every other setting has another number."""
    shutil.copytree(CHECKOUT / "src", source / "src")
    shutil.copy(CHECKOUT / "mod_mxheadless.c", source)
    shutil.copy(BUILD / "markup_files.c", source)
    replace_once(source / f"{SETTINGS}.h", "    MXH_MODE,", "MXH_EXTRA, MXH_MODE,")
    replace_once(source / f"{SETTINGS}.c", "    [MXH_MODE] =",
                 '{"MxHeadlessExtra", NULL, MXH_TYPE_FLAG, TENANT, "On"}, [MXH_MODE] =')


def first_release(source):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "src", "mod_mxheadless.c"],
                             cwd=CHECKOUT, capture_output=True) if shutil.which("git") else None
    if not archive or archive.returncode:
        pytest.skip("this checkout has no history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)


@pytest.mark.parametrize("other_build", [with_one_more_setting, first_release])
def test_a_reload_into_this_build_crashes_nothing_and_loses_no_row(
        httpd, workspace, site, database, make_receiver, other_build):
    source = workspace.directory("source")
    other_build(source)
    module = compile_module(source)
    receiver = make_receiver(Answer(delay=0.02))
    database.queue(database.add_subscription(receiver.url), 300)
    database.set_setting("mxheadless_rate_limit_max_requests", 777)
    database.set_setting("mxheadless_trusted_proxies", "127.0.0.1")
    database.set_setting("mxheadless_max_limit", 5)
    key = database.add_api_key(rate_limit_max=888)
    server = httpd(site.virtual_host(sending(database)), module=module)

    def limits():
        return set(in_parallel(20, lambda n: server.client.get(
            f"{API}?limit=9", {"X-API-Key": key} if n % 2 else {}).quota.limit))

    assert limits() == {777, 888}
    receiver.wait_for(20)
    module.unlink()
    shutil.copy(MODULE, module)

    server.graceful()

    assert limits() == {777, 888}
    database.wait_until_all_delivered()
    assert sorted(receiver.delivery_ids()) == list(range(1, 301))
    server.reload()
    remaining = server.client.get(API).quota.remaining
    server.reload()
    assert server.client.get(API).quota.remaining == remaining - 1, "the same build keeps counts"
