"""A served frame as the model takes it, and a prediction as the user gets it."""

import json
import re
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from cloudletbench.errors import InputError
from cloudletbench.traces.pictures import opened, upright_pixels
from cloudletbench_backends.application import BadFrame, Outcome
from cloudletbench_vision.scenario import Boxes, Image, Label, Scenario

_ORIGIN = re.compile(rb"(\d{1,9}):(\d{1,12})")


class Decoded(NamedTuple):
    image: Image
    origin: tuple[int, int] | None
    """The domain, and the place among its test images and then those to adapt on. A camera's have none."""


def decode(jpeg: bytes, shape: tuple[int, ...]) -> Decoded:
    """`shape` is that of the scenario's images. A clip comes as its frames, one below the other."""
    *clip, height, width, _ = shape
    size = width, height * (clip[0] if clip else 1)
    try:
        with opened(jpeg, "the frame", ("JPEG", "PNG")) as picture:
            comment, upright = picture.info.get("comment"), PIL.Image.fromarray(upright_pixels(picture))
    except InputError as error:
        raise BadFrame(str(error)) from None
    pixels = np.array(upright.convert("RGB").resize(size, PIL.Image.Resampling.BILINEAR))
    origin = _ORIGIN.fullmatch(comment) if isinstance(comment, bytes) else None
    return Decoded(pixels.reshape(shape), (int(origin[1]), int(origin[2])) if origin else None)


def reply_for(prediction: Label, scenario: Scenario, score: float | None) -> Outcome:
    """With the whole prediction in it, so that the downlink carries what a real one would."""
    names = [*scenario.classes, "unknown"]
    if isinstance(prediction, Boxes):
        assert prediction.scores is not None
        rows = zip(prediction.classes, prediction.scores.tolist(), prediction.corners.tolist(), strict=True)
        boxes = [
            {"class": names[index], "confidence": round(confidence, 3), "box": [round(x, 1) for x in corners]}
            for index, confidence, corners in rows
        ]
        return Outcome(text=json.dumps(boxes), score=score)
    if isinstance(prediction, np.ndarray):
        return Outcome(image=cv2.imencode(".png", prediction)[1].tobytes(), score=score)
    return Outcome(text=names[prediction], score=score)
