"""An HTTP client that sends exactly what it is given, to loopback only."""

import contextlib
import dataclasses
import http.client
import io
import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor


def as_bytes(text):
    return text if isinstance(text, bytes) else str(text).encode()


def as_pairs(headers):
    return list(headers.items() if isinstance(headers, dict) else headers)


def in_parallel(count, action, workers=32):
    """The results of action(0) to action(count - 1), in that order."""
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(action, range(count)))


@dataclasses.dataclass
class Response:
    """headers[name] is the first value or None; headers.get_all(name) has the duplicates."""

    status: int
    headers: http.client.HTTPMessage
    body: bytes
    seconds: float

    def json(self):
        return json.loads(self.body)


class Client:
    """Opens a connection per request, over TLS if given an SSLContext."""

    def __init__(self, port, *, host="localhost", tls=None, timeout=20):
        self.port, self.host, self.tls, self.timeout = port, host, tls, timeout

    def connect(self, source="127.0.0.1"):
        """A socket to the server, from any address of 127.0.0.0/8."""
        connection = socket.create_connection(("127.0.0.1", self.port), self.timeout, (source, 0))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.tls:
            return self.tls.wrap_socket(connection, server_hostname=self.host)
        return connection

    def request(self, method, target, headers=(), body=None, *, chunk_size=None, **options):
        """`headers` is a dictionary or a list of pairs; `chunk_size` makes the body chunked."""
        headers = as_pairs(headers)
        implied = {"Host": self.host}
        payload = as_bytes(body or b"")
        if chunk_size:
            implied["Transfer-Encoding"] = "chunked"
            chunks = [payload[at:at + chunk_size] for at in range(0, len(payload), chunk_size)]
            payload = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
        elif body is not None:
            implied["Content-Length"] = len(payload)
        given = {as_bytes(name).lower() for name, _ in headers}
        headers[:0] = [pair for pair in implied.items() if as_bytes(pair[0]).lower() not in given]
        lines = [b"%s %s HTTP/1.1" % (as_bytes(method), as_bytes(target))]
        lines += [b"%s: %s" % (as_bytes(name), as_bytes(value)) for name, value in headers]
        return self.send(b"\r\n".join([*lines, b"", payload]), **options)

    def get(self, target, headers=(), **options):
        return self.request("GET", target, headers, **options)

    def post(self, target, body=b"", headers=(), **options):
        return self.request("POST", target, headers, body, **options)

    def send(self, message, *, source="127.0.0.1", connection=None):
        """Send raw bytes and read one response. A `connection` from connect() stays open."""
        began = time.monotonic()
        with contextlib.nullcontext(connection) if connection else self.connect(source) as peer:
            # A server that refuses a body may answer and close before it is all sent.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                peer.sendall(message)
            method = "HEAD" if message.startswith(b"HEAD ") else None
            with http.client.HTTPResponse(peer, method=method) as reply:
                reply.begin()
                return Response(reply.status, reply.headers, reply.read(), time.monotonic() - began)

    def request_http2(self, method, target, headers=(), body=None):
        """Use cleartext HTTP/2 (Protocols h2c) through curl. A body goes with no length."""
        command = ["curl", "--disable", "--silent", "--show-error", "--include", "--noproxy", "*",
                   "--http2-prior-knowledge", "--request", method, "--request-target", target,
                   *(f"-H{name}: {value}" for name, value in as_pairs(headers)),
                   f"-HHost: {self.host}", *([] if body is None else ["--upload-file", "-"]),
                   f"http://127.0.0.1:{self.port}/"]
        began = time.monotonic()
        curl = subprocess.run(command, input=as_bytes(body or b""), capture_output=True,
                              timeout=self.timeout)
        # The exit status is no guide: curl may call the reset after an early refusal an error.
        if not curl.stdout:
            raise ConnectionError(curl.stderr.decode())
        reply = io.BytesIO(curl.stdout)
        status = int(reply.readline().split()[1])
        return Response(status, http.client.parse_headers(reply), reply.read(),
                        time.monotonic() - began)
