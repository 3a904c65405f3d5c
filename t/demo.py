"""A tour of mod_mxheadless on private loopback servers. Start it with scripts/demo."""

import argparse
import json
import shutil
import signal
import sys
import textwrap
import time

from harness import (Httpd, Memcached, PhpFpm, Site, Sqlite, Workspace, signature_is_valid,
                     wait_until)
from harness.caching import HIT, STORED, outcome
from harness.console import CONSOLE, Visitor
from harness.product import STAND_IN

RATE_LIMIT = 20
MAX_BODY_BYTES = 4096
MAX_URI_BYTES = 256
SECRET = "demo-secret"
RESOURCES = "/api/v1/resources"
HEALTH = "/api/v1/health"
CATCHER = "/webhook-catcher"
STATUS = "/mxheadless-status"
MANAGER = "/manager/"
# A browser shares cookies between ports, and PHPSESSID may be another local site's.
COOKIE = "mxheadless_demo"
# The flood has an address of its own, so the reader's requests find their quota unspent.
FLOODER = "127.0.0.2"
SHOWN_HEADERS = ("X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset", "Retry-After",
                 "Cache-Status")


def require(condition, expectation):
    if not condition:
        raise AssertionError(f"expected {expectation}")


def heading(text):
    print(f"\n{text}")


def show(text):
    print(textwrap.indent(text, "    "))


def show_response(request, response, status):
    show(f"> {request}\n< {response.status}")
    for name in SHOWN_HEADERS:
        if name in response.headers:
            show(f"< {name}: {response.headers[name]}")
    if response.status >= 400:
        show(f"< {response.body.decode(errors='replace')[:300]}")
    require(response.status == status, f"status {status}")


class Demo:
    def __init__(self, workspace, use_memcached, server_lines="", **options):
        start = workspace.enter_context
        self.database = start(Sqlite(workspace))
        self.site = Site(workspace, start(PhpFpm(workspace)), self.database)
        shutil.copyfile(STAND_IN / "reading.php", self.site.root / "index.php")
        self.memcached = start(Memcached(workspace)) if use_memcached else None
        self.caught = workspace.directory("catcher") / "latest.json"
        self.httpd = Httpd(workspace, server_lines + self.store()
                           + self.site.virtual_host(self.directives()), **options)
        self.client = self.httpd.client
        self.database.add_subscription(self.httpd.url + CATCHER, secret=SECRET, name="demo")
        self.about = self.database.add_resource("about", pagetitle="About")
        self.news = self.database.add_resource("news", pagetitle="News")
        self.database.set_setting("mxheadless_rate_limit_enabled", 0)
        self.add_manager()

    def add_manager(self):
        """In place of MODX's login form: a page that logs anyone in."""
        self.database.set_setting("session_name", COOKIE)
        session = self.database.add_session(mgr=self.database.add_user())
        (self.site.root / "manager").mkdir()
        (self.site.root / "manager" / "index.php").write_text(
            f"<?php setcookie('{COOKIE}', '{session}', 0, '/'); header('Location: {CONSOLE}');")

    def store(self):
        return f"MxHeadlessMemcached {self.memcached.address}\n" if self.memcached else ""

    def directives(self):
        return textwrap.dedent(f"""\
            MxHeadless On
            {self.database.directive}
            MxHeadlessRateLimitMax {RATE_LIMIT}
            MxHeadlessRateLimitWindow 60
            MxHeadlessMaxBodyBytes {MAX_BODY_BYTES}
            MxHeadlessMaxUriBytes {MAX_URI_BYTES}
            MxHeadlessMaxLimit 100
            MxHeadlessMaxOffset 100000
            MxHeadlessMaxFields 50
            MxHeadlessMaxIncludeRelations 10
            MxHeadlessMaxIncludeDepth 2
            MxHeadlessAllowedContexts web,mgr
            MxHeadlessWebhookAllowNetworks 127.0.0.1
            MxHeadlessManagerEvents On
            MxHeadlessCache On
            MxHeadlessConsole On
            <Location {CATCHER}>
                MxHeadlessCatcher {self.caught.parent} {SECRET}
            </Location>
            <Location {STATUS}>
                MxHeadlessStatus On
                Require local
            </Location>""")

    def tour(self):
        print(f"httpd, PHP-FPM and a stand-in MODX site are up at {self.httpd.url}, with:\n")
        show(self.store() + self.directives())
        self.show_admission()
        self.show_refusals()
        self.show_flood()
        self.show_cache()
        self.show_mutation()
        self.show_fresh_read()
        self.show_editors_save()
        self.show_console()
        heading("The status page has the figures")
        show_response(f"GET {STATUS}", self.client.get(STATUS), 200)
        self.httpd.check_log()

    def show_admission(self):
        heading("An ordinary request reaches PHP, and learns its quota")
        response = self.client.get(RESOURCES)
        show_response(f"GET {RESOURCES}", response, 200)
        require(response.headers["X-RateLimit-Remaining"] == str(RATE_LIMIT - 1),
                f"{RATE_LIMIT - 1} requests to remain")

    def show_refusals(self):
        reached_php = self.site.request_count()
        heading("A body that is too large")
        size = MAX_BODY_BYTES + 1
        show_response(f"POST {RESOURCES} ({size} bytes)",
                      self.client.post(RESOURCES, b"x" * size), 413)
        heading("A path that is too long")
        target = "/api/v1/pages/" + "a" * MAX_URI_BYTES
        show_response(f"GET {target[:24]}... ({len(target)} bytes)", self.client.get(target), 414)
        heading("A query that goes too deep")
        target = f"{RESOURCES}?include=parent.parent.parent"
        show_response(f"GET {target}", self.client.get(target), 422)
        require(self.site.request_count() == reached_php, "no refused request to reach PHP")
        show("None of the three reached PHP.")

    def show_flood(self):
        sent = RATE_LIMIT * 5
        heading(f"Another client sends {sent} requests against a limit of {RATE_LIMIT}")
        before = self.site.request_count()
        responses = [self.client.get(HEALTH, source=FLOODER) for _ in range(sent)]
        show_response(f"GET {HEALTH} (the last one)", responses[-1], 429)
        reached_php = self.site.request_count() - before
        show(f"{reached_php} reached PHP.")
        require(reached_php == RATE_LIMIT, f"exactly {RATE_LIMIT} requests to reach PHP")
        if self.memcached:
            require(self.memcached.stats()["curr_items"] > 0, "counters in memcached")
            show("The count is in memcached.")

    def show_read(self, title):
        target = f"{RESOURCES}/{self.about}"
        response = self.client.get(target)
        show_response(f"GET {target}", response, 200)
        show(f"< {json.dumps(response.json()['data'])}")
        require(response.json()["data"][0]["pagetitle"] == title, f"the title {title}")
        return outcome(response)

    def show_cache(self):
        # It starts once the module has read all the content.
        wait_until(lambda: outcome(self.client.get(RESOURCES, source="127.0.0.3")) == HIT,
                   what="the cache to start", interval=0.2)
        heading("A read goes to PHP once, and is then answered from memory")
        before = self.site.request_count()
        require([self.show_read("About") for _ in range(2)] == [STORED, HIT], "a miss and a hit")
        require(self.site.request_count() == before + 1, "one request to reach PHP")

    def show_fresh_read(self):
        heading("The next read has the change")
        self.show_read("About us")

    def show_mutation(self):
        heading("A change through the API sends its webhook at once")
        target = f"{RESOURCES}/{self.about}"
        response = self.client.request(
            "PATCH", target, {"Content-Type": "application/json"}, '{"pagetitle":"About us"}')
        answered = time.monotonic()
        show_response(f"PATCH {target}", response, 200)
        self.show_webhook(self.about, answered)

    def show_editors_save(self):
        heading("An editor's save in the MODX manager sends a webhook too")
        # The first start announces nothing, so it would pass over an earlier save.
        self.database.wait_until_watched()
        response = self.client.post("/connectors/index.php", f"id={self.news}&pagetitle=Latest")
        answered = time.monotonic()
        show_response("POST /connectors/index.php", response, 200)
        self.show_webhook(self.news, answered)

    def show_console(self):
        heading("The console is for those who are logged in to the manager")
        visitor = Visitor(self.httpd)
        require(visitor.open().status == 403, "a stranger to be turned away")
        visitor.open(MANAGER)
        require("/news" in visitor.open().text("deliveries"), "the console to list the webhook")
        show(f"GET {CONSOLE} gives 403 without a login, and with one lists both webhooks.")

    def caught_for(self, resource):
        try:
            webhook = json.loads(self.caught.read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return json.loads(webhook["payload"])["data"]["id"] == str(resource) and webhook

    def show_webhook(self, resource, since):
        webhook = wait_until(lambda: self.caught_for(resource), what="the webhook", interval=0.001)
        delay = time.monotonic() - since
        show(f"{webhook['event']} reached the catcher {delay * 1000:.0f} ms after the response:")
        show(f"X-MxHeadless-Signature: {webhook['signature']}\n{webhook['payload']}")
        require(webhook["event"] == "resources.updated", "the event resources.updated")
        require(signature_is_valid(webhook["signature"], webhook["payload"], SECRET),
                "a valid signature")
        self.database.wait_for_delivery(int(webhook["delivery_id"]), status="delivered")
        show("The signature is valid, and the outbox row says delivered.")

    def serve(self):
        url = self.httpd.url
        heading("Still serving; Ctrl-C stops everything. Try:\n")
        show(textwrap.dedent(f"""\
            curl -i '{url}{RESOURCES}?limit=5000'
            curl -i '{url}{RESOURCES}?context=secret'
            for i in $(seq {RATE_LIMIT + 5}); do curl -sI {url}{RESOURCES} | head -1; done
            curl -X PATCH -d '{{"uri":"team"}}' {url}{RESOURCES}/{self.about}
            cat {self.caught}
            curl '{url}{STATUS}?metrics'

            The console, by way of a login that needs no password: {url}{MANAGER}
            The status page: {url}{STATUS}
            httpd's configuration and logs: {self.httpd.root}"""))
        self.httpd.process.wait()
        raise RuntimeError("httpd has exited")


def main():
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--once", action="store_true", help="exit after the tour")
    parser.add_argument("--memcached", action="store_true", help="count in a private memcached")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    # As an exception, a signal lets the workspace stop its servers.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    toured = False
    try:
        with Workspace() as workspace:
            demo = Demo(workspace, options.memcached)
            try:
                workspace.enter_context(demo.httpd)
                demo.tour()
                toured = True
                if not options.once:
                    demo.serve()
            except (AssertionError, OSError, RuntimeError) as error:
                sys.exit(f"\nThe demo failed: {error}\n\nhttpd's log:\n{demo.httpd.error_log()}")
    except KeyboardInterrupt:
        sys.exit(0 if toured else 130)


if __name__ == "__main__":
    main()
