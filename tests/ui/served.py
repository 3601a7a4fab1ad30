"""The real `cloudletbench ui` in a folder, and requests as its page makes them."""

import contextlib
import json
import subprocess
import time
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil

from tests.local.lab import COMMAND, Lab


class Served:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parts.query.removeprefix("token=")

    def request(self, path, body=None, **headers):
        """A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=200)) as connection:
            method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(
                method, path, content, {name: value for name, value in headers.items() if value}
            )
            reply = connection.getresponse()
            return SimpleNamespace(status=reply.status, headers=reply.headers, text=reply.read().decode())

    def ask(self, route, body=None):
        reply = self.request(f"/api/{route}", body)
        assert reply.status == 200, reply.text
        return json.loads(reply.text)

    def refusal(self, route, body=None):
        reply = self.request(f"/api/{route}", body)
        assert reply.status == 422, reply.text
        return reply.text

    def run_until(self, holds):
        deadline = time.monotonic() + 200
        while not holds(run := self.ask("run")):
            assert run["stage"] != "ended" and time.monotonic() < deadline, "\n".join(run["log"])
            time.sleep(0.1)
        return run

    def end(self, signal):
        """Returns the processes that it had started."""
        family = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(signal)
        self.process.wait(100)
        return family


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextlib.contextmanager
def serve(folder, *options):
    folder.mkdir(exist_ok=True)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = Lab(folder.parent).environment
    with subprocess.Popen([*COMMAND, "ui", *options], cwd=folder, env=environment, **pipes) as process:
        try:
            yield Served(process)
        finally:
            process.terminate()
            errors = process.communicate(timeout=100)[1]
        assert "Traceback" not in errors, errors
