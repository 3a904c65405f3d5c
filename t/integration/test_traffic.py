"""Every request and delivery is entered once in its site's last day, under its sender."""

import pytest

from harness import Answer, wait_until
from harness.caching import await_hit, caching
from harness.control import Operator
from stubs.clock import Clock

API = "/api/v1/resources"
SHOP = """
    MxHeadless On
    MxHeadlessRateLimitMax 2
    MxHeadlessRateLimitWindow 1h
    MxHeadlessTrustedProxies 127.0.0.1
"""


def send(server, count, address, target=API, **headers):
    server.client.statuses(count, target, {"X-Forwarded-For": address, **headers})


def wait_for_figures(operator, **expected):
    wait_until(lambda: [expected.items() <= site.items()
                        for site in operator.json("status")["sites"]] == [True], 15, str(expected))


def top(operator, kind):
    return [(row["name"], row["admitted"], row["refused"]) for row in operator.json("top")[kind]]


@pytest.mark.parametrize("mode, refused, shadowed", [("On", 22, 0), ("Shadow", 0, 22)])
def test_each_kind_of_request_is_its_senders(httpd, workspace, site, sqlite, mode, refused,
                                             shadowed):
    key = sqlite.add_api_key()
    server = httpd(site.main_server(
        f"{SHOP}MxHeadless {mode}\nMxHeadlessRateLimitExempt 192.0.2.3\n{sqlite.directive}"))
    operator = Operator(workspace, server)
    send(server, 20, "192.0.2.1")
    send(server, 5, "2001:db8::2", **{"X-API-Key": key})
    server.reload()
    send(server, 4, "192.0.2.3")
    send(server, 1, "192.0.2.4", f"{API}/{'x' * 3000}")

    wait_for_figures(operator, admitted=8, refused=refused, shadowed=shadowed)
    assert top(operator, "clients") == [
        ("192.0.2.1", 2, 18), ("2001:db8::", 2, 3), ("192.0.2.3", 4, 0), ("192.0.2.4", 0, 1)]
    assert top(operator, "keys") == [(f"api_key:{key.split('_')[1]}", 2, 3)]


def test_a_site_with_no_database_keeps_its_figures_for_a_day(httpd, workspace, site):
    clock = Clock(workspace)
    server = httpd(site.main_server(SHOP), env=clock.env)
    operator = Operator(workspace, server)
    send(server, 3, "192.0.2.1")
    clock.add(23 * 3600)
    send(server, 1, "192.0.2.2")
    wait_for_figures(operator, admitted=3, refused=1)

    clock.add(2 * 3600)

    wait_for_figures(operator, admitted=1, refused=0)
    assert top(operator, "clients") == [("192.0.2.2", 1, 0)]


def test_answers_from_the_cache_are_counted(httpd, workspace, site, sqlite):
    sqlite.add_resource()
    server = httpd(caching(site, sqlite))
    await_hit(server.client, API)
    server.client.get(API)

    figures = server.client.metrics()
    counted = {label: sum(value for name, value in figures.items() if f'="{label}"' in name)
               for label in ("admitted", "hit")}
    assert counted["hit"]
    wait_for_figures(Operator(workspace, server), admitted=counted["admitted"],
                     cached=counted["hit"])


def test_deliveries_are_counted(httpd, workspace, site, database, make_receiver):
    database.queue(database.add_subscription(make_receiver().url), 3)
    database.queue(database.add_subscription(make_receiver(Answer(503)).url), attempts=4)
    server = httpd(site.main_server(
        f"{SHOP}MxHeadlessWebhookAllowNetworks 127.0.0.1\n{database.directive}"))

    wait_for_figures(Operator(workspace, server), delivered=3, failed=1)
