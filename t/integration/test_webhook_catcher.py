"""MxHeadlessCatcher, the development receiver."""

import json
import time

import pytest

from harness import signature_is_valid
from harness.receiver import make_signature
from harness.sender import sending


@pytest.fixture
def latest(workspace):
    return workspace.directory("catcher") / "latest.json"


def catcher(latest, secret=""):
    return f"""
        <Location /catch>
            MxHeadlessCatcher {latest.parent} {secret}
            Require all granted
        </Location>"""


def signed(body, secret, age=0):
    return {"X-MxHeadless-Signature": make_signature(body, secret, int(time.time()) - age)}


def test_delivery_is_caught_by_the_httpd_that_sends_it(httpd, mpm, sqlite, latest):
    server = httpd(sending(sqlite, catcher(latest, "dev-secret")), start=False)
    payload = '{"uri":"о-нас/🎉"}'
    row = sqlite.queue(sqlite.add_subscription(f"{server.url}/catch", secret="dev-secret"),
                       payload=payload)
    server.start()

    assert sqlite.wait_for_delivery(row, attempts=1)["status"] == "delivered"
    caught = json.loads(latest.read_bytes())
    assert list(caught) == ["received_at", "event", "delivery_id", "signature", "payload"]
    assert (caught["event"], caught["delivery_id"]) == ("resources.updated", str(row))
    assert caught["payload"] == payload
    assert signature_is_valid(caught["signature"], payload, "dev-secret")
    assert "о-нас\\/🎉".encode() in latest.read_bytes()


def test_without_a_secret_anything_is_caught_and_the_last_is_kept(httpd, latest):
    client = httpd(catcher(latest)).client

    for body, chunk_size in [("first", None), ("x" * 100_000, 999), ("", None)]:
        response = client.post("/catch", body, chunk_size=chunk_size)
        assert (response.status, response.body) == (200, b'{"ok": true}')
        caught = json.loads(latest.read_bytes())
        assert caught["payload"] == body
        assert caught["event"] == caught["delivery_id"] == caught["signature"] == ""
    assert list(latest.parent.iterdir()) == [latest]


def test_with_a_secret_only_a_fresh_valid_signature_is_caught(httpd, latest):
    client = httpd(catcher(latest, "dev-secret")).client
    forgeries = [{}, signed("{}", "other"), signed("[]", "dev-secret"),
                 signed("{}", "dev-secret", age=330), signed("{}", "dev-secret", age=-330),
                 *({"X-MxHeadless-Signature": value} for value in (
                     f"t={int(time.time())},v1=", "t=,v1=00", "t=" + "9" * 30, "sha256=00"))]

    for headers in forgeries:
        assert client.post("/catch", "{}", headers).status == 401, headers
    assert not latest.exists()
    assert client.post("/catch", "{}", signed("{}", "dev-secret", age=270)).status == 200
    assert latest.exists()


def test_what_is_no_webhook_is_refused(httpd, latest):
    client = httpd(catcher(latest)).client

    assert client.get("/catch").status == 405
    assert client.post("/catch", b"\xff\xfe").status == 400
    assert not latest.exists()
