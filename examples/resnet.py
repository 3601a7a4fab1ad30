"""A pretrained ResNet-18 behind a plain HTTP service: it takes a JPEG, and answers with three classes."""

import io
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import timm
import torch
from PIL import Image

torch.set_num_threads(1)
model = timm.create_model("resnet18.tv_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
classes = timm.data.ImageNetInfo()
one_at_a_time = threading.Lock()


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # Keeps connections open.
    disable_nagle_algorithm = True  # Or each reply would wait for an acknowledgement.

    def do_POST(self) -> None:
        jpeg = self.rfile.read(int(self.headers["Content-Length"]))
        with one_at_a_time, torch.inference_mode():
            image = prepare(Image.open(io.BytesIO(jpeg)).convert("RGB"))
            best = model(image[None])[0].softmax(0).topk(3)
        top = [
            {"index": index, "name": classes.index_to_description(index), "confidence": confidence}
            for index, confidence in zip(best.indices.tolist(), best.values.tolist(), strict=True)
        ]
        reply = json.dumps({"top": top}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


ThreadingHTTPServer.request_queue_size = 128  # Many users connect at once.
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Service).serve_forever()
