"""A throw-away certificate authority, made with the openssl command."""

import dataclasses
import re
import ssl
import subprocess
from pathlib import Path


@dataclasses.dataclass
class Certificate:
    path: Path
    key: Path

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.path, self.key)
        return context

    def directives(self):
        """The lines that make an httpd host speak HTTPS."""
        return f"SSLEngine On\nSSLCertificateFile {self.path}\nSSLCertificateKeyFile {self.key}\n"


class CertificateAuthority:
    """`path` is the file for MxHeadlessWebhookCAFile."""

    def __init__(self, workspace):
        self._workspace = workspace
        self._own = self._create("Test authority", "-addext", "keyUsage=keyCertSign")
        self.path = self._own.path

    def issue(self, *names):
        """A server certificate for these host names and addresses; by default, loopback's."""
        names = names or ("localhost", "127.0.0.1", "::1")
        alternatives = ",".join(
            f"IP:{name}" if re.fullmatch(r"[\d.]+|.*:.*", name) else f"DNS:{name}"
            for name in names)
        return self._create(
            names[0], "-CA", self._own.path, "-CAkey", self._own.key,
            "-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={alternatives}")

    def client_context(self):
        return ssl.create_default_context(cafile=self.path)

    def _create(self, subject, *options):
        directory = self._workspace.directory("certificate")
        certificate = Certificate(directory / "certificate.pem", directory / "key.pem")
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "2", "-subj", f"/CN={subject}", "-out", certificate.path,
             "-keyout", certificate.key, *options], check=True, capture_output=True)
        return certificate
