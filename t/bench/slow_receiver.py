"""Answers each webhook after a delay. Usage: slow_receiver.py PORT SECONDS"""

import asyncio
import sys


class Connection(asyncio.Protocol):
    """A sender waits for each answer, so the end of a head means one more request."""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if b"\r\n\r\n" in data:
            asyncio.get_running_loop().call_later(
                float(sys.argv[2]), self.transport.write, b"HTTP/1.1 200 OK\r\n"
                b"Content-Length: 0\r\n\r\n")


async def serve():
    server = await asyncio.get_running_loop().create_server(
        Connection, "127.0.0.1", int(sys.argv[1]), backlog=1024)
    await server.serve_forever()


asyncio.run(serve())
