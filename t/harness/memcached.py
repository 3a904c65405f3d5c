"""A private memcached."""

from .server import Server, accepts_connections, connect
from .workspace import IS_ROOT, SERVER_USER


class Memcached(Server):
    """`address` is the argument for MxHeadlessMemcached."""

    def __init__(self, workspace, unix_socket=False):
        super().__init__(workspace, "memcached")
        if unix_socket:
            self._endpoint = self.address = str(self.root / "socket")
            self._listen = ["--unix-socket", self.address]
        else:
            self._endpoint = self.port = workspace.reserve_port()
            self.address = f"127.0.0.1:{self._endpoint}"
            self._listen = ["--listen", "127.0.0.1", "--port", self._endpoint]

    def command(self):
        user = ["--user", SERVER_USER.pw_name] if IS_ROOT else []
        return ["/usr/bin/memcached", "--threads", 2, *self._listen, *user]

    def is_ready(self):
        return accepts_connections(self._endpoint)

    def stop(self):
        # It has nothing to save, and would take up to a second to notice SIGTERM.
        self.kill()
        return 0.0

    def ask(self, command):
        """Send one text command and return the lines of the reply."""
        with connect(self._endpoint) as connection, connection.makefile("rb") as reply:
            connection.sendall(f"{command}\r\nquit\r\n".encode())
            return reply.read().decode().splitlines()

    def stats(self):
        """The whole-number statistics, by name."""
        rows = (line.split(" ", 2) for line in self.ask("stats")[:-1])
        return {name: int(value) for _, name, value in rows if value.isdigit()}

    def commands(self):
        """How many it has carried out that store or increment."""
        stats = self.stats()
        return sum(stats[name] for name in ("cmd_set", "incr_hits", "incr_misses"))
