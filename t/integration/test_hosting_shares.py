"""Whatever one account creates, its neighbours keep their share; and the figures stay true."""

import re

import pytest

from harness import Answer, in_parallel, wait_until
from harness.sender import STATUS_PAGE, hosting

API = "/api/v1/resources"
HER, HIM = 61001, 61002
KEEP_ALIVE = "MaxKeepAliveRequests 0\n"
SURPLUS = "32 sites in this document root, so further sites there are limited as one"


def ask_all(server, requests):
    """The answers to (path, headers) pairs, in order, over one connection."""
    with server.client.connect() as connection:
        return [server.client.get(*request, connection=connection) for request in requests]


def series(server, family):
    return {name: value for name, value in server.client.metrics().items()
            if name.startswith(f"mxheadless_{family}{{")}


def assert_served_at_once(server, tenant, database, receiver):
    subscription = database.add_subscription(receiver.url)
    for _ in range(3):
        key = database.add_api_key(rate_limit_max=777)
        row = database.queue(subscription)
        answer = server.client.post(API, headers={**tenant.host, "X-API-Key": key})
        assert answer.quota.limit == 777
        database.wait_for_delivery(row, 1, status="delivered")


@pytest.mark.parametrize("trouble", ["silent receiver", "sleeping views"])
def test_one_tenants_many_sites_hold_up_no_neighbour(httpd, mariadb, make_database, make_tenant,
                                                     make_receiver, trouble):
    hers, his, silent = make_database(), make_database(), make_receiver(Answer(silent=True))
    her = make_tenant("her", owner=HER)
    him = make_tenant("him", his.login_directive, owner=HIM)
    for subscription in [hers.add_subscription(silent.url) for _ in range(4)]:
        hers.queue(subscription, 8)
    folders = [f"f{number}" for number in range(40)]
    for folder in folders:
        her.add_folder(folder, f"{hers.login_directive}\nMxHeadlessTablePrefix {folder}_\n"
                               f"MxHeadlessPrefix /{folder}/api")
        outbox = f"{folder}_mxheadless_webhook_deliveries"
        if trouble == "silent receiver":
            hers.query(f"CREATE TABLE {outbox} AS SELECT * FROM {{deliveries}}")
        else:
            hers.query(f"CREATE VIEW {folder}_system_settings AS"
                       " SELECT 'mxheadless_max_limit' AS `key`, SLEEP(60) AS `value`")
    server = httpd(f"{hosting(mariadb)}{her}{him}", expect_log=[SURPLUS, hers.name, "/her-"])

    in_parallel(len(folders), lambda n: server.client.get(f"/{folders[n]}{API}", her.host), 16)
    if trouble == "silent receiver":
        silent.wait_for(120)

    assert_served_at_once(server, him, his, make_receiver())
    silent.stop()


def test_one_tenants_keys_leave_bcrypt_to_a_neighbour(httpd, mariadb, make_database, make_tenant):
    hers, his = make_database(), make_database()
    key = his.add_api_key(rate_limit_max=777)
    for number in range(24):
        hers.insert("api_keys", {"lookup_id": f"k{number}", "secret_hash": "$2y$12$" + "." * 53})
    her = make_tenant("her", hers.login_directive, owner=HER)
    him = make_tenant("him", his.login_directive, owner=HIM)
    server = httpd(f"{hosting(mariadb)}{her}{him}")

    # Each asks for a quarter of a second of CPU time, and gives up waiting after one.
    in_parallel(24, lambda n: server.client.get(API, {**her.host, "X-API-Key": f"mxh_k{n}_x"}), 24)

    assert server.client.get(API, {**him.host, "X-API-Key": key}).quota.limit == 777
    assert f"api_key:{key.split('_')[1]}" in {entry.identity for entry in server.access_log(25)}


def test_sites_beyond_32_in_a_root_are_limited_as_one(httpd, mariadb, database, make_tenant,
                                                      receiver):
    her = make_tenant("her", owner=HER)
    him = make_tenant("him", database.login_directive, owner=HIM)
    paths = [f"/f{number}{API}" for number in range(14_000)]
    for number in range(len(paths)):
        (her.root / f"f{number}").mkdir()
        (her.root / f"f{number}" / ".htaccess").write_text(f"MxHeadlessPrefix /f{number}/api\n")
    server = httpd(f"{KEEP_ALIVE}{STATUS_PAGE}{hosting(mariadb)}MxHeadlessRateLimitWindow 1h\n"
                   f"{her}{him}", log_access=False)
    server.client.get(API, him.host)

    answers = ask_all(server, [(path, her.host) for path in paths])

    assert sum(answer.status != 429 for answer in answers) == 32 + 120
    assert len(server.wait_for_log(SURPLUS)) == 1
    names = {re.search('site="(.*?)"', name)[1] for name in series(server, "requests_total")}
    assert len(names) == 32 + 2 and f"{her.root}:*" in names
    assert server.client.metrics()["mxheadless_sites_cut"] == 1
    assert b"This list is cut" in server.client.get("/status").body
    assert_served_at_once(server, him, database, receiver)


def test_a_document_root_that_does_not_exist_is_no_site(httpd, workspace):
    homes = workspace.directory("homes")
    (homes / "real").mkdir()
    server = httpd(f"""{KEEP_ALIVE}{STATUS_PAGE}
        MxHeadless On
        VirtualDocumentRoot "{homes}/%0"
        <Directory "{homes}">
            Require all granted
        </Directory>""", modules=["vhost_alias"])

    ask_all(server, [(API, {"Host": host}) for host in ["real", *(f"h{n}" for n in range(300))]])

    assert list(series(server, "blocked_clients")) == [
        f'mxheadless_blocked_clients{{site="{homes}/real:/api"}}']
    assert server.client.metrics()["mxheadless_counters_used"] == 1


def test_a_tenant_who_fills_the_counters_evicts_her_own(httpd, make_tenant):
    her = make_tenant("her", "MxHeadlessRateLimitMax 1\nMxHeadlessRateLimitWindow 30d", owner=HER)
    him = make_tenant("him", "MxHeadlessRateLimitMax 5", owner=HIM)
    server = httpd(f"{KEEP_ALIVE}MxHeadless On\nMxHeadlessCounters 64\n"
                   f"MxHeadlessTrustedProxies 127.0.0.1\n{her}{him}")

    # Before each request of his four clients come 60 of hers, which end blocked.
    requests = []
    for turn in range(40):
        requests += [(API, {**her.host, "X-Forwarded-For": f"10.0.{turn}.{number // 2}"})
                     for number in range(60)]
        requests.append((API, {**him.host, "X-Forwarded-For": f"192.0.2.{turn % 4}"}))
    statuses = [answer.status for answer in ask_all(server, requests)[60::61]]

    assert statuses == [200] * 20 + [429] * 20


def test_ten_thousand_blocked_clients_are_all_counted(httpd, make_tenant):
    shop = make_tenant("shop", directives="MxHeadlessSiteName shop")
    server = httpd(f"{KEEP_ALIVE}{STATUS_PAGE}MxHeadless On\nMxHeadlessRateLimitMax 1\n"
                   f"MxHeadlessRateLimitWindow 1h\nMxHeadlessTrustedProxies 127.0.0.1\n{shop}",
                   log_access=False)

    ask_all(server, [(API, {"X-Forwarded-For": f"10.0.{number // 250}.{number % 250}"})
                     for number in range(10_000) for _ in range(2)])

    assert series(server, "blocked_clients") == {'mxheadless_blocked_clients{site="shop"}': 10_000}
    assert b"over their limit now: 10000" in server.client.get("/status").body


def test_five_thousand_sites_are_all_listed(httpd, workspace):
    root = workspace.directory("root")
    hosts = "".join(f"<VirtualHost *:*>\nServerName h{number}\nMxHeadlessSiteName s{number}\n"
                    "</VirtualHost>\n" for number in range(5000))
    server = httpd(f'{KEEP_ALIVE}{STATUS_PAGE}MxHeadless On\nDocumentRoot "{root}"\n'
                   f'<Directory "{root}">\nRequire all granted\n</Directory>\n{hosts}',
                   log_access=False)

    ask_all(server, [(API, {"Host": f"h{number}"}) for number in range(5000)])

    assert len(series(server, "blocked_clients")) == 5000
    assert server.client.metrics()["mxheadless_sites_cut"] == 0


def test_one_name_for_two_databases_sends_both_outboxes(httpd, mariadb, make_database, make_tenant,
                                                        receiver):
    databases = make_database(), make_database()
    server = httpd(STATUS_PAGE + hosting(mariadb) + "MxHeadlessSiteName shop\n" + "".join(
        str(make_tenant(database.name, directives=database.directive)) for database in databases))

    for left, database in zip((119, 118), databases):
        assert server.client.get(API, {"Host": database.name}).quota.remaining == left
        database.wait_for_delivery(database.queue(database.add_subscription(receiver.url)),
                                   status="delivered")
    wait_until(lambda: set(series(server, "outbox_pending")) == {
        'mxheadless_outbox_pending{site="shop"}', 'mxheadless_outbox_pending{site="shop #2"}'})
