"""Recording and checking over each protocol, with clients and servers that share no code with ours."""

import asyncio
import json
import re
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest

from cloudletbench.traces.stored import open_trace
from tests.traces.recorder import recorder
from tests.traces.recordings import picture, write_files
from tests.traces.shades import write_experiment
from tests.transports import rig
from tests.transports.conftest import gabriel_ports, peers  # noqa: F401 (fixtures)

IMAGES = [picture(shade, comment=text) for shade, text in enumerate(["", "shows:1", "a", "b", "shows:2"])]
SCHEMES = {"gabrielWebsocket": "ws", "gabrielZeromq": "tcp", "gabrielGrpc": "grpc"}


@pytest.fixture
def record(cli, monkeypatch):
    return recorder(cli, monkeypatch)


def assert_recorded_and_followed(cli, done):
    assert done.status == 0, done.err
    route = open_trace(Path("a.trace")).main_route
    assert [bytes(step.frames[step.key_frame]) for step in route] == [IMAGES[1], IMAGES[4]]
    assert list(dict.fromkeys(bytes(frame) for step in route for frame in step.frames)) == IMAGES
    checked = cli("trace", "inspect", "a.trace", "--backend", "study.yaml")
    assert checked.status == 0, checked


@pytest.mark.parametrize("wire", SCHEMES)
def test_the_real_gabriel_client_is_recorded(cli, record, wire, gabriel_ports):  # noqa: F811
    async def started():
        async with rig.server_for(wire, gabriel_ports):
            pass

    def client(url):
        files = sorted(write_files(Path("sent"), {f"{n}.jpg": i for n, i in enumerate(IMAGES)}).iterdir())
        command = [*rig.PEER, "send", rig.GABRIEL[wire], url.removeprefix("grpc://"), "reader", *files]
        return subprocess.check_output(command, text=True, timeout=120).splitlines()

    asyncio.run(started())
    endpoint = f"{SCHEMES[wire]}://127.0.0.1:{gabriel_ports[wire]}"
    write_experiment(Path("study.yaml"), {"endpoint": endpoint, "protocol": {"feedback": rig.STEP_RULE}})
    done, results = record(client, "--backend", "study.yaml", "--fps", "2")
    assert [json.loads(result)["task"]["built"] for result in results] == [None, 1, None, None, 2]
    assert_recorded_and_followed(cli, done)


def test_a_legacy_client_is_recorded_from_a_command_that_starts_slowly(cli, record):
    def client(address):
        ports = map(int, re.findall(r"[0-9]{4,5}", address))
        frames, results = (socket.create_connection(("127.0.0.1", port), timeout=2) for port in ports)
        with frames, results:
            unsent = list(IMAGES)
            for frame_id in range(1, 30):
                for part in (json.dumps({"frame_id": frame_id}).encode(), unsent[0]):
                    frames.sendall(struct.pack("!I", len(part)) + part)
                with suppress(TimeoutError):
                    results.recv(4096)
                    unsent.pop(0)
                if not unsent:
                    return

    protocol = {"legacyGabriel": {}, "feedback": {"step": {"field": "result.task.built"}}}
    command = [sys.executable, str(rig.HERE / "applications.py"), "legacy"]
    write_experiment(Path("study.yaml"), {"command": command, "protocol": protocol})
    assert_recorded_and_followed(cli, record(client, "--backend", "study.yaml", "--fps", "2")[0])


def test_a_websocket_client_is_recorded_without_its_other_messages(cli, record):
    async def client(url):
        async with aiohttp.ClientSession() as session, session.ws_connect(url, compress=15) as connection:
            for image in IMAGES:
                await connection.send_bytes(image)
                assert await connection.receive_str() == "working"
                await connection.receive_json()

    protocol = {"websocket": {"replyWhen": [{"field": "task", "present": True}]}, "feedback": rig.STEP_RULE}
    command = [sys.executable, str(rig.HERE / "applications.py"), "websocket"]
    write_experiment(Path("study.yaml"), {"command": command, "protocol": protocol})
    done, _ = record(lambda url: asyncio.run(client(url)), "--backend", "study.yaml", "--fps", "2")
    assert_recorded_and_followed(cli, done)
