"""DETR behind HTTP, with the replies of Hugging Face's object-detection pipeline."""

import io
import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image
from transformers import pipeline

_detector = pipeline("object-detection", "facebook/detr-resnet-50", device="cpu")
_detector.image_processor.size = {"shortest_edge": 320, "longest_edge": 640}  # Quick enough for a CPU.


def detect(image):
    return _detector(image, threshold=0.3)


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        image = Image.open(io.BytesIO(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = json.dumps(detect(image)).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Service).serve_forever()
