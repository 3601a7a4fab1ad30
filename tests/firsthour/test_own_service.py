"""`init own-service --service`, and `trace send`."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cloudletbench_cli.own_service import split_command
from tests.traces.recordings import write_video

SERVICE = """
import io, json, os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from PIL import Image

class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path != "/scan":
            return self.send_error(404)
        reply = json.dumps({"size": "<b>%dx%d</b>" % Image.open(io.BytesIO(body)).size}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Service).serve_forever()
"""
PYTHON = shlex.quote(sys.executable)


def backend_of(file="own-service.yaml"):
    return list(yaml.safe_load_all(Path(file).read_text()))[-1]["spec"]["backend"]


@pytest.mark.parametrize(
    "typed",
    [
        "a  b",
        "'a b' \"c;d\" e\\ f",
        "--x=1 '$PORT'",
        "$PORT",
        '"${PORT}"',
        "a && echo b",
        "~",
        "a # b",
        "*.none",
    ],
)
def test_a_command_gets_the_words_that_a_shell_gives(typed):
    def output(command):
        return subprocess.check_output(command, env={"PORT": "80", "HOME": "/h", "PATH": "/usr/bin:/bin"})

    for text in (f"printf '[%s]' {typed}", f"A=1 printf '[%s]' {typed}"):
        assert output(split_command(text)) == output(["sh", "-c", text])


def test_a_plain_command_needs_no_shell():
    assert split_command("serve 'a b.py' --port=$(PORT)") == ["serve", "a b.py", "--port=$(PORT)"]


@pytest.mark.parametrize("address", ["http://localhost:8000/detect", "localhost:8000/detect"])
def test_an_address_becomes_an_endpoint(command, address):
    assert command("init", "own-service", "--service", address, "--form-field", "image").status == 0
    protocol = {"http": {"multipart": {"field": "image"}}}
    assert backend_of() == {"endpoint": "http://localhost:8000/detect", "protocol": protocol}
    assert command("validate", "own-service.yaml").status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["own-service", "--video", "a.mp4"], "--video needs --service"),
        (["own-service", "--service", "x", "--video", "a.mp4"], "there is no file a.mp4"),
        (["own-service", "--service", "x 'y"], "no closing quotation"),
        (["own-service", "--service", " "], "give the command"),
        (["--service", "x"], "is for the starter own-service"),
    ],
)
def test_a_mistake_writes_nothing(command, options, message):
    done = command("init", *options)
    assert (done.status, message in done.err, list(Path().glob("*.yaml"))) == (2, True, [])


def test_one_frame_of_a_video_is_sent_as_the_cameras_send_it(command):
    Path("study").mkdir()
    Path("study/service.py").write_text(SERVICE)
    video = write_video(Path("my clip.mp4"))
    command(
        "init", "own-service", "--service", f"{PYTHON} service.py", "--video", str(video), "--out", "study"
    )
    refused = command("trace", "send", "study/own-service.yaml")
    assert (refused.status, "would count it as lost:\nHTTP 404" in refused.out) == (3, True)

    manifest = Path("study/own-service.yaml")
    manifest.write_text(manifest.read_text().replace("http: {}", "http: {path: /scan}"))
    sent = json.loads(command("trace", "send", str(manifest), "--json").out)
    assert (sent["answered"], sent["width"], sent["reply"]) == (True, 640, '{"size": "<b>640x480</b>"}')


def test_a_service_on_a_port_of_its_own_is_told_so(command):
    Path("service.py").write_text(SERVICE.replace('int(os.environ["PORT"])', "0"))
    command(
        "init", "own-service", "--service", f"{PYTHON} service.py", "--video", str(write_video(Path("a.mp4")))
    )
    done = command("trace", "send", "own-service.yaml")
    assert (done.status, "and not on the one in $PORT" in " ".join(done.err.split())) == (1, True)
