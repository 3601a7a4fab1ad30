import contextlib
import json
import socket
import subprocess
import sys
import time
import urllib.request
import wave
from pathlib import Path

from tests.local.lab import InProcessLab

SERVER = Path(__file__).with_name("server.py")
OPENAI = {"openai": {"model": "sleeper"}}
HASTY = {"thinkTime": "0s", "wordsPerMinute": 1e6}


def sleeping_backend(*options, protocol=OPENAI):
    return {"command": [sys.executable, str(SERVER), *options], "protocol": protocol, "warmup": "0s"}


def said(role, content):
    return {"role": role, "content": content}


def write_speech(path, seconds):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(round(32_000 * seconds)))
    return [{"type": "audio", "audio": path.name}]


class Assistant(InProcessLab):
    """Conversations with the sleeping server, which logs what it was sent."""

    def talk(
        self, *conversations, server=(), protocol=OPENAI, person=(), population=(), trace=(), **experiment
    ):
        """A conversation is a list of questions, or of whole messages."""
        lines = [[m if isinstance(m, dict) else said("user", m) for m in each] for each in conversations]
        (self.folder / "talks.jsonl").write_text("".join(json.dumps({"messages": m}) + "\n" for m in lines))
        return self.write(
            trace={"conversations": {"path": "talks.jsonl", **dict(trace)}},
            population={"users": 1, "model": {"conversation": HASTY | dict(person)}, **dict(population)},
            backend=sleeping_backend("--log=log.jsonl", *server, protocol=protocol),
            **experiment,
        )

    def requests(self):
        """Without the first, which only showed that the server was ready."""
        logged = map(json.loads, (self.folder / "log.jsonl").read_text().splitlines())
        return sorted(logged, key=lambda entry: entry["began"])[1:]

    def turns(self):
        return self.table("frames").sort_values(["user", "sent"]).reset_index()


@contextlib.contextmanager
def serving(*command, log=subprocess.DEVNULL, ready="/metrics"):
    """Yields the address of a server that takes --port, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, opener = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([*command, "--port", str(port)], stdout=log, stderr=log) as server:
        try:
            while True:
                assert server.poll() is None, f"{command} has ended"
                with contextlib.suppress(OSError), opener.open(address + ready, timeout=5):
                    break
                time.sleep(0.2)
            yield address
        finally:
            server.terminate()
