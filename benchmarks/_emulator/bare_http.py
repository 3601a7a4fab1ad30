"""The floor: sends one ready-made request again and again, and neither parses nor records."""

import asyncio
import sys
from pathlib import Path
from urllib.parse import urlsplit

import uvloop

FRAME = Path("frame.bin").read_bytes()
REQUEST = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(FRAME), FRAME)


class Sender(asyncio.Protocol):
    def connection_made(self, transport):
        self.write = transport.write
        self.write(REQUEST)

    def data_received(self, data):
        # The server writes a response at once, and loopback keeps so few bytes together.
        self.write(REQUEST)


async def main(url, users):
    address = urlsplit(url)
    for _ in range(int(users)):
        await asyncio.get_running_loop().create_connection(Sender, address.hostname, address.port)
    await asyncio.Future()


uvloop.run(main(*sys.argv[1:]))
