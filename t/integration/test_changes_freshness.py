"""No webhook leaves while the API may still give the old content."""

import os
import time

import pytest

from harness.php import PhpFpm
from harness.receiver import Answer, Receiver
from harness.sender import sending, wake
from harness.site import Site


@pytest.mark.parametrize("is_cached, event", [(1, "resources.updated"), (0, "site.refreshed")])
def test_a_receiver_that_fetches_at_once_gets_the_new_content(httpd, workspace, database,
                                                              is_cached, event):
    # Like the package's cache and MODX's settings, the page is a file that OPcache holds.
    site = Site(workspace, workspace.enter_context(PhpFpm(workspace, stock=True)))
    page, fetched = site.root / "cached.php", []

    def fetch(_):
        fetched.append(server.client.get("/cached.php").body)
        return Answer()

    def write(text, age):
        page.write_text(text)
        os.utime(page, (time.time() - age,) * 2)

    database.set_setting("mxheadless_cache_enabled", is_cached)
    server = httpd(site.virtual_host(sending(database)))
    with Receiver(fetch) as receiver:
        subscription = database.add_subscription(receiver.url)
        write("old", age=60)
        assert server.client.get("/cached.php").body == b"old"

        write("new", age=0)
        first, second = (database.queue(subscription, event=event) for _ in range(2))
        wake(server)
        database.wait_until_all_delivered()

    assert fetched == [b"new", b"new"]
    assert sorted(receiver.delivery_ids()) == [first, second]


@pytest.mark.parametrize("is_cached, attempts, seconds_ahead", [
    (0, 0, 50), (1, 1, 50), (1, 0, 3600), (1, 0, -4)],
    ids=["the cache is off", "a retry", "a wrong clock", "an older row"])
def test_what_does_not_wait(httpd, any_database, receiver, is_cached, attempts, seconds_ahead):
    any_database.set_setting("mxheadless_cache_enabled", is_cached)
    subscription = any_database.add_subscription(receiver.url)
    row = any_database.queue(subscription, attempts=attempts,
                             created_on=int(time.time()) + seconds_ahead)

    httpd(sending(any_database))

    assert [request.delivery_id for request in receiver.wait_for()] == [row]


def test_a_row_that_waits_holds_up_no_other_subscription(httpd, database, receiver):
    database.set_setting("mxheadless_cache_enabled", 1)
    now = int(time.time())
    waiting = database.queue(database.add_subscription(receiver.url), created_on=now + 50)
    due = database.queue(database.add_subscription(receiver.url), created_on=now - 60)

    httpd(sending(database))
    database.wait_for_delivery(due, status="delivered")

    assert receiver.delivery_ids() == [due]
    assert database.delivery(waiting)["next_attempt_on"] is None
