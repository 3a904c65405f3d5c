"""Asks a test's own httpd, with the command or on its socket, as any Unix user."""

import contextlib
import json
import os
import shutil
import socket

import pytest

from .product import COMMAND, run_command
from .workspace import IS_ROOT

ANN, BOB = 61001, 61002
needs_root = pytest.mark.skipif(not IS_ROOT, reason="other users need root")


@contextlib.contextmanager
def acting_as(user):
    """For every thread of the test, so keep it short."""
    before = os.geteuid()
    os.seteuid(before if user is None else user)
    try:
        yield
    finally:
        os.seteuid(before)


class Operator:
    def __init__(self, workspace, server):
        self.state = server.root / "mxheadless"
        self._workspace = workspace
        # Other users may have no way into the checkout.
        self._program = shutil.copy(COMMAND, workspace.directory("bin", writable=False))

    def __call__(self, *arguments, user=None):
        ids = {"user": user, "group": user, "extra_groups": []} if user and IS_ROOT else {}
        return run_command(*arguments, f"--state={self.state}", cwd=self._workspace.root,
                           executable=self._program, **ids)

    def json(self, *arguments, **options):
        result = self(*arguments, "--json", **options)
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout)

    def connect(self, user=None):
        line = self._workspace.enter_context(socket.socket(socket.AF_UNIX))
        with acting_as(user):
            line.connect(str(self.state / "control"))
        line.settimeout(20)
        return line

    def put(self, question, user=None):
        """Sends bytes, or an object as JSON. Returns the connection, for `answer`."""
        line = self.connect(user)
        with contextlib.suppress(BrokenPipeError):
            line.sendall(question if isinstance(question, bytes) else json.dumps(question).encode())
            line.shutdown(socket.SHUT_WR)
        return line

    @staticmethod
    def answer(line):
        received = b""
        with line, contextlib.suppress(ConnectionResetError):
            while part := line.recv(65536):
                received += part
        return json.loads(received)

    def ask(self, question, user=None):
        return self.answer(self.put(question, user))
