"""Stands in for your application: it takes a JPEG, works on it, and answers with JSON."""

import hashlib
import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # Keeps connections open.
    disable_nagle_algorithm = True  # Or each reply would wait for an acknowledgement.

    def do_POST(self) -> None:
        jpeg = self.rfile.read(int(self.headers["Content-Length"]))
        result = hashlib.pbkdf2_hmac("sha256", jpeg, b"", 10_000).hex()  # Your own work goes here.
        reply = json.dumps({"result": result}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Service).serve_forever()
