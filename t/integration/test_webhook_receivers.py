"""The example front ends' own files, run under Node with stand-ins for Next.js and Nuxt."""

import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote, urlsplit

import pytest

from harness import Answer, Receiver, wait_until
from harness.product import CHECKOUT
from harness.receiver import make_signature
from harness.sender import sending
from stubs.front_end import StubbedFrontEnd

SECRET = "ключ-secret"
KEY = "mxh_0123456789abcdef_key"
EXAMPLES = CHECKOUT / "examples"
AWKWARD_URIS = ["about.html", "news/", "prices,discounts.html", "о-нас/команда.html",
                "what?100%#1.html", "/".join(["a" * 100] * 3) + ".html"]


class Api(Receiver):
    """Serves /pages from `titles`, by URI. It reads a title at once, even if it answers later."""

    def __init__(self):
        super().__init__(self._page)
        self.titles, self.held_until, self.pages_read = {}, None, 0

    def _page(self, request):
        asked = unquote(urlsplit(request.target).path).removeprefix("/hook/pages/").rstrip("/")
        for uri in (asked, f"{asked}.html", f"{asked}/"):
            if uri in self.titles:
                body = json.dumps({"data": {"uri": uri, "pagetitle": self.titles[uri]}})
                self.pages_read += 1
                return Answer(body=body, held_until=self.held_until)
        return Answer(404, {"Content-Type": "application/problem+json"})


@pytest.fixture
def api(workspace):
    return workspace.enter_context(Api())


@pytest.fixture(params=["nextjs", "nuxt"])
def make_front_end(request, workspace, api):
    return lambda recipe="", secret=SECRET: workspace.enter_context(
        StubbedFrontEnd(workspace, request.param, {
            "MXHEADLESS_URL": api.url, "MXHEADLESS_API_KEY": KEY,
            "MXHEADLESS_WEBHOOK_SECRET": secret, "MXHEADLESS_REFRESH": recipe}))


@pytest.fixture(params=["", "narrow"], ids=["plain", "narrow"])
def front_end(request, make_front_end):
    """Runs the test once on each framework and recipe."""
    return make_front_end(request.param)


def event(name, *tags):
    return json.dumps({"data": {"object": name},
                       "meta": {"revalidate": [f"mxheadless:{tag}" for tag in (name, *tags)]}})


def announce(front_end, name, *tags):
    body = event(name, *tags)
    assert front_end.notify(make_signature(body, SECRET), body) == 200


def start_sending(httpd, site, database, url):
    database.set_setting("mxheadless_cache_enabled", 0)
    database.add_subscription(url, secret=SECRET)
    return httpd(site.virtual_host(sending(database)))


def test_a_delivery_refreshes_its_page_whatever_the_uri(httpd, site, sqlite, api, front_end):
    server = start_sending(httpd, site, sqlite, front_end.url)
    for uri in AWKWARD_URIS:
        api.titles[uri] = "old"
        assert front_end.title(uri) == "old"
        api.titles[uri] = "new"
        assert front_end.title(uri) == "old", "nothing was cached"

        server.client.request("PATCH", f"/api/v1/resources/{sqlite.add_resource(uri)}", body="{}")
        sqlite.wait_until_all_delivered()

        assert front_end.title(uri) == "new", uri


def test_a_read_that_a_webhook_overtakes_is_not_kept(api, front_end):
    api.titles["about.html"], api.held_until = "old", threading.Event()
    with ThreadPoolExecutor() as visitors:
        slow_visit = visitors.submit(front_end.title, "about.html")
        wait_until(lambda: api.pages_read, what="the API to read the old title")
        api.titles["about.html"] = "new"
        announce(front_end, "resources", "uri:about.html")
        api.held_until.set()
        assert slow_visit.result() == "old"

    assert front_end.title("about.html") == "new"


def test_a_page_comes_and_goes(api, front_end):
    assert front_end.title("about.html") is None
    api.titles["about.html"] = "new"
    assert front_end.title("about.html") is None, "the 404 was not cached"
    announce(front_end, "resources", "uri:about.html")
    assert front_end.title("about.html") == "new"

    del api.titles["about.html"]
    announce(front_end, "resources", "uri:about.html")
    assert front_end.title("about.html") is None


@pytest.mark.parametrize("recipe, after_another_page", [("", "new"), ("narrow", "old")])
def test_the_narrow_recipe_spares_other_pages_until_more_than_a_resource_changes(
        api, make_front_end, recipe, after_another_page):
    front_end = make_front_end(recipe)
    api.titles["about.html"] = "old"
    front_end.title("about.html")
    api.titles["about.html"] = "new"

    announce(front_end, "resources", "uri:contact.html")
    assert front_end.title("about.html") == after_another_page
    announce(front_end, "tvs", "resources")
    assert front_end.title("about.html") == "new"


def test_a_page_has_one_path_and_the_key_goes_nowhere_else(api, make_front_end):
    front_end = make_front_end()
    api.titles.update({"index.html": "Home", "about.html": "About"})

    assert [front_end.title(path) for path in ("/", "/about.html", "/about", "/../chunks")] == [
        "Home", "About", None, None]
    assert {(request.target[:12], request.headers["X-API-Key"]) for request in api.requests} == {
        ("/hook/pages/", KEY)}


def test_a_path_that_modx_would_refuse_is_no_page(api, make_front_end):
    front_end = make_front_end()
    api.answer = Answer(403)
    assert [front_end.title(path) for path in ("/a b", "/a\nb", "/.git/config")] == [None] * 3

    api.answer = Answer(414)
    assert front_end.title("/long" * 500) is None


def test_a_429_is_waited_out(api, make_front_end):
    api.titles["about.html"] = "About"
    api.script.append(Answer(429, {"Retry-After": 2}))

    assert make_front_end().title("about.html") == "About"
    refused, admitted = api.requests
    assert admitted.arrived - refused.arrived > 1.9


def test_the_sites_own_404_page_is_not_taken_for_the_apis_answer(api, make_front_end):
    api.titles["about.html"] = "About"
    api.script.append(Answer(404, {"Content-Type": "text/html"}))

    assert make_front_end().title("about.html") == "About"


@pytest.mark.parametrize("answer", [Answer(500), Answer(429, {"Retry-After": 3600})],
                         ids=["error", "long-wait"])
def test_a_failure_is_not_kept(api, make_front_end, answer):
    front_end = make_front_end()
    api.titles["about.html"] = "About"
    api.script.append(answer)

    assert front_end.visit("about.html").status == 500
    assert front_end.title("about.html") == "About"


def test_receiver_takes_a_real_delivery_and_no_forged_one(
        httpd, site, sqlite, receiver, api, make_front_end):
    front_end, uri = make_front_end(), "о-нас/команда"
    sqlite.add_resource(uri, id=12, parent=2)
    server = start_sending(httpd, site, sqlite, receiver.url)
    server.client.request("PATCH", "/api/v1/resources/12", body="{}")
    [real] = receiver.wait_for()
    signature, body = real.headers["X-MxHeadless-Signature"], real.body
    now = int(time.time())
    forged = [
        (signature, body.replace(b'"12"', b'"13"')), (signature, body + b" "), (signature, b""),
        (None, body), ("", body), (signature[:-2], body), (f"t={now},v1=", body),
        (re.sub(r"t=\d+", f"t={now + 9}", signature), body),
        (make_signature(body, "other"), body), (make_signature(body, ""), body),
        (make_signature(body, SECRET, now - 330), body),
        (make_signature(body, SECRET, now + 330), body)]
    api.titles[uri] = "old"
    front_end.title(uri)
    api.titles[uri] = "new"

    assert [front_end.notify(*request) for request in forged] == [401] * len(forged)
    assert front_end.title(uri) == "old"
    assert front_end.notify(signature, body) == 200
    assert front_end.title(uri) == "new"


def test_receiver_whose_secret_is_unset_takes_nothing(make_front_end):
    body = event("resources")

    assert make_front_end(secret="").notify(make_signature(body, ""), body) == 401


def test_the_manual_quotes_the_examples_exactly():
    page = (CHECKOUT / "docs" / "front-ends.md").read_text()
    quotations = re.findall(r"^```js\n(.*?)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)

    assert quotations
    for heading, text in quotations:
        assert text == (CHECKOUT / heading.removeprefix("// ")).read_text(), heading


@pytest.mark.parametrize("name", ["api.js", "content.js", "signature.js", "tags.js"])
def test_the_examples_agree_on_what_needs_no_framework(name):
    assert ((EXAMPLES / "nextjs" / "lib" / name).read_text()
            == (EXAMPLES / "nuxt" / "server" / "lib" / name).read_text())
