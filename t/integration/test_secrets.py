"""Secrets and sessions go no further than they must."""

import pytest

from harness import Answer, wait_until
from harness.sender import STATUS_PAGE, sending

ONE_CHILD = "StartServers 1\nMinSpareServers 1\nServerLimit 1\nMaxRequestWorkers 1"


@pytest.mark.parametrize("moment", ["connecting", "connected"])
def test_a_cgi_inherits_no_descriptor(httpd, workspace, database, relay, receiver, moment):
    scripts = workspace.directory("cgi")
    (scripts / "list").write_text("#!/bin/sh\necho\nexec ls -l /proc/self/fd\n")
    (scripts / "list").chmod(0o755)
    database.queue(database.add_subscription(receiver.url))
    if moment == "connecting":
        relay.fall_silent()
    server = httpd(f"""{sending(database, ONE_CHILD)}
        ScriptAlias /cgi/ "{scripts}/"
        <Directory "{scripts}">
            Require all granted
        </Directory>""", mpm="prefork", modules=["alias", "cgi"])
    wait_until(lambda: relay.clients if moment == "connecting" else receiver.requests)

    listing = server.client.get("/cgi/list").body.decode().splitlines()

    # Its three streams, and the directory that it is listing.
    assert [line.split()[-3] for line in listing[1:]] == ["0", "1", "2", "3"], listing
    assert listing[-1].endswith("/fd")


@pytest.mark.parametrize("answer", [
    Answer(308, {"Location": "/hook/?secret=hunter3"}),
    Answer(302, {"Location": "/login?next=%2Fhook%3Fsecret%3Dhunter3"}),
    Answer(404, body="Cannot POST /hook?page=1&amp;secret=hunter3"),
], ids=["redirect", "login page", "echo"])
@pytest.mark.parametrize("password", ["hunter2", "hunter2" * 200], ids=["short", "long"])
def test_a_urls_secrets_are_masked_in_every_error(httpd, mxheadless, sqlite, make_receiver, answer,
                                                  password):
    url = make_receiver(answer).url.replace("//", f"//me:{password}@") + "?secret=hunter3"
    subscription = sqlite.add_subscription(url)
    row = sqlite.queue(subscription)
    server = httpd(sending(sqlite, "MxHeadlessWebhookMaxAttempts 1", STATUS_PAGE))

    error = sqlite.wait_for_delivery(row, status="failed")["last_error"]
    [line] = server.wait_for_log("failed for good")
    page = server.client.get("/status").body.decode()
    ping = mxheadless("ping", subscription, "--allow-private", *sqlite.flags)

    for text in error, line, page, ping.stdout + ping.stderr:
        assert f"HTTP {answer.status}" in text and "=***" in text
        assert "hunter" not in text
