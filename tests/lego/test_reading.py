import cv2
import numpy as np
import pytest

from cloudletbench.traces.lego.scene import Camera, Hand, Model, Scene, Studio
from cloudletbench_backends.lego.bitmap import NO_BOARD, Unsure, read_frame
from cloudletbench_backends.lego.session import decode
from tests.lego.models import random_scene

HEAD = ("033330", "333113", "061611", "011110")


@pytest.fixture
def studio():
    return Studio(np.random.default_rng(1))


def photograph(studio, model, **scene):
    return decode(studio.photograph(Scene(Camera(), model, **scene)))


@pytest.mark.parametrize("tilt", [0, 20, 38])
def test_random_models_are_read_with_no_hint(tilt):
    random = np.random.default_rng(tilt)
    studio = Studio(random)
    right = 0
    for scene in (random_scene(random, tilt) for _ in range(20)):
        reading = read_frame(decode(studio.photograph(scene)))
        assert isinstance(reading, Unsure) or reading == scene.model.bitmap
        right += reading == scene.model.bitmap
    assert right >= 18


@pytest.mark.parametrize(
    "bitmap",
    [
        *((digit,) for digit in "123456"),
        HEAD,
        ("04644", "04444", "05555", "05005", "55055"),
        ("00040000", "00044000", "03333330", "04000040", "44000044", "66000066"),
        ("444", "404", "444"),
        ("444", "464", "444"),
        ("1616", "6161", "1616"),
        ("2222", "6666"),
        *((digit * 12,) * 8 for digit in "136"),
    ],
    ids=lambda bitmap: "/".join(bitmap)[:30],
)
def test_awkward_models(studio, bitmap):
    assert read_frame(photograph(studio, Model(bitmap, angle=4))) == bitmap


def test_a_hand_over_part_of_the_model_gives_no_reading(studio):
    assert isinstance(read_frame(photograph(studio, Model(HEAD), hands=(Hand((20, 10)),))), Unsure)


@pytest.mark.parametrize("bitmap", [HEAD, ("0010", "2222"), ("555555",)], ids="/".join)
def test_a_model_on_its_side_gives_no_reading(studio, bitmap):
    assert isinstance(read_frame(photograph(studio, Model(bitmap, angle=90))), Unsure)


def test_a_loose_brick_beside_the_model_gives_no_reading(studio):
    assert isinstance(read_frame(photograph(studio, Model(("2222000044",)))), Unsure)


@pytest.mark.parametrize("colour", [(90, 125, 190), (150, 150, 150), (170, 40, 170)])
def test_things_of_other_colours_are_not_bricks(studio, colour):
    frame = photograph(studio, Model(()))
    cv2.rectangle(frame, (300, 170), (341, 185), colour, cv2.FILLED)
    assert isinstance(read_frame(frame), Unsure)


def test_a_framed_card_without_dots_is_not_the_board():
    frame = np.full((360, 640, 3), 210, np.uint8)
    cv2.rectangle(frame, (180, 100), (460, 260), (30, 30, 30), 5)
    cv2.rectangle(frame, (300, 170), (341, 183), (60, 120, 10), cv2.FILLED)
    assert read_frame(frame) == NO_BOARD


@pytest.mark.filterwarnings("error")
def test_clutter_gives_no_reading():
    random = np.random.default_rng(1)
    for _ in range(60):
        frame = np.full((360, 640, 3), random.integers(256), np.uint8)
        for _ in range(random.integers(1, 6)):
            outline = random.integers(-20, (660, 380), (random.integers(3, 6), 2)).astype(np.int32)
            cv2.polylines(frame, [outline], True, random.integers(0, 120, 3).tolist(), 4)
        assert isinstance(read_frame(frame), Unsure)
