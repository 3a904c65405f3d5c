"""The life cycle that all private servers share."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path


def wait_until(condition, timeout=10, what=None, interval=0.01):
    """Poll until the condition gives a true value, and return that value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what or 'a condition'}")
        time.sleep(interval)
    return value


def connect(address):
    """A socket connected to a loopback port or to the path of a unix socket."""
    is_port = isinstance(address, int)
    connection = socket.socket(socket.AF_INET if is_port else socket.AF_UNIX)
    connection.settimeout(5)
    try:
        connection.connect(("127.0.0.1", address) if is_port else str(address))
    except OSError:
        connection.close()
        raise
    return connection


def accepts_connections(address):
    try:
        connect(address).close()
    except OSError:
        return False
    return True


def process_states(group):
    """The state letter of each living process in a process group, by pid."""
    states = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == group:
                states[pid] = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    # The other threads of a zombie may still hold its sockets.
    return {pid: state for pid, state in states.items()
            if state != "Z" or count_entries(pid, "task") > 1}


def count_entries(pid, listing):
    """How many threads ("task") or descriptors ("fd") a process has; 0 once it has gone."""
    try:
        return len(os.listdir(f"/proc/{pid}/{listing}"))
    except (FileNotFoundError, ProcessLookupError):
        return 0


def count_connections(port):
    """The TCP connections to a loopback port, by their clients' ends: a server's list lags."""
    def established():
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        return {row[1] for row in rows if row[2].endswith(f":{port:04X}") and row[3] == "01"}

    # A reading takes time: only what is in two of them was open at one moment.
    return len(established() & established())


class Server:
    """A foreground server in a process group of its own, so signals reach nothing else.

    A subclass gives command() and is_ready().
    """

    def __init__(self, workspace, name, writable=True):
        self.name = name
        self.root = workspace.directory(name, writable)
        self.log_path = self.root / "error.log"
        self.log_path.touch()
        self.env = dict(os.environ)
        self.timeout = 30
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    @property
    def pid(self):
        return self.process.pid

    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def error_log(self):
        return self.log_path.read_text(errors="replace")

    def child_pids(self):
        return sorted(set(process_states(self.pid)) - {self.pid})

    def start(self):
        assert not self.is_running(), f"{self.name} is already running"
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()], env=self.env, cwd=self.root,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        try:
            self._wait_while_running(self.is_ready, "start")
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        """Ask the server to exit, and return the seconds that it took."""
        began = time.monotonic()
        try:
            if self.is_running():
                self.thaw()
                self.process.terminate()
                wait_until(lambda: not self.is_running(), self.timeout, f"{self.name} to stop")
            return time.monotonic() - began
        finally:
            self.kill()

    def kill(self):
        """SIGKILL the server with all its children."""
        if self.process is not None:
            self._signal_group(signal.SIGKILL)
            self.process.wait()
            wait_until(lambda: not process_states(self.pid), what=f"{self.name} to die")
            self.process = None

    def restart(self):
        """Stop if running, then start at the same address."""
        self.stop()
        return self.start()

    def freeze(self):
        """Leave the sockets open, with nobody answering."""
        self._signal_group(signal.SIGSTOP)
        wait_until(lambda: process_states(self.pid)[self.pid] == "T", what="the freeze")

    def thaw(self):
        self._signal_group(signal.SIGCONT)

    def _signal_group(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def _wait_while_running(self, condition, action):
        wait_until(lambda: not self.is_running() or condition(), self.timeout,
                   f"{self.name} to {action}")
        if not self.is_running():
            raise RuntimeError(f"{self.name} failed to {action}:\n{self.error_log()}")
