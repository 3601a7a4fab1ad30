"""Draws one camera frame of a desk with the board, a model and hands. It knows nothing of tasks or time.

Places are in millimetres from the board's centre: x to the right, y toward the user, z up.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike, NDArray

from cloudletbench.resources.lego_tasks import Bitmap, bricks
from cloudletbench.traces.lego import geometry
from cloudletbench.traces.lego.desk import BRICK_COLOURS, DESK_TO_MM, Colour, paint_desk

Points = NDArray[np.float64]

FRAME_SIZE = (640, 360)
_FOCAL_PIXELS = 520.0
_JPEG_QUALITY = 55
_SUBPIXEL_BITS = 4
_ENLARGED = 4
_SKINS = ((62, 84, 128), (92, 122, 172), (128, 156, 204), (48, 62, 96))
# From the knuckle to the tip, in a right hand whose fingertips meet at the origin, and the thickness.
_FINGERS = (
    ((18, 78), (-14, 42), (-2, 8), 19),
    ((44, 44), (26, 6), (3, -6), 17),
    ((60, 46), (46, 2), (18, -12), 17),
    ((74, 54), (64, 12), (38, -6), 16),
    ((84, 68), (82, 32), (60, 12), 14),
)


@dataclass(frozen=True)
class Camera:
    target: tuple[float, float] = (0, 0)
    distance: float = 400
    tilt: float = 25
    """Degrees from looking straight down."""
    pan: float = 0
    """Degrees around the vertical."""

    def matrix(self) -> Points:
        """Projects x, y, z, 1 to the frame's pixels."""
        tilt, pan = np.radians([self.tilt, self.pan])
        right = np.array([np.cos(pan), np.sin(pan), 0])
        back = np.array([-np.sin(pan), np.cos(pan), 0])
        up = np.array([0, 0, 1])
        forward = -np.sin(tilt) * back - np.cos(tilt) * up
        rotation = np.array([right, np.cos(tilt) * back - np.sin(tilt) * up, forward])
        position = np.array([*self.target, 0]) - self.distance * forward
        width, height = FRAME_SIZE
        lens = np.array([[_FOCAL_PIXELS, 0, width / 2], [0, _FOCAL_PIXELS, height / 2], [0, 0, 1]])
        return np.asarray(lens @ np.column_stack([rotation, -rotation @ position]))


@dataclass(frozen=True)
class Model:
    bitmap: Bitmap
    centre: tuple[float, float] = (0, 0)
    angle: float = 0


@dataclass(frozen=True)
class Hand:
    fingertips: tuple[float, float]
    left: bool = False


@dataclass(frozen=True)
class Scene:
    camera: Camera
    model: Model
    hands: tuple[Hand, ...] = ()
    exposure: float = 1.0


class Studio:
    """A desk, its light, a person's skin and a camera's noise, all drawn from one generator."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._desk = paint_desk(random)
        self._skin = _SKINS[random.integers(len(_SKINS))]
        self._light = _light(random)
        self._side_shade = random.uniform(0.3, 0.65)
        width, height = FRAME_SIZE
        # Each frame takes another window of this, which is far quicker than drawing new noise.
        self._noise = np.rint(random.normal(0, 2.5, (height + 64, width + 64, 3))).astype(np.int8)

    def photograph(self, scene: Scene) -> bytes:
        canvas = _Canvas(self._desk, scene.camera.matrix())
        _draw_model(canvas, scene.model, self._side_shade)
        for hand in scene.hands:
            _draw_hand(canvas, hand, self._skin)
        frame = cv2.GaussianBlur(canvas.pixels, (3, 3), 0.5)
        frame = cv2.multiply(frame, self._light, scale=scene.exposure / 200)
        top, left = self._random.integers(64, size=2)
        noise = self._noise[top : top + frame.shape[0], left : left + frame.shape[1]]
        frame = cv2.add(frame, noise, dtype=cv2.CV_8U)
        return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _light(random: np.random.Generator) -> NDArray[np.uint8]:
    """A gain for each pixel and channel, where 200 is 1: a colour cast, a gradient and a vignette."""
    width, height = FRAME_SIZE
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    slope_x, slope_y, warmth = random.uniform(-0.07, 0.07, 3)
    gain = random.uniform(0.86, 1.0) * (1 + slope_x * x + slope_y * y - 0.06 * (x * x + y * y))
    return np.asarray(200 * gain[..., None] * (1 - warmth, 1, 1 + warmth)).astype(np.uint8)


class _Canvas:
    def __init__(self, desk: MatLike, camera: Points) -> None:
        self._camera = camera
        self.pixels = cv2.warpPerspective(
            desk, camera[:, [0, 1, 3]] @ DESK_TO_MM, FRAME_SIZE, borderMode=cv2.BORDER_REPLICATE
        )

    def project(self, points: ArrayLike, height: float) -> Points:
        seen = np.asarray(points) @ self._camera[:, :2].T + self._camera[:, 2:] @ (height, 1)
        return np.asarray(seen[..., :2] / seen[..., 2:])

    def fill(self, shapes: list[tuple[Points, Colour]]) -> None:
        """Draws the shapes' hulls in order, enlarged and then shrunk: OpenCV's own fills spill by a pixel."""
        points = np.concatenate([outline for outline, _ in shapes])
        left, top = np.clip(points.min(axis=0) - 1, 0, FRAME_SIZE).astype(int)
        right, bottom = np.clip(points.max(axis=0) + 2, 0, FRAME_SIZE).astype(int)
        patch = self.pixels[top:bottom, left:right]
        if not patch.size:
            return
        large = cv2.resize(patch, None, fx=_ENLARGED, fy=_ENLARGED, interpolation=cv2.INTER_NEAREST)
        for outline, colour in shapes:
            hull = cv2.convexHull(_fixed_point((outline - (left, top) + 0.5) * _ENLARGED - 0.5))
            cv2.fillConvexPoly(large, hull, colour, cv2.LINE_8, _SUBPIXEL_BITS)
        patch[:] = cv2.resize(large, (right - left, bottom - top), interpolation=cv2.INTER_AREA)

    def stroke(self, path: Points, height: float, thickness: float, colour: Colour) -> None:
        start, beside = self.project([path[0], path[0] + (thickness, 0)], height)
        width = max(1, round(float(np.hypot(*(beside - start)))))
        points = _fixed_point(self.project(path, height))
        cv2.polylines(self.pixels, [points], False, colour, width, cv2.LINE_8, _SUBPIXEL_BITS)


def _fixed_point(points: Points) -> NDArray[np.int32]:
    return np.asarray(np.rint(points * 2**_SUBPIXEL_BITS), np.int32)


def _shaded(colour: Colour, share: float) -> Colour:
    return colour[0] * share, colour[1] * share, colour[2] * share


def _draw_model(canvas: _Canvas, model: Model, side_shade: float) -> None:
    cells = bricks(model.bitmap)
    if not cells:
        return
    cosine, sine = np.cos(np.radians(model.angle)), np.sin(np.radians(model.angle))
    turn = np.array([(cosine, sine), (-sine, cosine)])
    size = np.array([geometry.CELL_WIDTH_MM, geometry.CELL_HEIGHT_MM])
    square = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    stud = square * (geometry.STUD_WIDTH_MM, geometry.STUD_HEIGHT_MM)
    stud -= (0, (geometry.CELL_HEIGHT_MM + geometry.STUD_HEIGHT_MM) / 2)
    middle = (np.array([len(model.bitmap[0]), len(model.bitmap)]) - 1) / 2
    centres = (np.array([(column, row) for row, column in cells]) - middle)[:, None] * size

    def outlines(shape: Points, height: float) -> Points:
        return canvas.project((centres + shape) @ turn + model.centre, height)

    depth = geometry.BRICK_DEPTH_MM
    faces = outlines(square * size, depth)
    sides = np.concatenate([faces, outlines(square * size, 0)], axis=1)
    studs = np.concatenate([outlines(stud, depth * 0.8), outlines(stud, depth * 0.3)], axis=1)
    canvas.fill(
        [
            (outline, _shaded(BRICK_COLOURS[digit], shade))
            for layer, shade in ((sides, side_shade), (studs, 0.88), (faces, 1.0))
            for outline, digit in zip(layer, cells.values(), strict=True)
        ]
    )


def _draw_hand(canvas: _Canvas, hand: Hand, skin: Colour) -> None:
    mirror = (-1 if hand.left else 1, 1)

    limbs = [(joints, thickness) for *joints, thickness in _FINGERS]
    limbs += [([(74, 112), (150, 260)], 56), ([(54, 68), (66, 96)], 72)]
    # Ever narrower and lighter strokes make it look round.
    for width, shade in ((1.0, 0.72), (0.84, 0.88), (0.55, 1.0)):
        for joints, thickness in limbs:
            path = np.asarray(joints) * mirror + hand.fingertips
            canvas.stroke(path, 16, thickness * width, _shaded(skin, shade))
