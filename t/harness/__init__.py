"""Real, private servers on loopback, for the tests, the demo and the benchmarks."""

from .certificates import CertificateAuthority
from .client import Client, in_parallel
from .database import Sqlite
from .httpd import Httpd
from .mariadb import MariaDb
from .memcached import Memcached
from .php import PhpFpm
from .product import read_vectors, run_command
from .receiver import Answer, Receiver, signature_is_valid
from .relay import Relay
from .server import wait_until
from .site import Site
from .tenant import Tenant
from .workspace import Workspace

__all__ = [
    "Answer", "CertificateAuthority", "Client", "Httpd", "MariaDb", "Memcached", "PhpFpm",
    "Receiver", "Relay", "Site", "Sqlite", "Tenant", "Workspace", "in_parallel", "read_vectors",
    "run_command", "signature_is_valid", "wait_until",
]
