"""mpm-itk, whose children keep root's powers: a process of its own hosts the service."""

import os
import re
import signal
import threading
import time
from pathlib import Path

from harness import Answer, in_parallel, wait_until
from harness.sender import hosting, sender_pid
from harness.server import count_entries
from harness.workspace import SERVER_USER

API = "/api/v1/resources"
LIMIT_OF_THREE = "MxHeadless On\nMxHeadlessRateLimitMax 3\n"
HER = 61001
AS_HER = f"AssignUserID #{HER} #{HER}\nLogLevel mxheadless:info\n"


def status_of(pid, field):
    return re.search(rf"^{field}:(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)[1].split()


def helper_processes(server):
    """httpd's processes that have given up all of root's powers."""
    def is_powerless(pid):
        try:
            return int(status_of(pid, "CapPrm")[0], 16) == 0
        except OSError:
            return False

    return [pid for pid in server.child_pids() if is_powerless(pid)
            and status_of(pid, "Uid")[0] == str(SERVER_USER.pw_uid)]


def sending_host(mariadb, tenant):
    return f"LogLevel mxheadless:info\n{hosting(mariadb)}{tenant}"


def test_itk_counts_across_connections(httpd, site):
    site.htaccess(LIMIT_OF_THREE)
    server = httpd(site.virtual_host("AssignUserID nobody nogroup"), mpm="itk")
    assert server.client.statuses(5, API) == [200, 200, 200, 429, 429]


def test_itk_limits_hosts_of_different_users_apart(httpd, make_site):
    users = {"one.example": "nobody nogroup", "two.example": "daemon daemon"}
    server = httpd("MxHeadless On\nMxHeadlessRateLimitMax 10\n" + "".join(
        make_site().virtual_host(f"AssignUserID {user}", name=name)
        for name, user in users.items()), mpm="itk")
    hosts = list(users) * 30
    results = in_parallel(60, lambda n: server.client.get(API, {"Host": hosts[n]}).status, 8)
    assert sorted(results[0::2]) == sorted(results[1::2]) == [200] * 10 + [429] * 20


def test_itk_follows_settings_and_keys(httpd, site, database, mariadb):
    database.set_setting("mxheadless_rate_limit_max_requests", 77)
    key = database.add_api_key(rate_limit_max=5000)
    site.htaccess(f"MxHeadless On\n{database.login_directive}")
    server = httpd(site.virtual_host(f"""
        AssignUserID nobody nogroup
        MxHeadlessTenantDatabaseServer "{mariadb.parameters}" """), mpm="itk")

    def limit(headers=()):
        return server.client.get(API, headers).headers["X-RateLimit-Limit"]

    assert limit() == "77"
    assert limit({"X-API-Key": key}) == "5000"
    # Each connection is a process that ends with it, and must not take a refresh along.
    database.set_setting("mxheadless_rate_limit_max_requests", 88)
    wait_until(lambda: limit() == "88", 11, "the changed setting", interval=0.25)


def test_webhooks_leave_as_httpds_user_and_under_the_hosters_ceilings(
        httpd, mariadb, database, make_tenant, make_receiver):
    failing, private = make_receiver(Answer(500)), make_receiver(host="127.0.0.2")
    rows = [database.queue(database.add_subscription(r.url)) for r in (failing, private)]
    database.set_setting("mxheadless_webhook_allow_private_urls", 1)
    tenant = make_tenant("her", f"{database.login_directive}\nMxHeadlessWebhookMaxAttempts 9",
                         AS_HER + "MxHeadlessCeiling MxHeadlessWebhookMaxAttempts 1", owner=HER)
    server = httpd(sending_host(mariadb, tenant), mpm="itk")

    server.client.get(API, tenant.host)

    for row in rows:
        database.wait_for_delivery(row, status="failed", attempts=1)
    assert failing.requests[0].is_signed_with("test-secret") and not private.connections
    service = sender_pid(server)
    assert service in helper_processes(server)
    assert status_of(service, "Uid") == [str(SERVER_USER.pw_uid)] * 4


def test_no_child_starts_a_thread(httpd, mariadb, database, memcached, make_tenant):
    key = database.add_api_key(rate_limit_max=5000)
    tenant = make_tenant("her", database.login_directive, f"""{AS_HER}
        MxHeadlessMemcached {memcached.address}
        MxHeadlessMemcachedTimeout 5s""", owner=HER)
    server = httpd(sending_host(mariadb, tenant), mpm="itk")

    # The connection's process lives for as long as it stays open.
    with server.client.connect() as connection:
        answer = server.client.get(API, {**tenant.host, "X-API-Key": key}, connection=connection)
        children = set(server.child_pids()) - set(helper_processes(server))
        threads = {count_entries(child, "task") for child in children}

    assert answer.quota.limit == 5000 and memcached.stats()["curr_items"]
    assert threads - {0} == {1}


def test_memcached_is_shared_with_other_hosts_and_its_outage_is_bounded(httpd, site, memcached):
    def config(timeout):
        return site.virtual_host(f"""MxHeadless On
            MxHeadlessRateLimitMax 40
            MxHeadlessMemcached {memcached.address}
            MxHeadlessMemcachedTimeout {timeout}""")

    hosts = [httpd(config("5s"), mpm=mpm, expect_log="counts alone") for mpm in ("itk", "event")]
    statuses = in_parallel(80, lambda n: hosts[n % 2].client.get(API).status, 8)
    assert sorted(statuses) == [200] * 40 + [429] * 40

    hosts[0].reload(config("200ms"))
    memcached.freeze()
    answers = [hosts[0].client.get(API, source="127.0.0.2") for _ in range(41)]
    memcached.thaw()

    assert [answer.status for answer in answers] == [200] * 40 + [429]
    assert sum(answer.seconds > 0.19 for answer in answers) < 10
    hosts[0].wait_for_log("answers again")


def test_a_killed_service_is_replaced(httpd, mariadb, database, make_tenant, receiver):
    subscription = database.add_subscription(receiver.url)
    tenant = make_tenant("her", database.login_directive, AS_HER, owner=HER)
    server = httpd(sending_host(mariadb, tenant), mpm="itk")
    server.client.get(API, tenant.host)

    os.kill(sender_pid(server), signal.SIGKILL)

    database.wait_for_delivery(database.queue(subscription), status="delivered")
    server.wait_for_log("process has failed, and is started again")


def test_a_reload_waits_for_no_attempt_and_a_stop_releases_them(
        httpd, mariadb, database, make_tenant, make_receiver):
    held = make_receiver(Answer(held_until=(answer := threading.Event())))
    silent = make_receiver(Answer(silent=True))
    finished, released = (database.queue(database.add_subscription(r.url)) for r in (held, silent))
    tenant = make_tenant("her", database.login_directive, AS_HER, owner=HER)
    server = httpd(sending_host(mariadb, tenant), mpm="itk")
    server.client.get(API, tenant.host)
    held.wait_for()
    silent.wait_for()

    server.graceful()
    answer.set()

    silent.wait_for(2)
    assert database.delivery(finished)["status"] == "delivered" and len(held.requests) == 1
    assert server.stop() < 2
    row = database.delivery(released)
    assert row["attempts"] == 0 and (row["next_attempt_on"] or 0) <= time.time()


def test_a_site_that_httpds_user_cannot_read_goes_on_after_a_stop(
        httpd, mariadb, database, make_tenant, receiver):
    subscription = database.add_subscription(receiver.url)
    tenant = make_tenant("her", database.login_directive, AS_HER, owner=HER)
    tenant.root.chmod(0o700)
    server = httpd(sending_host(mariadb, tenant), mpm="itk")
    server.client.get(API, tenant.host)
    wait_until(lambda: list((server.root / "mxheadless" / "sites").iterdir()))
    server.stop()

    row = database.queue(subscription)
    server.start()

    database.wait_for_delivery(row, status="delivered")
