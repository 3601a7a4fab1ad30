"""Stage 1: find the board, and look at it from straight above."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from cloudletbench.traces.lego.geometry import CARD_HEIGHT_MM, CARD_WIDTH_MM

Points = NDArray[np.float64]

PIXELS_PER_MM = 1.5
VIEW_SIZE = (round(CARD_WIDTH_MM * PIXELS_PER_MM), round(CARD_HEIGHT_MM * PIXELS_PER_MM))

_VIEW_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * VIEW_SIZE - 0.5
_FOCAL_LENGTH = 0.8  # In frame widths, as in most phones and glasses. The tilt hardly depends on it.
_SEARCH_SIZE = 640
_SMALLEST_CARD_PIXELS = 5000
# Shares of the local white below which a pixel may be border: for sharp, blurred and harsh pictures.
_BORDER_LEVELS = (0.6, 0.75, 0.42)


@dataclass(frozen=True)
class Board:
    view: MatLike
    """The white card inside the border, at PIXELS_PER_MM."""
    camera: Points
    """Roughly where the camera is, in the view's pixels: right, down, and height above the card."""


def find_boards(frame: MatLike) -> Iterator[Board]:
    """Yields each light quadrilateral inside a dark border. Its dots, later, tell whether it is the board."""
    shrink = max(1.0, max(frame.shape[:2]) / _SEARCH_SIZE)
    if frame.shape[0] * frame.shape[1] < _SMALLEST_CARD_PIXELS or min(frame.shape[:2]) / shrink < 32:
        return
    if shrink > 1:
        frame = cv2.resize(frame, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    lightness = _relative_lightness(frame)
    seen: list[Points] = []
    for level in _BORDER_LEVELS:
        for outline in _light_regions(lightness, level):
            corners = _fit_quadrilateral(outline)
            if corners is None or any(np.abs(corners - other).max() < 4 for other in seen):
                continue
            seen.append(corners)
            yield Board(_straighten(frame, corners), _locate_camera(frame, corners))


def _relative_lightness(frame: MatLike) -> MatLike:
    """Each pixel as a share of the white near it (255 is all of it), which takes out shadows."""
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    coarse = cv2.dilate(grey, np.ones((4, 4), np.uint8))[::4, ::4]
    white = cv2.blur(cv2.dilate(coarse, np.ones((5, 5), np.uint8)), (3, 3))
    return cv2.divide(grey, cv2.resize(white, (grey.shape[1], grey.shape[0])), scale=255)


def _light_regions(lightness: MatLike, level: float) -> list[MatLike]:
    _, dark = cv2.threshold(lightness, 255 * level, 255, cv2.THRESH_BINARY_INV)
    # A dark rim closes a border that runs just outside the frame.
    cv2.rectangle(dark, (0, 0), (dark.shape[1] - 1, dark.shape[0] - 1), (255,))
    contours, hierarchy = cv2.findContours(dark, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    holes = [contours[index] for index in np.flatnonzero(hierarchy[0, :, 3] >= 0).tolist()]
    large = [hole for hole in holes if len(hole) > 250 and cv2.contourArea(hole) > _SMALLEST_CARD_PIXELS]
    return [hole for hole in large if _share_on_rim(hole, dark) < 0.07]


def _share_on_rim(contour: MatLike, image: MatLike) -> float:
    last = (image.shape[1] - 1, image.shape[0] - 1)
    return float(np.count_nonzero((contour == 0) | (contour == last))) / len(contour)


def _fit_quadrilateral(outline: MatLike) -> Points | None:
    """Fits a line to each side, so that a finger over a corner does not move that corner."""
    hull = cv2.convexHull(outline)
    polygon = cv2.approxPolyDP(hull, 2.5, closed=True).reshape(-1, 2).astype(np.float64)
    edges = np.roll(polygon, -1, axis=0) - polygon
    lengths = np.hypot(*edges.T)
    sides: list[int] = []
    for index in np.argsort(-lengths):
        if all(edges[index] @ edges[other] < 0.8 * lengths[index] * lengths[other] for other in sides):
            sides.append(int(index))
    if len(sides) < 4:
        return None
    points = outline.reshape(-1, 2).astype(np.float64)
    lines = [_fit_side(points, polygon[side], edges[side] / lengths[side]) for side in sorted(sides[:4])]
    crossings = np.cross(lines, np.roll(lines, 1, axis=0))
    if np.abs(crossings[:, 2]).min() < 0.5:  # The sine of a corner's angle.
        return None
    corners = crossings[:, :2] / crossings[:, 2:]
    if not 0.93 < cv2.contourArea(hull) / max(cv2.contourArea(corners.astype(np.float32)), 1) < 1.07:
        return None
    return _from_top_left(corners)


def _fit_side(points: Points, origin: Points, direction: Points) -> Points:
    """The line (a, b, c), with ax + by + c = 0, through the points that lie along a rough side."""
    for tolerance in (3.0, 1.5, 1.0):
        near = points[np.abs((points - origin) @ (-direction[1], direction[0])) <= tolerance]
        if len(near) < 2:
            break
        fitted = cv2.fitLine(near.astype(np.float32), cv2.DIST_L2, 0, 0.01, 0.01).ravel().astype(np.float64)
        direction, origin = fitted[:2], fitted[2:]
    return np.array([-direction[1], direction[0], direction[1] * origin[0] - direction[0] * origin[1]])


def _from_top_left(corners: Points) -> Points:
    """Starts at the upper of the two long sides: the model's top is the side away from the user."""
    if cv2.contourArea(corners.astype(np.float32), oriented=True) < 0:
        corners = corners[::-1]
    edges = np.roll(corners, -1, axis=0) - corners
    lengths = np.hypot(*edges.T)
    first = 0 if lengths[0] + lengths[2] >= lengths[1] + lengths[3] else 1
    rightward = (edges[first, 0] - edges[first + 2, 0]) / (lengths[first] + lengths[first + 2])
    # If the long sides run up the frame, as with a camera on its side, the far one is the shorter.
    starts_near = rightward < 0 if abs(rightward) > 0.4 else lengths[first] > lengths[first + 2]
    if starts_near:
        first += 2
    return np.roll(corners, -first, axis=0)


def _locate_camera(frame: MatLike, corners: Points) -> Points:
    height, width = frame.shape[:2]
    focal = _FOCAL_LENGTH * max(width, height)
    lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    card = np.column_stack([_VIEW_CORNERS, np.zeros(4)])
    _, rotation, translation = cv2.solvePnP(card, corners.copy(), lens, np.zeros(4))
    position = -cv2.Rodrigues(rotation)[0].T @ translation.ravel()
    return np.array([position[0], position[1], abs(position[2])])


def _straighten(frame: MatLike, corners: Points) -> MatLike:
    homography = cv2.getPerspectiveTransform(corners.astype(np.float32), _VIEW_CORNERS.astype(np.float32))
    return cv2.warpPerspective(frame, homography, VIEW_SIZE, borderMode=cv2.BORDER_REPLICATE)
