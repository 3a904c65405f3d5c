"""An HTTP client that sends exactly what it is given, to loopback only."""

import collections
import contextlib
import dataclasses
import http.client
import io
import json
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

Quota = collections.namedtuple("Quota", "limit remaining reset")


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

    @property
    def quota(self):
        """The three rate headers, or None. Fails unless they stand once each or not at all."""
        values = [self.headers.get_all(f"X-RateLimit-{name}", []) for name in Quota._fields]
        return Quota(*(int(value) for [value] in values)) if any(values) else None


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

    def statuses(self, count, target, headers=(), **options):
        """The statuses of `count` equal requests, one after another."""
        return [self.get(target, headers, **options).status for _ in range(count)]

    def metrics(self, location="/status"):
        """The status page's samples, by name and labels as it writes them."""
        lines = self.get(f"{location}?metrics").body.decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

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
                body = reply.read()
            if not connection:
                # A reset, or a test run would leave every local port in TIME_WAIT.
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return Response(reply.status, reply.headers, body, time.monotonic() - began)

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


class Http2Upload(contextlib.AbstractContextManager):
    """One cleartext HTTP/2 POST, frame by frame.

    curl cannot stall or misstate a body, and may drop a refusal that comes while it is sending.
    """

    DATA, HEADERS, RST_STREAM, SETTINGS, WINDOW_UPDATE = 0, 1, 3, 4, 8
    END_STREAM, ACK, END_HEADERS, CANCEL = 1, 1, 4, 8
    FRAME_BYTES, FIRST_WINDOW = 16384, 65535

    def __init__(self, client, target, headers=()):
        fields = [(":method", "POST"), (":scheme", "http"), (":authority", client.host),
                  (":path", target), *as_pairs(headers)]
        # Literal fields, each name and value shorter than 127 bytes.
        block = b"".join(b"\0%c%s%c%s" % (len(name), name, len(value), value)
                         for name, value in (map(as_bytes, field) for field in fields))
        self._windows = [self.FIRST_WINDOW] * 2
        self._answer, self._has_ended = b"", False
        self._connection = client.connect()
        self._input = self._connection.makefile("rb")
        self._connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._send(self.SETTINGS, stream=0)
        self._send(self.HEADERS, block, self.END_HEADERS)

    def __exit__(self, *exception):
        self._input.close()
        self._connection.close()

    def send_data(self, data, last=False):
        """Send as fast as flow control allows, and stop if the server ends the stream."""
        while data and not self._has_ended:
            if size := min(len(data), self.FRAME_BYTES, *self._windows):
                self._send(self.DATA, data[:size])
                data, self._windows = data[size:], [window - size for window in self._windows]
            else:
                self._receive()
        if last and not self._has_ended:
            self._send(self.DATA, flags=self.END_STREAM)

    def cancel(self):
        self._send(self.RST_STREAM, struct.pack(">I", self.CANCEL))

    def answer(self):
        """The response's body, once the stream has ended. Its headers are not decoded."""
        while not self._has_ended:
            self._receive()
        return self._answer

    def _send(self, kind, payload=b"", flags=0, stream=1):
        header = struct.pack(">IBI", len(payload) << 8 | kind, flags, stream)
        self._connection.sendall(header + payload)

    def _receive(self):
        size_and_kind, flags, stream = struct.unpack(">IBI", self._input.read(9))
        kind, payload = size_and_kind & 255, self._input.read(size_and_kind >> 8)
        if kind == self.SETTINGS and not flags & self.ACK:
            self._send(self.SETTINGS, flags=self.ACK, stream=0)
        elif kind == self.WINDOW_UPDATE:
            self._windows[stream] += int.from_bytes(payload, "big")
        elif kind == self.DATA:
            self._answer += payload
        self._has_ended = kind == self.RST_STREAM or (stream == 1 and flags & self.END_STREAM)
