"""Answers batches of frames, and then lets the method learn from them. Only the scoring sees labels."""

import json
import re
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import PIL.Image
from prometheus_client import CollectorRegistry, Histogram, Summary

from cloudletbench.errors import InputError
from cloudletbench.exposition import LATENCY_BUCKETS
from cloudletbench.traces.pictures import opened, upright_pixels
from cloudletbench_backends.application import BadFrame, Outcome
from cloudletbench_vision.scenario import Boxes, Image, Label, Scenario
from cloudletbench_vision.scores import frame_score

_ORIGIN = re.compile(rb"(\d{1,9}):(\d{1,12})")


class Decoded(NamedTuple):
    image: Image
    origin: tuple[int, int] | None
    """The domain, and the place among its test images and then those to adapt on. A camera's have none."""


def decode(jpeg: bytes, shape: tuple[int, ...] | None) -> Decoded:
    """`shape` is that of the scenario's images, if they have one. A clip's frames come stacked."""
    try:
        with opened(jpeg, "the frame", ("JPEG", "PNG")) as picture:
            comment, upright = picture.info.get("comment"), PIL.Image.fromarray(upright_pixels(picture))
    except InputError as error:
        raise BadFrame(str(error)) from None
    *clip, height, width, _ = shape = shape or (upright.height, upright.width, 3)
    size = width, height * (clip[0] if clip else 1)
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


class Model(Protocol):
    def predict(self, images: Sequence[Image], *, will_learn: bool = False) -> list[Label]: ...

    def update(self, images: Sequence[Image]) -> dict[str, float] | None:
        """None unless it learnt."""


class VisionApplication:
    def __init__(self, scenario: Scenario, model: Model, registry: CollectorRegistry) -> None:
        self._scenario = scenario
        self._model = model
        self._shape = None if scenario.own_sizes else scenario.image_shape
        self._answered: list[Image] = []
        self._batch_sizes = Histogram(
            "cloudletbench_backend_batch_frames",
            "How many frames were predicted at once.",
            buckets=[2**power for power in range(10)],
            registry=registry,
        )
        self._updates = Histogram(
            "cloudletbench_backend_update_seconds",
            "How long the model took over an update, while frames waited.",
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        self._scores = Summary(
            "cloudletbench_backend_score", "How right the predictions were, from 0 to 1.", registry=registry
        )

    def warm_up(self, seconds: float, *, max_batch: int) -> None:
        """On other images, and without learning: the users' frames would show it the domains too soon."""
        source, until, size = self._scenario.examples, time.monotonic() + seconds, 0
        images = [source.image(index % len(source)) for index in range(max_batch)]
        while time.monotonic() < until:
            size = size % max_batch + 1
            self._model.predict(images[:size])

    def answer(self, jpegs: Sequence[bytes]) -> list[Outcome | BadFrame]:
        frames = [self._decoded(jpeg) for jpeg in jpegs]
        self._answered = [frame.image for frame in frames if isinstance(frame, Decoded)]
        predictions = iter(self._model.predict(self._answered, will_learn=True) if self._answered else ())
        self._batch_sizes.observe(len(jpegs))
        return [
            self._reply(frame, next(predictions)) if isinstance(frame, Decoded) else frame for frame in frames
        ]

    def learn(self) -> None:
        began = time.monotonic()
        if self._model.update(self._answered) is not None:
            self._updates.observe(time.monotonic() - began)

    def _decoded(self, jpeg: bytes) -> Decoded | BadFrame:
        try:
            return decode(jpeg, self._shape)
        except BadFrame as bad:
            return bad

    def _reply(self, frame: Decoded, prediction: Label) -> Outcome:
        label = self._label_of(*frame.origin) if frame.origin else None
        score = None if label is None else frame_score(self._scenario.task, prediction, label)
        if score is not None:
            self._scores.observe(score)
        if isinstance(prediction, Boxes):
            scale = np.divide(frame.image.shape[1::-1], (self._scenario.width, self._scenario.height))
            prediction = prediction._replace(
                corners=prediction.corners * np.tile(scale, 2).astype(np.float32)
            )
        return reply_for(prediction, self._scenario, score)

    def _label_of(self, domain: int, place: int) -> Label | None:
        try:
            part, index = self._scenario.domains[domain].stream.find(place)
        except IndexError:
            return None
        return part.label(index)
