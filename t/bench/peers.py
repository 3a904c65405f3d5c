"""The other limiters, each set to admit `limit` requests a minute, and the other caches."""

import subprocess

from harness import Httpd
from harness.httpd import MODULE_DIRECTORY
from harness.product import BUILD
from harness.server import Server, accepts_connections
from harness.workspace import IS_ROOT, SERVER_USER

# Debian's sizes. No peer pays for a log line on each refusal.
DEBIAN_DEFAULTS = """
LogLevel crit
<IfModule mpm_event_module>
    StartServers 2
    ThreadsPerChild 25
    MinSpareThreads 25
    MaxSpareThreads 75
    MaxRequestWorkers 150
</IfModule>
<IfModule mpm_prefork_module>
    StartServers 40
    MaxSpareServers 64
    MaxRequestWorkers 150
</IfModule>
"""


def httpd(workspace, config, **options):
    return Httpd(workspace, DEBIAN_DEFAULTS + config, log_access=False, **options)


def mod_evasive(workspace, limit):
    return f"""
LoadModule evasive20_module {MODULE_DIRECTORY}/mod_evasive20.so
DOSLogDir {workspace.directory("evasive")}
DOSPageCount {limit}
DOSSiteCount {limit}
DOSPageInterval 60
DOSSiteInterval 60
DOSBlockingPeriod 60
"""


def mod_qos(workspace, limit):
    # It counts in 16 bits, and Debian's build does not link the PCRE that it needs.
    return f"""
LoadFile libpcre.so.3
LoadModule setenvif_module {MODULE_DIRECTORY}/mod_setenvif.so
LoadModule qos_module {MODULE_DIRECTORY}/mod_qos.so
SetEnvIf Request_URI ^/api/ QS_Limit=yes
QS_ClientEventLimitCount {min(limit + 1, 32000)} 60
"""


def mod_security(workspace, limit):
    return f"""
LoadModule unique_id_module {MODULE_DIRECTORY}/mod_unique_id.so
LoadModule security2_module {MODULE_DIRECTORY}/mod_security2.so
SecRuleEngine On
SecStatusEngine Off
SecDataDir {workspace.directory("security")}
SecRule REQUEST_URI "!@beginsWith /api/" "id:1,phase:1,nolog,allow"
SecAction "id:2,phase:1,nolog,pass,initcol:ip=%{{REMOTE_ADDR}}"
SecRule IP:COUNT "@ge {limit}" "id:3,phase:1,nolog,deny,status:429"
SecAction "id:4,phase:1,nolog,pass,setvar:ip.count=+1,expirevar:ip.count=60"
"""


def floor(job):
    """A module that does nothing but `job`: see mod_floor.c."""
    return f"LoadModule floor_module {BUILD}/t/bench/.libs/mod_floor.so\nFloor {job}\n"


class Nginx(Server):
    """`server` is the inside of its one server block; `http` goes beside that block."""

    def __init__(self, workspace, server, http="", tls=False):
        super().__init__(workspace, "nginx", writable=False)
        self.port = workspace.reserve_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        scratch = workspace.directory("nginx")
        temporary = "".join(f"{kind}_temp_path {scratch}/{kind};"
                            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.root / "nginx.conf").write_text(f"""
{f"user {SERVER_USER.pw_name};" if IS_ROOT else ""}
daemon off; pid {self.root}/pid; error_log stderr crit;
events {{ worker_connections 1024; }}
http {{
    access_log off; {temporary} {http}
    server {{ listen 127.0.0.1:{self.port} {"ssl" if tls else ""}; {server} }}
}}
""")

    def command(self):
        return ["/usr/sbin/nginx", "-e", "stderr", "-c", self.root / "nginx.conf"]

    def is_ready(self):
        return accepts_connections(self.port)


class Varnish(Server):
    """In front of the server on the loopback port `origin`."""

    def __init__(self, workspace, origin):
        super().__init__(workspace, "varnish")
        self.port, self._origin = workspace.reserve_port(), origin

    def command(self):
        return ["/usr/sbin/varnishd", "-F", "-j", "none", "-n", self.root / "work", "-T", "none",
                "-a", f"127.0.0.1:{self.port}", "-b", f"127.0.0.1:{self._origin}"]

    def is_ready(self):
        return "Child starts" in self.error_log()


def run_serial_sender(database, ca_file=""):
    """The PHP package's way of sending, without its cap and without PHP: see serial.c."""
    subprocess.run([BUILD / "t/bench/serial", database.parameters, ca_file], check=True)
