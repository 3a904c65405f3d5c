"""A receiver that is down or throttles: the pause, the catch-up, and what shows of them."""

import email.utils
import time

import pytest

from harness import Answer, wait_until
from harness.httpd import PAUSED
from harness.sender import STATUS_PAGE, hosting, sending, wake

BACK = r"subscription \d+ is back"


class Outage:
    """One subscription, whose receiver begins by answering 503."""

    def __init__(self, httpd, database, make_receiver):
        self.httpd, self.database = httpd, database
        self.receiver = make_receiver(Answer(503))
        self._before = 0  # the requests that the server's own figures do not count
        self.subscription = database.add_subscription(self.receiver.url)

    def queue(self, count=1, **columns):
        return self.database.queue(self.subscription, count, **columns)

    def start(self, *directives):
        self.server = self.httpd(STATUS_PAGE + sending(self.database, "MxHeadlessSiteName shop",
                                                       *directives))
        return self.server

    def restart(self):
        self.server.stop()
        self._before = len(self.receiver.requests)
        self.server.start()

    def figure(self, name, labels=""):
        return self.server.client.metrics().get(
            f'mxheadless_subscription_{name}{{site="shop",subscription="{self.subscription}"'
            f"{labels}}}")

    def wait_for_state(self, state):
        wait_until(lambda: self.figure("state", f',state="{state}"'), what=state)

    def settle(self, requests=1):
        """Wait for so many requests in all, and until the outcome of each is written."""
        def recorded():
            return sum(value for name, value in self.server.client.metrics().items()
                       if name.startswith("mxheadless_delivery_attempts_total"))

        wait_until(lambda: requests <= recorded() + self._before == len(self.receiver.requests),
                   what=f"{requests} outcomes")
        return len(self.receiver.requests)

    def wait(self, seconds, sends=True):
        """Let time pass. Returns the requests that it brought."""
        before = self.settle(0)
        self.database.pass_time(seconds)
        wake(self.server)
        if not sends:
            # A row of another subscription shows that the sender has looked.
            marker = self.database.insert("deliveries", {"event": "x", "payload": "", "url": ""})
            self.database.wait_for_delivery(marker, status="failed")
            self.database.query("DELETE FROM {deliveries} WHERE id = ?", marker)
            self._before -= 1
        return self.settle(before + sends) - before

    def lose(self, row):
        """Let a row use up its five attempts."""
        self.settle()
        while self.database.delivery(row)["status"] != "failed":
            self.wait(241)


@pytest.fixture
def outage(httpd, database, make_receiver):
    return Outage(httpd, database, make_receiver)


@pytest.mark.parametrize("rows", [100, 3])
def test_an_hour_of_503_costs_no_row(httpd, any_database, make_receiver, rows):
    outage = Outage(httpd, any_database, make_receiver)
    outage.queue(rows)
    server = outage.start()
    outage.settle(3)

    for minute in range(60):
        assert outage.wait(61 if rows > 3 or minute > 20 else 241) <= (1 if minute else 3)
        if minute == 30:
            outage.restart()
            outage.wait_for_state("paused")
            wait_until(lambda: (outage.figure("overdue"), outage.figure("failed"))
                       == ((100, 0) if rows == 100 else (0, 3)))
    outage.receiver.answer = Answer()
    outage.wait(61)

    any_database.wait_until_all_delivered(10)
    outage.wait_for_state("healthy")
    [warning], [notice] = server.log_lines(PAUSED), server.log_lines(BACK)
    assert ":warn]" in warning and "shop: subscription 1 " in warning and "HTTP 503" in warning
    assert notice.endswith(f"queued again: {0 if rows == 100 else 2}")


def test_a_closed_port_is_tried_once_a_minute_and_the_row_stays_as_it_failed(outage, make_receiver):
    outage.receiver.stop()
    row = outage.queue(attempts=4)
    outage.start().wait_for_log(PAUSED)
    failed = outage.database.wait_for_delivery(row, status="failed")
    receiver = make_receiver(script=[Answer(502)], port=outage.receiver.port)

    for requests in 1, 2:
        wait_until(lambda: outage.database.count("trouble", "kind = 0 AND number = ?", requests))
        assert outage.database.delivery(row)["attempts"] == failed["attempts"] == 5
        outage.database.pass_time(61)
        receiver.wait_for(requests)

    outage.database.wait_for_delivery(row, status="delivered")


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_a_receiver_that_takes_60_a_minute_gets_all_1000(outage, form):
    def throttle(_):
        later = "60" if form == "seconds" else email.utils.formatdate(time.time() + 61, usegmt=True)
        return Answer() if next(allowance, None) else Answer(429, {"Retry-After": later})

    allowance = iter(range(1, 61))
    outage.receiver.answer = throttle
    outage.queue(1000)
    outage.start()
    for minute in range(1, 17):
        wait_until(lambda: len(outage.server.log_lines(PAUSED)) == minute)
        if minute == 1:
            assert outage.wait(45, sends=False) == 0
        outage.settle()
        allowance = iter(range(1, 61))
        outage.wait(63)

    outage.database.wait_until_all_delivered()
    assert len(outage.receiver.requests) <= 1000 + 16 * 16


def test_a_retry_after_counts_for_an_hour_at_most(outage):
    outage.receiver.script.append(Answer(503, {"Retry-After": "86400"}))
    outage.queue()
    outage.start()
    outage.settle()

    assert outage.wait(3500, sends=False) == 0
    assert outage.wait(102) == 1


def test_100000_rows_cost_two_hosts_one_request_a_turn(outage, httpd):
    outage.queue(100_000)
    outage.start()
    outage.wait_for_state("paused")
    first = outage.settle()
    other = httpd(sending(outage.database))

    for turn in range(1, 4):
        outage.database.query("UPDATE {trouble} SET time = time - 31 WHERE kind = 0")
        wake(other)
        wake(outage.server)
        wait_until(lambda: outage.database.count("deliveries", "attempts > 0") >= first + turn)

    assert first <= 24 and len(outage.receiver.requests) == first + 3


@pytest.mark.parametrize("status", [400, 500, 502])
def test_a_row_that_is_always_rejected_comes_back_once(outage, status):
    outage.receiver.answer = lambda request: Answer(status if request.body == b"bad" else 200)
    bad = outage.queue(payload="bad")
    outage.start()

    for life in 1, 2:
        outage.lose(bad)
        good = outage.queue()
        outage.wait(31)
        outage.database.wait_for_delivery(good, status="delivered")
        wait_until(lambda: len(outage.server.log_lines(BACK)) == life)
        outage.settle(7)

    assert outage.wait(3600, sends=False) == 0
    assert outage.database.delivery(bad)["status"] == "failed"
    assert outage.receiver.delivery_ids().count(bad) == 10
    outage.wait_for_state("healthy")


def test_a_rejected_row_among_good_ones_fails_as_specified_and_pauses_nothing(outage):
    outage.receiver.answer = lambda request: Answer(500 if request.body == b"bad" else 200)
    bad = outage.queue(payload="bad")
    outage.start()
    outage.settle()

    for pause in 30, 60, 120, 240:
        outage.queue()
        outage.wait(0)
        assert outage.wait(pause) == 1
    outage.queue()
    outage.wait(0)

    assert outage.wait(3600, sends=False) == 0
    row = outage.database.delivery(bad)
    assert (row["status"], row["attempts"], row["next_attempt_on"]) == ("failed", 5, None)
    assert not outage.server.log_lines(PAUSED)


def test_a_new_row_goes_before_a_crowd_that_is_always_rejected(outage):
    outage.receiver.answer = lambda request: Answer(400 if request.body == b"bad" else 200)
    outage.queue(100, payload="bad")
    outage.start()
    outage.wait_for_state("paused")
    good = outage.queue()

    outage.wait(31)

    outage.database.wait_for_delivery(good, status="delivered")


@pytest.mark.parametrize("directive, seconds", [("", 3 * 86400), ("MxHeadlessWebhookCatchUp 0", 0),
                                                ("MxHeadlessWebhookCatchUp 2H", 7200)])
def test_catch_up_ends_at_its_bound(outage, directive, seconds):
    lost = outage.queue(attempts=4)
    outage.start(directive)
    outage.settle()
    if seconds:
        assert outage.wait(seconds - 100) == 1
    assert outage.wait(200, sends=False) == 0

    outage.receiver.answer = Answer()
    outage.queue()
    outage.wait(31)

    outage.server.wait_for_log(f"{BACK}.*queued again: 0")
    assert outage.database.delivery(lost)["status"] == "failed"


def test_a_lost_row_is_tried_with_the_present_url_and_headers(outage, mxheadless, receiver):
    row = outage.queue(attempts=4)
    outage.start().wait_for_log(PAUSED)
    outage.settle()
    assert "Subscription 1 is paused" in mxheadless("doctor", *outage.database.flags).stdout

    mxheadless("edit", str(outage.subscription), f"--url={receiver.url}", "--header=X-Pass: sesame",
               *outage.database.flags, check=True)

    outage.database.wait_for_delivery(row, status="delivered")
    assert [request.headers["X-Pass"] for request in receiver.requests] == ["sesame"]


def test_paused_subscriptions_keep_to_the_memory_for_large_rows(httpd, sqlite, make_receiver):
    receiver = make_receiver(Answer(silent=True), script=[Answer(429, {"Retry-After": "1"})] * 8)
    subscriptions = [sqlite.add_subscription(receiver.url) for _ in range(8)]
    for subscription in subscriptions:
        sqlite.queue(subscription)
    server = httpd(sending(sqlite, "MxHeadlessWebhookTimeout 60s"))
    wait_until(lambda: sqlite.count("deliveries", "attempts = 1") == 8)
    sqlite.query("UPDATE {deliveries} SET payload = ?", "x" * 10 * 2**20)

    sqlite.pass_time(31)
    receiver.wait_for(8 + 4)
    sqlite.queue(sqlite.add_subscription(receiver.url))
    wake(server)

    # Four fit into an account's 48 MiB, and the small row comes after any that would not.
    assert len(receiver.wait_for(8 + 5)) == 8 + 5
    assert sqlite.count("trouble", "kind = 0 AND time > ?", time.time()) == 4


def test_a_tenant_can_do_without_catch_up(outage, httpd, mariadb, make_tenant):
    tenant = make_tenant("her", f"{outage.database.login_directive}\nMxHeadlessWebhookCatchUp 0")
    outage.queue(attempts=4)
    server = httpd(f"{hosting(mariadb)}{tenant}")
    server.client.get("/api/v1/resources", tenant.host)

    server.wait_for_log(PAUSED)
    assert not outage.database.count("trouble", "kind > 0")


def test_a_subscription_that_is_switched_off_gets_no_lost_row(outage):
    outage.queue(attempts=4)
    outage.start()
    outage.settle()
    outage.database.query("UPDATE {subscriptions} SET active = 0")

    assert outage.wait(61, sends=False) == 0


def test_a_user_who_cannot_make_the_table_sends_as_specified(outage, mariadb):
    database = outage.database
    mariadb.query(f"REVOKE CREATE ON {database.name}.* FROM {database.account}")
    outage.queue(50)
    server = outage.start()

    wait_until(lambda: database.count("deliveries", "attempts = 1") == 50)
    [notice] = server.wait_for_log("no subscription can pause")
    assert "CREATE" in notice and not server.log_lines(PAUSED)


def test_a_table_of_another_format_is_left_alone(outage):
    outage.queue()
    outage.start()
    outage.settle()
    outage.server.stop()
    outage.database.query("UPDATE {trouble} SET number = 2 WHERE kind = -1")
    before = outage.database.query("SELECT * FROM {trouble}")
    outage.queue(20)

    outage.server.start().wait_for_log("in no format that this version can read")

    assert outage.database.query("SELECT * FROM {trouble}") == before


def test_figures_count_only_what_is_due_and_from_the_first_queueing(outage, mxheadless):
    outage.receiver.answer = Answer()
    now = int(time.time())
    outage.queue(3, next_attempt_on=now + 300)
    outage.queue(39, status="failed", attempts=5, created_on=now - 1500)
    server = outage.start()
    outage.wait_for_state("healthy")
    assert (outage.figure("overdue"), outage.figure("failed")) == (0, 39)

    mxheadless("replay", "--failed", *outage.database.flags, check=True)
    outage.settle(39)

    wait_until(lambda: (outage.figure("overdue"), outage.figure("failed")) == (0, 0))
    figures = {name.partition("{")[0]: value for name, value in server.client.metrics().items()}
    assert figures["mxheadless_outbox_pending"] == 0
    assert figures["mxheadless_outbox_oldest_age_seconds"] == 0
    assert 1499 <= figures["mxheadless_delivery_delay_seconds_sum"] / 39 < 1600
