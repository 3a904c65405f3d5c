"""A TCP forwarder in front of a loopback server, which can stall or slow what passes."""

import contextlib
import socket
import socketserver
import threading
import time

from .server import connect


class Relay(socketserver.ThreadingTCPServer):
    """`delay` holds up each message from a client. `accepted` counts the connections."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self._target_port = self.server_address[1], target_port
        self.parameters = f"host=127.0.0.1,port={self.port}"
        self.delay = self.accepted = 0
        self.clients = set()
        self._silenced = set()
        self._is_silent = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def fall_silent(self):
        """Open connections, and those accepted until resume(), never answer again."""
        self._is_silent = True
        self._silenced |= self.clients

    def resume(self):
        self._is_silent = False

    def finish_request(self, client, peer):
        self.accepted += 1
        self.clients.add(client)
        if self._is_silent:
            self._silenced.add(client)
        with contextlib.suppress(OSError), connect(self._target_port) as server:
            server.settimeout(None)
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._answer, args=[server, client], daemon=True).start()
            while data := client.recv(65536):
                time.sleep(self.delay)
                if client not in self._silenced:
                    server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)
        self.clients.discard(client)

    def _answer(self, server, client):
        with contextlib.suppress(OSError):
            while data := server.recv(65536):
                if client not in self._silenced:
                    client.sendall(data)
            if client not in self._silenced:
                client.shutdown(socket.SHUT_RDWR)
