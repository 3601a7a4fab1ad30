"""A stand-in for a language model's server, with OpenAI's streamed chat API. It only sleeps.

Like a real one, it works on a few replies at once, each more slowly the more there are, and queues the rest.
"""

import json
import os
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

slots = threading.BoundedSemaphore(4)
running: set[object] = set()


class Chat(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Or the system would hold tokens back, to send several at once.

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tokens = request.get("max_tokens", 30)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with slots:
            running.add(self)
            with suppress(ConnectionError):  # The user has interrupted.
                time.sleep(0.15)
                for _ in range(tokens):
                    self.send_event(json.dumps({"choices": [{"delta": {"content": "word "}}]}))
                    time.sleep(0.02 + 0.005 * len(running))
                last = {"delta": {}, "finish_reason": "length"}
                self.send_event(json.dumps({"choices": [last], "usage": {"completion_tokens": tokens}}))
                self.send_event("[DONE]")
                self.wfile.write(b"0\r\n\r\n")
            running.remove(self)

    def send_event(self, data: str) -> None:
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


Server(("127.0.0.1", int(os.environ["PORT"])), Chat).serve_forever()
