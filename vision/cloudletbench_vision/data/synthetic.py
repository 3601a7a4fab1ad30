"""Draws labelled scenes and clips of coloured shapes, for all four tasks."""

import colorsys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cloudletbench.resources.data_sets import DataSet, Look
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.data.names import class_key
from cloudletbench_vision.data.samples import BACKGROUND, Annotation, Listing, Objects, Regions, Sample, Shape
from cloudletbench_vision.scenario import Image, Task

SHAPES = ("circle", "square", "triangle", "cross", "star", "bar")
ACTIONS = ("left", "right", "up", "down", "grow", "shrink")
_SIDES: dict[Task, int] = {"classification": 32, "detection": 64, "segmentation": 48, "action": 32}
_SUBPIXEL_BITS = 4
_TRAVEL = 0.4
_HEADINGS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_GRADES: dict[Look, tuple[tuple[float, ...], tuple[float, ...], float]] = {
    # Each channel's gain and lift, then the sensor's noise.
    "day": ((1, 1, 1), (0, 0, 0), 0.02),
    "dusk": ((0.75, 0.5, 0.4), (0.15, 0.05, 0.05), 0.03),
    "night": ((0.22, 0.25, 0.35), (0, 0.01, 0.06), 0.03),
    "haze": ((0.3, 0.3, 0.3), (0.6, 0.62, 0.64), 0.01),
    "sketch": ((1, 1, 1), (0, 0, 0), 0.02),
    "clutter": ((1, 1, 1), (0, 0, 0), 0.04),
}


def _polygon(corners: int, radii: Sequence[float] = (1.0,)) -> NDArray[np.float64]:
    angles = np.arange(corners) * 2 * np.pi / corners
    lengths = np.resize(radii, corners)
    return np.column_stack([np.sin(angles) * lengths, -np.cos(angles) * lengths])


_ARM = np.array([(-0.3, -0.3), (-0.3, -0.95), (0.3, -0.95)])
_OUTLINES = {
    "circle": _polygon(32, (0.9,)),
    "square": np.array([(-0.7, -0.7), (0.7, -0.7), (0.7, 0.7), (-0.7, 0.7)]),
    "triangle": _polygon(3),
    "cross": np.concatenate([_ARM @ np.linalg.matrix_power([[0, 1], [-1, 0]], turn) for turn in range(4)]),
    "star": _polygon(10, (1.0, 0.48)),
    "bar": np.array([(-0.92, -0.38), (0.92, -0.38), (0.92, 0.38), (-0.92, 0.38)]),
}


@dataclass(frozen=True)
class _Thing:
    shape: str
    x: float
    y: float
    radius: float
    angle: float

    @property
    def outline(self) -> NDArray[np.float64]:
        """As fractions of the image."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.asarray(_OUTLINES[self.shape] @ [[cos, sin], [-sin, cos]] * self.radius + (self.x, self.y))

    def during(self, action: str, moment: float) -> "_Thing":
        """`moment` goes from -0.5 to 0.5."""
        right, down = _HEADINGS.get(action, (0, 0))
        scale = 1 + {"grow": moment, "shrink": -moment}.get(action, 0)
        x, y = self.x + right * moment * _TRAVEL, self.y + down * moment * _TRAVEL
        return replace(self, x=x, y=y, radius=self.radius * scale)


@dataclass(frozen=True, slots=True)
class _Scene:
    look: Look
    side: int
    seed: int
    things: tuple[_Thing, ...]
    action: str | None = None

    @property
    def identity(self) -> Hashable:
        return self

    def size(self) -> tuple[int, int]:
        return self.side, self.side

    def content(self) -> bytes:
        return repr(self).encode()

    def pixels(self, shape: Shape) -> Image:
        random = np.random.default_rng(self.seed)
        ground = _ground(self.look, shape, random)
        colours = [_colour(thing.shape, random) for thing in self.things]
        if self.action is None:
            return self._frame(ground, self.things, colours, random)
        moments = np.linspace(-0.5, 0.5, shape.frames or 1)
        moved = ([thing.during(self.action, moment) for thing in self.things] for moment in moments)
        return np.stack([self._frame(ground, things, colours, random) for things in moved])

    def mask(self, shape: Shape) -> NDArray[np.uint16]:
        """A pixel belongs to the shape that covers most of it."""
        mask = np.zeros(shape[:2], np.uint16)
        for thing in self.things:
            mask[_coverage(thing, shape[:2])[..., 0] >= 0.5] = SHAPES.index(thing.shape) + 1
        return mask

    def _frame(
        self, ground: NDArray[Any], things: Sequence[_Thing], colours: list[NDArray[Any]], random: Generator
    ) -> Image:
        canvas = ground
        for thing, colour in zip(things, colours, strict=True):
            cover = _coverage(thing, ground.shape[:2])
            if self.look == "sketch":
                edge = cv2.morphologyEx(cover, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))[..., None]
                canvas = (canvas + (colour - canvas) * cover * 0.35) * (1 - 0.85 * edge)
            else:
                canvas = canvas + (colour - canvas) * cover
        gain, lift, noise = _GRADES[self.look]
        graded = canvas * gain + lift + random.standard_normal(canvas.shape, np.float32) * noise
        return np.asarray((graded.clip(0, 1) * 255).round(), np.uint8)


def _coverage(thing: _Thing, size: tuple[int, ...]) -> NDArray[Any]:
    """Drawn larger and reduced, since OpenCV's own smooth edges make a shape a pixel wider."""
    height, width = size
    scale = max(1, 160 // min(size))
    canvas = np.zeros((height * scale, width * scale), np.uint8)
    points = (thing.outline * (width * scale, height * scale) - 0.5) * 2**_SUBPIXEL_BITS
    cv2.fillPoly(canvas, [points.round().astype(np.int32)], (255,), shift=_SUBPIXEL_BITS)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)


def _colour(shape: str, random: Generator) -> NDArray[np.float32]:
    """Neighbouring classes overlap in hue, so that colour helps a model but does not decide."""
    hue = (SHAPES.index(shape) + random.uniform(-0.6, 0.6)) / len(SHAPES)
    return np.array(colorsys.hsv_to_rgb(hue % 1, random.uniform(0.7, 1), random.uniform(0.8, 1)), np.float32)


def _ground(look: Look, shape: Shape, random: Generator) -> NDArray[Any]:
    cells, level, spread = {"sketch": (3, 0.92, 0.03), "clutter": (9, 0.4, 0.3)}.get(look, (3, 0.35, 0.07))
    coarse = level + random.uniform(-0.05, 0.05) + random.uniform(-spread, spread, (cells, cells, 3))
    return cv2.resize(coarse.astype(np.float32), (shape.width, shape.height), interpolation=cv2.INTER_CUBIC)


def _scattered(
    first: str, shapes: Sequence[str], radii: tuple[float, float], random: Generator
) -> list[_Thing]:
    """Up to three, which neither touch nor leave the image."""
    things: list[_Thing] = []
    for shape in (first, *(shapes[i] for i in random.integers(len(shapes), size=4))):
        radius = random.uniform(*radii)
        x, y = random.uniform(radius, 1 - radius, 2).tolist()
        if all(np.hypot(x - other.x, y - other.y) > radius + other.radius for other in things):
            things.append(_Thing(shape, x, y, radius, random.uniform(-0.3, 0.3)))
    return things[:3]


def _sample(task: Task, look: Look, seed: int, name: str, names: Sequence[str]) -> tuple[_Scene, Annotation]:
    random = np.random.default_rng([seed, 1])
    if task in ("classification", "action"):
        x, y = random.uniform(0.38, 0.62, 2).tolist()
        if task == "classification":
            thing = _Thing(name, x, y, random.uniform(0.26, 0.38), random.uniform(-0.3, 0.3))
            return _Scene(look, _SIDES[task], seed, (thing,)), name
        thing = _Thing(SHAPES[random.integers(len(SHAPES))], x, y, random.uniform(0.17, 0.24), 0.0)
        return _Scene(look, _SIDES[task], seed, (thing,), action=name), name
    things = _scattered(name, names, (0.13, 0.22) if task == "detection" else (0.17, 0.28), random)
    scene = _Scene(look, _SIDES[task], seed, tuple(things))
    if task == "segmentation":
        return scene, Regions(
            scene.mask, {0: BACKGROUND} | {SHAPES.index(t.shape) + 1: t.shape for t in things}
        )
    corners = np.array([[*t.outline.min(axis=0), *t.outline.max(axis=0)] for t in things], np.float32)
    return scene, Objects(corners, tuple(thing.shape for thing in things), (False,) * len(things))


def list_synthetic(data_set: DataSet, task: Task) -> Listing:
    """Where `classes` chooses some, only they are drawn, so that no scene has an unlabelled shape."""
    assert data_set.synthetic is not None
    look, every = data_set.synthetic.look, ACTIONS if task == "action" else SHAPES
    wanted = {class_key(name) for name in data_set.classes or every}
    aliases = {class_key(old): class_key(new) for old, new in (data_set.aliases or {}).items()}
    names = [name for name in every if name in wanted or aliases.get(name) in wanted]
    if not wanted <= {*every, BACKGROUND, *aliases.values()} or not names:
        names = list(every)  # So that the refusal of the class can name them all.
    samples = []
    for index in range(data_set.synthetic.images):
        seed = derive_seed(data_set.synthetic.seed, task, look, index)
        samples.append(
            Sample(f"{look}/{index}", *_sample(task, look, seed, names[index % len(names)], names))
        )
    return Listing("synthetic", samples)
