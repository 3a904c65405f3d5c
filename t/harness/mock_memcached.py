"""A memcached that misbehaves on request."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Iterator


class Connection(socketserver.StreamRequestHandler):
    def handle(self):
        mock = self.server
        mock.connections.append(self.connection)
        with contextlib.suppress(OSError):
            for line in self.rfile:
                words = line.split()
                value = self.rfile.readline().strip() if words[0] in (b"add", b"set") else None
                answer = mock.answer(words, value)
                mock.is_open.wait()
                for part in answer if isinstance(answer, Iterator) else [answer]:
                    self.wfile.write(part)
                if mock.hangs_up:
                    return


class MockMemcached(socketserver.ThreadingTCPServer):
    """Speaks add, set, incr and delete, and keeps items for ever.

    `reply` is sent in place of every true answer unless it is None; b"" is silence, and an
    iterator is sent part by part.
    `hangs_up` closes a connection after each answer. `forgets` is how many of the items that are
    stored next vanish at once. `commands` counts what has been asked. While `is_open` is clear,
    answers are held back.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Connection)
        self.address = "%s:%d" % self.server_address
        self.reply, self.hangs_up, self.forgets, self.commands = None, False, 0, 0
        self.items, self.connections = {}, []
        self.is_open = threading.Event()
        self.is_open.set()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.is_open.set()
        self.shutdown()
        self._thread.join()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def answer(self, words, value):
        with self._lock:
            self.commands += 1
            return self._true_answer(words, value) + b"\r\n" if self.reply is None else self.reply

    def _true_answer(self, words, value):
        if words[0] == b"incr":
            if words[1] not in self.items:
                return b"NOT_FOUND"
            self.items[words[1]] += int(words[2])
            return b"%d" % self.items[words[1]]
        if words[0] == b"delete":
            return b"NOT_FOUND" if self.items.pop(words[1], None) is None else b"DELETED"
        if value is None:
            return b"ERROR"
        if words[0] == b"add" and words[1] in self.items:
            return b"NOT_STORED"
        if self.forgets:
            self.forgets -= 1
        else:
            self.items[words[1]] = int(value)
        return b"STORED"
