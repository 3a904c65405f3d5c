"""Where the checkout keeps the module, the command and the test data."""

import json
import os
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MXH_BUILD") or CHECKOUT / "build").resolve()
MODULE = BUILD / ".libs" / "mod_mxheadless.so"
COMMAND = BUILD / "mxheadless"
STAND_IN = CHECKOUT / "t" / "site"
ASKS_HTTPD = {"doctor", "ping", "status", "top", "unblock", "check"}

if os.environ.get("MXH_PRELOAD"):
    # httpd and the command leave their pools to the exit.
    os.environ.setdefault("ASAN_OPTIONS", "detect_leaks=0")


def run_command(*arguments, env=None, timeout=60, **options):
    """Run mxheadless to its end and return the CompletedProcess, whatever its status."""
    # A developer's own MXHEADLESS_DB must never point a test at a live site.
    inherited = {name: value for name, value in os.environ.items() if name != "MXHEADLESS_DB"}
    # Nor may a test ask the machine's own httpd. A later --state takes the place of this one.
    if arguments and arguments[0] in ASKS_HTTPD:
        arguments = (arguments[0], "--state=/nonexistent", *arguments[1:])
    return subprocess.run(
        [COMMAND, *map(str, arguments)], env={**inherited, **(env or {})}, timeout=timeout,
        stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", **options)


def read_vectors(name):
    """The rows of a .jsonl file in t/data, or the value of a .json file."""
    content = (CHECKOUT / "t" / "data" / name).read_bytes()
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in content.splitlines()]
    return json.loads(content)
