"""Stage 4: say and show how to get from one model to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from cloudletbench.resources.lego_tasks import COLOUR_NAMES, Bitmap, Cells, align, bricks
from cloudletbench.traces.lego.desk import BRICK_COLOURS

_PANEL = (400, 450)
_PAPER, _INK, _MARK = (226, 222, 218), (60, 50, 45), (200, 0, 230)
_MOST_SPOKEN_CHANGES = 3


@dataclass(frozen=True)
class _Change:
    remove: Cells
    """In the first model's rows and columns."""
    add: Cells
    """In the second model's."""


def nearest(model: Bitmap, goals: Sequence[Bitmap]) -> Bitmap:
    changes = {goal: _compare(model, goal) for goal in goals}
    return min(changes, key=lambda goal: len(changes[goal].remove) + len(changes[goal].add))


def instruction(model: Bitmap, goal: Bitmap) -> str:
    change = _compare(model, goal)
    actions = [f"remove the {piece}" for piece in _pieces(change.remove)]
    actions += [f"add a {piece}" for piece in _pieces(change.add)]
    if len(actions) > _MOST_SPOKEN_CHANGES:
        return "Rebuild the model to match the picture."
    return f"{', then '.join(actions).capitalize()}."


def picture(model: Bitmap, goal: Bitmap | None) -> bytes:
    """A JPEG of the model beside the goal, with what differs marked. Without a goal, the finished model."""
    if goal is None:
        panels = [_panel("Last step", model, {}), _panel("Finished", model, {})]
    else:
        change = _compare(model, goal)
        panels = [_panel("You have", model, change.remove), _panel("Build this", goal, change.add)]
    return cv2.imencode(".jpg", np.hstack(panels), [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def _compare(model: Bitmap, goal: Bitmap) -> _Change:
    have, want = bricks(model), bricks(goal)
    down, right = align(model, goal)
    return _Change(
        remove={
            (r, c): colour for (r, c), colour in have.items() if want.get((r + down, c + right)) != colour
        },
        add={(r, c): colour for (r, c), colour in want.items() if have.get((r - down, c - right)) != colour},
    )


def _pieces(cells: Cells) -> list[str]:
    pieces = []
    for (row, column), colour in sorted(cells.items()):
        if cells.get((row, column - 1)) == colour:
            continue
        length = 1
        while cells.get((row, column + length)) == colour:
            length += 1
        place = f"row {row + 1} from the top, column {column + 1}"
        pieces.append(f"{COLOUR_NAMES[colour]} 1x{length} brick at {place}")
    return pieces


def _panel(title: str, model: Bitmap, marked: Cells) -> MatLike:
    width, height = _PANEL
    panel = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(panel, (0, 0), _PANEL, _PAPER, cv2.FILLED)
    for x in range(10, width, 20):
        for y in range(70, height, 20):
            cv2.circle(panel, (x, y), 1, (170, 166, 162), cv2.FILLED)
    cv2.putText(panel, title, (20, 42), cv2.FONT_HERSHEY_SIMPLEX, 1.0, _INK, 2, cv2.LINE_AA)
    if not model:
        return panel
    across = max(2, min(50, (width - 40) // len(model[0]), (height - 110) * 5 // (6 * len(model))))
    down = across * 6 // 5
    left, top = (width - across * len(model[0])) // 2, (height + 60 - down * len(model)) // 2

    def corners(row: int, column: int) -> tuple[tuple[int, int], tuple[int, int]]:
        x, y = left + column * across, top + row * down
        return (x, y), (x + across, y + down)

    # From the bottom up, so that each brick hides the studs of the one below.
    for cell, colour in sorted(bricks(model).items(), reverse=True):
        (x, y), far = corners(*cell)
        for box in (((x + across // 5, y - down // 6), (far[0] - across // 5, y)), ((x, y), far)):
            cv2.rectangle(panel, *box, BRICK_COLOURS[colour], cv2.FILLED)
            cv2.rectangle(panel, *box, _INK, 1)
    for cell in marked:
        cv2.rectangle(panel, *corners(*cell), _MARK, 3)
    return panel
