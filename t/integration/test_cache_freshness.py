"""No answer from memory is older than a change that is complete."""

import contextlib
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Answer, wait_until
from harness.caching import HIT, await_hit, caching, outcome
from harness.sender import DATABASE_TROUBLE, MANAGER_TROUBLE, kill_sender
from harness.turnstile import Turnstile
from stubs.clock import Clock

PAGE = "/api/v1/resources/1"
UNCONFIRMED = "mxheadless; fwd=bypass; detail=unconfirmed"


@pytest.fixture
def page(database):
    return database.add_resource("about", pagetitle="0")


@pytest.fixture
def with_clock(httpd, workspace):
    def start(config):
        clock = Clock(workspace)
        # A statement during which the clock jumps seems to hang.
        server = httpd(config, env=clock.env,
                       expect_log=["it is slow", DATABASE_TROUBLE, MANAGER_TROUBLE])
        return server.client, clock

    return start


def title(answer):
    return answer.json()["data"][0]["pagetitle"]


def write_through_api(client, text, id=1):
    body = json.dumps({"pagetitle": text, "uri": f"at-{text}"})
    assert client.request("PATCH", f"/api/v1/resources/{id}", body=body).status == 200


def save_in_manager(client, text, id=1):
    form = f"id={id}&pagetitle={text}&uri=at-{text}"
    assert client.post("/connectors/index.php", form).status == 200


def reading_receiver(make_receiver, *servers):
    """It reads PAGE from each server as a webhook arrives, and keeps the titles in `seen`."""
    def read(_):
        receiver.seen.append([title(server.client.get(PAGE)) for server in servers])
        return Answer()

    receiver = make_receiver(read)
    receiver.seen = []
    return receiver


@pytest.mark.parametrize("write", [write_through_api, save_in_manager])
def test_a_write_that_has_been_answered_is_read(httpd, site, database, page, mpm, write):
    client = httpd(caching(site, database)).client

    for number in map(str, range(1, 9)):
        await_hit(client, PAGE)
        write(client, number)
        assert title(client.get(PAGE)) == number


def test_a_write_by_another_site_of_the_database_is_read(httpd, site, make_site, database, page):
    other = make_site(database).virtual_host("MxHeadlessCache Off", name="other")
    server = httpd(caching(site, database) + site.virtual_host() + other)
    await_hit(server.client, PAGE)

    write_through_api(type(server.client)(server.port, host="other"), "new")

    assert title(server.client.get(PAGE)) == "new"


def test_an_answer_begun_before_a_change_is_not_stored(httpd, site, database, page):
    client = httpd(caching(site, database)).client
    await_hit(client, f"{PAGE}?warm")
    before = site.request_count()

    with Turnstile(site) as turnstile:
        slow = turnstile.get(client, PAGE)
        wait_until(lambda: site.request_count() > before)
        write_through_api(client, "new")

    assert (title(slow.result()), outcome(slow.result())) == (
        "0", "mxheadless; fwd=uri-miss; detail=changed")
    assert title(client.get(PAGE)) == "new"


@pytest.mark.parametrize("events", ["On", "Off"])
def test_a_change_that_leaves_no_trace_ends_the_entries(with_clock, site, database, page, events):
    client, clock = with_clock(caching(site, database, f"MxHeadlessManagerEvents {events}"))
    await_hit(client, PAGE)

    database.query("UPDATE {site_content} SET pagetitle = 'by SQL'")
    clock.add(5)

    wait_until(lambda: title(client.get(PAGE)) == "by SQL")
    assert database.has_table("announced") == (events == "On")


def test_an_entry_lasts_no_longer_than_the_ttl(with_clock, site, database, page):
    database.set_setting("mxheadless_cache_ttl", 100)
    client, clock = with_clock(caching(site, database))
    await_hit(client, PAGE)

    clock.add(60)
    assert 60 <= int(await_hit(client, PAGE).headers["Age"]) < 100
    clock.add(40)
    assert int(await_hit(client, PAGE).headers["Age"]) < 60


def test_nothing_is_stored_while_php_may_go_by_old_settings(with_clock, site, database, page):
    client, clock = with_clock(caching(site, database))
    await_hit(client, PAGE)

    database.set_setting("site_name", "New")
    database.add_manager_log("setting_update", "site_name")
    client.post("/connectors/index.php")

    wait_until(lambda: [outcome(client.get(PAGE)) for _ in range(3)] == [
        "mxheadless; fwd=uri-miss; detail=changed"] * 3)
    clock.add(4)
    await_hit(client, PAGE)


def test_nothing_is_answered_two_seconds_after_the_last_look(with_clock, site, relay, database,
                                                             page):
    client, clock = with_clock(caching(site, database))
    await_hit(client, PAGE)

    relay.delay = 1
    clock.add(2)
    assert [outcome(client.get(PAGE)) for _ in range(3)] == [UNCONFIRMED] * 3

    relay.delay = 0
    await_hit(client, PAGE)


def test_entries_outlast_a_reload_and_a_killed_service_but_no_change(httpd, site, database, page):
    server = httpd(caching(site, database))
    await_hit(server.client, PAGE)
    asked = site.request_count()

    server.reload()
    assert outcome(wait_until(lambda: outcome(answer := server.client.get(PAGE)) != UNCONFIRMED
                              and answer)) == HIT

    kill_sender(server)
    database.query("UPDATE {site_content} SET pagetitle = 'meanwhile'")
    wait_until(lambda: title(await_hit(server.client, PAGE)) == "meanwhile")
    assert site.request_count() > asked


@pytest.mark.parametrize("hosts", ["one", "memcached", "memcached is down", "no memcached"])
def test_every_host_is_fresh_when_a_webhook_arrives(httpd, site, database, page, make_memcached,
                                                    make_receiver, hosts):
    memcached = make_memcached() if hosts.startswith("memcached") else None
    shared = f"MxHeadlessMemcached {memcached.address}" if memcached else ""
    reader = httpd(caching(site, database, shared, f"MxHeadlessWebhooks {hosts == 'one'}"),
                   expect_log="memcached")
    await_hit(reader.client, PAGE)
    sender = reader if hosts == "one" else httpd(caching(site, database, shared),
                                                 expect_log="memcached")
    receiver = reading_receiver(make_receiver, reader, sender)
    subscription = database.add_subscription(receiver.url)

    for number in range(1, 2 if "no" in hosts or "down" in hosts else 6):
        await_hit(reader.client, PAGE)
        if "down" in hosts:
            memcached.kill()
        database.query("UPDATE {site_content} SET pagetitle = ?", number)
        database.queue(subscription)
        sender.client.post("/wake")
        wait_until(lambda: len(receiver.seen) == number)
        assert receiver.seen[-1] == [str(number)] * 2


def test_without_memcached_only_one_host_answers_from_memory(httpd, site, database, page):
    first = httpd(caching(site, database))
    await_hit(first.client, PAGE)
    second = httpd(caching(site, database))

    assert {outcome(second.client.get(PAGE)) for _ in range(5)} == {UNCONFIRMED}
    first.stop()
    await_hit(second.client, PAGE)


def test_the_worker_waits_for_the_cache(httpd, site, database, page, make_receiver, mxheadless):
    server = httpd(caching(site, database, "MxHeadlessWebhooks Off"))
    receiver = reading_receiver(make_receiver, server)
    await_hit(server.client, PAGE)

    database.query("UPDATE {site_content} SET pagetitle = 'new'")
    database.queue(database.add_subscription(receiver.url))
    mxheadless("worker", "--allow-networks=127.0.0.1", *database.flags)

    assert receiver.seen == [["new"]]


class History:
    """Each page's title and URI hold a version that only rises.

    A host must show the last that it has written, and the last that a webhook has named.
    """

    def __init__(self, pages, hosts):
        self.begun, self.announced = dict.fromkeys(pages, 0), dict.fromkeys(pages, 0)
        self.written = [dict.fromkeys(pages, 0) for _ in range(hosts)]
        self._lock = threading.Lock()

    def note_webhook(self, received):
        data = received.json()["data"]
        id, version = int(data["id"]), int(data["uri"].removeprefix("at-"))
        with self._lock:
            self.announced[id] = max(self.announced[id], version)
        return Answer()

    def oldest(self, host):
        return {id: max(self.announced[id], self.written[host][id]) for id in self.begun}


@pytest.mark.parametrize("seed", [1, 2])
def test_concurrent_reads_on_two_hosts_are_never_stale(httpd, site, database, memcached,
                                                       make_receiver, seed):
    pages = [database.add_resource(f"page-{n}", pagetitle="0") for n in range(3)]
    config = caching(site, database, f"MxHeadlessMemcached {memcached.address}",
                     "MxHeadlessMemcachedTimeout 2s", "MxHeadlessManagerEvents On")
    clients = [httpd(config).client, httpd(config, mpm="prefork").client]
    history, done = History(pages, 2), threading.Event()
    database.wait_until_watched()
    database.add_subscription(make_receiver(history.note_webhook).url, ["resources.updated"])

    def write(id, chance):
        for version in range(1, 6):
            host, way = chance.randrange(2), chance.choice(["api", "manager", "elsewhere"])
            await_hit(clients[1 - host], f"/api/v1/resources/{id}")
            history.begun[id] = version
            if way == "elsewhere":
                database.run_together(
                    ("UPDATE {site_content} SET pagetitle = ?, uri = ? WHERE id = ?",
                     version, f"at-{version}", id),
                    ("INSERT INTO {manager_log} (`action`, item) VALUES ('update', ?)", id))
            else:
                (write_through_api if way == "api" else save_in_manager)(clients[host], version, id)
                history.written[host][id] = version
            wait_until(lambda: history.announced[id] == version, 20, "the webhook")

    def read(chance):
        hits = [0, 0]
        while not done.is_set():
            host, id = chance.randrange(2), chance.choice(pages)
            target = chance.choice([f"/api/v1/resources/{id}", "/api/v1/resources"])
            oldest = history.oldest(host)
            answer = clients[host].get(target)
            for row in answer.json()["data"]:
                assert oldest[row["id"]] <= int(row["pagetitle"]) <= history.begun[row["id"]]
            hits[host] += outcome(answer) == HIT
            time.sleep(0.002)
        return hits

    with ThreadPoolExecutor(8) as pool, contextlib.ExitStack() as ending:
        ending.callback(done.set)
        readers = [pool.submit(read, random.Random(seed * 100 + n)) for n in range(3)]
        for writer in [pool.submit(write, id, random.Random(seed * 10 + id)) for id in pages]:
            writer.result()
    assert all(map(sum, zip(*(reader.result() for reader in readers)))), "a host had no hit"
