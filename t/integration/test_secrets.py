"""Secrets and sessions go no further than they must."""

import pytest

from harness import wait_until
from harness.sender import sending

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
