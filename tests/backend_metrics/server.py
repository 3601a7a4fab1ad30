"""An HTTP service with one slot, which reports its queue as llama.cpp does: server.py PORT METRICS_PORT."""

import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SERVICE_SECONDS = 0.2
slot, present, served = threading.Lock(), set(), []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        present.add(self)
        with slot:
            time.sleep(SERVICE_SECONDS)
        present.remove(self)
        served.append(1)
        self.answer(200, '{"feedback": "positive"}')

    def do_GET(self):
        if (self.server.server_port, self.path) != (int(sys.argv[2]), "/metrics"):
            return self.answer(404, "no such page")
        count = len(present)
        gauges = {
            "llamacpp:requests_deferred": max(0, count - 1),
            "llamacpp:requests_processing": min(1, count),
        }
        return self.answer(
            200, "".join(f"{n} {v}\n" for n, v in (gauges | {"served_total": len(served)}).items())
        )

    def answer(self, status, text):
        self.wfile.write(f"HTTP/1.1 {status} -\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    users, metrics = (ThreadingHTTPServer(("127.0.0.1", int(port)), Handler) for port in sys.argv[1:])
    threading.Thread(target=metrics.serve_forever, daemon=True).start()
    users.serve_forever()
