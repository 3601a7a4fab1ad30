"""Stages 3 and 4: one user's way through a task, and saying and showing what to build next."""

from collections.abc import Sequence
from enum import Enum, auto

import cv2
import numpy as np
from cv2.typing import MatLike

from cloudletbench.errors import InputError
from cloudletbench.limits import check_pixels
from cloudletbench.resources.lego_tasks import (
    COLOUR_NAMES,
    Bitmap,
    Cells,
    Fork,
    bricks,
    changes,
    check_states,
    link_states,
)
from cloudletbench.traces.blocks import JPEG_START, jpeg_size
from cloudletbench.traces.lego.desk import BRICK_COLOURS
from cloudletbench.traces.pictures import opened
from cloudletbench_backends.application import BadFrame, Outcome
from cloudletbench_backends.lego.bitmap import Unsure, read_frame


class Event(Enum):
    NOTHING = auto()
    ADVANCED = auto()
    MISTAKE = auto()


class Progress:
    """Stage 3: the task's state machine."""

    def __init__(self, states: Sequence[Bitmap], forks: Sequence[Fork] = ()) -> None:
        # Ways that begin alike cannot be told apart yet, so the user may be in several states of one model.
        self._possible = [link_states(states, forks)]
        self._mistakes: set[Bitmap] = set()
        self.step = 0
        """How many steps the user has taken, by whichever route."""

    @property
    def targets(self) -> list[Bitmap]:
        """What may be built next, the main route's first. Empty once the task is done."""
        return [following.model for state in self._possible for following in state.successors]

    def observe(self, model: Bitmap) -> Event:
        # An empty board is no mistake: people pick the model up to work on it.
        if not model or not self.targets:
            return Event.NOTHING
        if reached := [s for state in self._possible for s in state.successors if s.model == model]:
            self._possible = list(dict.fromkeys(reached))
            self.step += 1
            self._mistakes.clear()
            return Event.ADVANCED
        if model == self._possible[0].model:
            self._mistakes.clear()
            return Event.NOTHING
        if model in self._mistakes:
            return Event.NOTHING
        self._mistakes.add(model)
        return Event.MISTAKE


class LegoSession:
    def __init__(self, states: Sequence[Sequence[str]], forks: Sequence[Fork] = ()) -> None:
        self._progress = Progress(check_states(states), forks)

    def process(self, jpeg: bytes) -> Outcome:
        progress = self._progress
        model = read_frame(decode(jpeg))
        if isinstance(model, Unsure) or (event := progress.observe(model)) is Event.NOTHING:
            return Outcome(step=progress.step)
        advanced = event is Event.ADVANCED
        # Guidance follows the main route, but a correction leads to the way that the user was nearest to.
        goal = next(iter(progress.targets), None) if advanced else nearest(model, progress.targets)
        advice = "You have finished." if goal is None else instruction(model, goal)
        return Outcome(
            step=progress.step,
            feedback="positive" if advanced else "negative",
            text=f"{'Well done.' if advanced else 'That is not right.'} {advice}",
            image=picture(model, goal),
        )


def decode(jpeg: bytes) -> MatLike:
    try:
        _check_size(jpeg)
        frame = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    except InputError as error:
        raise BadFrame(str(error)) from None
    except cv2.error:
        frame = None
    if frame is None:
        raise BadFrame(f"the frame's {len(jpeg)} bytes are not an image that can be decoded")
    return frame


def _check_size(image: bytes) -> None:
    """A few bytes can ask OpenCV for gigabytes. Pillow's look at a header would show in processing times."""
    if image.startswith(JPEG_START) and (size := jpeg_size(image)):
        check_pixels("the frame", *size)
    else:
        with opened(image, "the frame"):
            pass


_PANEL = (400, 450)
_PAPER, _INK, _MARK = (226, 222, 218), (60, 50, 45), (200, 0, 230)
_MOST_SPOKEN_CHANGES = 3


def nearest(model: Bitmap, goals: Sequence[Bitmap]) -> Bitmap:
    return min(goals, key=lambda goal: sum(map(len, changes(model, goal))))


def instruction(model: Bitmap, goal: Bitmap) -> str:
    remove, add = map(_pieces, changes(model, goal))
    actions = [*(f"remove the {piece}" for piece in remove), *(f"add a {piece}" for piece in add)]
    if len(actions) > _MOST_SPOKEN_CHANGES:
        return "Rebuild the model to match the picture."
    return f"{', then '.join(actions).capitalize()}."


def picture(model: Bitmap, goal: Bitmap | None) -> bytes:
    """A JPEG of the model beside the goal, with what differs marked. Without a goal, the finished model."""
    if goal is None:
        panels = [_panel("Last step", model, {}), _panel("Finished", model, {})]
    else:
        remove, add = changes(model, goal)
        panels = [_panel("You have", model, remove), _panel("Build this", goal, add)]
    return cv2.imencode(".jpg", np.hstack(panels), [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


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
