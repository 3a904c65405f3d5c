"""The shipped alert rules: when each fires, and that a healthy server raises none."""

import json
import pathlib
import re
import subprocess

import pytest

from harness import wait_until

RULES = pathlib.Path(__file__).parents[2] / "conf" / "alerts.yml"
NAMES = re.findall(r"alert: MxHeadless(\w+)", RULES.read_text())

FAILED = 'delivery_attempts_total{site="a",outcome="failed"}'
FAILED_ROWS = 'subscription_failed{site="a",subscription="1"}'
PAUSED = 'subscription_state{site="a",subscription="1",state="paused"}'
OLDEST = 'outbox_oldest_age_seconds{site="a"}'
DATABASE = 'database_up{site="a"}'
ERRORS = 'outbox_database_errors_total{site="a"}'
ADMITTED, LIMITED, OVERLOADED, MISCONFIGURED = (
    f'requests_total{{site="a",verdict="{verdict}"}}'
    for verdict in ("admitted", "rate_limited", "overloaded", "misconfigured"))
UP = 'up{job="mxheadless"}'

# Half an hour of samples, a minute apart, and the one alert that is firing at its end.
TROUBLES = {
    "httpd is down": ({UP: "1x9 0x20"}, "NotScraped"),
    "the service hangs": ({"service_stalled": "0x9 1x20"}, "ServiceStalled"),
    "the database is away": ({DATABASE: "1x4 0x25", ERRORS: "0+2x30"}, "DatabaseDown"),
    "the database comes and goes": ({DATABASE: "0 0 0 0 1 " * 6 + "0"}, "DatabaseDown"),
    "the outbox is read-only": ({DATABASE: "1x30", ERRORS: "0+2x30"}, "OutboxFailing"),
    "rows wait": ({OLDEST: "0+60x30", PAUSED: "0x30"}, "WebhooksLate"),
    "a receiver is dead": ({OLDEST: "0+60x30", PAUSED: "0x4 1x25"}, "SubscriptionPaused"),
    "a row is given up": ({FAILED: "0x9 1x20", FAILED_ROWS: "0x9 1x20"}, "DeliveriesFailed"),
    "a row is given up, uncounted": ({FAILED: "0x9 1x20"}, "DeliveriesFailed"),
    "a directive is mistyped": ({MISCONFIGURED: "0x19 1+1x10"}, "Misconfigured"),
    "PHP is swamped": ({OVERLOADED: "0+20x30", ADMITTED: "0+100x30"}, "Overloaded"),
    "PHP is stuck": ({OVERLOADED: "0+20x30", ADMITTED: "7x30"}, "Overloaded"),
    "a proxy is not trusted": ({'untrusted_proxy{site="a"}': "1x30"}, "UntrustedProxy"),
    "memcached is down": ({'memcached_up{server="m"}': "1x9 0x20"}, "MemcachedDown"),
    "the table is full": ({"counters_used": "95x30", "counters_capacity": "100x30"},
                          "CountersFull"),
    "a site has no room": ({"sites_cut": "0x28 1x1"}, "SitesCut"),
}

# None of these raises an alert at any time.
DAILY_LIFE = {
    "a flood is refused": {LIMITED: "0+90000x30", ADMITTED: "0+100x30", OVERLOADED: "0x30"},
    "httpd restarts": {UP: "1x9 0 1x19", ADMITTED: "0+100x9 _ 0+100x19", FAILED: "3x9 _ 0x19",
                       ERRORS: "5x9 _ 0x19", "service_stalled": "0x9 _ 1 0x18"},
    "the database restarts": {DATABASE: "1x9 0 0 1x18", ERRORS: "0x9 2 4x19"},
    "a front end is deployed": {OLDEST: "0x4 0+60x9 0x15", PAUSED: "0x6 1x7 0x15"},
    "rows are replayed late": {OLDEST: "0x9 1500 0x19", FAILED: "39x30",
                               FAILED_ROWS: "39x9 0x20"},
    "a failed row is caught up": {FAILED: "0x9 1x20", FAILED_ROWS: "0x9 1 1 0x18"},
    "old failures are kept": {FAILED: "3x30", FAILED_ROWS: "3x30"},
    "a burst meets PHP": {OVERLOADED: "0x9 500x20", ADMITTED: "0+100x30"},
    "memcached times out once": {'memcached_up{server="m"}': "1x9 0 1x19"},
}


def case(name, series, minutes, alert=None):
    """A promtool test: at each of these minutes, exactly this alert is firing."""
    firing = [{"labels": f'{{alertname="MxHeadless{alert}"}}', "value": 1}] if alert else []
    return {
        "name": name, "interval": "1m",
        "input_series": [{"series": key if key == UP else f"mxheadless_{key}", "values": values}
                         for key, values in series.items()],
        "promql_expr_test": [{"expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                              "eval_time": f"{minute}m", "exp_samples": firing}
                             for minute in minutes]}


@pytest.fixture
def assert_rules_pass(workspace):
    def check(cases):
        path = workspace.directory("rules") / "test.yml"
        path.write_text(json.dumps({"rule_files": [str(RULES)], "tests": cases}))
        result = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return check


def test_each_trouble_raises_its_one_alert(assert_rules_pass):
    assert {alert for _, alert in TROUBLES.values()} == set(NAMES)
    assert_rules_pass([case(name, series, [30], alert)
                       for name, (series, alert) in TROUBLES.items()])


def test_daily_life_raises_none(assert_rules_pass):
    assert_rules_pass([case(name, series, range(31)) for name, series in DAILY_LIFE.items()])


def test_a_healthy_site_after_an_edit_has_every_metric_and_raises_none(
        httpd, site, database, receiver, memcached, assert_rules_pass):
    subscription = database.add_subscription(receiver.url)
    server = httpd("<Location /status>\nMxHeadlessStatus On\nRequire local\n</Location>\n"
                   + site.virtual_host(f"""
        MxHeadless On
        MxHeadlessSiteName shop
        MxHeadlessWebhookAllowNetworks 127.0.0.1
        MxHeadlessMemcached {memcached.address}
        MxHeadlessMemcachedTimeout 10s
        {database.directive}"""))
    assert server.client.post("/api/v1/resources", "{}").status == 201
    settled = {'mxheadless_delivery_attempts_total{site="shop",outcome="delivered"}': 1,
               'mxheadless_outbox_pending{site="shop"}': 0,
               'mxheadless_outbox_oldest_age_seconds{site="shop"}': 0,
               f'mxheadless_subscription_failed{{site="shop",subscription="{subscription}"}}': 0}

    figures = wait_until(
        lambda: settled.items() <= (now := server.client.metrics()).items() and now, 20)

    assert set(re.findall(r"mxheadless_\w+", RULES.read_text())) <= {
        name.partition("{")[0] for name in figures}
    assert_rules_pass([case("healthy", {name.removeprefix("mxheadless_"): f"{value:.0f}x30"
                                        for name, value in figures.items()}, [30])])
