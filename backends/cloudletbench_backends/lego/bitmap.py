"""Stage 2: read the model on the board as a bitmap. It is never told which one to expect."""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from cloudletbench.resources.lego_tasks import Bitmap, is_connected
from cloudletbench.traces.lego.geometry import BRICK_DEPTH_MM
from cloudletbench_backends.lego.board import PIXELS_PER_MM, Board, Points, find_boards
from cloudletbench_backends.lego.cells import Explanation, explain
from cloudletbench_backends.lego.grid import Grid, fit_grid
from cloudletbench_backends.lego.surface import FIELD, Mask, Surface, measure

_DEPTH = BRICK_DEPTH_MM * PIXELS_PER_MM
# What a seated person sees of a brick's side, for lenses and crops that mislead the camera's estimate.
_USUAL_SIDE = np.array([0, 0.4 * _DEPTH])
_MOST_MISFIT = 0.4
_SMALLEST_BRICK = 70  # Pixels of the view; a whole cell has 173.
_LARGEST_FINGERTIPS = 120
_RIM = FIELD & (cv2.erode(FIELD.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)


@dataclass(frozen=True)
class Unsure:
    reason: str


NO_BOARD = Unsure("no board in view")


def read_frame(frame: MatLike) -> Bitmap | Unsure:
    """The model in a camera frame. An empty board gives an empty bitmap."""
    for board in find_boards(frame):
        if surface := measure(board):
            return _read_board(board, surface)
    return NO_BOARD


def _read_board(board: Board, surface: Surface) -> Bitmap | Unsure:
    silhouette = _find_model(surface)
    if isinstance(silhouette, Unsure):
        return silhouette
    if not silhouette.any():
        return ()
    # Bricks stand off the board, so they look larger than they are and show their sides to the camera.
    rows, columns = np.nonzero(silhouette)
    nearness = _DEPTH / max(board.camera[2], _DEPTH)
    side = (board.camera[:2] - (columns.mean(), rows.mean())) * nearness
    if not np.hypot(*side) < 1.5 * _DEPTH:
        return Unsure("the camera is too low")
    grid, sideways = fit_grid(surface, silhouette, side, 1 + nearness)

    def explain_from(grid: Grid, side: Points) -> Explanation:
        first = explain(surface, silhouette, grid, side)
        return first if _is_plain(first) else first.refine()

    best = explain_from(grid, side)
    if not _is_plain(best) and np.hypot(*(side - _USUAL_SIDE)) > 0.25 * _DEPTH:
        usual = explain_from(fit_grid(surface, silhouette, _USUAL_SIDE, 1 + nearness)[0], _USUAL_SIDE)
        if usual.explained > 1.01 * best.explained:
            best = usual
    if sideways and explain_from(sideways, side).explained > 1.025 * best.explained:
        return Unsure("the model lies sideways")
    # From low down a side fills most of a gap, which then looks much like a black brick.
    return _if_convincing(best, most_doubt=0.4 if np.hypot(*side) < 0.85 * _DEPTH else 0.25)


def _is_plain(explanation: Explanation) -> bool:
    """So good a match that looking for a better one would waste time."""
    return explanation.colours_clear and explanation.doubt < 0.2 and explanation.misfit < 0.24


def _if_convincing(explanation: Explanation, *, most_doubt: float) -> Bitmap | Unsure:
    if not explanation.bitmap or not is_connected(explanation.bitmap):
        return Unsure("the bricks are not in one piece")
    if not explanation.colours_clear:
        return Unsure("a colour is not clear")
    if explanation.doubt > most_doubt:
        return Unsure("a cell may or may not hold a brick")
    if explanation.misfit > _MOST_MISFIT:
        return Unsure("it does not look like bricks")
    return explanation.bitmap


def _find_model(surface: Surface) -> Mask | Unsure:
    # Half of the strongest colour nearby is where a softened edge really is.
    coloured = surface.chroma > np.maximum(0.3, 0.5 * cv2.dilate(surface.chroma, np.ones((7, 7), np.uint8)))
    contrasting = (surface.lightness > 1.15) | (surface.lightness < 0.6)
    if surface.dots is not None:
        contrasting = (contrasting & (surface.dots < 0.8)) | (surface.dots < 0.25)
    covered = (coloured | contrasting) & FIELD
    # Where white meets black the average is the board's grey, so such seams are closed.
    cleaned = cv2.morphologyEx(covered.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cleaned = cv2.morphologyEx(cleaned, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    cleaned = cv2.morphologyEx(cleaned, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cleaned)
    areas = stats[:, cv2.CC_STAT_AREA]
    from_outside = set(labels[_RIM].tolist()) - {0}
    if sum(areas[label] for label in from_outside) > _LARGEST_FINGERTIPS:
        return Unsure("something reaches over the board")
    models = [
        label for label in range(1, count) if label not in from_outside and areas[label] >= _SMALLEST_BRICK
    ]
    if len(models) > 1:
        return Unsure("more than one piece on the board")
    return np.asarray(labels == (models[0] if models else -1))
