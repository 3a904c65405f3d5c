"""A site whose reads are answered as the package answers them, behind the module's cache."""

import json
import shutil

from .product import STAND_IN
from .sender import STATUS_PAGE, sending
from .server import wait_until

HIT = "mxheadless; hit"
STORED = "mxheadless; fwd=uri-miss; stored"


def caching(site, database, *directives, in_directory=""):
    """The configuration of such a site."""
    shutil.copyfile(STAND_IN / "reading.php", site.root / "index.php")
    return STATUS_PAGE + site.main_server(
        sending(database, "MxHeadlessCache On", "MxHeadlessRateLimitMax 100000", *directives),
        in_directory)


def outcome(answer):
    return answer.headers["Cache-Status"]


def php_gives(**wanted):
    return {"X-Stand-In": json.dumps(wanted)}


def await_hit(client, target, headers=()):
    """Ask until the answer comes from memory, and return that answer."""
    def hit():
        answer = client.get(target, headers)
        return outcome(answer) == HIT and answer

    return wait_until(hit, what=f"a hit on {target}")
