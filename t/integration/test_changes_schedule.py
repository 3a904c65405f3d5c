"""Scheduled publishing on a site that nobody visits."""

import functools
import time

import pytest

from harness import wait_until
from harness.receiver import Receiver
from harness.sender import hosting, sending

EVENTS = "MxHeadlessManagerEvents On"
LATE = "a scheduled publication is late"


def schedule(database, receiver, seconds=0):
    """A page that is due, before the first start, which announces nothing of it."""
    database.add_subscription(receiver.url)
    return database.add_resource("news", published=0, pub_date=int(time.time()) + seconds - 1)


def assert_published(receiver, page):
    event = receiver.wait_for()[0].json()
    assert (event["type"], event["data"]["id"], event["data"]["published"]) == (
        "resources.updated", str(page), True)


def news_of(receiver, is_published, due_on):
    return next((request for request in list(receiver.requests)
                 if request.json()["data"]["published"] is is_published
                 and request.arrived + time.time() - time.monotonic() > due_on + 1), None)


def test_publication_and_its_end_are_announced_on_time(httpd, mpm, site, any_database, receiver):
    any_database.add_subscription(receiver.url)
    page = any_database.add_resource("news", published=0)
    server = httpd(site.virtual_host(sending(any_database, EVENTS)))
    any_database.wait_until_watched()

    for column, is_published in (("pub_date", True), ("unpub_date", False)):
        due_on = int(time.time()) + 1
        any_database.query(f"UPDATE {{site_content}} SET {column} = ? WHERE id = ?", due_on, page)
        event = wait_until(functools.partial(news_of, receiver, is_published, due_on))
        assert event.arrived + time.time() - time.monotonic() < due_on + 5

    # MODX would put a port into the pages that it caches.
    assert [(seen["method"], seen["request_uri"], seen["headers"]["host"])
            for seen in site.requests()] == [("GET", "/", "localhost")] * 2
    assert not server.log_lines(LATE)


def test_the_main_server_is_asked_too(httpd, site, database, receiver):
    page = schedule(database, receiver)
    httpd(site.main_server(sending(database, EVENTS)))

    assert_published(receiver, page)


def test_a_tenants_site_is_asked_by_its_own_name(httpd, site, mariadb, database, receiver):
    page = schedule(database, receiver, seconds=1)
    site.htaccess(f"{database.login_directive}\n{EVENTS}")
    server = httpd(hosting(mariadb) + "<VirtualHost *:*>\nServerName first.test\n</VirtualHost>\n"
                   + site.virtual_host(name="shop.test"))
    server.client.get("/api/v1/resources", {"Host": "shop.test"})

    assert_published(receiver, page)


def test_a_static_home_page_is_passed_by(httpd, site, database, receiver):
    page = schedule(database, receiver)
    (site.root / "index.html").write_text("Coming soon")
    httpd(site.virtual_host(sending(database, EVENTS), "DirectoryIndex disabled\n"
                            "DirectoryIndex index.html"))

    assert_published(receiver, page)
    assert [seen["request_uri"] for seen in site.requests()] == ["/index.php"]


@pytest.mark.parametrize("redirects", [False, True], ids=["only", "after a redirect"])
def test_a_site_behind_tls_is_asked(httpd, workspace, authority, site, database, receiver,
                                    redirects):
    page, port = schedule(database, receiver), workspace.reserve_port()
    secure = site.virtual_host(sending(database, EVENTS) + "\n"
                               + authority.issue().directives(), port=port)
    plain = site.virtual_host(f"{sending(database, EVENTS)}\nRedirect / https://localhost:{port}/",
                              port="${PORT}")
    httpd(f"Listen 127.0.0.1:{port}\n{secure}{plain * redirects}", modules=["ssl", "alias"])

    assert_published(receiver, page)


def test_a_redirect_to_the_proxy_in_front_stays_on_this_server(httpd, site, database, receiver):
    page = schedule(database, receiver)
    with Receiver() as proxy:
        site.htaccess("RewriteCond %{HTTP:X-Forwarded-Proto} !=https\n"
                      f"RewriteRule .* https://www.localhost:{proxy.port}/ [R,L]")
        httpd(site.virtual_host(sending(database, EVENTS)))

        assert_published(receiver, page)
        assert not proxy.connections
    assert site.requests()[0]["headers"]["host"] == "www.localhost"


def test_a_redirect_to_another_site_is_logged_and_not_followed(httpd, site, database, receiver):
    schedule(database, receiver)
    server = httpd(site.virtual_host(f"{sending(database, EVENTS)}\n"
                                     "Redirect / http://neighbour.test:${PORT}/")
                   + site.virtual_host(name="neighbour.test"), modules=["alias"])

    for _ in range(20):
        server.client.post("/wake")
    server.wait_for_log(LATE, timeout=15)

    assert not site.requests()
    assert sum(entry.request.startswith("GET") for entry in server.access_log()) in (4, 5)


def test_the_worker_asks_the_url_that_it_is_given(httpd, site, mxheadless, database, receiver):
    page = schedule(database, receiver)
    server = httpd(site.virtual_host(), with_module=False)
    worker = ["worker", "--manager-events", "--allow-private", *database.flags]

    mxheadless(*worker, check=True)
    assert not site.requests()
    mxheadless(*worker, f"--url={server.url}", check=True)

    assert_published(receiver, page)


@pytest.mark.parametrize("flags, message", [
    (["--manager-events", "--url=ftp://example.com"], "--url takes the site's address"),
    (["--url=https://example.com"], "needs --manager-events")])
def test_the_worker_refuses_a_url_that_it_cannot_use(mxheadless, database, flags, message):
    result = mxheadless("worker", *flags, *database.flags)

    assert result.returncode == 2 and message in result.stderr
