"""Recording a client, and filming with a camera."""

import json
import os
import re
import socket
import time
import urllib.request
from pathlib import Path

import cv2
import numpy as np
import pytest

from cloudletbench.traces.stored import open_trace
from cloudletbench_cli.commands import trace_common
from tests.traces.recorder import recorder
from tests.traces.shades import SHADES, frames, script_of, service

UNPROXIED = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def outlines(path="a.trace"):
    """Without repeats, which depend on how busy the machine was."""
    scripts = (script_of(clip) for clip in open_trace(Path(path)).clips())
    return [re.sub(r"(\[(.)\])\2*|(.)\3*", lambda found: found[1] or found[3], script) for script in scripts]


@pytest.fixture
def record(cli, monkeypatch):
    return recorder(cli, monkeypatch)


def posting(images):
    return lambda url: [json.load(UNPROXIED.open(url, image, timeout=30))["state"] for image in images]


def test_ctrl_c_keeps_the_finished_steps_and_sets_the_rest_apart(record):
    script = "..11..x..22" + "." * 6
    with service():
        done, states = record(posting(frames(script)), "--backend", "study.yaml", "--fps", "2")
    assert (done.status, "".join(states)) == (0, script)
    assert outlines() == [".[1]", ".[2]", ".[x].", ".[2]"]
    assert outlines("a-rest.trace") == ["."]
    assert done.out.strip() == open_trace(Path("a.trace")).digest


def test_it_ends_by_itself_after_its_steps(record):
    options = ("--backend", "study.yaml", "--steps", "1", "--fps", "2", "--duration", "30s")
    with service():
        done, _ = record(posting(frames(".1")), *options, interrupt=False)
    assert (done.status, outlines()) == (0, [".[1]"])


def test_frames_without_feedback_are_kept_and_can_be_cut_later(cli, record):
    with service() as url:
        done, _ = record(posting(frames(".1.2")), "--backend", url, "--fps", "1")
        assert (outlines(), 'The last reply was: {"state": "2"}' in done.err) == ([".1.2"], True)
        cli("trace", "import", "a.trace", "--backend", "study.yaml", "--out", "b.trace")
    assert outlines("b.trace") == [".[1]", ".[2]"]


def test_without_a_frame_nothing_is_written(record):
    with service() as url:
        done, _ = record(lambda _: None, "--backend", url)
    assert (done.status, "no JPEG came" in done.err, Path("a.trace").exists()) == (1, True, False)


def test_a_port_that_is_taken_is_named(cli):
    with service() as url, socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli(
            "trace", "record", "--backend", url, "--listen", taken.getsockname()[1], "--out", "a.trace"
        )
    assert (done.status, "--listen: cannot listen" in done.err) == (2, True)


@pytest.fixture
def camera(cli, monkeypatch):
    """Camera 0 shows each letter until `moves_on` says so, given the letter and what the command has said."""
    said, say = [], trace_common.say
    monkeypatch.setattr(trace_common, "say", lambda message: (said.append(message), say(message)))

    def plug_in(script, moves_on):
        class Device:
            def __init__(self, number):
                self.left, self.isOpened, self.release = list(script), lambda: number == 0, lambda: None

            def read(self):
                time.sleep(0.01)
                if not self.left:
                    return False, None
                letter = self.left.pop(0) if moves_on(self.left[0], " ".join(said)) else self.left[0]
                return True, np.full((16, 32, 3), SHADES[letter], np.uint8)

        monkeypatch.setattr(cv2, "VideoCapture", Device)

    return plug_in


def test_a_backend_guides_the_person_and_a_failing_camera_loses_nothing(cli, camera):
    camera("..1..2", lambda letter, said: letter == "." or f"Step {letter} is done" in said)
    with service():
        done = cli("trace", "import", "--camera", "0", "--backend", "study.yaml", "--out", "a.trace")
    assert (done.status, "the camera stopped" in done.err) == (1, True)
    assert [outline.count("[1]") + 2 * outline.count("[2]") for outline in outlines()] == [1, 2]


def test_enter_marks_a_step(cli, camera, monkeypatch):
    (reading, writing), seen = os.pipe(), []

    def moves_on(letter, said):
        seen.append(letter)
        if seen.count("1") == 3:
            os.write(writing, b"\n")
        return letter == "."

    camera("..1", moves_on)
    with open(reading) as keyboard:  # noqa: PTH123
        monkeypatch.setattr("cloudletbench_cli.tracing.capture.sys", type("Sys", (), {"stdin": keyboard}))
        done = cli("trace", "import", "--camera", "0", "--steps", "1", "--out", "a.trace")
        os.close(writing)
    assert (done.status, outlines()) in [(0, [".[1]"]), (0, [".1[1]"])]


def test_given_times_cut_what_a_camera_films(cli, camera):
    camera("1", lambda *_: False)
    assert cli("trace", "import", "--camera", "0", "--step-ends", "0.3s,0.9s", "--out", "a.trace").status == 0
    assert outlines() == ["1", "1"]
    assert "camera 1 cannot be opened" in cli("trace", "import", "--camera", "1", "--out", "b.trace").err
