"""The floor: sends one ready-made message over picows again and again, and neither parses nor records."""

import asyncio
import sys
from pathlib import Path

import picows
import uvloop

MESSAGE = Path("message.bin").read_bytes()


class Sender(picows.WSListener):
    def on_ws_connected(self, transport):
        transport.send(picows.WSMsgType.BINARY, MESSAGE)

    def on_ws_frame(self, transport, frame):
        transport.send(picows.WSMsgType.BINARY, MESSAGE)


async def main(url, users):
    connections = [await picows.ws_connect(Sender, url) for _ in range(int(users))]
    await asyncio.gather(*(transport.wait_disconnected() for transport, _ in connections))


uvloop.run(main(*sys.argv[1:]))
