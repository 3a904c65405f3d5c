"""A private Apache httpd."""

import collections
import os
import re
import signal
import subprocess

from .client import Client
from .php import PHP_VERSION
from .product import MODULE
from .server import Server, accepts_connections, wait_until
from .workspace import IS_ROOT, SERVER_USER

MODULE_DIRECTORY = "/usr/lib/apache2/modules"
BASE_MODULES = ("authz_core", "authz_host", "dir", "env", "mime", "proxy", "proxy_fcgi", "rewrite")
ODD_MODULE_FILES = {"mpm_itk": "mpm_itk.so", "php": f"libphp{PHP_VERSION}.so"}

# Two children from the start, so that state kept per child cannot pass for shared state.
THREADED = ("StartServers 2\nServerLimit 16\nThreadsPerChild 16\nMaxRequestWorkers 64\n"
            "MinSpareThreads 16\nMaxSpareThreads 64")
FORKING = "StartServers 8\nMinSpareServers 4\nMaxSpareServers 32\nMaxRequestWorkers 64"
MPMS = {
    "event": (["mpm_event"], THREADED),
    "worker": (["mpm_worker"], THREADED),
    "prefork": (["mpm_prefork"], FORKING),
    "itk": (["mpm_prefork", "mpm_itk"], FORKING),
}

SERVING = "resuming normal operations"
TROUBLE = re.compile(r":(warn|error|crit|alert|emerg)\]|exit signal|seg fault|Sanitizer"
                     r"|runtime error:|Assertion .* failed|^==\d+== +at 0x")
# What the MPMs say when a test keeps all their workers busy.
WORKERS_BUSY = r"MaxRequestWorkers"
# Installing httpd does not upgrade an OpenSSL that is already there.
OLDER_OPENSSL = r"AH01882"
# A stop closes the socket of an event worker that has only just answered.
CLOSED_BY_STOP = r".*Bad file descriptor: .*apr_pollset_add failure.*"
# Any test whose receiver keeps failing gets this.
PAUSED = r"subscription \d+ is paused"

Access = collections.namedtuple("Access", "address request status verdict identity")
ACCESS_FORMAT = r"%a\t%r\t%>s\t%{MXHEADLESS_VERDICT}e\t%{MXHEADLESS_IDENTITY}e"


class Httpd(Server):
    """Serves `config`, which follows a minimal base and may use ${PORT} and ${ROOT}.

    `prefix` goes before the program (valgrind) and `arguments` after it (-X).
    """

    def __init__(self, workspace, config="", *, mpm="event", modules=(), env=None, prefix=(),
                 arguments=(), with_module=True, log_access=True, module=MODULE):
        super().__init__(workspace, "httpd", writable=False)
        self.port = workspace.reserve_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = Client(self.port)
        self.config_path = self.root / "httpd.conf"
        self._prefix, self._arguments = prefix, arguments
        self._expected = [WORKERS_BUSY, OLDER_OPENSSL, PAUSED]
        self._starts_seen = 0
        if preload := os.environ.get("MXH_PRELOAD"):
            self.env["LD_PRELOAD"] = preload
        self.env.update(env or {})
        self._base = "\n".join(self._base_lines(mpm, modules, with_module and module, log_access))
        self.configure(config)

    def _base_lines(self, mpm, modules, module, log_access):
        mpm_modules, mpm_sizes = MPMS[mpm]
        if "ssl" in modules:
            modules = [*modules, "socache_shmcb"]
        for name in dict.fromkeys([*mpm_modules, *BASE_MODULES, *modules]):
            file = ODD_MODULE_FILES.get(name, f"mod_{name}.so")
            yield f"LoadModule {name}_module {MODULE_DIRECTORY}/{file}"
        if module:
            yield f'LoadModule mxheadless_module "{module}"'
        if "ssl" in modules:
            yield "SSLSessionCache shmcb:sessions"
        if IS_ROOT:
            yield f"User #{SERVER_USER.pw_uid}\nGroup #{SERVER_USER.pw_gid}"
        if log_access:
            yield f'CustomLog access.log "{ACCESS_FORMAT}"'
        yield mpm_sizes
        yield f"Define PORT {self.port}\nDefine ROOT {self.root}\nListen 127.0.0.1:{self.port}"
        yield "ServerName localhost\nDefaultRuntimeDir .\nPidFile httpd.pid\nTypesConfig /dev/null"
        yield f'ErrorLog "{self.log_path}"\nDocumentRoot "{self.root}"'
        yield "<Directory />\nAllowOverride None\nRequire all denied\n</Directory>"

    def _program(self):
        return ["/usr/sbin/apache2", "-d", self.root, "-f", self.config_path]

    def command(self):
        return [*self._prefix, *self._program(), "-DFOREGROUND", *self._arguments]

    def is_ready(self):
        if "-X" in self._arguments:
            return accepts_connections(self.port)
        return self.error_log().count(SERVING) > self._starts_seen

    def configure(self, config):
        """Write the configuration for the next start or reload."""
        self.config_path.write_text(f"{self._base}\n\n{config}\n")

    def check_config(self):
        """The CompletedProcess of `httpd -t`; its message is in stderr."""
        return subprocess.run([*self._program(), "-t"], env=self.env, capture_output=True,
                              text=True, errors="replace", timeout=self.timeout)

    def start(self):
        self._starts_seen = self.error_log().count(SERVING)
        # A killed server leaves its pid file, which httpd would warn about.
        (self.root / "httpd.pid").unlink(missing_ok=True)
        return super().start()

    def stop(self):
        if self.process is not None and not self.is_running():
            with self.log_path.open("a") as log:
                log.write(f"[harness:crit] httpd exited by itself ({self.process.returncode})\n")
        logged = len(self.error_log())
        seconds = super().stop()
        self._expected += map(re.escape, re.findall(CLOSED_BY_STOP, self.error_log()[logged:]))
        return seconds

    def graceful(self):
        """Restart gracefully; old children may still be finishing on return."""
        self._starts_seen = self.error_log().count(SERVING)
        self.process.send_signal(signal.SIGUSR1)
        self._wait_while_running(self.is_ready, "reload")

    def reload(self, config=None):
        """Restart gracefully, and wait until no child has the old configuration."""
        if config is not None:
            self.configure(config)
        old_children = set(self.child_pids())
        self.graceful()
        wait_until(lambda: old_children.isdisjoint(self.child_pids()), self.timeout,
                   "the old children to exit")

    def access_log(self, at_least=0):
        """Access tuples. httpd logs after it answers, so say how many to wait for."""
        def entries():
            lines = (self.root / "access.log").read_text().split("\n")[:-1]
            return [Access(*line.split("\t")) for line in lines if "\tOPTIONS * " not in line]

        wait_until(lambda: len(entries()) >= at_least, what=f"{at_least} access log lines")
        return entries()

    def log_lines(self, pattern):
        return [line for line in self.error_log().splitlines() if re.search(pattern, line)]

    def expect_log(self, *patterns):
        """Let check_log() pass over lines that match these regular expressions."""
        self._expected += patterns

    def wait_for_log(self, pattern, timeout=10):
        """Expect a line and wait for it; returns the lines that match."""
        self.expect_log(pattern)
        return wait_until(lambda: self.log_lines(pattern), timeout, f"{pattern!r} in the log")

    def check_log(self):
        """Fail on any warning, crash or sanitizer report that was not expected."""
        unexpected = [line for line in self.log_lines(TROUBLE)
                      if not any(re.search(pattern, line) for pattern in self._expected)]
        if unexpected:
            raise AssertionError("unexpected in httpd's log:\n" + "\n".join(unexpected[:20]))
