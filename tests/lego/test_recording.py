import cv2
import numpy as np
import pytest

from cloudletbench.resources.lego_tasks import TASKS
from cloudletbench.traces.edgedroid import read_edgedroid
from cloudletbench_backends.lego import LegoSession
from cloudletbench_backends.lego.bitmap import Unsure, read_frame
from cloudletbench_backends.lego.session import decode
from tests.lego.conditions import CONDITIONS, REAL_COLOURS, compress, mixture, recolour
from tests.lego.recording import TURTLE, read_recording, with_green_as


@pytest.fixture(scope="module")
def frames(real_data):
    return read_recording(real_data)


@pytest.fixture(scope="module")
def stills(real_data):
    return [(real_data / "lego" / "stills" / f"step_{step}.jpeg").read_bytes() for step in range(len(TURTLE))]


def assert_mostly_read_and_never_wrong(pictures, models):
    readings = [read_frame(picture) for picture in pictures]
    sure = [pair for pair in zip(readings, models, strict=True) if not isinstance(pair[0], Unsure)]
    assert [reading for reading, _ in sure] == [model for _, model in sure]
    assert len(sure) >= 0.75 * len(models), readings


def test_the_recording_is_read_at_least_as_well_as_by_the_original(frames, real_data):
    readings = [(frame, read_frame(decode(frame.jpeg))) for frame in frames]
    sure = [(frame, reading) for frame, reading in readings if not isinstance(reading, Unsure)]
    assert [(f.step, f.number) for f, reading in sure if reading not in TURTLE[f.step - 1 : f.step + 1]] == []
    targets = [frame for frame, reading in sure if reading == TURTLE[frame.step]]
    assert len(targets) >= 100
    assert all(frame in targets for frame in frames if frame.verdict == "target_state")
    # The hands have left the finished model up to three frames before the marked key frames.
    key_frames = read_edgedroid(real_data / "lego" / "HeadTrace2").key_frames
    assert all(frame.number - 1 >= key_frames[frame.step - 1] - 3 for frame in targets)


def test_the_stills_take_a_session_through_the_task(stills):
    assert tuple(read_frame(decode(still)) for still in stills) == TURTLE
    session = LegoSession(TASKS["turtle"])
    outcomes = [session.process(still) for still in stills]
    assert [(o.step, o.feedback) for o in outcomes] == [(0, None), *((n, "positive") for n in range(1, 8))]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_other_light_and_cameras(stills, condition):
    pictures = [compress(CONDITIONS[condition](decode(still)), 85) for still in stills]
    assert_mostly_read_and_never_wrong(pictures, TURTLE)


@pytest.mark.parametrize("digit", REAL_COLOURS)
def test_other_colours_of_brick(stills, digit):
    pictures = [compress(recolour(decode(still), digit), 85) for still in stills]
    assert_mostly_read_and_never_wrong(pictures, [with_green_as(digit, model) for model in TURTLE])


def test_many_changes_at_once(stills):
    random = np.random.default_rng(2)
    assert_mostly_read_and_never_wrong([mixture(decode(still), random) for still in stills * 2], TURTLE * 2)


def test_a_mirror_image_is_another_model(stills):
    assert read_frame(cv2.flip(decode(stills[5]), 1)) == ("1100", "6120", "2222")


def test_the_edge_of_the_frame_is_not_taken_for_the_edge_of_the_board(stills):
    for left in range(200, 300, 10):
        reading = read_frame(decode(stills[3])[:, left:])
        assert isinstance(reading, Unsure) or reading == TURTLE[3]
