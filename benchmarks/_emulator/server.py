"""Answers every frame with the same no-op result, over Gabriel's WebSocket and over HTTP, and counts them."""

import asyncio
import mmap
import struct
import sys
import time
from pathlib import Path

import picows
import uvloop
from gabriel_protocol.v1 import gabriel_pb2 as gabriel

WELCOME = gabriel.ToClient(
    registered={"num_tokens_per_producer": 8, "engine_ids": ["noop"]}
).SerializeToString()
frames = 0


def result():
    global frames
    frames += 1
    struct.pack_into("q", counter, 0, frames)
    now = time.time()
    return b'{"step":0,"receivedAt":%f,"sentAt":%f}' % (now, now)


class WebSocket(picows.WSListener):
    def __init__(self):
        self.reply = gabriel.ToClient(
            result_wrapper={"return_token": True, "result": {"status": {"code": 1}}}
        )
        self.result = self.reply.result_wrapper.result
        self.message = b""

    def on_ws_frame(self, transport, frame):
        if frame.msg_type is picows.WSMsgType.CLOSE:
            transport.disconnect()
            return
        self.message += frame.get_payload_as_bytes()
        if not frame.fin:
            return
        request, self.message = gabriel.FromClient.FromString(self.message), b""
        if request.HasField("registration"):
            transport.send(picows.WSMsgType.BINARY, WELCOME)
        else:
            self.result.frame_id, self.result.string_result = request.input.frame_id, result()
            transport.send(picows.WSMsgType.BINARY, self.reply.SerializeToString())


class Http(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.head, self.missing = transport, b"", None

    def data_received(self, data):
        if self.missing is None:
            self.head += data
            head, found, data = self.head.partition(b"\r\n\r\n")
            if not found:
                return
            self.head, self.missing = b"", int(head.lower().partition(b"content-length:")[2].split()[0])
        self.missing -= len(data)
        if self.missing == 0:
            self.missing, body = None, result()
            self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


async def main():
    websocket = await picows.ws_create_server(lambda _: WebSocket(), "127.0.0.1", 0, backlog=4096)
    http = await asyncio.get_running_loop().create_server(Http, "127.0.0.1", 0, backlog=4096)
    print(*(server.sockets[0].getsockname()[1] for server in (websocket, http)), flush=True)
    await asyncio.Future()


if __name__ == "__main__":
    with Path(sys.argv[1]).open("r+b") as file:
        counter = mmap.mmap(file.fileno(), 8)
    uvloop.run(main())
