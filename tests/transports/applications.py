"""Applications that know nothing of cloudletbench, as commands. Each reads "shows:N" off a frame.

applications.py legacy | lines | websocket | http [CERTIFICATE KEY]
"""

import json
import os
import re
import socket
import socketserver
import ssl
import struct
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SERVICE_SECONDS = 0.02
HOST, PORT = os.environ.get("HOST", "127.0.0.1"), int(os.environ["PORT"])


def look_at(image):
    time.sleep(SERVICE_SECONDS)
    shown = re.search(rb"shows:(\d+)", image)
    return json.dumps({"task": {"built": int(shown[1]) if shown else None}})


class Http(BaseHTTPRequestHandler):
    """HTTP/1.0, so a connection for each frame."""

    def do_POST(self):
        image, given = self.rfile.read(int(self.headers["Content-Length"])), self.headers["Authorization"]
        if given != os.environ.get("EXPECTED"):
            return self.send_error(401, f"{given} is wrong")
        said = look_at(image)
        self.send_response_only(200)
        self.send_header("Server-Timing", f"model;dur={SERVICE_SECONDS * 1000}")
        self.end_headers()
        return self.wfile.write(said.encode())

    def log_message(self, *_):
        pass


class Lines(socketserver.StreamRequestHandler):
    """What the plug-in in docs/reference/backends.md speaks."""

    def handle(self):
        while line := self.rfile.readline():
            frame_id, size = map(int, line.split())
            self.wfile.write(f"{frame_id} {look_at(self.rfile.read(size))}\n".encode())


def serve_legacy():
    """Like the original, it has its ports open before its engine is up, and drops frames until then."""
    listeners, engine_is_up = [], time.monotonic() + 0.5

    class Frames(socketserver.StreamRequestHandler):
        def handle(self):
            while length := self.rfile.read(4):
                header = json.loads(self.rfile.read(*struct.unpack("!I", length)))
                result = look_at(self.rfile.read(*struct.unpack("!I", self.rfile.read(4))))
                reply = json.dumps({**header, "status": "success", "result": result}).encode()
                if time.monotonic() > engine_is_up:
                    listeners[-1].sendall(struct.pack("!I", len(reply)) + reply)

    def accept_listeners(server):
        while True:
            listeners.append(server.accept()[0])

    results = socket.create_server((HOST, int(os.environ["RESULTS_PORT"])))
    threading.Thread(target=accept_listeners, args=[results], daemon=True).start()
    socketserver.ThreadingTCPServer((HOST, PORT), Frames).serve_forever()


def serve_http(*certificate):
    server = ThreadingHTTPServer((HOST, PORT), Http)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


def serve_lines():
    socketserver.ThreadingTCPServer((HOST, PORT), Lines).serve_forever()


def serve_websocket():
    from aiohttp import web  # The others start without site-packages, which is quicker.

    async def talk(request):
        if request.headers.get("Authorization") != os.environ.get("EXPECTED"):
            raise web.HTTPUnauthorized
        await (socket := web.WebSocketResponse()).prepare(request)
        async for message in socket:
            await socket.send_str("working")
            await socket.send_str(look_at(message.data))
        return socket

    (application := web.Application()).router.add_get("/", talk)
    web.run_app(application, host=HOST, port=PORT)


if __name__ == "__main__":
    servers = {"legacy": serve_legacy, "lines": serve_lines, "websocket": serve_websocket, "http": serve_http}
    servers[sys.argv[1]](*sys.argv[2:])
