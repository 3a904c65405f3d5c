"""A temporary root that owns the files, ports and servers of one run."""

import contextlib
import os
import pwd
import shutil
import socket
import tempfile
from pathlib import Path

IS_ROOT = os.geteuid() == 0
SERVER_USER = pwd.getpwnam("www-data") if IS_ROOT else pwd.getpwuid(os.geteuid())


def hand_over(path, user):
    """Give a file or a whole tree, links included, to a user by name or number. It needs root."""
    ids = (user, user) if isinstance(user, int) else pwd.getpwnam(user)[2:4]
    for entry in (path, *path.rglob("*")):
        os.lchown(entry, *ids)


def hand_to_server_user(path):
    """Let the servers' children write to a file or a whole tree."""
    if IS_ROOT:
        hand_over(path, SERVER_USER.pw_name)


class Workspace(contextlib.ExitStack):
    """On exit, stops what was entered into it, newest first, and then removes itself."""

    def __init__(self):
        super().__init__()
        # Under a stricter mask the servers' children could not read what root writes here.
        self.callback(os.umask, os.umask(0o022))
        self.root = Path(tempfile.mkdtemp(prefix="mxh-"))
        self.callback(shutil.rmtree, self.root)
        self.root.chmod(0o755)

    def directory(self, name, writable=True):
        """A new directory for the servers' children; not `writable` if root runs what is in it."""
        path = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.root))
        path.chmod(0o755)
        if writable:
            hand_to_server_user(path)
        return path

    def reserve_port(self):
        """A loopback port that stays ours, even while its server is down."""
        # Linux hands a bound port to nobody else, yet lets a server with SO_REUSEADDR listen
        # on it, because this socket never does.
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]
