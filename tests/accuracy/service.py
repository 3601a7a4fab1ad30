"""An HTTP service that finds a bright square in a JPEG, and reads its place as a number.

In an image narrower than 100 pixels it misreads every odd one. With --moody, its label changes each time.
"""

import io
import itertools
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

requests = itertools.count()


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        image = Image.open(io.BytesIO(self.rfile.read(int(self.headers["Content-Length"]))))
        box = image.convert("L").point(lambda level: 255 * (level > 127)).getbbox()
        found = []
        if box:
            place = round(20 * box[0] / image.width)
            place += place % 2 * (image.width < 100)
            found = [{"box": box, "name": f"place {next(requests) if '--moody' in sys.argv else place}"}]
        reply = json.dumps({"found": found}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Service).serve_forever()
