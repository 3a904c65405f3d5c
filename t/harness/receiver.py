"""A webhook receiver on loopback that records requests and answers as it is told."""

import collections
import contextlib
import dataclasses
import hashlib
import hmac
import http.client
import ipaddress
import itertools
import json
import re
import socket
import socketserver
import struct
import threading
import time

from .client import as_bytes, as_pairs
from .server import wait_until


def make_signature(body, secret, moment=None):
    """The X-MxHeadless-Signature value for a Unix time; by default, now."""
    moment = int(time.time()) if moment is None else moment
    digest = hmac.new(as_bytes(secret), b"%d.%s" % (moment, as_bytes(body)), hashlib.sha256)
    return f"t={moment},v1={digest.hexdigest()}"


def signature_is_valid(header, body, secret, tolerance=300):
    """Check an X-MxHeadless-Signature value as a subscriber would."""
    parts = re.fullmatch(r"t=(\d+),v1=([0-9a-f]{64})", header or "")
    if not parts or abs(time.time() - int(parts[1])) > tolerance:
        return False
    return hmac.compare_digest(header, make_signature(body, secret, int(parts[1])))


@dataclasses.dataclass
class Answer:
    """What to do with a request, after `delay` seconds and once the Event `held_until` is set.

    `raw` replaces the response, and the connection then closes. It is bytes, or an iterable of
    them, even an endless one, sent `pause` seconds apart.
    """

    status: int = 200
    headers: object = ()
    body: bytes = b""
    delay: float = 0
    held_until: threading.Event = None
    silent: bool = False
    reset: bool = False
    raw: object = None
    pause: float = 0

    def encode(self):
        headers = [("Content-Length", len(as_bytes(self.body))), *as_pairs(self.headers)]
        lines = [f"HTTP/1.1 {self.status} Scripted", *(f"{n}: {v}" for n, v in headers), "", ""]
        return "\r\n".join(lines).encode() + as_bytes(self.body)


@dataclasses.dataclass
class Received:
    """`connection` numbers the TCP connections from 1; `arrived` is time.monotonic()."""

    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes
    connection: int
    arrived: float

    @property
    def delivery_id(self):
        return int(self.headers["X-MxHeadless-Delivery-Id"])

    def json(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        return signature_is_valid(self.headers["X-MxHeadless-Signature"], self.body, secret)


class Receiver(socketserver.ThreadingTCPServer):
    """Gives the answers in `script` once each, and after them `answer`.

    An answer is an Answer, or a function from a Received to one. With a `certificate` it
    speaks HTTPS, and `server_names` lists what clients sent as SNI.
    """

    request_queue_size = 1024
    allow_reuse_address = True

    def __init__(self, answer=Answer(), *, script=(), certificate=None, host="127.0.0.1", port=0):
        assert ipaddress.ip_address(host).is_loopback
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), None)
        self.answer, self.script = answer, collections.deque(script)
        self.requests, self.server_names, self.connections = [], [], []
        self._numbers = itertools.count(1)
        self._closing = threading.Event()
        self._tls = certificate and certificate.server_context()
        if self._tls:
            self._tls.sni_callback = lambda _, name, __: self.server_names.append(name)
        self.port = self.server_address[1]
        authority = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if self._tls else 'http'}://{authority}:{self.port}/hook"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self._closing.set()
        self.shutdown()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        self.server_close()

    def wait_for(self, count=1, timeout=10):
        """All requests so far, once there are at least `count`."""
        wait_until(lambda: len(self.requests) >= count, timeout, f"{count} webhook(s)")
        return list(self.requests)

    def delivery_ids(self):
        """In order of arrival, repeats included."""
        return [request.delivery_id for request in list(self.requests)]

    def get_request(self):
        connection, peer = super().get_request()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            # The handshake then runs in the connection's own thread, on the first read.
            connection = self._tls.wrap_socket(connection, True, do_handshake_on_connect=False)
        self.connections.append(connection)
        return connection, peer

    def finish_request(self, connection, peer):
        number = next(self._numbers)
        # Senders hang up and reject certificates; tests judge that by the outbox.
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
            while request := self._read(stream, number):
                answer = self._next_answer()
                self.requests.append(request)
                answer = answer(request) if callable(answer) else answer
                if not self._reply(connection, stream, answer):
                    break

    @staticmethod
    def _read(stream, number):
        words = stream.readline().decode("latin-1").split()
        if len(words) != 3:
            return None
        headers = http.client.parse_headers(stream)
        length = int(headers.get("Content-Length", 0))
        body = stream.read(length)
        if len(body) < length:
            return None
        return Received(words[0], words[1], headers, body, number, time.monotonic())

    def _next_answer(self):
        try:
            return self.script.popleft()
        except IndexError:
            return self.answer

    def _reply(self, connection, stream, answer):
        """Returns whether the connection stays open."""
        if self._closing.wait(answer.delay):
            return False
        while answer.held_until and not answer.held_until.wait(0.05):
            if self._closing.is_set():
                return False
        if answer.silent:
            stream.read()
        elif answer.reset:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif answer.raw is not None:
            for piece in [answer.raw] if isinstance(answer.raw, bytes) else answer.raw:
                connection.sendall(piece)
                if self._closing.wait(answer.pause):
                    break
        else:
            connection.sendall(answer.encode())
            return True
        return False
